"""The one judgement of whether a text is a prompt, and whether it asks for a summary."""

import posixpath
import re
from typing import NamedTuple

from grader.inputs.finding import cues
from grader.inputs.finding.places import PROMPT_SUFFIXES

_ENOUGH = 4
_PLAINLY_SUMMARISES = 3
_MOST_READ = 6_000
_OPENING = 300
_SHORT = 1_200

_NOT_FOR_MODELS = (
    r"\b(?:log(?:ger|ging|f)?|console|print(?:ln|f)?|[ef]print(?:ln|f)?|puts|echo|write line|debug"
    r"|info|warn(?:ing)?|trace|fatal|errorf?|exception|raise|panic|bail|anyhow|assert|expect|abort"
    r"|toast|alert|confirm|notify|flash|gettext|translate|t|tr|st|gr|describe|description|desc|help"
    r"|usage|option|argument|field|label|title|subtitle|placeholder|tooltip|hint|caption|doc)\b"
)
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
    """`names` are its selectors. `is_sent` says that the code gives it a role, or to a model."""
    lower, name = text[:_MOST_READ].lower(), " ".join(names)
    own_name = " ".join(words_of(each.rpartition(".")[2]) for each in names)
    is_named = bool(re.search(r"prompt|\bsystem\b|instruction|directive", own_name))
    keys = (each.rpartition(".")[2] for each in names if "." in each and not is_named)
    shown = words_of(" ".join([passed_to, *keys]))
    if re.match(_MARKUP, lower) or (not is_sent and re.search(_NOT_FOR_MODELS, shown)):
        return Likeness(0, 0, ruled_out=True)
    file = words_of(posixpath.basename(path))
    order = re.search(cues.SUMMARISE, lower)
    length = len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}", re.sub(r"\{[^{}]*\}", "", lower)))
    wording = (
        4 * bool(re.search(cues.PERSONA, lower)),
        3 if order else bool(re.search(cues.TASK, lower)),
        bool(re.search(cues.MATERIAL, lower)),
        bool(re.search(_DOCUMENT_HOLE, lower)),
        min(3, sum(bool(re.search(rule, lower)) for rule in cues.RULES)),
    )
    setting = (
        3 * is_sent,
        2 * (is_named or "prompt" in name.lower()),
        2 * bool(re.search(r"system (?:prompt|instruction)", own_name)),
        "prompt" in path.lower() or bool(re.search(r"\b(?:system|instructions?)\b", file)),
        3 * path.lower().endswith(PROMPT_SUFFIXES),
        length >= 15 and (is_sent or is_named),
    )
    about_summaries = (
        (3 if order.start() < _OPENING or len(text) < _SHORT else 1) if order else 0,
        bool(re.search(cues.SUMMARY_WORD, lower)),
        2 * bool(re.search(cues.SUMMARY_WORD, name.lower())),
        2 * bool(re.search(cues.SUMMARY_WORD, file)),
    )
    is_wordy = length >= 3 or bool(order and wording[3])
    return Likeness(is_wordy * (sum(wording) + sum(setting)), sum(about_summaries))


def has_cue(path: str, excerpt: str) -> bool:
    """Whether a part of a file is worth parsing the file for. This is the cheap test."""
    lower = excerpt.lower()
    if "prompt" in path.lower():
        return True
    if not (stems := [stem for stem in cues.STEMS if stem in lower]):
        return False
    rows = lower.split("\n")
    lines = {line for stem in stems for line in rows if stem in line}
    telling = "\n".join(f'{line[:_MOST_READ]}\n"' for line in lines)
    patterns = (cues.IN_CODE, cues.PERSONA, cues.SUMMARISE, cues.MATERIAL)
    return any(re.search(pattern, telling) for pattern in patterns)


def is_generated(source: str) -> bool:
    return bool(re.search(rf"(?im)^\s*(?:#|//|/?\*).*(?:{_GENERATED})", source[:400]))


def words_of(name: str) -> str:
    """`getUserPrompt` and `get_user_prompt` as `get user prompt`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)).lower()
