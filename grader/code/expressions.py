"""The values of literals, references and operators at one point of a function."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import tree_sitter

from grader.code import formatting
from grader.code.operations import OPERATIONS, Operands
from grader.code.syntax import SyntaxNode, string_pieces
from grader.code.values import (
    UNSET,
    Conditional,
    Data,
    Hole,
    KnownText,
    Later,
    LiteralPlace,
    Scalar,
    Value,
    built,
    choice,
    equality,
    guessed,
    is_null,
    is_text,
    known_text,
    name_of,
    named,
    optional_items,
    resolved,
    usual,
    with_step,
)

if TYPE_CHECKING:
    from grader.code.source_file import SourceFile


Names = tuple[str, ...]
# The nodes' ids of the function or file that is read, and of each function that was called since.
Callers = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Function:
    names: Names  # with those of the classes and functions around it
    node: SyntaxNode
    file: "SourceFile"
    outer: Mapping[Names, Value]  # the locals of the function around it
    callers: Callers  # of the function around it


@dataclass(frozen=True, eq=False, kw_only=True)
class Class(Hole):
    """A class of Python, whose fields may make a schema."""

    node: SyntaxNode
    scope: "CodeScope"
    is_list: bool = False  # as in `list[Point]`


@dataclass
class Seen:
    """What the walk of one function met, in its order."""

    variables: dict[Names, Value] = field(default_factory=dict)  # each as it was last set
    texts: list[Value] = field(default_factory=list)
    data: list[Data] = field(default_factory=list)
    returned: list[Value] = field(default_factory=list)
    passed_to: dict[Value, str] = field(default_factory=dict)
    # Calls that hand some text on, perhaps to the function that asks the model.
    helpers: list[tuple[Callable[[], Function | None], Data]] = field(default_factory=list)


@dataclass
class CodeScope:
    file: "SourceFile"
    names: Names = ()
    in_function: bool = False
    variables: dict[Names, Value] = field(default_factory=dict)
    seen: Seen = field(default_factory=Seen)
    # Each `return` so far, as a way to make the result from that of the code after it.
    returns: list[Callable[[Value | None], Value]] = field(default_factory=list)
    has_ended: bool = False
    naming: Names = ()  # the variable and keys whose value is being read, to name its functions
    callers: Callers = ()

    def evaluate(self, node: SyntaxNode | None) -> Value:
        return self.file.evaluate(node, self) if node else UNSET

    def branch(self) -> "CodeScope":
        """Gives a scope for code that may not run, whose assignments leave this one as it is."""
        return replace(self, variables=dict(self.variables), returns=[], has_ended=False)

    def set(self, names: Names, value: Value) -> None:
        if names:
            self.variables[names] = self.seen.variables[names] = value

    def reference(self, names: Names, written: str, *places: LiteralPlace) -> Value:
        """The value of a variable, or of something within one."""
        hole = Hole(written, steps=places)
        for length in range(len(names), 0, -1):
            if value := self.variables.get(names[:length]):
                rest = names[length:]
                return Later(hole, partial(member, value, rest, written)) if rest else value
        return Later(hole, lambda: self._defined(names, written))

    def _defined(self, names: Names, written: str) -> Value | None:
        found = self.file.look_up(names, self.names)
        if isinstance(found, Function):  # a property, or a method that needs no brackets
            found = self.file.property_value(found, self.callers)
        if found is None or (found := resolved(found)) is UNSET or is_null(found):
            return None
        # A field that starts empty is set by code that we do not follow.
        is_empty = isinstance(found, KnownText) and not found.text
        return Hole(written, found) if is_empty else named(found, written)


def member(owner: Value, keys: Names, written: str) -> Value | None:
    """Follows the keys into data. The arguments of a constructor count as its fields."""
    found: Value | None = owner
    for key in keys:
        data = usual(found) if found else None
        if not isinstance(data, Data):
            return None
        if data.method[:1].islower():
            return None  # a function, as a class has a capital
        is_position = key.isdecimal() and not data.callee and int(key[:9]) < len(data.items)
        found = data.items[int(key[:9])] if is_position else data.get(key)
    return found and named(found, written)


_WORDS = {"true": True, "false": False}
# A script without spaces has a word in about every two characters.
_WORD = r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\W{0,3}[^\W\d_]\S*"


def place_of(node: SyntaxNode, words: int = 0) -> LiteralPlace:
    raw = node.raw
    return LiteralPlace(node.span, raw.start_point[1], words, raw.end_byte - raw.start_byte)


def string(node: SyntaxNode, scope: CodeScope, opening: str = "") -> Value:
    pieces = string_pieces(node, opening)
    words = sum(len(re.findall(_WORD, piece)) for piece in pieces if isinstance(piece, str))
    origins = (place_of(node, words),)
    parts: list[Value] = []
    for piece in pieces:
        if isinstance(piece, str):
            parts.append(KnownText(piece, origins))
        elif isinstance(piece, SyntaxNode):
            parts.append(printable(scope.evaluate(piece), piece))
        else:
            parts.append(printable(scope.reference(piece, piece[0]), node))
    return noted(built(parts), scope)


def noted(text: Value, scope: CodeScope) -> Value:
    """Records that the function builds this text, and gives it back."""
    scope.seen.texts.append(text)
    return text


def heredoc(node: SyntaxNode, scope: CodeScope) -> Value:
    body = heredoc_body(node)
    return string(body, scope, node.text) if body else Hole(node.written)


def heredoc_body(node: SyntaxNode) -> SyntaxNode | None:
    """The grammar puts a heredoc's body after the line that opens it, wherever that ends."""
    root = node.raw
    while root.parent:
        root = root.parent
    line = node.raw.start_point[0]
    earlier = [other for other in _on_line(root, line) if other.start_byte < node.raw.start_byte]
    position = sum(other.type == node.raw.type for other in earlier)
    body = node.raw
    for _ in range(position + 1):
        starting = (other for other in _on_line(root, line) if other.start_point[0] == line)
        if not (
            found := [other for other in starting if node.beside(other).has_trait("heredoc_body")]
        ):
            return None
        body, line = found[0], found[0].end_point[0]
    return node.beside(body)


