"""How head's prompt differs from base's, apart from the code around it."""

import difflib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.config.text import read_text
from grader.core.paths import is_source_file
from grader.core.request import ModelSpec, files_of, setting_name
from grader.core.results import Case
from grader.prompts.template import LineSpan
from grader.revisions.tree import Tree
from grader.sources.prompt import PromptSource

SIMILAR = 0.4
_LONGEST_ALIGNED = 40  # lines or sentences in one block; longer ones are paired in order


def align(base: list[str], head: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs each item with its form on the other side, or with "" where it has none."""
    before, after = ([item.strip() for item in side] for side in (base, head))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(head) > 2000)
    for tag, base_start, base_end, head_start, head_end in matcher.get_opcodes():
        old, new = base[base_start:base_end], head[head_start:head_end]
        yield from _pair_rewordings(old, new) if tag == "replace" else _in_order(old, new)


def _pair_rewordings(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    if not old or not new or max(len(old), len(new)) > _LONGEST_ALIGNED:
        yield from _in_order(old, new)
        return
    places = itertools.product(range(len(old)), range(len(new)))
    score, (i, j) = max((similarity(old[i], new[j]), (i, j)) for i, j in places)
    if score < SIMILAR:
        yield from _in_order(old, new)
        return
    yield from _pair_rewordings(old[:i], new[:j])
    yield old[i], new[j]
    yield from _pair_rewordings(old[i + 1 :], new[j + 1 :])


def _in_order(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    return itertools.zip_longest(old, new, fillvalue="")


def similarity(first: str, second: str) -> float:
    """Gives the share of the shorter text's words that the other has."""
    words = [set(re.findall(r"\w+", text.lower())) for text in (first, second)]
    return len(words[0] & words[1]) / (min(map(len, words)) + 0.01 * max(map(len, words)) + 1e-9)


@dataclass(frozen=True)
class PromptLines:
    """A file, and which of its lines hold the prompt."""

    path: str
    lines: Sequence[str]  # each with its line end
    numbers: Sequence[int]  # from 0, rising


class _LineRun(NamedTuple):
    path: str
    start: int
    lines: list[str]


def with_base_prompt(base: Sequence[PromptLines], head: Sequence[PromptLines]) -> dict[str, str]:
    """Rewrites each of head's files with base's lines of the prompt in place of its own."""
    earlier = _followed(base, head)
    unused_before, unused_now = _other_code(base), _other_code(head)
    texts = {}
    for file in head:
        lines, above = list(file.lines), ""
        numbers, last = iter(file.numbers), None
        for old, new in align(earlier.get(file.path, []), [lines[n] for n in file.numbers]):
            # A constant that only came into use, or went out of it, is no edit.
            if new:
                last = next(numbers)
                lines[last] = old or (new if new in unused_before else "")
            elif old in unused_now:
                continue
            elif last is None:
                above += old
            else:
                lines[last] += old
        lines.insert(file.numbers[0] if file.numbers else 0, above)
        texts[file.path] = "".join(lines)
    return texts


def _followed(base: Sequence[PromptLines], head: Sequence[PromptLines]) -> dict[str, list[str]]:
    """Sorts base's lines into the files and the order in which head has them."""
    targets = [block for file in head for block in _blocks(file)]
    placed: list[tuple[str, int, list[str]]] = []
    for file in base:
        stays = any(other.path == file.path for other in head)
        place = file.path if stays else head[0].path, -1
        for old in _blocks(file):
            scores = {(new.path, new.start): _likeness(old, new) for new in targets}
            if max(scores.values(), default=0) >= SIMILAR:
                place = max(scores, key=scores.__getitem__)
            placed.append((*place, old.lines))
    found: dict[str, list[str]] = {}
    for path, _, lines in sorted(placed, key=lambda entry: entry[:2]):
        found.setdefault(path, []).extend(lines)
    return found


def _blocks(file: PromptLines) -> Iterator[_LineRun]:
    """Yields each run of adjacent lines of the prompt."""
    for _, run in itertools.groupby(enumerate(file.numbers), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        yield _LineRun(file.path, numbers[0], [file.lines[number] for number in numbers])


def _likeness(old: _LineRun, new: _LineRun) -> float:
    before, after = "".join(old.lines), "".join(new.lines)
    return similarity(before, after) + (before == after) + 0.05 * (old.path == new.path)


def _other_code(files: Sequence[PromptLines]) -> set[str]:
    """Finds the lines outside the prompt that assign something."""
    return {
        line
        for file in files
        for number in set(range(len(file.lines))).difference(file.numbers)
        if re.search(r"\w\s*=", line := file.lines[number])
    }


_CLOSING = "\"'`),;+\\ \t\n"


class ParameterChange(NamedTuple):
    name: str
    before: object
    after: object

    def __str__(self) -> str:
        before, after = ("unset" if value is None else value for value in self[1:])
        return f"{setting_name(self.name)} {before} → {after}"


class FileEdit(NamedTuple):
    path: str  # at head
    base: str
    head: str
    is_source: bool = False  # `base` is head's file with only the prompt's edit undone


def file_edits(
    base: PromptSource | None, head: PromptSource, cases: Sequence[Case]
) -> list[FileEdit]:
    """Finds the files of the prompt whose text differs between base and head."""
    old, new = _lines_by_file(base, cases) if base else {}, _lines_by_file(head, cases)
    earlier, files = base.files(cases) if base else [], head.files(cases)
    left = [path for path in earlier if path not in files]
    before = {path: path for path in files if path in earlier}
    if base:
        mains = files_of(base.reference), files_of(head.reference)
        for olds, news in (mains, (base.var_files(cases), head.var_files(cases))):
            moves = [at for at in news if at not in before], [at for at in olds if at in left]
            before |= zip(*moves, strict=False)
    # Whole files are compared where neither side is code.
    whole = [at for at in files if at not in new and before.get(at) not in old]
    texts = {at: read_text(base.tree, before[at]) for at in whole if base and at in before}
    if among_code := [at for at in files if at not in whole]:
        sources = {*old, *(before[at] for at in among_code if at in before)}
        texts |= with_base_prompt(
            [
                old.get(at) or _prompt_lines(base.tree, at)
                for at in earlier
                if base and at in sources
            ],
            [new.get(at) or _prompt_lines(head.tree, at) for at in among_code],
        )
    edits = (FileEdit(at, texts.get(at, ""), read_text(head.tree, at), at in new) for at in files)
    return [edit for edit in map(_ending_alike, edits) if edit.base != edit.head]


def _lines_by_file(source: PromptSource, cases: Sequence[Case]) -> dict[str, PromptLines]:
    """Gives the prompt's lines in each source file. A file that only re-exports has none."""
    spans = source.lines(cases).covered
    return {
        path: _prompt_lines(source.tree, path, [span for span in spans if span.path == path])
        for path in source.prompt.files
        if any(span.path == path for span in spans) or (spans and is_source_file(path))
    }


def _prompt_lines(tree: Tree, path: str, spans: Sequence[LineSpan] | None = None) -> PromptLines:
    lines = split_lines(read_text(tree, path).removesuffix("\n") + "\n")
    ranges = [range(len(lines))] if spans is None else [range(s.first - 1, s.last) for s in spans]
    return PromptLines(path, lines, sorted({n for span in ranges for n in span if n < len(lines)}))


def _ending_alike(edit: FileEdit) -> FileEdit:
    """Takes back the line end that `_prompt_lines` adds to a file which has none."""
    if edit.is_source and not edit.head.endswith("\n"):
        return edit._replace(base=edit.base.removesuffix("\n"))
    return edit


def unified_diff(path: str, before: str | None, after: str) -> str:
    """Writes a patch for `git apply`. With no `before`, the patch makes the file."""
    names = "/dev/null" if before is None else f"a/{path}", f"b/{path}"
    lines = difflib.unified_diff(split_lines(before or ""), split_lines(after), *names)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def split_lines(text: str) -> list[str]:
    """Splits lines as git does. `str.splitlines` also breaks at form feeds and the like."""
    return re.findall(r".*\n|.+", text)


def first_changed_line(edit: FileEdit) -> int:
    before, after = split_lines(edit.base), split_lines(edit.head)
    if edit.is_source:  # a line that only hands its closing quote to the next is not the edit
        old, new = ([line.rstrip(_CLOSING) for line in side] for side in (before, after))
        before, after = (before, after) if old == new else (old, new)
    same = os.path.commonprefix([before, after])  # noqa: RUF071 (these are no paths)
    return max(1, min(len(after), len(same) + 1))


def parameter_edits(base: ModelSpec, head: ModelSpec) -> dict[str, ParameterChange]:
    before, after = base.settings(), head.settings()
    return {
        name: ParameterChange(name, before.get(name), after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }
