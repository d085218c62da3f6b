"""A parsed source file, seen through its language's table, and its string literals.

A table in `languages/` gives each type of the grammar's nodes a kind from `PARTS`, followed by
the way to each part of that kind: `member_expression = "member object property"`. A way is

    name      the children in that field       0, -1    a child by its position
    :type     the children of that type        *        all children
    .         the node itself                  -        nothing
    a/b       b within a                       a@1      the second of a
    a|b       a, or else b                     a+b      both
    =         what follows an equals sign in the node, or just after it

Its `flow` table adds to `nodes`, or overrides it, where only the flow of values is followed.

A table's `traits` name the types of node that need a treatment of their own:

    statement        holds an expression whose value is dropped
    heredoc_body     the text of a heredoc, which stands apart from its opening
    hole_opening     a bracket that opens a hole, but stands outside the hole's node
    unclosed_hole    a hole whose node may end before its closing bracket
    default_import   holds the name that a module's default export is given
    tokens           the unparsed contents of brackets in a macro
"""

import bisect
import functools
import importlib
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import tree_sitter

from grader.code.naming import names_output
from grader.core import paths
from grader.prompts.template import LineSpan

PARTS: dict[str, tuple[str, ...]] = {
    "string": ("holes",),
    "heredoc": (),
    "hole": ("value", "format"),
    "adjacent": ("strings",),
    "constant": (),
    "symbol": (),
    "pattern": (),
    "name": (),
    "member": ("owner", "name"),
    "index": ("owner", "key"),
    "call": ("callee", "arguments", "owner"),
    "macro": ("callee", "arguments"),
    "collection": ("items",),
    "comprehension": ("value", "target", "over"),
    "alternating": ("items",),
    "pair": ("key", "value"),
    "shorthand": (),
    "spread": ("value",),
    "same": ("value",),
    "binary": ("left", "operator", "right"),
    "unary": ("value",),
    "assign": ("target", "operator", "value"),
    "declare": ("target", "value"),
    "unpack": ("names",),
    "if": ("test", "then", "else", "target"),
    "unless": ("test", "else", "then"),
    "switch": ("subject", "arms"),
    "arm": ("label", "body"),
    "loop": ("over", "target"),
    "block": ("statements",),
    "aside": (),
    "return": ("value",),
    "yield": ("value",),
    "throw": (),
    "function": ("name", "parameters", "body", "owner", "annotations", "receiver"),
    "parameter": ("name", "default"),
    "class": ("name", "body", "bases", "parameters"),
    "import": ("module", "names", "body"),
    "alias": ("name", "alias"),
    "skip": (),
}


@dataclass(frozen=True)
class Quoting:
    """One way to write a string."""

    written: str  # a pattern for the whole literal, with the group `body`
    escapes: str = ""  # the characters that a backslash gives another meaning
    drops_backslash: bool = False  # before any other character
    layout: str = ""  # how the indentation of a block is removed
    doubled: str = ""  # the characters that are written twice
    bare_holes: str = ""  # a pattern for holes that the grammar leaves in the text


@dataclass(frozen=True)
class LanguageTable:
    name: str
    grammar: str
    nodes: Mapping[str, tuple[str, dict[str, str]]]
    strings: tuple[Quoting, ...]
    operations: Mapping[str, str]  # by function, or by method with its dot
    imports: str = "name"  # what an import names: a "module", a "path", a "package" or a "name"
    spelling: Mapping[str, str] = field(default_factory=dict)  # how true, false, null and .0 print
    byte_escapes: bool = False  # whether \xc3\xa9 is one character
    escape_digits: Mapping[str, str] = field(default_factory=dict)  # patterns after \x and \u
    implicit_return: bool = False
    traits: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def printed(self, value: object) -> str:
        """The value as this language puts it into a string."""
        if isinstance(value, float) and str(value).endswith(".0"):
            return str(value)[:-2] + self.spelling.get(".0", ".0")
        if value is not None and not isinstance(value, bool):
            return str(value)
        word = "null" if value is None else str(value).lower()
        return self.spelling.get(word, word)

    def parse(self, text: str, path: str) -> "SyntaxNode":
        return SyntaxNode(_parser(self.grammar).parse(text.encode()).root_node, self, path)


@functools.cache
def language_named(name: str, for_flow: bool = False) -> LanguageTable:
    table = _table(name)
    if base := table.pop("extends", None):
        table = _table(base) | table
    nodes: dict[str, tuple[str, dict[str, str]]] = {}
    flow = table.pop("flow")
    for types, row in (*table.pop("nodes").items(), *(flow.items() if for_flow else ())):
        kind, *ways = row.split()
        nodes |= dict.fromkeys(types.split(), (kind, dict(zip(PARTS[kind], ways, strict=False))))
    operations = {
        written: operation
        for operation, spellings in table.pop("operations").items()
        for written in spellings.split()
    }
    strings = tuple(Quoting(**row) for row in table.pop("strings"))
    return LanguageTable(name, nodes=nodes, strings=strings, operations=operations, **table)


def parse_source(text: str, path: str, for_flow: bool = False) -> "SyntaxNode":
    """Parses a file in the language that its suffix names."""
    return language_named(paths.source_language(path) or "", for_flow).parse(text, path)


def names_in(text: str) -> tuple[str, ...]:
    """Splits `a.b`, `a::b` or `$a->b` into its names."""
    return tuple(re.findall(r"\w+", text))


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("languages") / f"{name}.toml").read_text())


def _parser(grammar: str) -> tree_sitter.Parser:
    module, function = grammar.split(".")
    loaded = getattr(importlib.import_module(module), function)()
    return tree_sitter.Parser(tree_sitter.Language(loaded))


class SyntaxNode:
    """A node of the grammar, with the kind and the parts that the table gives it."""

    __slots__ = ("_ways", "kind", "language", "path", "raw")

    def __init__(self, raw: tree_sitter.Node, language: LanguageTable, path: str) -> None:
        self.raw, self.language, self.path = raw, language, path
        self.kind, self._ways = language.nodes.get(raw.type, ("", {}))

    @property
    def text(self) -> str:
        return (self.raw.text or b"").decode()

    @property
    def written(self) -> str:
        """The source text on one line, which is the name of a hole."""
        text = self.text.strip()
        return re.sub(r"\s*\n\s*", " ", text) if "\n" in text else text

    @property
    def span(self) -> LineSpan:
        return LineSpan(self.path, self.raw.start_point[0] + 1, self.raw.end_point[0] + 1)

    @property
    def children(self) -> list["SyntaxNode"]:
        return [self.beside(child) for child in _children(self.raw)]

    @property
    def parent(self) -> "SyntaxNode | None":
        return self.beside(self.raw.parent) if self.raw.parent else None

    @property
    def is_followed(self) -> bool:
        """Whether another statement comes after this one, or after that which wraps it."""
        wrapper = self.parent if self.parent and self.parent.has_trait("statement") else self
        return wrapper.raw.next_named_sibling is not None

    @property
    def embedded(self) -> str | None:
        """The file that Go's compiler, or Spring, puts into this variable."""
        if not (parent := self.raw.parent) or self.kind not in ("assign", "declare"):
            return None
        before = parent.prev_named_sibling
        marks = (before.text if before and before.is_extra else parent.text) or b""
        found = re.match(rb'(?://go:embed |@Value\("classpath:)([^\s"]+)', marks)
        return found[1].decode() if found else None

    def has_trait(self, trait: str) -> bool:
        return self.raw.type in self.language.traits.get(trait, ())

    def beside(self, raw: tree_sitter.Node) -> "SyntaxNode":
        return SyntaxNode(raw, self.language, self.path)

    def all(self, part: str) -> list["SyntaxNode"]:
        return [self.beside(raw) for raw in _follow(self.raw, self._ways.get(part, "-"))]

    def one(self, part: str) -> "SyntaxNode | None":
        found = _follow(self.raw, self._ways.get(part, "-"))
        return self.beside(found[0]) if found else None

    def unwrapped(self) -> "SyntaxNode":
        """The expression within any brackets, casts and awaits."""
        inner = self.one("value") if self.kind == "same" else None
        return inner.unwrapped() if inner else self

    def names(self) -> tuple[str, ...]:
        """The names of a plain reference such as `a.b.c`; none for any other expression."""
        node = self.unwrapped()
        if node.kind in ("name", "shorthand"):
            return names_in(node.text)
        is_attribute = node.kind == "call" and node.one("owner") and not node.text.endswith(")")
        if node.kind == "member" or (is_attribute and not node.all("arguments")):
            owner, name = node.one("owner"), node.one("name") or node.one("callee")
            if owner and name and (above := owner.names()):
                return (*above, name.text.lstrip("$"))
        return ()


