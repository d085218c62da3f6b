"""The functions of standard libraries that build text and lists.

A language's table says what each is called there. One that cannot tell its result gives None.
"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import regex

from grader.code import formatting
from grader.code.syntax import strip_indent, unindented
from grader.code.values import (
    ABSENT,
    UNSET,
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    Scalar,
    Value,
    as_plain,
    built,
    is_collection,
    is_text,
    known_text,
    name_of,
    plain_text,
    resolved,
    usual,
)
from grader.core import limits


@dataclass(frozen=True)
class Operands:
    """The arguments of a call. The owner of a method comes first."""

    name: str  # the call, as it is written
    items: Sequence[Value]
    entries: Sequence[tuple[str, Value]]
    variable: Callable[[str], Value]  # for a format string that names variables

    def __getitem__(self, position: int) -> Value:
        return resolved(self.items[position]) if position < len(self.items) else UNSET

    def with_items(self, *items: Value) -> "Operands":
        return dataclasses.replace(self, items=items)

    def text(self, position: int, default: str | None = None) -> str | None:
        return plain_text(self[position]) if position < len(self.items) else default


Operation = Callable[[Operands], Value | None]


def of_text(change: Callable[[str], str]) -> Operation:
    """Makes an operation that changes a text, at once or when its holes are filled."""

    def operation(given: Operands) -> Value | None:
        if is_text(text := given[0]):
            return built([text], lambda texts: change(texts[0]))
        if isinstance(text, Hole):
            return Hole(given.name, None, (text,), lambda value: change(text.finish(value)))
        return None

    return operation


def pairs(items: Sequence[Value]) -> list[tuple[str, Value]]:
    """Pairs up keys and values that alternate in a list."""
    keys = (plain_text(item) or "" for item in items[::2])
    return list(zip(keys, items[1::2], strict=False))


def _same(given: Operands) -> Value | None:
    value = given[0]
    is_literal = isinstance(value, Scalar) or (isinstance(value, Data) and not value.callee)
    return value if is_literal or is_text(value) else None


def _with_text(change: Callable[[str, str], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        other = given.text(1)
        return None if other is None else of_text(lambda text: change(text, other))(given)

    return operation


def _first(*start: str) -> Operation:
    """Cuts a text to a length. `start` is what must stand before the length."""

    def operation(given: Operands) -> Value | None:
        written = [plain_text(usual(item)) or "" for item in given.items[1:]]
        if written[:-1] != [*start] or not re.fullmatch(r"\d{1,9}", "".join(written[-1:])):
            return None
        length = int(written[-1])
        return of_text(lambda text: text[:length])(given)

    return operation


def _number(given: Operands) -> Value | None:
    """Reads a number from a text or from its default, as for a variable of the environment."""
    value = usual(given[0])
    if isinstance(value, KnownText) and re.fullmatch(r"\d{1,15}(?:\.\d+)?", value.text):
        return Scalar(float(value.text) if "." in value.text else int(value.text), value.origins)
    return value if isinstance(value, Scalar) else None


def _repeat(given: Operands) -> Value | None:
    times = given.text(1) or ""
    is_known = is_text(given[0]) and re.fullmatch(r"\d{1,4}", times)
    return built([KnownText(""), *[given[0]] * int(times)]) if is_known else None


def _strip(strip: Callable[[str, str | None], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        characters = given.text(1)
        if characters is None and len(given.items) > 1:
            return None
        return of_text(lambda text: strip(text, characters))(given)

    return operation


def _without_blank_ends(lines: list[str]) -> str:
    start = 0 if lines[0].strip() else 1
    return "\n".join(lines[start:] if lines[-1].strip() else lines[start:-1])


def _trim_margin(given: Operands) -> Value | None:
    margin = rf"(?m)^[ \t]*{re.escape(given.text(1, '|') or '|')}"
    return of_text(lambda t: re.sub(margin, "", _without_blank_ends(t.split("\n"))))(given)


def _npm_dedent(text: str) -> str:
    """The `dedent` package ignores lines with no indentation, and trims the result."""
    least = min(map(len, re.findall(r"(?m)^([ \t]+)\S", text)), default=0)
    lines = (line[least:] if line[:1] in " \t" else line for line in text.split("\n"))
    return "\n".join(lines).strip()


def _npm_dedent_tag(text: str) -> str:
    """As a tag it undoes escapes last, even those in the values."""
    escape = r"\\(?:[ntrvbf]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
    dedented = _npm_dedent(text)
    return re.sub(escape, lambda found: found[0].encode().decode("unicode_escape"), dedented)


def indoc(text: str) -> str:
    first, newline, rest = text.partition("\n")
    return (first and first + newline) + "\n".join(unindented(rest))


TEXT_OPERATIONS: dict[str, Operation] = {
    "strip": _strip(str.strip),
    "strip start": _strip(str.lstrip),
    "strip end": _strip(str.rstrip),
    "chomp": of_text(lambda text: text.removesuffix("\n")),
    "indent": _with_text(textwrap.indent),
    "remove prefix": _with_text(str.removeprefix),
    "remove suffix": _with_text(str.removesuffix),
    "first": _first(),
    "first from zero": _first("0"),
    "repeat": _repeat,
    "squish": of_text(lambda text: " ".join(text.split())),
    "upper": of_text(str.upper),
    "lower": of_text(str.lower),
    "dedent": of_text(textwrap.dedent),
    "cleandoc": of_text(inspect.cleandoc),
    "unindent": of_text(lambda text: "\n".join(unindented(text))),
    "unindent and strip": of_text(lambda text: "\n".join(unindented(text)).strip()),
    "trim indent": of_text(lambda text: _without_blank_ends(unindented(text))),
    "trim margin": _trim_margin,
    "npm dedent": of_text(_npm_dedent),
    "npm dedent tag": of_text(_npm_dedent_tag),
    "raw tag": _same,
    "strip indent": of_text(strip_indent),
    "indoc": of_text(indoc),
}


def _format(pattern: str, *, sees_variables: bool = False) -> Operation:
    def operation(given: Operands) -> Value | None:
        template = given[0]
        if isinstance(template, Data) and (template.callee or "").endswith(
            "PromptTemplate.from_template"
        ):
            template = resolved(next(iter(template.items), UNSET))
        if not is_text(template):
            return None
        items, entries = list(given.items[1:]), dict(given.entries)
        if len(items) == 1 and is_collection(only := resolved(items[0])):
            items, entries = list(only.items) or items, dict(only.entries) | entries

        def argument(key: str | int) -> Value:
            if isinstance(key, int):
                return items[key] if 0 <= key < len(items) else formatting.unknown_argument(key)
            return entries.get(key) or (given.variable(key) if sees_variables else Hole(key))

        return formatting.filled(template, pattern, argument)

    return operation


printf = _format(formatting.PERCENT)
rust_format = _format(formatting.BRACES, sees_variables=True)


def println(given: Operands) -> Value:
    return built(given.items, lambda texts: " ".join(texts) + "\n")


def _labelled_format(given: Operands) -> Value | None:
    """Swift passes the format under a label, as in `String(format:)`."""
    items = [*(value for key, value in given.entries if key == "format"), *given.items]
    return printf(given.with_items(*items))


def _message_format(given: Operands) -> Value | None:
    """Java's `MessageFormat` drops a lone apostrophe, and leaves as text what follows it."""

    def unquoted(found: re.Match[str]) -> str:
        return "'" if found[0] == "''" else re.sub("([{}])", r"\1\1", found[1]).replace("''", "'")

    template = of_text(lambda text: re.sub("''|'((?:[^']|'')*)'?", unquoted, text))(given)
    return _format(formatting.BRACES)(given.with_items(template or given[0], *given.items[1:]))


