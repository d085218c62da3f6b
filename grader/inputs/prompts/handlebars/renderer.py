"""One rendering of a Handlebars syntax tree."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from grader.inputs.prompts.handlebars.parser import (
    Argument,
    Block,
    HelperCall,
    NamePath,
    Partial,
    Print,
    TemplatePart,
)
from grader.inputs.prompts.roles import mark, role_named
from grader.inputs.prompts.template import MISSING, Budget, Constant, Own, Source, look_up, no_value


@dataclass(frozen=True)
class ParsedFile:
    """One file, and the partials that it names."""

    source: Source
    nodes: list[TemplatePart]
    partials: dict[str, "ParsedFile"]


@dataclass(frozen=True)
class BlockScope:
    this: object
    parent: "BlockScope | None" = None
    names: Mapping[str, object] = field(default_factory=dict)  # block aliases, partial options
    data: Mapping[str, object] = field(default_factory=dict)  # @index and the like
    inherits: bool = False  # a Mustache section sees the names around it

    def enter(self, this: object, block: Block, data: Mapping[str, object]) -> "BlockScope":
        aliases = dict(zip(block.aliases, (this, data.get("key")), strict=False))
        return BlockScope(this, self, {**self.names, **aliases}, data, inherits=not block.call.name)

    def find(self, path: NamePath) -> object:
        scope, keys = self, list(path.keys)
        from_root = path.is_data and keys[:1] == ["root"]
        up = path.up
        while scope.parent and (up or from_root):
            scope, up = scope.parent, up - 1
        if path.is_data:
            return look_up({**scope.data, "root": scope.this}, keys)
        if keys and keys[0] in scope.names:
            return look_up(scope.names, keys)
        while scope.inherits and scope.parent and look_up(scope.this, keys[:1]) is MISSING:
            scope = scope.parent
        if keys[-1:] == ["length"] and isinstance(of := look_up(scope.this, keys[:-1]), list | str):
            return len(of)
        return look_up(scope.this, keys)


class HandlebarsRenderer:
    def __init__(self, unit: ParsedFile, budget: Budget) -> None:
        self._unit = unit
        self._budget = budget

    def nodes(self, nodes: list[TemplatePart], scope: BlockScope) -> Iterator[str]:
        self._budget.check_time()
        for node in nodes:
            match node:
                case Print(value, line):
                    yield _as_text(self._needed(value, scope, line))
                case Block():
                    yield from self._block(node, scope)
                case Partial():
                    yield from self._partial(node, scope)
                case _:
                    yield node

    def _block(self, block: Block, scope: BlockScope) -> Iterator[str]:
        helper, arguments = block.call.name, block.call.arguments
        must_be_set = helper.endswith("Equals") or (helper == "each" and not block.otherwise)
        evaluate = self._needed if must_be_set else self._value
        value, *others = (evaluate(each, scope, block.line) for each in arguments)
        if helper in ("if", "unless", "ifEquals", "unlessEquals"):
            holds = value == others[0] if others else _is_true(value)
            scopes = [scope] if holds == helper.startswith("if") else []
        elif helper == "each" or (not helper and isinstance(value, list | tuple)):
            scopes = _each(value, block, scope)
        else:
            scopes = [scope.enter(value, block, scope.data)] if _is_true(value) else []
        for inner in scopes:
            yield from self.nodes(block.body, inner)
        if not scopes:
            yield from self.nodes(block.otherwise, scope)

    def _partial(self, partial: Partial, scope: BlockScope) -> Iterator[str]:
        call, unit = partial.call, self._unit.partials[partial.call.name]
        options = {
            key: self._value(each, scope, partial.line) for key, each in call.options.items()
        }
        for argument in call.arguments[:1]:
            scope = BlockScope(self._needed(argument, scope, partial.line), scope, data=scope.data)
        scope = dataclasses.replace(scope, names={**scope.names, **options})
        pieces = HandlebarsRenderer(unit, self._budget).nodes(unit.nodes, scope)
        return self._indented(pieces, partial.indent) if partial.indent else pieces

    def _indented(self, pieces: Iterator[str], indent: str) -> Iterator[str]:
        """Unlike Handlebars, this leaves the lines inside a value alone."""
        starts_line = True
        for piece in filter(None, pieces):
            if starts_line:
                yield Own(indent)
            starts_line = isinstance(piece, Own) and piece.endswith("\n")
            if isinstance(piece, Own):
                self._budget.allow(piece.count("\n") * len(indent))
                piece = Own(piece[:-1].replace("\n", f"\n{indent}") + piece[-1])
            yield piece

    def _needed(self, expression: Argument, scope: BlockScope, line: int) -> object:
        value = self._value(expression, scope, line)
        if value is MISSING and isinstance(expression, NamePath):
            raise self._unit.source.error(no_value(expression.text), line)
        return None if value is MISSING else value

    def _value(self, expression: Argument, scope: BlockScope, line: int) -> object:
        match expression:
            case Constant(value):
                return value
            case NamePath():
                return scope.find(expression)
            case HelperCall():
                return self._call(expression, scope, line)

    def _call(self, call: HelperCall, scope: BlockScope, line: int) -> object:
        match call.name, [self._needed(each, scope, line) for each in call.arguments]:
            case "role", [name]:
                if role := role_named(name):
                    return Own(mark(role))
                cause = f"the role {name!r:.40} is not system, developer, user or model"
                raise self._unit.source.error(cause, line)
            case "json", [value]:
                indent = self._value(call.options.get("indent", Constant(0)), scope, line)
                text = _as_json(value, min(indent, 10) if isinstance(indent, int) else 0)
                self._budget.allow(len(text))
                return text
            case "lookup", [value, key]:
                return look_up(value, [_as_text(key)])
            case "eq" | "ne", [left, right]:
                return (left == right) == (call.name == "eq")
        return Own()  # there is no history, and a section only labels a place


def _each(value: object, block: Block, scope: BlockScope) -> list[BlockScope]:
    items: list[tuple[object, object]] = []
    if isinstance(value, Mapping | list | tuple):
        items = list(value.items() if isinstance(value, Mapping) else enumerate(value))
    scopes = []
    for index, (key, item) in enumerate(items):
        data = {"key": key, "index": index, "first": index == 0, "last": index == len(items) - 1}
        scopes.append(scope.enter(item, block, data))
    return scopes


def _is_true(value: object) -> bool:
    return value is not MISSING and (bool(value) or isinstance(value, Mapping))


def _as_text(value: object) -> str:
    """Prints a value as JavaScript does, but a mapping as JSON and not as `[object Object]`."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ",".join(map(_as_text, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else _as_json(value, 0)


def _as_json(value: object, indent: int) -> str:
    separators = (",", ": " if indent > 0 else ":")
    return json.dumps(
        value, ensure_ascii=False, indent=max(indent, 0) or None, separators=separators, default=str
    )