def _on_line(raw: tree_sitter.Node, line: int) -> Iterable[tree_sitter.Node]:
    for child in raw.named_children:
        if child.start_point[0] <= line <= child.end_point[0]:
            yield child
            yield from _on_line(child, line)


def hole(node: SyntaxNode, scope: CodeScope) -> Value:
    written = "".join(part.text for part in node.all("format"))
    value = printable(scope.evaluate(node.one("value")), node)
    # Python's f"{x=}" prints the expression before its value.
    if shown := re.fullmatch(rf"(?s)\{{(.*=\s*){re.escape(written)}\}}", node.text):
        return built([KnownText(shown[1]), formatting.formatted(value, written or "!r")])
    return formatting.formatted(value, written)


def printable(value: Value, node: SyntaxNode) -> Value:
    """The value where text is wanted: a number as it prints, and anything unknown as a hole."""

    def printed(known: Value) -> Value:
        if isinstance(known, Scalar):
            return KnownText(node.language.printed(known.value), known.origins)
        return Hole(node.written.strip("${}")) if known is UNSET else known

    if isinstance(value, Later):
        return Later(value.guess, lambda: printed(resolved(value)))
    return printed(value)


def adjacent(node: SyntaxNode, scope: CodeScope) -> Value:
    return noted(built(map(scope.evaluate, node.all("strings"))), scope)


def constant(node: SyntaxNode, scope: CodeScope) -> Value:
    written = node.text.lower().replace("_", "")
    origins = (place_of(node),)
    if written in ("true", "false", "null", "nil", "none", "undefined"):
        return Scalar(_WORDS.get(written), origins)
    number = re.fullmatch(
        r"(\d{1,30})?(\.\d*)?(e[-+]?\d{1,3})?(?:[fiu](?:\d+|size)|[dflmu]*)", written
    )
    if not number or not any(number.groups()):
        return Hole(node.written)
    digits = "".join(filter(None, number.groups()))
    return Scalar(int(digits) if digits.isdigit() else float(digits), origins)


