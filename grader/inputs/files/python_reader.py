"""The value of a constant in a Python file, worked out from its syntax tree. Nothing is run."""

import ast
import inspect
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property

from grader.core import limits
from grader.core.errors import InputError
from grader.core.spelling import suggestion
from grader.inputs.files.nodes import Builder, Node, quoted

_TEXT_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
}
_TEXT_METHODS = ("strip", "lstrip", "rstrip")
_CHANGING_METHODS = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse"),
    *("update", "setdefault", "popitem"),
}
_STRINGS_AND_GAPS = r"""(?s)("{3}|'{3}|"|')(?:\\.|(?!\1).)*+\1?|\#[^\n]*|\s+"""
_END = sys.maxsize
_LARGEST = sys.float_info.max


def read_python(text: str, builder: Builder, name: str) -> Node:
    """Returns the value that the name has once the module is loaded. `Class.NAME` is understood."""
    scope = _Scope(_parse(text, builder).body, builder)
    try:
        return scope.find(name)
    except (RecursionError, ValueError):  # the latter for a number of thousands of digits
        raise builder.error(f"{quoted(name)} is too involved to read", None) from None


def _parse(text: str, builder: Builder) -> ast.Module:
    if len(text) > limits.MAX_NODES:  # a syntax tree takes hundreds of times the memory of its code
        builder.check_limits(None, size=len(re.sub(_STRINGS_AND_GAPS, "", text)))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise builder.error(f"invalid Python: {error.msg}", error.lineno) from None
    except (RecursionError, MemoryError, ValueError):
        raise builder.error("is nested too deeply to read", None) from None


