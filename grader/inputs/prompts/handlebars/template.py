"""A Handlebars template with its partials, and the variables that it expects."""

import dataclasses
import posixpath
from collections.abc import Iterator, Mapping

from grader.inputs.prompts.handlebars.parser import (
    Argument,
    Block,
    HandlebarsParser,
    HelperCall,
    NamePath,
    Partial,
    Print,
    TemplatePart,
)
from grader.inputs.prompts.handlebars.renderer import BlockScope, HandlebarsRenderer, ParsedFile
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.roles import RoleStyle, looks_like_chat, mark_roles
from grader.inputs.prompts.template import Budget, Source, Use, Uses

_SCOPES = ("each", "with", "")


class HandlebarsTemplate:
    def __init__(self, source: Source, includes: Includes, roles: RoleStyle | None) -> None:
        self._includes = includes
        self._roles = roles
        self._units: dict[str, ParsedFile] = {}
        self._main = self._parse(source)
        self.uses = Uses()
        self._visited: set[object] = set()
        self._find_uses(self._main, self._main.nodes, (), frozenset(), Use.ALWAYS)

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        return budget.collect(
            HandlebarsRenderer(self._main, budget).nodes(self._main.nodes, BlockScope(values))
        )

    def _parse(self, source: Source) -> ParsedFile:
        unit = ParsedFile(source, HandlebarsParser(source, self._includes).parse(), {})
        for partial in _partials(unit.nodes):
            names = _file_names(partial.call.name, source.path)
            path = self._includes.find(names, source, partial.line)
            with self._includes.inside(path):
                if path not in self._units:
                    included = self._includes.body(path)
                    roles = self._roles or ("lines" if looks_like_chat(included.text) else None)
                    marked = mark_roles(included.text, roles)
                    self._units[path] = self._parse(dataclasses.replace(included, text=marked))
            unit.partials[partial.call.name] = self._units[path]
        return unit

    def _find_uses(
        self,
        unit: ParsedFile,
        nodes: list[TemplatePart],
        scopes: tuple[str, ...],
        bound: frozenset[str],
        use: Use,
    ) -> None:
        """`scopes` are the enclosing helpers that changed what `this` is."""
        for node in nodes:
            if isinstance(node, Print):
                self._note(node.value, scopes, bound, use)
            elif isinstance(node, Block):
                self._note(
                    node.call, scopes, bound, use if node.call.name == "with" else Use.CONTROL
                )
                inner = (*scopes, node.call.name) if node.call.name in _SCOPES else scopes
                self._find_uses(unit, node.body, inner, bound | {*node.aliases}, Use.SOMETIMES)
                self._find_uses(unit, node.otherwise, scopes, bound, Use.SOMETIMES)
            elif isinstance(node, Partial):
                self._note(node.call, scopes, bound, use)
                partial = unit.partials[node.call.name]
                moves = any(not isinstance(a, NamePath) or a.keys for a in node.call.arguments)
                inner = (*scopes, "with") if moves else scopes
                if (visit := (partial.source.path, len(inner), use)) not in self._visited:
                    self._visited.add(visit)
                    self._find_uses(
                        partial, partial.nodes, inner, bound | {*node.call.options}, use
                    )

    def _note(
        self, value: Argument, scopes: tuple[str, ...], bound: frozenset[str], use: Use
    ) -> None:
        if isinstance(value, HelperCall):
            for argument in (*value.arguments, *value.options.values()):
                self._note(argument, scopes, bound, use)
        elif not isinstance(value, NamePath) or not value.keys or value.keys[0] in bound:
            return
        elif value.is_data:
            if value.keys[0] == "root" and value.keys[1:]:
                self.uses.add(value.keys[1], use)
        elif value.up >= len(scopes):
            self.uses.add(value.keys[0], use)
        elif not any(scopes):  # in a Mustache section it may belong to the item or to the top
            self.uses.add(value.keys[0], Use.CONTROL)


def _partials(nodes: list[TemplatePart]) -> Iterator[Partial]:
    for node in nodes:
        if isinstance(node, Partial):
            yield node
        elif isinstance(node, Block):
            yield from _partials([*node.body, *node.otherwise])


def _file_names(partial: str, including: str) -> list[str]:
    """Dotprompt keeps the partial `tone` in `_tone.prompt`; others use the including suffix."""
    folder, name = posixpath.split(partial)
    suffix = posixpath.splitext(including)[1]
    names = [f"_{name}.prompt", f"{name}{suffix}", f"_{name}{suffix}", f"{name}.hbs", name]
    names.append(f"partials/{name}{suffix}")
    return [posixpath.join(folder, each) for each in dict.fromkeys(names)]
