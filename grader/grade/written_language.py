"""Tells which language a summary is written in."""

import re

from grader.core.per_document import per_document
from grader.matching.scan import scan

# A Latin word ends where Chinese begins, although no space parts them.
_WORD = re.compile(r"[A-Za-zÀ-ɏ]+|[^\x00-ɏ]+")
_ADDRESS = re.compile(r"https?://\S+")


def written_language(summary: str, document: str, language: str) -> str:
    """Names the language, or none where that is unsure. The document's names belong to none."""
    names = _names(document)
    words = _WORD.findall(_ADDRESS.sub("", scan(summary, language).reading.text))
    text = " ".join(word for word in words if word not in names)
    if found := _detected(text):
        return found
    # Few words are left, so a guess from them counts only if the whole summary bears it out.
    guess = _detected(text, may_guess=True)
    return guess if guess == _detected(" ".join(words)) else ""


def _detected(text: str, may_guess: bool = False) -> str:
    try:
        import pycld2
    except ImportError:  # where it has no wheel, and would need a compiler
        return ""
    try:
        is_sure, _, found = pycld2.detect(text, isPlainText=True, bestEffort=may_guess)
    except (pycld2.error, UnicodeError):  # for a character that no text should hold
        return ""
    name, code, *_ = found[0]
    if not is_sure or code == "un":
        return ""
    return "Chinese" if code.startswith("zh") else str(name).replace("_", " ").title()


@per_document
def _names(document: str) -> frozenset[str]:
    return frozenset(word for word in _WORD.findall(document) if word[0].isupper())