def _formatdoc(given: Operands) -> Value | None:
    template = of_text(indoc)(given) or given[0]
    return rust_format(given.with_items(template, *given.items[1:]))


def _go_template(given: Operands) -> Value | None:
    return given[1] if "{{" in (given.text(1) or "") else None


def _python_json(given: Operands) -> Value | None:
    options = {key: as_plain(value) for key, value in given.entries}
    if options.keys() - {"indent", "ensure_ascii"} or options.get("indent") not in (
        None,
        *range(9),
    ):
        return None
    return formatting.as_json(given[0], **options)


def _js_json(given: Operands) -> Value | None:
    indent = given.text(2) or ""
    if indent.isdecimal():
        return formatting.as_json(given[0], indent=int(indent[:1]), ensure_ascii=False)
    return (
        None
        if given.items[1:]
        else formatting.as_json(given[0], ensure_ascii=False, separators=(",", ":"))
    )


FORMAT_OPERATIONS: dict[str, Operation] = {
    "format": _format(formatting.BRACES),
    "format!": rust_format,
    "formatdoc": _formatdoc,
    "printf": printf,
    "labelled printf": _labelled_format,
    "message format": _message_format,
    "substitute": _format(formatting.DOLLARS),
    "go template": _go_template,
    "println": println,
    "newline": lambda given: KnownText("\n"),
    "python json": _python_json,
    "js json": _js_json,
}