def symbol(node: SyntaxNode, scope: CodeScope) -> Value:
    return KnownText(node.text.strip(":"))


def reference(node: SyntaxNode, scope: CodeScope) -> Value:
    if names := node.names():
        known = node.language.operations.get(".".join(names[-2:]))
        if known == "newline":
            return KnownText("\n")
        is_constant = names[1:] and names[-1].isupper()  # such as a library's `Type.STRING`
        return scope.reference(names, node.written, *[place_of(node)] if is_constant else [])
    owner, name = scope.evaluate(node.one("owner")), node.one("name")
    keys = (name.text,) if name else ("",)
    return Later(Hole(node.written, unread=(owner,)), lambda: member(owner, keys, node.written))


def index(node: SyntaxNode, scope: CodeScope) -> Value:
    owner, key_node = scope.evaluate(node.one("owner")), node.one("key")
    key = printable(scope.evaluate(key_node), node)
    end = printable(key.unread[-1], node) if isinstance(key, Hole) and key.unread else UNSET

    def work_out() -> Value | None:
        data, written = usual(owner), key_node.written if key_node else ""
        if isinstance(item := resolved(key), Class) and name_of(data).lower().endswith("list"):
            return replace(item, is_list=True)
        known = known_text(key)
        if key_node and re.fullmatch(r"0?:[^:]+", written):
            cut = OPERATIONS["first"](Operands(node.written, (owner, end), (), Hole))
            return cut and with_step(cut, place_of(node), (owner, end))
        if found := member(owner, (known.text if known else written,), node.written):
            return found
        if known or not isinstance(data, Data) or data.callee or not data.entries:
            return None
        *others, (_, result) = data.entries
        for name, value in reversed(others):
            result = Conditional(
                equality(f"{written} == {name!r}", key, KnownText(name)), value, result
            )
        return Hole(node.written, result)

    return Later(Hole(node.written, unread=(owner,)), work_out)


def collection(node: SyntaxNode, scope: CodeScope) -> Value:
    items = node.all("items")
    if node.kind == "alternating":
        pairs = zip(items[::2], items[1::2], strict=False)
        entries = tuple((key_of(key, scope), scope.evaluate(value)) for key, value in pairs)
        data = Data(node.written, entries=entries)
    else:
        data = replace(gathered(node.written, items, scope), is_mapping=node.text.startswith("{"))
    scope.seen.data.append(data)
    return data


def gathered(name: str, nodes: Iterable[SyntaxNode], scope: CodeScope) -> Data:
    """The items and entries of a list, a mapping or the arguments of a call."""
    items: list[Value] = []
    entries: list[tuple[str, Value]] = []
    naming = scope.naming
    for node in (item.unwrapped() for item in nodes):
        key_node = node.one("key") if node.kind == "pair" else None
        key_node = node.one("target") if node.kind == "assign" else key_node
        if node.kind == "shorthand":
            entries.append((node.text, scope.reference((node.text,), node.text)))
        elif key_node:
            key, value = key_of(key_node, scope), node.one("value")
            scope.naming = (*naming, key)
            entries.append((key, scope.evaluate(value) if value else scope.reference((key,), key)))
            scope.naming = naming
        elif node.kind == "spread":
            more = _spread(scope.evaluate(node.one("value")))
            items += more.items
            entries += more.entries
        else:
            items.append(scope.evaluate(node.one("value") if node.kind == "pair" else node))
    return Data(name, tuple(items), tuple(entries))


