"""Replacing within text, with the meanings that some languages give to signs in the new text."""

import re
from collections.abc import Callable, Mapping, Sequence

import regex

from grader.core import limits
from grader.inputs.prompts.code.values import Hole, Value, built, known_text

_SIGNS = {
    "javascript": r"\$([$&`'1-9])",
    "ruby": r"\\([\\&`'0-9])",
    "java": r"\$(\d)|\\(.)",
}
_CALLBACK = r"(?:\([^()]*\)|\w+) *=>|function\b|\{|do\b"


def replacement(
    old: Value, most: int, dialect: str, new: Value
) -> Callable[[Sequence[str]], str] | None:
    """What takes a text and the new text, and replaces at most that many of `old`; 0 is all."""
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


def replaced_at_once(text: Value, news: Mapping[str, Value]) -> Value | None:
    """Several replacements in one pass, so that none changes what another put in."""
    if "" in news or not news:
        return None
    pattern = "|".join(map(re.escape, sorted(news, key=len, reverse=True)))

    def make(texts: Sequence[str]) -> str:
        filled = dict(zip(news, texts[1:], strict=True))
        return re.sub(pattern, lambda found: filled[found[0]], texts[0])

    return built([text, *news.values()], make)
