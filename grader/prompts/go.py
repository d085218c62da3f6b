"""Renders a Go template, and finds its variables."""

import posixpath
import re
from collections import ChainMap
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass

from grader.prompts.data_files import list_selectors
from grader.prompts.go_syntax import (
    FUNCTIONS,
    Constant,
    Definition,
    GoAction,
    GoCall,
    GoExpression,
    GoField,
    GoNode,
    GoParser,
    printed,
)
from grader.prompts.includes import Includes
from grader.prompts.template import (
    MISSING,
    Budget,
    Template,
    TemplateText,
    UseFinder,
    look_up,
    no_value,
)

_Scope = ChainMap[str, object]  # the variables, and the dot
_Output = Generator[str, None, str]  # ends with "break", "continue" or nothing

TESTS = ("and", "or", "not", "eq", "ne", "len")  # which may ask about a variable with no value


@dataclass(frozen=True)
class _Absent:
    """Stands for a variable with no value, which is false in a test and an error if printed."""

    name: str

    def __bool__(self) -> bool:
        return False


class _UnworkableError(Exception):
    pass


class GoRenderer:
    def __init__(self, definitions: Mapping[str, Definition], budget: Budget) -> None:
        self._definitions = definitions
        self._budget = budget

    def run(self, definition: Definition, dot: object) -> _Output:
        return self._nodes(definition.nodes, ChainMap({".": dot, "$": dot}), definition.source)

    def _nodes(self, nodes: list[GoNode], scope: _Scope, source: TemplateText) -> _Output:
        self._budget.check_time()
        for node in nodes:
            if isinstance(node, str):
                yield node
                continue
            try:
                if jump := (yield from self._action(node, scope, source)):
                    return jump
            except _UnworkableError as error:
                raise source.error(str(error), node.line) from None
        return ""

    def _action(self, action: GoAction, outer: _Scope, source: TemplateText) -> _Output:
        value = self._value(action.value, outer)
        scope = outer.new_child() if action.keyword else outer
        _assign(action, scope, (value, value))
        match action.keyword:
            case "break" | "continue":
                return action.keyword
            case "template":
                yield from self.run(self._definitions[action.template], value)
            case "range" if value:
                for key, item in _items(value):
                    inner = scope.new_child({".": item})
                    _assign(action, inner, (key, item))
                    if (yield from self._nodes(action.body, inner, source)) == "break":
                        break
            case "if" | "with" | "range":
                if value and action.keyword == "with":
                    scope["."] = value
                chosen = action.body if value else action.otherwise
                return (yield from self._nodes(chosen, scope, source))
            case _ if not action.variables:
                yield "<no value>" if _present(value) is None else printed(value)
        return ""

    def _value(self, expression: GoExpression, scope: _Scope) -> object:
        if isinstance(expression, Constant):
            return expression.value
        if isinstance(expression, GoField):
            return self._field(expression, scope)
        name, values = expression.function, []
        for argument in expression.arguments:
            values.append(value := self._value(argument, scope))
            if name in ("and", "or") and bool(value) == (name == "or"):
                break
        if name not in TESTS:
            values = [*map(_present, values)]
        elif name not in ("and", "or"):
            # A field of a struct that is left unset is the zero value of its type.
            zero = next((type(given)() for given in values if isinstance(given, str | int)), None)
            values = [zero if isinstance(given, _Absent) else given for given in values]
        self._budget.allow(sum(len(given) for given in values if isinstance(given, str)))
        try:
            return FUNCTIONS[name](*values)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            given = ", ".join(f"{given!r:.40}" for given in values[:5]) or "nothing"
            raise _UnworkableError(f"'{name}' does not work on {given}") from None

    def _field(self, field: GoField, scope: _Scope) -> object:
        if not isinstance(field.start, str):
            start = self._value(field.start, scope)
        elif (start := scope.get(field.start, MISSING)) is MISSING:
            raise _UnworkableError(f"the variable '{field.start}' is not declared")
        if isinstance(start, _Absent):
            return _Absent(".".join([start.name, *field.keys]))
        value = look_up(start, list(field.keys))
        return _Absent(".".join(field.keys)) if value is MISSING else value


def _present(value: object) -> object:
    if isinstance(value, _Absent):
        raise _UnworkableError(no_value(value.name))
    return value


def _assign(action: GoAction, scope: _Scope, values: tuple[object, object]) -> None:
    for name, value in zip(reversed(action.variables), reversed(values), strict=False):
        holders = (names for names in scope.maps if action.declares or name in names)
        next(holders, scope)[name] = value


def _items(value: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, Mapping):
        return [(key, value[key]) for key in sorted(value, key=str)]
    if isinstance(value, int):
        return enumerate(range(value))
    return enumerate(value if isinstance(value, list | tuple) else [value])


_Keys = tuple[str, ...]  # of keys, from the template's data
_Meanings = dict[str, _Keys | None]  # what the dot and each variable stand for, where that is known

_WHOLE = "document"  # the name of the data, where it is one value that `{{.}}` prints
_SUFFIXES = (".tmpl", ".gotmpl", ".tpl")


