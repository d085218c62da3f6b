"""The functions of standard libraries that build text and lists.

A language's table says what each is called there. One that cannot tell its result gives None.
"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grader.inputs.prompts.code import formatting
from grader.inputs.prompts.code.replacing import replaced_at_once, replacement
from grader.inputs.prompts.code.strings import strip_indent, unindented
from grader.inputs.prompts.code.values import (
    ABSENT,
    UNSET,
    Built,
    Choice,
    Constant,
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

_FEWEST_CHARACTERS = 500  # a lower limit on something unknown more likely counts a list's items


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
    def operation(given: Operands) -> Value | None:
        if is_text(text := given[0]):
            return built([text], lambda texts: change(texts[0]))
        if isinstance(text, Hole):
            return Hole(given.name, None, (text,), lambda value: change(text.finish(value)))
        return None

    return operation


def _with_text(change: Callable[[str, str], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        other = given.text(1)
        return None if other is None else _of_text(lambda text: change(text, other))(given)

    return operation


def _first(*start: str) -> Operation:
    """Cuts a text to a length. `start` is what must stand before the length."""

    def operation(given: Operands) -> Value | None:
        written = [given.text(position) or "" for position in range(1, len(given.items))]
        if written[:-1] != [*start] or not re.fullmatch(r"\d{1,9}", "".join(written[-1:])):
            return None
        length = int(written[-1])
        is_list = length < _FEWEST_CHARACTERS and not is_text(given[0])
        return None if is_list else _of_text(lambda text: text[:length])(given)

    return operation


def _repeat(given: Operands) -> Value | None:
    times = given.text(1) or ""
    is_known = is_text(given[0]) and re.fullmatch(r"\d{1,4}", times)
    return built([Text(""), *[given[0]] * int(times)]) if is_known else None


def _strip(strip: Callable[[str, str | None], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        characters = given.text(1)
        if characters is None and len(given.items) > 1:
            return None
        return _of_text(lambda text: strip(text, characters))(given)

    return operation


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


def _npm_dedent_tag(text: str) -> str:
    """As a tag it undoes escapes last, even those in the values."""
    escape = r"\\(?:[ntrvbf]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
    return re.sub(
        escape, lambda found: found[0].encode().decode("unicode_escape"), _npm_dedent(text)
    )


def _indoc(text: str) -> str:
    first, newline, rest = text.partition("\n")
    return (first and first + newline) + "\n".join(unindented(rest))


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


def _labelled_format(given: Operands) -> Value | None:
    """Swift's `String(format:)`."""
    items = [*(value for key, value in given.entries if key == "format"), *given.items]
    return OPERATIONS["printf"](dataclasses.replace(given, items=items))


def _message_format(given: Operands) -> Value | None:
    """Java's `MessageFormat` drops a lone apostrophe, and leaves as text what follows it."""

    def unquoted(found: re.Match[str]) -> str:
        return "'" if found[0] == "''" else re.sub("([{}])", r"\1\1", found[1]).replace("''", "'")

    template = _of_text(lambda text: re.sub("''|'((?:[^']|'')*)'?", unquoted, text))(given)
    items = [template or given[0], *given.items[1:]]
    return OPERATIONS["format"](dataclasses.replace(given, items=items))


def _python_json(given: Operands) -> Value | None:
    options = {key: getattr(now(value), "value", None) for key, value in given.entries}
    if options.keys() - {"indent", "ensure_ascii"}:
        return None
    return formatting.as_json(given[0], options.get("indent"), bool(options.get("ensure_ascii", 1)))


def _js_json(given: Operands) -> Value | None:
    indent = given.text(2) or ""
    if indent.isdecimal():
        return formatting.as_json(given[0], int(indent[:1]), only_ascii=False)
    return None if given.items[1:] else formatting.as_json(given[0], None, False, (",", ":"))


def _go_template(given: Operands) -> Value | None:
    return given[1] if "{{" in (given.text(1) or "") else None


def _formatdoc(given: Operands) -> Value | None:
    template = _of_text(_indoc)(given) or given[0]
    return OPERATIONS["format!"](dataclasses.replace(given, items=[template, *given.items[1:]]))


def _replace(count: int, subject: int = 0, dialect: str = "") -> Operation:
    def operation(given: Operands) -> Value | None:
        old, new = (given[position] for position in range(3) if position != subject)
        if not (is_text(given[subject]) or (isinstance(given[subject], Hole) and known_text(new))):
            return None
        if isinstance(old, Data) and old.callee is None and is_text(given[subject]):
            if old.entries:
                return replaced_at_once(given[subject], dict(old.entries))
            news = new.items if isinstance(new, Data) else [new] * len(old.items)
            result: Value | None = given[subject]
            for sought, put in zip(old.items, news, strict=False):
                change = replacement(sought, count, dialect, put)
                result = built([result, put], change) if result and change else None
            return result
        limit = given.text(3) or ""
        most = max(int(limit), 0) if re.fullmatch(r"-?\d{1,9}", limit) else count
        change, inserted = replacement(old, most, dialect, new), known_text(new)
        if change and inserted and not is_text(given[subject]):
            subject_only = dataclasses.replace(given, items=[given[subject]])
            return _of_text(lambda text: change([text, inserted.text]))(subject_only)
        return built([given[subject], new], change) if change else None

    return operation


def _go_replacer(given: Operands) -> Value | None:
    owner = given[0]
    if not (
        isinstance(owner, Data) and owner.callee == "strings.NewReplacer" and is_text(given[1])
    ):
        return None
    return replaced_at_once(given[1], dict(_pairs(owner.items)))