_SIGNS = {
    "javascript": r"\$([$&`'1-9])",
    "ruby": r"\\([\\&`'0-9])",
    "java": r"\$(\d)|\\(.)",
}
_CALLBACK = r"(?:\([^()]*\)|\w+) *=>|function\b|\{|do\b"


def _replacer(
    old: Value, most: int, dialect: str, new: Value
) -> Callable[[Sequence[str]], str] | None:
    """Makes a function of a text and the new text that replaces `most` matches, or all for 0."""
    if written := isinstance(old, Hole) and re.fullmatch(r"/(.+)/([a-z]*)", old.name):
        flags = "".join(flag for flag in written[2] if flag in "ims")
        flags = f"m{flags.replace('m', 's')}" if dialect == "ruby" else flags
        pattern = f"(?{flags}){written[1]}" if flags else written[1]
        most = 0 if "g" in written[2] else most
    elif known := known_text(old):
        pattern = known.text if dialect == "java" else regex.escape(known.text)
    else:
        return None
    try:
        compiled = regex.compile(pattern)
    except regex.error:
        return None
    is_callback = isinstance(new, Hole) and re.match(_CALLBACK, new.name)
    signs = None if is_callback else _SIGNS.get(dialect)

    def make(texts: Sequence[str]) -> str:
        def inserted(found: regex.Match[str]) -> str:
            return re.sub(signs, lambda s: _meaning(s, found), texts[1]) if signs else texts[1]

        return compiled.sub(inserted, texts[0], most, timeout=limits.MAX_PATTERN_SECONDS)

    return make


def _meaning(sign: re.Match[str], found: regex.Match[str]) -> str:
    match sign[1]:
        case None | "$" | "\\":
            return sign[0][1]
        case "`":
            return found.string[: found.start()]
        case "'":
            return found.string[found.end() :]
    if (group := int(sign[1].replace("&", "0"))) <= len(found.groups()):
        return found[group] or ""
    return sign[0] if sign[0][0] == "$" else ""


def _replaced_at_once(text: Value, news: Mapping[str, Value]) -> Value | None:
    """Makes several replacements in one pass, so that none changes what another put in."""
    if "" in news or not news:
        return None
    pattern = "|".join(map(re.escape, sorted(news, key=len, reverse=True)))

    def make(texts: Sequence[str]) -> str:
        filled = dict(zip(news, texts[1:], strict=True))
        return re.sub(pattern, lambda found: filled[found[0]], texts[0])

    return built([text, *news.values()], make)


def _replace(count: int, subject: int = 0, dialect: str = "") -> Operation:
    """Replaces `count` matches, or all for 0, in the operand at the position `subject`."""

    def operation(given: Operands) -> Value | None:
        old, new = (given[position] for position in range(3) if position != subject)
        if not (is_text(given[subject]) or (isinstance(given[subject], Hole) and known_text(new))):
            return None
        if is_collection(old) and is_text(given[subject]):
            if old.entries:
                return _replaced_at_once(given[subject], dict(old.entries))
            news = new.items if isinstance(new, Data) else [new] * len(old.items)
            result: Value | None = given[subject]
            for sought, put in zip(old.items, news, strict=False):
                change = _replacer(sought, count, dialect, put)
                result = built([result, put], change) if result and change else None
            return result
        limit = given.text(3) or ""
        most = max(int(limit), 0) if re.fullmatch(r"-?\d{1,9}", limit) else count
        change, inserted = _replacer(old, most, dialect, new), known_text(new)
        if change and inserted and not is_text(given[subject]):
            subject_only = given.with_items(given[subject])
            return of_text(lambda text: change([text, inserted.text]))(subject_only)
        return built([given[subject], new], change) if change else None

    return operation


