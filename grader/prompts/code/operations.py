"""The functions of standard libraries that build text and lists.

A language's table says what each is called there. One that cannot tell its result gives None.
"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

from grader import limits
from grader.prompts.code import formatting
from grader.prompts.code.strings import indentation
from grader.prompts.code.values import (
    ABSENT,
    UNSET,
    Built,
    Choice,
    Data,
    Hole,
    Text,
    Value,
    built,
    is_text,
    known_text,
    now,
    usual,
)


@dataclass(frozen=True)
class Operands:
    """The arguments of a call. The owner of a method comes first."""

    name: str  # the call, as it is written
    items: Sequence[Value]
    entries: Sequence[tuple[str, Value]]
    variable: Callable[[str], Value]  # for a format string that names variables

    def __getitem__(self, position: int) -> Value:
        return now(self.items[position]) if position < len(self.items) else UNSET

    def text(self, position: int, default: str | None = None) -> str | None:
        if position >= len(self.items):
            return default
        known = known_text(self[position])
        return known.text if known else None


Operation = Callable[[Operands], Value | None]


def _of_text(change: Callable[[str], str]) -> Operation:
    return lambda given: built([given[0]], lambda t: change(t[0])) if is_text(given[0]) else None


def _strip(strip: Callable[[str, str | None], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        characters = given.text(1)
        if characters is None and len(given.items) > 1:
            return None
        return _of_text(lambda text: strip(text, characters))(given)

    return operation


def _unindented(text: str) -> list[str]:
    lines = text.split("\n")
    least = min((len(indentation(line)) for line in lines if line.strip()), default=0)
    return [line[least:] for line in lines]


def _without_blank_ends(lines: list[str]) -> str:
    return "\n".join(lines[not lines[0].strip() : len(lines) - (not lines[-1].strip())])


def _trim_margin(given: Operands) -> Value | None:
    margin = rf"(?m)^[ \t]*{re.escape(given.text(1, '|') or '|')}"
    return _of_text(lambda t: re.sub(margin, "", _without_blank_ends(t.split("\n"))))(given)


def _npm_dedent(text: str) -> str:
    """The `dedent` package ignores lines with no indentation, and trims the result."""
    least = min(map(len, re.findall(r"(?m)^([ \t]+)\S", text)), default=0)
    lines = (line[least:] if line[:1] in " \t" else line for line in text.split("\n"))
    return "\n".join(lines).strip()


def _indoc(text: str) -> str:
    first, newline, rest = text.partition("\n")
    return (first and first + newline) + "\n".join(_unindented(rest))


def _format(pattern: str, *, sees_variables: bool = False) -> Operation:
    def operation(given: Operands) -> Value | None:
        if not is_text(given[0]):
            return None
        items, entries = list(given.items[1:]), dict(given.entries)
        if len(items) == 1 and isinstance(only := now(items[0]), Data) and only.callee is None:
            items, entries = list(only.items) or items, dict(only.entries) | entries

        def argument(key: str | int) -> Value:
            if isinstance(key, int):
                return items[key] if 0 <= key < len(items) else formatting.unknown_argument(key)
            return entries.get(key) or (given.variable(key) if sees_variables else Hole(key))

        return formatting.filled(given[0], pattern, argument)

    return operation


def _formatdoc(given: Operands) -> Value | None:
    template = _of_text(_indoc)(given) or given[0]
    return OPERATIONS["format!"](dataclasses.replace(given, items=[template, *given.items[1:]]))


def _replace(count: int, subject: int = 0, *, expands: bool = False) -> Operation:
    """With `expands`, `$$` and `$&` in the new text have the meaning that JavaScript gives them."""

    def operation(given: Operands) -> Value | None:
        old, new = (given[position] for position in range(3) if position != subject)
        if not is_text(given[subject]):
            return None
        if isinstance(old, Data) and old.callee is None:
            news = new.items if isinstance(new, Data) else [new] * len(old.items)
            pairs = [(Text(key), value) for key, value in old.entries]
            result: Value | None = given[subject]
            for each in pairs or zip(old.items, news, strict=False):
                step = dataclasses.replace(given, items=[result or UNSET, *each])
                result = _replace(count)(step)
            return result
        written = isinstance(old, Hole) and re.fullmatch(r"/(.+)/([a-z]*)", old.name)
        if written:
            flags = "".join(flag for flag in written[2] if flag in "ims")
            pattern = f"(?{flags}){written[1]}" if flags else written[1]
        elif known := known_text(old):
            pattern = regex.escape(known.text)
        else:
            return None
        try:
            compiled = regex.compile(pattern)
        except regex.error:
            return None
        most = 0 if written and "g" in written[2] else count

        def make(texts: Sequence[str]) -> str:
            def inserted(found: regex.Match[str]) -> str:
                meanings = {"$$": "$", "$&": found[0]}
                return re.sub(r"\$[$&]", lambda m: meanings[m[0]] if expands else m[0], texts[1])

            return compiled.sub(inserted, texts[0], most, timeout=limits.MAX_PATTERN_SECONDS)

        return built([given[subject], new], make)

    return operation


def _join(separator: int, default: str = "") -> Operation:
    def operation(given: Operands) -> Value | None:
        items = usual(given[1 - separator])
        if separator == 0 and len(given.items) > 2:
            items = Data(given.name, tuple(given.items[1:]))
        between = dict(given.entries).get("separator") or given[separator]
        known = Text(default) if between is UNSET else known_text(between)
        if not known or not isinstance(items, Data) or items.callee or items.entries:
            return None
        # Each item brings its separator, so that one which is left out takes it along.
        parts = [_preceded(item, known) for item in items.items]
        return built(parts, lambda texts: "".join(texts)[len(known.text) :])

    return operation


def _preceded(item: Value, separator: Text) -> Value:
    if isinstance(item, Choice):
        then, otherwise = _preceded(item.then, separator), _preceded(item.otherwise, separator)
        return Choice(item.test, then, otherwise, item.certain)
    return item if item is ABSENT else built([separator, item])


def _compact(given: Operands) -> Value | None:
    items = given[0]
    keeps_truthy = len(given.items) == 1 or getattr(given[1], "name", "") == "Boolean"
    if not (isinstance(items, Data) and items.callee is None and keeps_truthy):
        return None
    kept = (each if isinstance(each, Built) else Choice(each, each, ABSENT) for each in items.items)
    return Data(given.name, tuple(kept))


def _append(ending: str = "", *, spreads: bool = False) -> Operation:
    def operation(given: Operands) -> Value | None:
        owner, added = given[0], list(given.items[1:])
        if isinstance(owner, Data) and not owner.callee and not owner.entries:
            if spreads and isinstance(more := given[1], Data) and not more.callee:
                added = list(more.items)
            return Data(owner.name, (*owner.items, *added))
        if owner is UNSET and isinstance(given[1], Data) and not spreads:
            return Data(given.name, tuple(added))
        return built([owner, *added, Text(ending)]) if is_text(owner) or owner is UNSET else None

    return operation


def _append_formatted(pattern: str, ending: str = "") -> Operation:
    def operation(given: Operands) -> Value | None:
        rest = dataclasses.replace(given, items=given.items[1:])
        text = _format(pattern, sees_variables=True)(rest) or UNSET
        return _append(ending)(dataclasses.replace(given, items=[given[0], text]))

    return operation


def _mapping(given: Operands) -> Value | None:
    """A mapping from keys and values in turn, or from other mappings."""
    entries = [entry for each in given.items if isinstance(each, Data) for entry in each.entries]
    if given.text(0) is not None:
        keys = (given.text(position) or "" for position in range(0, len(given.items), 2))
        entries = list(zip(keys, given.items[1::2], strict=False))
    return Data(given.name, entries=(*entries, *given.entries))


def _put(given: Operands) -> Value | None:
    owner, key = given[0], given.text(1)
    if not isinstance(owner, Data) or key is None or len(given.items) < 3:
        return _append()(given)
    return dataclasses.replace(owner, entries=(*owner.entries, (key, given.items[2])))


def _with_default(given: Operands) -> Value | None:
    """A lookup whose last argument is its default, as for a variable of the environment."""
    owner, key = given[0], given.text(1)
    if isinstance(owner, Data) and key and (found := owner.get(key)):
        return found
    is_method = given.text(0) is None
    return Hole(given.name, given.items[-1]) if len(given.items) == 2 + is_method else None


def _same(given: Operands) -> Value | None:
    value = given[0]
    return value if is_text(value) or (isinstance(value, Data) and not value.callee) else None


OPERATIONS: dict[str, Operation] = {
    "same": _same,
    "strip": _strip(str.strip),
    "strip start": _strip(str.lstrip),
    "strip end": _strip(str.rstrip),
    "chomp": _of_text(lambda text: text.removesuffix("\n")),
    "squish": _of_text(lambda text: " ".join(text.split())),
    "upper": _of_text(str.upper),
    "lower": _of_text(str.lower),
    "dedent": _of_text(textwrap.dedent),
    "cleandoc": _of_text(inspect.cleandoc),
    "unindent": _of_text(lambda text: "\n".join(_unindented(text))),
    "unindent and strip": _of_text(lambda text: "\n".join(_unindented(text)).strip()),
    "trim indent": _of_text(lambda text: _without_blank_ends(_unindented(text))),
    "trim margin": _trim_margin,
    "npm dedent": _of_text(_npm_dedent),
    "indoc": _of_text(_indoc),
    "format": _format(formatting.BRACES),
    "format!": _format(formatting.BRACES, sees_variables=True),
    "formatdoc": _formatdoc,
    "printf": _format(formatting.PERCENT),
    "replace": _replace(0),
    "replace first": _replace(1),
    "replace in last": _replace(0, subject=2),
    "js replace": _replace(1, expands=True),
    "js replace all": _replace(0, expands=True),
    "separator joins": _join(0),
    "join": _join(1),
    "join with comma": _join(1, ","),
    "join with comma and space": _join(1, ", "),
    "compact": _compact,
    "concatenate": lambda given: built(given.items),
    "new text": lambda given: given[0] if is_text(given[0]) else Text(""),
    "list": lambda given: Data(given.name, tuple(given.items), tuple(given.entries)),
    "mapping": _mapping,
    "default": _with_default,
    "plus": _append(spreads=True),
    "with item": _append(),
}
# These also change their first operand.
MUTATIONS: dict[str, Operation] = {
    "append": _append(),
    "append line": _append("\n"),
    "extend": _append(spreads=True),
    "append printf": _append_formatted(formatting.PERCENT),
    "append format": _append_formatted(formatting.BRACES),
    "append format line": _append_formatted(formatting.BRACES, "\n"),
    "put": _put,
}