class _Scope:
    """The statements of a module or a class."""

    def __init__(
        self, body: list[ast.stmt], builder: Builder, outer: "tuple[_Scope, int] | None" = None
    ) -> None:
        self._body = body
        self._builder = builder
        self._outer = outer
        self._known: dict[tuple[str, int], Node] = {}
        self._classes: dict[int, _Scope] = {}

    @cached_property
    def _writers(self) -> dict[str, list[int]]:
        """Maps each name to the positions of the statements that set or change it."""
        writers: dict[str, list[int]] = {}
        for position, statement in enumerate(self._body):
            for name in dict.fromkeys(_written_names(statement)):
                writers.setdefault(name, []).append(position)
        return writers

    def find(self, name: str, before: int = _END, line: int | None = None) -> Node:
        first, _, rest = name.partition(".")
        positions = self._writers.get(first, [])
        self._builder.spend(len(positions), line)
        positions = [position for position in positions if position < before]
        if not positions:
            if self._outer and before != _END:
                return self._outer[0].find(name, self._outer[1], line)
            hint = suggestion(first, self._writers.keys() - {first})
            raise self._builder.error(f"has no constant {quoted(first)}{hint}", line)
        last = self._body[positions[-1]]
        if rest and isinstance(last, ast.ClassDef):
            inner = _Scope(last.body, self._builder, (self, positions[-1]))
            return self._classes.setdefault(positions[-1], inner).find(rest, line=line)
        if (first, positions[-1]) not in self._known:
            self._known[first, positions[-1]] = self._replay(first, positions)
        node = self._known[first, positions[-1]]
        return self._builder.select(node, rest.split(".") if rest else [], line)

    def _replay(self, name: str, positions: list[int]) -> Node:
        """Returns the last assignment, with the additions that follow it."""
        additions: list[Node] = []
        for position in reversed(positions):
            match statement := self._body[position]:
                case ast.Assign(targets, value) if name in map(_dotted, targets):
                    pass
                case ast.AnnAssign(ast.Name(), _, ast.expr() as value):
                    pass
                case _:
                    additions.append(self._addition(name, statement, position))
                    continue
            return self._sum([self._value(value, position), *additions[::-1]], value)
        raise self._not_constant(statement, name)

    def _addition(self, name: str, statement: ast.stmt, position: int) -> Node:
        match statement:
            case ast.AugAssign(ast.Name(), ast.Add(), value):
                return self._value(value, position)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "extend"), [value], [])):
                return self._value(value, position)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "append"), [value], [])):
                return self._builder.sequence([self._value(value, position)], value.lineno)
        raise self._not_constant(statement, name)

    def _value(self, code: ast.expr, at: int) -> Node:
        line = code.lineno
        match code:
            case ast.Constant(str(text)):
                return self._builder.string(text, line)
            case ast.Constant(bool() | None as word):
                return self._builder.scalar(word, "" if word is None else str(word), line)
            case ast.Constant(int(number) | float(number)) if number <= _LARGEST:
                return self._builder.number(repr(number), line)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(size) | float(size))) if size <= _LARGEST:
                return self._builder.number(repr(-size), line)
            case ast.Name() | ast.Attribute() if name := _dotted(code):
                return self.find(name, at, line)
            case ast.Subscript(inner, ast.Constant(str(key))):
                return self._builder.select(self._value(inner, at), [key], line)
            case ast.Starred(inner):
                return self._value(inner, at)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return self._list(items, code, at)
            case ast.Dict(keys, values):
                return self._dict(list(zip(keys, values, strict=True)), code, at)
            case ast.BinOp(_, ast.Add()):
                return self._sum([self._value(term, at) for term in _terms(code)], code)
            case ast.BinOp(left, ast.Mult(), ast.Constant(int(times))) if times >= 0:
                self._builder.spend(times, line)
                return self._join("", [self._value(left, at)] * times, code)
            case ast.JoinedStr(parts):
                return self._join("", [self._value(part, at) for part in parts], code)
            case ast.FormattedValue(inner, -1, None):
                node = self._value(inner, at)
                if not isinstance(node.value, list | dict):
                    return self._builder.string(str(node.value), line)
            case ast.Call():
                return self._call(code, at)
        raise self._not_constant(code)

    def _call(self, code: ast.Call, at: int) -> Node:
        function = _dotted(code.func).rpartition(".")[2]
        match code:
            case ast.Call(ast.Name("dict"), [], keywords):
                keys = [ast.Constant(k.arg, lineno=k.lineno) if k.arg else None for k in keywords]
                return self._dict(
                    list(zip(keys, (k.value for k in keywords), strict=True)), code, at
                )
            case ast.Call(_, [argument], []) if function in _TEXT_FUNCTIONS:
                text = _TEXT_FUNCTIONS[function](self._text(argument, at))
                return self._builder.string(text, code.lineno)
            case ast.Call(ast.Attribute(inner, method), [] | [_], []) if method in _TEXT_METHODS:
                arguments = [self._text(argument, at) for argument in code.args]
                text = getattr(self._text(inner, at), method)(*arguments)
                return self._builder.string(text, code.lineno)
            case ast.Call(ast.Attribute(ast.Constant(str(separator)), "join"), [argument], []):
                if isinstance(parts := self._value(argument, at).value, list):
                    return self._join(separator, parts, code)
        raise self._not_constant(code)

    def _list(self, items: list[ast.expr], code: ast.expr, at: int) -> Node:
        nodes: list[Node] = []
        for item in items:
            node = self._value(item, at)
            if not isinstance(item, ast.Starred):
                nodes.append(node)
            elif isinstance(node.value, list):
                self._builder.spend(len(node.value), item.lineno)
                nodes += node.value
            else:
                raise self._not_constant(item)
        return self._builder.sequence(nodes, code.lineno)

    def _dict(
        self, entries: list[tuple[ast.expr | None, ast.expr]], code: ast.expr, at: int
    ) -> Node:
        pairs: list[tuple[Node, Node]] = []
        inherited: dict[str, Node] = {}
        for key, value in entries:
            node = self._value(value, at)
            if key:
                pairs.append((self._value(key, at), node))
            elif isinstance(node.value, dict):
                self._builder.spend(len(node.value) + len(pairs), value.lineno)
                pairs = [pair for pair in pairs if pair[0].text not in node.value]
                inherited |= node.value
            else:
                raise self._not_constant(value)
        return self._builder.mapping(pairs, code.lineno, inherited)

    def _sum(self, terms: list[Node], code: ast.expr) -> Node:
        if len(terms) == 1:
            return terms[0]
        lists = [term.value for term in terms if isinstance(term.value, list)]
        if len(lists) < len(terms):
            return self._join("", terms, code)
        self._builder.spend(sum(map(len, lists)), code.lineno)
        return self._builder.sequence([item for items in lists for item in items], code.lineno)

    def _join(self, separator: str, parts: list[Node], code: ast.expr) -> Node:
        texts = [part.value for part in parts if isinstance(part.value, str)]
        if len(texts) < len(parts):
            raise self._not_constant(code)
        if sum(map(len, texts)) + len(separator) * len(texts) > limits.MAX_FILE_BYTES:
            cause = f"builds text larger than the limit of {limits.MAX_FILE_BYTES >> 20} MB"
            raise self._builder.error(cause, code.lineno)
        return self._builder.string(separator.join(texts), code.lineno)

    def _text(self, code: ast.expr, at: int) -> str:
        return str(self._join("", [self._value(code, at)], code).value)

    def _not_constant(self, code: ast.expr | ast.stmt, name: str = "") -> InputError:
        what = f"{quoted(name)} is set or changed here" if name else quoted(ast.unparse(code))
        cause = "by code" if name else "is not a literal value"
        return self._builder.error(f"{what} {cause}, and the file is never run", code.lineno)


def _terms(code: ast.expr) -> list[ast.expr]:
    """Returns the terms of `a + b + c`, without a level of recursion for each."""
    terms = []
    while isinstance(code, ast.BinOp) and isinstance(code.op, ast.Add):
        terms.append(code.right)
        code = code.left
    return [code, *reversed(terms)]


def _dotted(code: ast.expr) -> str:
    """Returns `a.b.c` as text, and an empty text for any other expression."""
    if isinstance(code, ast.Attribute) and (owner := _dotted(code.value)):
        return f"{owner}.{code.attr}"
    return code.id if isinstance(code, ast.Name) else ""


def _written_names(statement: ast.stmt) -> Iterator[str]:
    """Yields the names that a statement sets or changes when the module is imported."""
    pending: list[ast.AST] = [statement]
    while pending:
        match code := pending.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
                continue
            case ast.If(ast.Compare(ast.Name("__name__"))) | ast.AnnAssign(value=None):
                continue
            case ast.alias(name, other):
                yield other or name.partition(".")[0]
            case ast.Name(name, ast.Store() | ast.Del()):
                yield name
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                yield _root(code)
            case ast.Call(ast.Attribute(owner, method)) if method in _CHANGING_METHODS:
                yield _root(owner)
        pending += ast.iter_child_nodes(code)


def _root(code: ast.expr) -> str:
    while isinstance(code, ast.Subscript | ast.Attribute):
        code = code.value
    return code.id if isinstance(code, ast.Name) else ""
