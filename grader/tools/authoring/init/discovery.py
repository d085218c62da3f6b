"""Searches a whole repository for its prompts, and for the model that it calls."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.inputs.files.text import read_text
from grader.inputs.finding import cues
from grader.inputs.finding.likeness import has_cue
from grader.inputs.finding.offers import Offer, offers_for
from grader.inputs.finding.places import may_hold_prompt
from grader.inputs.finding.texts import LARGEST_BYTES, JudgedText, texts_in
from grader.inputs.revisions.pair import Revisions

_MODEL_NAME = rb"(?:gpt|o\d|claude|gemini)[\w.-]*"
_MODEL_IN_CODE = rb"""model(?:_?name)?["']?\s*[=:]\s*["'](%s)["']""" % _MODEL_NAME
_PROMPT_SIGNS = (b"prompt", b"you are a", b"the following", b'"system"', b"'system'")
_SUMMARY_SIGNS = "summar zusammenfass ésum 总结 要約 요약".encode().split()
_ASCII_SUMMARY_SIGNS = [sign for sign in _SUMMARY_SIGNS if sign.isascii()]
_ORDERS = (b"summarize ", b"summarise ", b"summary of", b"key points", b"concise")
# Work is counted in characters of source code, so that every machine finds the same prompts.
_MOST_WORK = 300_000
_IMPORTS_WORK = 5_000  # for the other files that a source file leads to
_DATA_WORK = 500
_CHEAPER = 40  # times, where a file is only searched for cues, or holds data
_MOST_EXAMINED = 30


class FoundPrompts(NamedTuple):
    offers: list[Offer]  # those that summarise first, and then the likeliest
    unsearched: int  # files that a bound left out


def find_prompts(revisions: Revisions) -> FoundPrompts:
    """Finds the prompts at or below the current folder that can be rendered."""
    promise = {path: _promise(path, content) for path, content in _contents(revisions)}
    pending = sorted(promise, key=promise.__getitem__)
    texts: list[JudgedText] = []
    work = 0
    while pending and work < _MOST_WORK:
        path = pending.pop()
        with suppress(InputError):
            content = read_text(revisions.head, path)
            work += len(content) // _CHEAPER
            if has_cue(path, content):
                texts += texts_in(revisions.head, path)
                work += len(content) + _IMPORTS_WORK if is_source_file(path) else _DATA_WORK
    prompts = [text for text in texts if text.likeness.is_prompt]
    prompts.sort(key=lambda text: (-text.likeness.summary, -text.likeness.prompt, text.reference))
    return FoundPrompts(offers_for(revisions.head, prompts[:_MOST_EXAMINED], texts), len(pending))


def model_in_code(revisions: Revisions) -> str | None:
    """Gives the model that the repository's code names, if it names just one."""
    names: set[bytes] = set()
    for path, content in _contents(revisions):
        names.update(re.findall(_MODEL_IN_CODE, content) if is_source_file(path) else ())
        if len(names) > 1:
            return None
    return names.pop().decode() if names else None


def _promise(path: str, content: bytes) -> tuple[int, int]:
    """Ranks a file by how likely it is to hold a summarising prompt, with plain searches only."""
    lower = path.lower()
    summary_signs = _ASCII_SUMMARY_SIGNS if content.isascii() else _SUMMARY_SIGNS
    if not any(sign in content for sign in summary_signs):
        return ("prompt" in lower) + (b"prompt" in content), -len(content)
    signs = sum(sign in content for sign in _PROMPT_SIGNS) + ("prompt" in lower)
    is_named = bool(re.search(cues.SUMMARY_WORD, lower))
    is_ordered = any(order in content for order in _ORDERS)
    return 1 + min(signs, 2) + 2 * (bool(signs) + is_named + is_ordered), -len(content)


def _contents(revisions: Revisions) -> Iterator[tuple[str, bytes]]:
    """Yields each file in lower case, straight from the disk, as there may be very many."""
    for path in _files(revisions):
        if may_hold_prompt(path[len(revisions.folder) :]):
            file = os.path.join(revisions.root, path)
            with suppress(OSError):
                status = os.lstat(file)
                if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_BYTES:
                    with open(file, "rb", buffering=0) as opened:
                        yield path, opened.read().lower()


def _files(revisions: Revisions) -> Iterable[str]:
    if revisions.git is None:
        return revisions.head.below(revisions.folder)
    listed = revisions.git.fields("ls-files", "-z", "-c", "-o", "--exclude-standard")
    return (path for path in sorted(set(listed)) if paths.matches(revisions.folder, path))
