"""The texts of one file, of code, data or prose, each with the judgement on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.inputs.files.nodes import leaves
from grader.inputs.files.structured import parse_data
from grader.inputs.files.text import read_text
from grader.inputs.finding import cues, places
from grader.inputs.finding.likeness import Likeness, has_cue, is_generated, judge
from grader.inputs.prompts.data_files import prompt_entries
from grader.inputs.revisions.tree import Tree

LARGEST_BYTES = 500_000
_MOST_ENTRIES = 500
_PROMPT_PATH = r"prompt|(?<![a-z])(?:system|instructions?)[^/]*$"
_HOLE = r"\{\{? *[$.]?[a-z_][\w.]* *\}"


@dataclass(frozen=True)
class JudgedText:
    """A text of a file, with the judgement of whether it is a prompt."""

    path: str
    selector: str  # empty where the file is one prompt
    text: str
    lines: frozenset[int]  # of its own file
    likeness: Likeness
    role: str | None = None
    is_request: bool = False
    within: tuple[str, ...] = ()  # the selectors of larger texts
    names: tuple[str, ...] = ()  # all its selectors, where it has several

    @property
    def reference(self) -> str:
        return f"{self.path}#{self.selector}" if self.selector else self.path

    @property
    def stem(self) -> str:
        """The selector without the numbers that tell a function's nameless texts apart."""
        return re.sub(r"(?:\.\d+)+$", "", self.selector)


def texts_in(tree: Tree, path: str) -> list[JudgedText]:
    """Lists the file's texts. A file that cannot be read, or that a program wrote, has none."""
    try:
        source = read_text(tree, path)
        if is_generated(source):
            return []
        if is_source_file(path):
            return list(_in_code(tree, path))
        if path.lower().endswith(places.DATA_SUFFIXES):
            return list(_in_data(source, path))
    except (InputError, RecursionError):
        return []
    if path.lower().endswith(places.PROSE_SUFFIXES) and not _is_more_than_prose(source, path):
        return []
    return [JudgedText(path, "", source, _every_line(source), judge(source, path))]


def _in_code(tree: Tree, path: str) -> Iterator[JudgedText]:
    """Yields each text and request of three words or more once, under its best selector."""
    # These load tree-sitter, which a change with no sign of a prompt does not need.
    from grader.inputs.prompts.code.rendering import outline
    from grader.inputs.prompts.code.selection import distinct_prompts
    from grader.inputs.prompts.code.source_file import Codebase
    from grader.inputs.prompts.code.values import bounded

    with bounded(path):
        for same, within in distinct_prompts(Codebase(tree).file(path), partial(has_cue, path)):
            first, names = same[0], tuple(prompt.selector for prompt in same)
            text = "\n\n".join(outline(part.content) for part in first.parts)
            own = (origin.span for origin in first.origins if origin.span.path == path)
            lines = frozenset(line for span in own for line in range(span.first, span.last + 1))
            roles = (prompt.parts[0].role for prompt in same if len(prompt.parts) == 1)
            role = next(filter(None, roles), None)
            passed_to = next(filter(None, (prompt.passed_to for prompt in same)), "")
            is_sent = first.is_request or role in ("system", "user")
            likeness = judge(text, path, *names, is_sent=is_sent, passed_to=passed_to)
            yield JudgedText(
                path, names[0], text, lines, likeness, role, first.is_request, within, names
            )


def _in_data(source: str, path: str) -> Iterator[JudgedText]:
    data = parse_data(source, path)
    entries = prompt_entries(data)
    for selector, value in list(entries.items())[:_MOST_ENTRIES]:
        text = "\n".join(leaf for leaf in leaves(value) if isinstance(leaf, str))
        likeness = judge(text, path, selector, is_sent=isinstance(value, dict))
        lines = _lines_with(text, source) if likeness.is_prompt else frozenset()
        yield JudgedText(path, selector if len(entries) > 1 else "", text, lines, likeness)


def _lines_with(text: str, source: str) -> frozenset[int]:
    """Parsed data has no positions, so a line counts if its value starts as the text goes on."""
    flat = " ".join(text.split())
    starts = (re.sub(r"^[\s-]*(?:\"?\w+\"? *[:=])?[\s\"']*", "", n) for n in source.split("\n"))
    found = (
        number
        for number, line in enumerate(starts, 1)
        if (start := re.split(r"[\\\"']", line[:40])[0].strip()) and start in flat
    )
    return frozenset(found) or _every_line(source)


def _every_line(source: str) -> frozenset[int]:
    return frozenset(range(1, source.count("\n") + 2))


def _is_more_than_prose(source: str, path: str) -> bool:
    """Notes and manuals quote prompts, but are neither named as one nor start as one."""
    if re.search(_PROMPT_PATH, path.lower()):
        return True
    opening = source[:200].lower().lstrip()
    if re.match(cues.PERSONA, opening):
        return True
    has_order = re.search(cues.SUMMARISE, opening) or re.search(cues.PERSONA, opening)
    return bool(has_order and re.search(_HOLE, source) and "```" not in source)