def _go_replacer(given: Operands) -> Value | None:
    owner = given[0]
    if isinstance(owner, Data) and owner.callee == "strings.NewReplacer" and is_text(given[1]):
        return _replaced_at_once(given[1], dict(pairs(owner.items)))
    return None


REPLACEMENT_OPERATIONS: dict[str, Operation] = {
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
}


def _split(given: Operands) -> Value | None:
    text, separator = known_text(given[0]), given.text(1)
    if not (text and separator and len(given.items) == 2):
        return None
    return Data(
        given.name, tuple(KnownText(piece, text.origins) for piece in text.text.split(separator))
    )


def _join(separator: int, default: str = "") -> Operation:
    """Joins a list. `separator` is the position of the separator among the operands."""

    def operation(given: Operands) -> Value | None:
        items = usual(given[1 - separator])
        if separator == 0 and len(given.items) > 2:
            items = Data(given.name, tuple(given.items[1:]))
        between = dict(given.entries).get("separator") or given[separator]
        known = KnownText(default) if between is UNSET else known_text(between)
        if not isinstance(items, Data) or items.callee or items.entries:
            return None
        if not known:
            return built([between, *items.items], lambda texts: texts[0].join(texts[1:]))
        # Each item brings its separator, so that one which is left out takes it along.
        parts = [_preceded(item, known) for item in items.items]
        joined = built(parts, lambda texts: "".join(texts)[len(known.text) :])
        around = {"prefix": KnownText(""), "postfix": KnownText(""), **dict(given.entries)}
        return built([around["prefix"], joined, around["postfix"]])

    return operation


def _preceded(item: Value, separator: KnownText) -> Value:
    if isinstance(item, Conditional):
        then, otherwise = _preceded(item.then, separator), _preceded(item.otherwise, separator)
        return Conditional(item.test, then, otherwise, item.certain)
    return item if item is ABSENT else built([separator, item])


def _compact(*always_kept: type) -> Operation:
    """Drops the empty items of a list, except those of the types that are always kept."""

    def operation(given: Operands) -> Value | None:
        items = given[0]
        keeps_truthy = len(given.items) == 1 or name_of(given[1]) == "Boolean"
        if not (is_collection(items) and keeps_truthy):
            return None
        kept = (
            item if isinstance(item, always_kept) else Conditional(item, item, ABSENT)
            for item in items.items
        )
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
        return (
            built([owner, *added, KnownText(ending)]) if is_text(owner) or owner is UNSET else None
        )

    return operation


def _append_result(operation: Operation, ending: str = "") -> Operation:
    def appending(given: Operands) -> Value | None:
        text = operation(given.with_items(*given.items[1:])) or UNSET
        return _append(ending)(given.with_items(given[0], text))

    return appending


def _mapping(given: Operands) -> Value | None:
    """A mapping from keys and values in turn, or from other mappings."""
    entries = [entry for item in given.items if isinstance(item, Data) for entry in item.entries]
    if given.text(0) is not None:
        entries = pairs(given.items)
    return Data(given.name, entries=(*entries, *given.entries), is_mapping=True)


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
    has_default = len(given.items) == (3 if is_method else 2)
    return Hole(given.name, given.items[-1]) if has_default else None


CONTAINER_OPERATIONS: dict[str, Operation] = {
    "same": _same,
    "number": _number,
    "split": _split,
    "separator joins": _join(0),
    "join": _join(1),
    "join with comma": _join(1, ","),
    "join with comma and space": _join(1, ", "),
    "compact": _compact(Built),
    "without nil": _compact(Built, KnownText),
    "concatenate": lambda given: built(given.items),
    "new text": lambda given: given[0] if is_text(given[0]) else KnownText(""),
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
    "append printf": _append_result(printf),
    "append println": _append_result(println),
    "append format": _append_result(rust_format),
    "append format line": _append_result(rust_format, "\n"),
    "put": _put,
}


CHANGES = TEXT_OPERATIONS | REPLACEMENT_OPERATIONS  # of a text, where the others only join
OPERATIONS = CHANGES | FORMAT_OPERATIONS | CONTAINER_OPERATIONS