def _children(raw: tree_sitter.Node) -> list[tree_sitter.Node]:
    return [child for child in raw.named_children if not child.is_extra or child.is_error]


def _follow(raw: tree_sitter.Node, way: str) -> list[tree_sitter.Node]:
    if way.isidentifier():  # as most are
        return raw.children_by_field_name(way)
    for alternative in way.split("|") if way != "-" else ():
        found = []
        for route in alternative.split("+"):
            reached = [raw]
            for step in route.split("/"):
                reached = [inner for outer in reached for inner in _step(outer, step)]
            found += reached
        if found:
            return found
    return []


def _step(raw: tree_sitter.Node, step: str) -> list[tree_sitter.Node]:
    if step in (".", "-"):
        return [raw] if step == "." else []
    if step == "=":
        signs = (
            child for child in (*raw.children, raw.next_sibling) if child and child.type == "="
        )
        return [value for sign in signs if (value := sign.next_sibling)][:1]
    way, _, position = step.partition("@")
    if way.lstrip("-").isdigit():
        way, position = "*", way
    if way == "*":
        found = _children(raw)
    elif way.startswith(":"):
        found = [child for child in raw.children if child.type == way[1:]]
    else:
        found = raw.children_by_field_name(way)
    if not position:
        return found
    return [found[int(position)]] if -len(found) <= int(position) < len(found) else []


_HOLE = "\0"  # no source text holds one
_LETTERS = dict(zip("abefnrstv", "\a\b\x1b\f\n\r \t\v", strict=True))
_ESCAPE = (
    r"(?s)\\(?:(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|x(?P<byte>%(x)s)|N\{(?P<name>[^}]+)\}"
    r"|[uU](?P<points>(?<=u)(?:\{[0-9a-fA-F_ ]+\}|%(u)s)|(?<=U)[0-9a-fA-F]{8})|\n(?P<indent>\s*)|.)"
)
_DIGITS = {"x": "[0-9a-fA-F]{1,2}", "u": "[0-9a-fA-F]{4}"}


def string_pieces(node: SyntaxNode, opening: str = "") -> list[str | SyntaxNode | tuple[str]]:
    """Splits a literal into text and holes. An unparsed hole is given as a tuple of its name."""
    source, start = node.raw.text or b"", node.raw.start_byte
    holes = [hole for hole in node.all("holes") if hole.kind not in ("", "skip")]
    written, position = opening, 0
    for hole in holes:
        first, last = _extent(hole)
        written += source[position : first - start].decode() + _HOLE
        position = last - start
    written += source[position:].decode()
    for quoting in node.language.strings:
        if found := re.fullmatch(quoting.written, written, re.DOTALL):
            break
    else:
        return [(node.written,)]
    body = _LAYOUTS[quoting.layout](found["body"])
    if mark := found.groupdict().get("mark"):  # only a backslash with this after it escapes
        body = re.sub(rf"(?s)\\(?:{mark}(.))?", lambda escape: "\\" + (escape[1] or "\\"), body)
    pieces: list[str | SyntaxNode | tuple[str]] = []
    for text, following in zip(body.split(_HOLE), [*holes, None], strict=False):
        parts = re.split(quoting.bare_holes, text) if quoting.bare_holes else [text]
        for number, part in enumerate(parts):
            pieces.append((part,) if number % 2 else _unescaped(part, quoting, node))
        if following:
            pieces.append(following)
    return pieces