def _pairs(items: Sequence[Value]) -> list[tuple[str, Value]]:
    """Keys and values that stand in turn."""
    keys = (known.text if (known := known_text(each)) else "" for each in items[::2])
    return list(zip(keys, items[1::2], strict=False))


def _split(given: Operands) -> Value | None:
    text, separator = known_text(given[0]), given.text(1)
    if not (text and separator and len(given.items) == 2):
        return None
    return Data(given.name, tuple(Text(each, text.origins) for each in text.text.split(separator)))


def _join(separator: int, default: str = "") -> Operation:
    def operation(given: Operands) -> Value | None:
        items = usual(given[1 - separator])
        if separator == 0 and len(given.items) > 2:
            items = Data(given.name, tuple(given.items[1:]))
        between = dict(given.entries).get("separator") or given[separator]
        known = Text(default) if between is UNSET else known_text(between)
        if not isinstance(items, Data) or items.callee or items.entries:
            return None
        if not known:
            return built([between, *items.items], lambda texts: texts[0].join(texts[1:]))
        # Each item brings its separator, so that one which is left out takes it along.
        parts = [_preceded(item, known) for item in items.items]
        joined = built(parts, lambda texts: "".join(texts)[len(known.text) :])
        around = {"prefix": Text(""), "postfix": Text(""), **dict(given.entries)}
        return built([around["prefix"], joined, around["postfix"]])

    return operation


def _preceded(item: Value, separator: Text) -> Value:
    if isinstance(item, Choice):
        then, otherwise = _preceded(item.then, separator), _preceded(item.otherwise, separator)
        return Choice(item.test, then, otherwise, item.certain)
    return item if item is ABSENT else built([separator, item])


def _compact(*always_kept: type) -> Operation:
    def operation(given: Operands) -> Value | None:
        items = given[0]
        keeps_truthy = len(given.items) == 1 or getattr(given[1], "name", "") == "Boolean"
        if not (isinstance(items, Data) and items.callee is None and keeps_truthy):
            return None
        kept = (e if isinstance(e, always_kept) else Choice(e, e, ABSENT) for e in items.items)
        return Data(given.name, tuple(kept))

    return operation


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


def _append_result(operation: Operation, ending: str = "") -> Operation:
    def appending(given: Operands) -> Value | None:
        text = operation(dataclasses.replace(given, items=given.items[1:])) or UNSET
        return _append(ending)(dataclasses.replace(given, items=[given[0], text]))

    return appending


def _mapping(given: Operands) -> Value | None:
    """A mapping from keys and values in turn, or from other mappings."""
    entries = [entry for each in given.items if isinstance(each, Data) for entry in each.entries]
    if given.text(0) is not None:
        entries = _pairs(given.items)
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
    is_literal = isinstance(value, Constant) or (isinstance(value, Data) and not value.callee)
    return value if is_literal or is_text(value) else None


OPERATIONS: dict[str, Operation] = {
    "same": _same,
    "strip": _strip(str.strip),
    "strip start": _strip(str.lstrip),
    "strip end": _strip(str.rstrip),
    "chomp": _of_text(lambda text: text.removesuffix("\n")),
    "indent": _with_text(textwrap.indent),
    "remove prefix": _with_text(str.removeprefix),
    "remove suffix": _with_text(str.removesuffix),
    "first": _first(),
    "first from zero": _first("0"),
    "repeat": _repeat,
    "squish": _of_text(lambda text: " ".join(text.split())),
    "upper": _of_text(str.upper),
    "lower": _of_text(str.lower),
    "dedent": _of_text(textwrap.dedent),
    "cleandoc": _of_text(inspect.cleandoc),
    "unindent": _of_text(lambda text: "\n".join(unindented(text))),
    "unindent and strip": _of_text(lambda text: "\n".join(unindented(text)).strip()),
    "trim indent": _of_text(lambda text: _without_blank_ends(unindented(text))),
    "trim margin": _trim_margin,
    "npm dedent": _of_text(_npm_dedent),
    "npm dedent tag": _of_text(_npm_dedent_tag),
    "raw tag": _same,
    "strip indent": _of_text(strip_indent),
    "indoc": _of_text(_indoc),
    "format": _format(formatting.BRACES),
    "format!": _format(formatting.BRACES, sees_variables=True),
    "formatdoc": _formatdoc,
    "printf": _format(formatting.PERCENT),
    "labelled printf": _labelled_format,
    "message format": _message_format,
    "substitute": _format(formatting.DOLLARS),
    "go template": _go_template,
    "println": lambda given: built(given.items, lambda texts: " ".join(texts) + "\n"),
    "newline": lambda given: Text("\n"),
    "replace": _replace(0),
    "replace first": _replace(1),
    "replace in last": _replace(0, subject=2),
    "js replace": _replace(1, dialect="javascript"),
    "js replace all": _replace(0, dialect="javascript"),
    "java replace first": _replace(1, dialect="java"),
    "java replace all": _replace(0, dialect="java"),
    "ruby sub": _replace(1, dialect="ruby"),
    "ruby gsub": _replace(0, dialect="ruby"),
    "go replacer": _go_replacer,
    "python json": _python_json,
    "js json": _js_json,
    "split": _split,
    "separator joins": _join(0),
    "join": _join(1),
    "join with comma": _join(1, ","),
    "join with comma and space": _join(1, ", "),
    "compact": _compact(Built),
    "without nil": _compact(Built, Text),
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
    "append printf": _append_result(OPERATIONS["printf"]),
    "append println": _append_result(OPERATIONS["println"]),
    "append format": _append_result(OPERATIONS["format!"]),
    "append format line": _append_result(OPERATIONS["format!"], "\n"),
    "put": _put,
}