class GoTemplate(Template):
    """Renders as Go's `text/template` does, and so never trims its output."""

    def __init__(self, source: TemplateText, includes: Includes) -> None:
        self._includes = includes
        self._definitions: dict[str, Definition] = {}
        self._main = self._entry(self._add(source))
        self._lists: set[_Keys] = set()  # what `range` goes over
        self._visited: set[object] = set()
        self.sources = [self._own_text(self._main)]
        self._find_uses(self._main.nodes, {".": (), "$": ()}, finder := UseFinder(), ())
        self.uses = finder.uses
        self._is_whole = list(self.uses) == [""]
        if (use := self.uses.pop("", None)) and self._is_whole:
            self.uses[_WHOLE] = use

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        data = values.get(_WHOLE) if self._is_whole else self._shaped(values, ())
        return budget.collect(GoRenderer(self._definitions, budget).run(self._main, data))

    def _own_text(self, definition: Definition) -> TemplateText:
        """Gives a definition's text, without the others of its file."""
        source = definition.source
        own, *others = re.split(r"(?=\{\{-?\s*define\s)", source.text)
        names = [name for name, known in self._definitions.items() if known is definition]
        texts = (text for text in others if re.split('["`]', text)[1] in names)
        return TemplateText(next(texts, own), source.path)

    def _shaped(self, value: object, path: _Keys) -> object:
        """Nests dotted names, and puts a list around a lone item of a `range`."""
        if not isinstance(value, Mapping):
            return value
        nested: dict[object, object] = {}
        for key, item in sorted(value.items(), key=lambda entry: "." not in str(entry[0])):
            first, _, rest = str(key).partition(".")
            if rest and ".".join([*path, key]) in self.uses:
                key, item = first, {rest: item}
            before = nested.get(key)
            nested[key] = (
                {**before, **item}
                if isinstance(before, dict) and isinstance(item, Mapping)
                else item
            )
        shaped = {key: self._shaped(item, (*path, str(key))) for key, item in nested.items()}
        is_item = any(".".join([*path, str(key)]) in self.uses for key in shaped)
        return [shaped] if is_item and path in self._lists else shaped

    def _add(self, source: TemplateText) -> GoParser:
        """Takes in a file's definitions, and the files that hold those it calls."""
        parsed = GoParser(source, self._includes)
        own = {posixpath.basename(source.path): parsed.main, **parsed.definitions}
        self._definitions = own | self._definitions
        for call in parsed.calls:
            if call.template not in self._definitions:
                path = self._file_of(call, source)
                included = self._add(TemplateText(self._includes.read(path), path))
                self._definitions.setdefault(call.template, included.main)
        return parsed

    def _file_of(self, call: GoAction, source: TemplateText) -> str:
        own = posixpath.splitext(source.path)[1]
        suffixes = _SUFFIXES if own in ("", ".go") else (*_SUFFIXES, own)
        defines = rf'\{{\{{-?\s*(?:define|block)\s+["`]{re.escape(call.template)}["`]'
        path = (
            self._includes.search([call.template], source)
            or self._includes.beside(source, suffixes, defines)
            or self._includes.search([call.template + suffix for suffix in suffixes], source)
        )
        if not path:
            cause = f"the template '{call.template}' is no file, and no file beside this defines it"
            raise source.error(cause, call.line)
        return path

    def _entry(self, parsed: GoParser) -> Definition:
        """Chooses what is selected, or the file's own text, or the definition that none calls."""
        source = parsed.main.source
        if source.entry in parsed.definitions:
            return parsed.definitions[source.entry]
        if source.entry:
            choices = list_selectors(source.path, list(parsed.definitions))
            raise source.error(f"defines nothing as #{source.entry}{choices}")
        if any(isinstance(node, GoAction) or node.strip() for node in parsed.main.nodes):
            return parsed.main
        called = {call.template for call in parsed.calls}
        names = [name for name in parsed.definitions if name not in called]
        if names[1:]:
            raise source.error(f"defines several templates{list_selectors(source.path, names)}")
        return parsed.definitions[names[0]] if names else parsed.main

    def _find_uses(
        self, nodes: list[GoNode], paths: _Meanings, finder: UseFinder, chain: tuple[str, ...]
    ) -> None:
        """`chain` names the templates that led here."""
        for node in nodes:
            if isinstance(node, str):
                continue
            path = _path(node.value, paths)
            if node.keyword in ("if", "with", "range"):
                _note(node.value, paths, finder.in_test())
            elif path is None or not (node.variables or node.keyword):  # else it is only passed on
                _note(node.value, paths, finder)
            inner = dict(paths) if node.keyword else paths
            inner |= dict(zip(reversed(node.variables), (path, None), strict=False))
            if node.keyword == "template":
                visit = (node.template, path, finder.use)
                if node.template not in chain and visit not in self._visited:
                    self._visited.add(visit)
                    called = self._definitions[node.template].nodes
                    self.sources = [*self.sources, self._own_text(self._definitions[node.template])]
                    self._includes.count_tokens(len(called))
                    self._find_uses(called, {".": path, "$": path}, finder, (*chain, node.template))
                continue
            self._find_uses(node.otherwise, dict(inner), finder.in_branch(), chain)
            if node.keyword in ("with", "range"):
                inner["."] = path
            if node.keyword == "range" and path is not None:
                self._lists.add(path)
            self._find_uses(
                node.body,
                inner,
                finder.in_test() if node.keyword == "range" else finder.in_branch(),
                chain,
            )


def _path(value: GoExpression, paths: _Meanings) -> _Keys | None:
    if not isinstance(value, GoField):
        return None
    start = paths.get(value.start) if isinstance(value.start, str) else _path(value.start, paths)
    return None if start is None else (*start, *value.keys)


def _note(value: GoExpression, paths: _Meanings, finder: UseFinder) -> None:
    if (path := _path(value, paths)) is not None:
        finder.note(".".join(path))
    elif isinstance(value, GoField) and not isinstance(value.start, str):
        _note(value.start, paths, finder)
    elif isinstance(value, GoCall):
        for argument in value.arguments:
            _note(argument, paths, finder.in_test() if value.function in TESTS else finder)