def _spread(value: Value) -> Data:
    inner = resolved(value)
    if isinstance(inner, Hole) and isinstance(options := inner.fallback, Conditional):
        then, otherwise = _spread(options.then), _spread(options.otherwise)
        return Data("", tuple(optional_items(options.test, then.items, otherwise.items)))
    if isinstance(inner, Data) and (inner.entries or not inner.callee):
        return inner
    return Data("", () if isinstance(inner, Scalar) else (inner,))


def key_of(node: SyntaxNode, scope: CodeScope) -> str:
    node = node.unwrapped()
    known = known_text(scope.evaluate(node)) if node.kind in ("string", "symbol") else None
    return known.text if known else node.written.strip("[]:")


def unary(node: SyntaxNode, scope: CodeScope) -> Value:
    value, operator = scope.evaluate(node.one("value")), node.text.lstrip()[:1]
    if re.match(r"!|not\b", node.text):
        return Later(Hole(node.written), lambda: _negation(value, node.written))
    if operator == "-" and isinstance(value, Scalar) and value.value is not None:
        return replace(value, value=-value.value)
    is_plain = operator in "&*+" or node.text.endswith("!")
    return value if is_plain else Hole(node.written, unread=(value,))


def _negation(value: Value, name: str) -> Value:
    if isinstance(known := resolved(value), Scalar):
        return replace(known, value=not known.value)
    return Hole(name, Conditional(value, Scalar(False), Scalar(True)))


def operated(operator: str, left: Value, right: Value, node: SyntaxNode, scope: CodeScope) -> Value:
    """The result of an operator, in an expression or in an assignment such as `+=`."""
    name = node.written
    unknown = Hole(name, unread=(left, right))
    if operator in ("||", "or", "??", "?:"):
        return choice(name, Conditional(left, left, right, right))
    if operator in ("&&", "and"):
        return choice(name, Conditional(left, right, left, Scalar(False)))
    if operator in ("==", "===", "!=", "!=="):
        return equality(name, printable(left, node), printable(right, node), "!" not in operator)
    if operator == "to" and isinstance(left, KnownText):
        return Data(name, (left, right), ((left.text, right),))
    if operator == "|":  # LangChain's chain of a prompt and a model
        scope.seen.data.append(chain := Data(name, (left, right), callee="|"))
        return chain

    def work_out() -> Value | None:
        first, second = resolved(left), resolved(right)
        if isinstance(first, Scalar) and isinstance(second, Scalar) and operator != ".":
            return _arithmetic(operator, first, second)
        if isinstance(first, Data) and not first.callee and operator in ("+", "<<"):
            added = _spread(second).items if operator == "+" else (second,)
            return Data(name, (*first.items, *added))
        if operator == "%":
            return OPERATIONS["printf"](Operands(name, (first, second), (), Hole))
        if operator == "*" and isinstance(first, KnownText) and isinstance(second, Scalar):
            times = int(second.value or 0)
            return built([first] * times) if times <= 10_000 else None
        if operator in ("+", ".", "<<") and (is_text(first) or is_text(second) or first is UNSET):
            start = first if first is UNSET else printable(first, node)
            return built([start, printable(second, node)])
        return None

    if operator not in ("+", ".", "<<", "%", "*", "-", "//"):
        return unknown
    if operator in ("+", ".") and is_text(guessed(right)) and isinstance(left, Later):
        return noted(built([printable(left, node), right]), scope)
    if operator in ("+", ".") and is_text(guessed(left)):  # the rest may be defined further down
        return noted(built([left, printable(right, node)]), scope)
    if any(is_text(guessed(side)) or isinstance(side, Data) for side in (left, right)):
        return noted(work_out() or unknown, scope)
    return noted(Later(unknown, work_out), scope)


def _arithmetic(operator: str, left: Scalar, right: Scalar) -> Value | None:
    """Languages disagree about `/`, so it stays a hole."""
    a, b = left.value, right.value
    if a is None or b is None or max(abs(a), abs(b)) > 2**53:
        return None
    result = {"+": a + b, "-": a - b, "*": a * b, "//": a // b if b else None}.get(operator)
    return None if result is None else Scalar(result, (*left.origins, *right.origins))
