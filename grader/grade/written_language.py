"""Tells which language summaries are written in, where an edit may have changed it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.core.facts import Fixture
from grader.core.results import Drawn, Sample
from grader.grade.parts import Excerpt, measured_part
from grader.matching.reading import read

# A Latin word ends where Chinese begins, although no space parts them.
_WORD = re.compile(r"[A-Za-zÀ-ɏ]+|[^\x00-ɏ]+")
_ADDRESS = re.compile(r"https?://\S+")


def with_languages(drawn: Drawn, fixture: Fixture) -> Drawn:
    """Names the first samples' languages, unless the two sides plainly share their words."""
    base, head = drawn.base_samples or (), drawn.head_samples
    if not base or _share_words(_texts(base, fixture), _texts(head, fixture)):
        return drawn  # which spares a usual run the detector's tables
    names = {word for word in _WORD.findall(fixture.text) if word[0].isupper()}

    def named(samples: Sequence[Sample]) -> list[Sample]:
        return [
            each.model_copy(update={"language": _language(_texts([each], fixture), names)})
            for each in samples
        ]

    return replace(drawn, base_samples=named(base), head_samples=named(head))


def _texts(samples: Sequence[Sample], fixture: Fixture) -> str:
    """Joins what a reader sees of the samples that were measured."""
    replies = (each.text for each in samples if each.metrics)
    parts = (measured_part(reply, fixture.answer) or Excerpt(reply) for reply in replies)
    return _ADDRESS.sub("", "\n".join(read(part.text).text for part in parts))


def _share_words(base: str, head: str) -> bool:
    """Tells whether most of head's letters, names aside, are in words that base has too."""
    known = set(_WORD.findall(base))
    words = [word for word in _WORD.findall(head) if not word[0].isupper()]
    return 3 * sum(len(word) for word in words if word in known) > 2 * sum(map(len, words))


def _language(summary: str, names: set[str]) -> str:
    """Names the language, or none where that is unsure. The document's names belong to none."""
    words = _WORD.findall(summary)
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