def _extent(hole: SyntaxNode) -> tuple[int, int]:
    """Where a hole starts and ends. Some grammars leave its brackets outside its node."""
    before, after = hole.raw.prev_sibling, hole.raw.next_sibling
    if before and after and hole.beside(before).has_trait("hole_opening"):
        return before.start_byte, after.end_byte
    if hole.has_trait("unclosed_hole") and not hole.text.endswith(")"):
        return hole.raw.start_byte, hole.raw.end_byte + 1
    return hole.raw.start_byte, hole.raw.end_byte


def _unescaped(text: str, quoting: Quoting, node: SyntaxNode) -> str:
    for character in quoting.doubled:
        text = text.replace(2 * character, character)
    if not quoting.escapes or "\\" not in text:
        return text
    as_bytes = node.language.byte_escapes

    def meaning(escape: re.Match[str]) -> str:
        first = "0" if escape["octal"] else escape[0][1]
        if first not in quoting.escapes:
            return escape[0][1:] if quoting.drops_backslash else escape[0]
        if first == "\n":  # a space among the escapes: the next line's indentation goes too
            return "" if " " in quoting.escapes else escape["indent"]
        try:
            if escape["octal"] or escape["byte"]:
                number = int(escape["octal"], 8) if escape["octal"] else int(escape["byte"], 16)
                return chr(0xDC00 + number % 256 if as_bytes and number > 127 else number)
            if escape["points"]:
                return "".join(
                    chr(int(point, 16)) for point in escape["points"].strip("{}").split()
                )
            return unicodedata.lookup(escape["name"]) if escape["name"] else _letter(escape[0])
        except (KeyError, ValueError, OverflowError):
            return escape[0]

    text = re.sub(_ESCAPE % {**_DIGITS, **node.language.escape_digits}, meaning, text)
    if as_bytes and not re.search("[\ud800-\udc7f\udd00-\udfff]", text):
        return text.encode(errors="surrogateescape").decode(errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _letter(escape: str) -> str:
    return escape if escape[1] in "uUxN" else _LETTERS.get(escape[1], escape[1])


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _by_closing_line(body: str) -> str:
    """The lines between the quotes, less the indentation of the closing quote."""
    if "\n" not in body:
        return body
    _, *lines, closing = body.split("\n")
    return "\n".join(line[min(len(indentation(line)), len(closing)) :] for line in lines)


def unindented(text: str) -> list[str]:
    """The lines, less the indentation of the least indented one that is not blank."""
    lines = text.split("\n")
    least = min((len(indentation(line)) for line in lines if line.strip()), default=0)
    return [line[least:] for line in lines]


def strip_indent(text: str) -> str:
    """Java's rule: the last line counts even if it is blank, and trailing spaces go too."""
    return "\n".join(line.rstrip() for line in "\n".join(unindented(f"{text}."))[:-1].split("\n"))


_LAYOUTS: dict[str, Callable[[str], str]] = {
    "": lambda body: body,
    "closing line": _by_closing_line,
    "text block": lambda body: strip_indent(body.partition("\n")[2]),
    "squiggly": lambda body: "\n".join(unindented(body)),
}


# Keys, paths and the names of modules have no space or final stop, and are written in ASCII.
_PROSE = r"\s|\\n|[^\0-\x7f]|\w[:.!?]\W+$"


class Prose(NamedTuple):
    written: str
    lines: range


def prose_on_lines(source: str, path: str, lines: Iterable[int]) -> Iterator[Prose]:
    """Yields the literals on the lines that could be part of a sentence for a model."""
    wanted = sorted(lines)
    pending = [parse_source(source, path)]
    while pending:
        node = pending.pop()
        span = node.span
        if bisect.bisect_left(wanted, span.first) == bisect.bisect_right(wanted, span.last):
            continue
        if node.kind != "string":
            pending += map(node.beside, reversed(node.raw.named_children))
        elif re.search(_PROSE, node.text) and not _is_output(node):
            yield Prose(node.text, span.numbers)


def _is_output(literal: SyntaxNode) -> bool:
    """Whether the nearest call around the literal logs it, or makes an error of it."""
    node = literal.parent
    while node and node.kind not in ("call", "macro", "block", "function", "pair"):
        node = node.parent
    called = [*node.all("owner"), *node.all("callee")] if node else []
    return names_output(".".join(name for part in called for name in part.names()))
