"""The one judgement of whether a text is a prompt, and whether it asks for a summary."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.inputs.finding import cues
from grader.inputs.finding.places import PROMPT_SUFFIXES
from grader.inputs.prompts.code.naming import may_name_output
from grader.inputs.prompts.document_var import words_of

_ENOUGH = 4
_PLAINLY_SUMMARISES = 3
_MOST_READ = 6_000
_OPENING = 300
_SHORT = 1_200

_WORD = r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}"
_PROMPT_NAME = r"prompt|\bsystem\b|instruction|directive"
_ABOUT_A_PROMPT = r"(?:prompt (?:version|hash|id)|cache key)$"
_MARKUP = (
    r"\s*(?:select\b[\s\S]+\bfrom\b|insert into\b|update \w+ set\b|(?:create|alter) table\b"
    r"|<(?:!doctype|html|head|body|div|span|p|h[1-6]|table|svg|\?xml)\b|usage:)"
)
_GENERATED = r"@generated|do not edit|auto-?generated"
_DOCUMENT_HOLE = r"\{[^{}\n]*(?:text|document|transcript|content|article|input)[^{}\n]*\}"


class Likeness(NamedTuple):
    prompt: int  # the weight of the evidence that it is one
    summary: int  # and that it asks for a summary
    ruled_out: bool = False  # it is meant for people or for another program

    @property
    def is_prompt(self) -> bool:
        return self.prompt >= _ENOUGH

    @property
    def summarises(self) -> bool:
        return self.summary >= _PLAINLY_SUMMARISES


def judge(
    text: str, path: str, *names: str, is_sent: bool = False, passed_to: str = ""
) -> Likeness:
    """Weighs a text's wording, and where it stands.

    `names` are its selectors. `is_sent` says that the code gives it a role, or to a model.
    """
    lower = text[:_MOST_READ].lower()
    if re.match(_MARKUP, lower) or (not is_sent and _is_named_as_other(names, passed_to)):
        return Likeness(0, 0, ruled_out=True)
    order = re.search(cues.SUMMARISE, lower)
    length = len(re.findall(_WORD, re.sub(r"\{[^{}]*\}", "", lower)))
    has_document = bool(re.search(_DOCUMENT_HOLE, lower))
    summary = _summary_weight(text, order, path, names)
    if length < 3 and not (order and has_document):
        return Likeness(0, summary)
    own_name = _own_words(names)
    is_named = bool(re.search(_PROMPT_NAME, own_name))
    file = words_of(posixpath.basename(path))
    evidence = (
        (4, re.search(cues.PERSONA, lower)),
        (3, order),
        (1, not order and re.search(cues.TASK, lower)),
        (1, re.search(cues.MATERIAL, lower)),
        (1, has_document),
        (3, is_sent),
        (2, is_named or "prompt" in " ".join(names).lower()),
        (2, re.search(r"system (?:prompt|instruction)", own_name)),
        (1, "prompt" in path.lower() or re.search(r"\b(?:system|instructions?)\b", file)),
        (3, path.lower().endswith(PROMPT_SUFFIXES)),
        (1, length >= 15 and (is_sent or is_named)),
    )
    rules = min(3, sum(1 for rule in cues.RULES if re.search(rule, lower)))
    return Likeness(rules + sum(weight for weight, holds in evidence if holds), summary)


def _own_words(names: Sequence[str]) -> str:
    """Gives the words of the selectors without those of the classes and functions around them."""
    return " ".join(words_of(name.rpartition(".")[2]) for name in names)


def _is_named_as_other(names: Sequence[str], passed_to: str) -> bool:
    """Whether its names, or the function that takes it, show that no model reads the text."""
    if any(re.search(_ABOUT_A_PROMPT, _own_words([name])) for name in names):
        return True
    is_named = re.search(_PROMPT_NAME, _own_words(names))
    keys = [] if is_named else [name for name in names if "." in name]
    return may_name_output(f"{passed_to} {_own_words(keys)}")


def _summary_weight(text: str, order: re.Match[str] | None, path: str, names: Sequence[str]) -> int:
    """The name of a file or class cannot by itself make every text in it a summarising one."""

    def mentions(words: str) -> bool:
        return bool(re.search(cues.SUMMARY_WORD, words.lower()))

    in_text = mentions(text[:_MOST_READ])
    weight = in_text + sum(
        2 for name in (" ".join(names), posixpath.basename(path)) if mentions(name)
    )
    if order:
        return weight + (3 if order.start() < _OPENING or len(text) < _SHORT else 1)
    if in_text or mentions(_own_words(names)):
        return weight
    return min(weight, _PLAINLY_SUMMARISES - 1)


def has_cue(path: str, excerpt: str) -> bool:
    """Whether a part of a file shows enough of a prompt to make the file worth parsing."""
    lower = excerpt.lower()
    if "prompt" in path.lower():
        return True
    if not (stems := [stem for stem in cues.STEMS if stem in lower]):
        return False
    lines = (line for line in lower.split("\n") if any(stem in line for stem in stems))
    telling = "\n".join(f'{line[:_MOST_READ]}\n"' for line in lines)
    patterns = (cues.IN_CODE, cues.PERSONA, cues.SUMMARISE, cues.MATERIAL)
    return any(re.search(pattern, telling) for pattern in patterns)


def is_generated(source: str) -> bool:
    return bool(re.search(rf"(?im)^\s*(?:#|//|/?\*).*(?:{_GENERATED})", source[:400]))
