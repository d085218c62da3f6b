"""Replacing within text, with the meanings that some languages give to signs in the new text."""

import re
from collections.abc import Callable, Mapping, Sequence

import regex

from grader.core import limits
from grader.inputs.prompts.code.operations.operands import Operands, Operation, of_text, pairs
from grader.inputs.prompts.code.values import Data, Hole, Value, built, is_text, known_text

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
        if isinstance(old, Data) and old.callee is None and is_text(given[subject]):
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
