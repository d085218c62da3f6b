"""Finds the prompt-like texts of a file, and a pull request's edits to them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from grader.code import places
from grader.code.likeness import (
    PERSONA,
    SUMMARISE,
    Asks,
    Likeness,
    asks_for_summary,
    has_cue,
    is_generated,
    judge,
)
from grader.code.naming import may_name_prompt
from grader.config.formats import parse_data
from grader.config.nodes import leaves
from grader.config.text import read_text
from grader.core.errors import InputError
from grader.core.paths import is_resource_file, is_source_file
from grader.prompts.data_files import prompt_entries
from grader.revisions.tree import Tree

LARGEST_BYTES = 500_000
_MOST_ENTRIES = 500
_PROMPT_PATH = r"prompt|(?<![a-z])(?:system|instructions?)[^/]*$"
_DEFINE = r'(?s)\{\{-? *define "([^"]+)".*?(?=\{\{-? *define |\Z)'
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
    wording: frozenset[object] = frozenset()  # its literals, in whichever file they are
    is_defined: bool = False  # outside any function
    has_model: bool = False
    known_as: str = ""  # to the code that uses it

    @property
    def reference(self) -> str:
        return f"{self.path}#{self.selector}" if self.selector else self.path

    @cached_property
    def asks(self) -> Asks:
        """Code's text has all its branches, so an order to summarise may follow another order."""
        branches = re.split("(?=Summari[sz]e (?!your))", self.text) if len(self.wording) > 1 else []
        return max(asks_for_summary(part, self.selector) for part in (self.text, *branches))

    @property
    def stem(self) -> str:
        """The selector without the numbers that tell a function's nameless texts apart."""
        return re.sub(r"(?:\.\d+)+$", "", self.selector)


def texts_in(
    tree: Tree, path: str, using: str = "", loaded: Mapping[str, str] | None = None
) -> list[JudgedText]:
    """Lists the file's texts. A file that cannot be read, or that a program wrote, has none.

    Of code, it reads the functions with a sign of a prompt, or else those `using` a name.
    """
    try:
        source = read_text(tree, path)
        if is_generated(source):
            return []
        if is_source_file(path):
            return list(_in_code(tree, path, using, loaded or {}))
        if path.lower().endswith(places.DATA_SUFFIXES) or is_resource_file(path):
            return list(_in_data(source, path))
    except (InputError, RecursionError):
        return []
    if path.lower().endswith(places.PROSE_SUFFIXES) and not _is_more_than_prose(source, path):
        return []
    defined = list(re.finditer(_DEFINE, source)) if path.endswith(places.GO_SUFFIXES) else []
    if defined[1:]:
        return [_found(found[0], source, path, found[1]) for found in defined]
    return [whole_file(tree, path)]


def whole_file(tree: Tree, path: str) -> JudgedText:
    source = read_text(tree, path)
    return JudgedText(path, "", source, _every_line(source), judge(source, path))


def _in_code(tree: Tree, path: str, using: str, loaded: Mapping[str, str]) -> Iterator[JudgedText]:
    """Yields each text and request of three words or more once, under its best selector."""
    # These load tree-sitter, which a change with no sign of a prompt does not need.
    from grader.code.load import outline, text_at
    from grader.code.selection import distinct_prompts, known_as
    from grader.code.source_file import Codebase, searching

    is_telling = (lambda source: using in source) if using else partial(has_cue, path)
    with searching(tree, path) as code:
        texts = {name: text_at(tree, place) for name, place in loaded.items()}
        file = (Codebase(tree, loaded=texts) if texts else code).file(path)
        for same, within in distinct_prompts(file, is_telling):
            first, names = same[0], tuple(prompt.selector for prompt in same)
            if any(first.origins.isdisjoint(text.origins) for text in texts.values()):
                continue
            text = "\n\n".join(outline(part.content) for part in first.parts)
            own = (origin.span for origin in first.origins if origin.span.path == path)
            roles = (prompt.parts[0].role for prompt in same if len(prompt.parts) == 1)
            role = next(filter(None, roles), None)
            passed_to = next(filter(None, (prompt.passed_to for prompt in same)), "")
            is_sent = first.is_request or role in ("system", "user")
            yield JudgedText(
                path,
                names[0],
                text,
                frozenset(line for span in own for line in span.numbers),
                judge(text, path, *names, is_sent=is_sent, passed_to=passed_to),
                role,
                first.is_request,
                within,
                names,
                first.wording,
                first.is_defined,
                "model" in first.settings,
                known_as(file, first.names)[-1],
            )


def _in_data(source: str, path: str) -> Iterator[JudgedText]:
    data = parse_data(source, path)
    entries = prompt_entries(data)
    named_first = sorted(entries.items(), key=lambda entry: not may_name_prompt(entry[0]))
    for selector, value in named_first[:_MOST_ENTRIES]:
        text = "\n".join(leaf for leaf in leaves(value) if isinstance(leaf, str))
        yield _found(text, source, path, selector, is_sent=isinstance(value, dict))


def _found(text: str, source: str, path: str, selector: str, is_sent: bool = False) -> JudgedText:
    likeness = judge(text, path, selector, is_sent=is_sent)
    lines = _lines_with(text, source) if likeness.is_prompt else frozenset()
    return JudgedText(path, selector, text, lines, likeness)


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
    if re.match(PERSONA, opening):
        return True
    has_order = re.search(SUMMARISE, opening) or re.search(PERSONA, opening)
    return bool(has_order and re.search(_HOLE, source) and "```" not in source)


_NAMED_HOLE = r"\{[\w$@][^{}\n]*\}"
_NEAR = 120  # lines between an edit and the cue that shows it to be in a prompt
_MOST_FILES = 3_000
_MOST_PARSED_CHARS = 2_000_000


class EditedText(NamedTuple):
    """An edited prompt at head. Where words were only removed, `lines` are the base's."""

    text: JudgedText
    line: int
    lines: frozenset[int]
    is_removal: bool = False
    is_new: bool = False  # base has no text of that name


@dataclass
class _Version:
    """One file at one revision."""

    tree: Tree
    path: str
    source: str
    new: set[int] = field(default_factory=set)  # lines that the other revision lacks
    seams: set[int] = field(default_factory=set)  # lines that have another neighbour there

    @cached_property
    def rows(self) -> list[tuple[int, str]]:
        rows = enumerate((line.strip() for line in self.source.split("\n")), 1)
        return [(0, ""), *(row for row in rows if row[1])]

    @cached_property
    def texts(self) -> list[JudgedText]:
        return texts_in(self.tree, self.path) if self.source else []

    @cached_property
    def prompts(self) -> list[JudgedText]:
        """The prompts and their parts, which need not look like prompts by themselves."""
        whole = [text for text in self.texts if text.likeness.is_prompt]
        names = {text.selector for text in whole} | {text.stem for text in whole}
        return [
            text
            for text in self.texts
            if text.likeness.is_prompt or (names & {*text.within} and not text.likeness.ruled_out)
        ]

    def compare(self, other: "_Version") -> None:
        known = {line for _, line in other.rows}
        pairs = {(above[1], below[1]) for above, below in itertools.pairwise(other.rows)}
        self.new = {number for number, line in self.rows if line not in known}
        for above, below in itertools.pairwise(self.rows):
            if (above[1], below[1]) not in pairs:
                self.seams |= {above[0], below[0]} - {0}

    def has_cue_near(self, lines: Iterable[int]) -> bool:
        near = {line // _NEAR + step for line in lines for step in (-1, 0, 1)}
        excerpt = "\n".join(line for number, line in self.rows if number // _NEAR in near)
        return bool(near) and has_cue(self.path, excerpt)

    def edited_lines(self, text: JudgedText) -> frozenset[int]:
        return text.lines & self.new or text.lines & self.seams


def find_edits(base: Tree, head: Tree, files: Sequence[str]) -> tuple[list[EditedText], list[str]]:
    """Gives the edits, and the files that a bound left unread."""
    files = sorted(files, key=lambda path: not re.search("(?i)prompt|summar", path))
    files, unread = files[:_MOST_FILES], files[_MOST_FILES:]
    base.preload(files)
    head.preload(files)
    pairs, room = [], _MOST_PARSED_CHARS
    for path in files:
        old, new = _version(base, path), _version(head, path)
        old.compare(new)
        new.compare(old)
        if _may_edit_prompt(old, new):
            room -= len(old.source) + len(new.source)
            if room < 0:
                unread.append(path)
            else:
                pairs.append((old, new))
    before, after = _all_words(old for old, _ in pairs), _all_words(new for _, new in pairs)
    edits = [
        edit
        for old, new in pairs
        for edit in (*_added(old, new, before), *_removed(old, new, after))
    ]
    return edits, unread


def _version(tree: Tree, path: str) -> _Version:
    try:
        is_small = (tree.size(path) or 0) <= LARGEST_BYTES
        return _Version(tree, path, read_text(tree, path) if is_small else "")
    except InputError:
        return _Version(tree, path, "")


def _may_edit_prompt(old: _Version, new: _Version) -> bool:
    """Asks the cheap questions: is a cue near the edit, and, in code, does it change any prose?"""
    if not (new.has_cue_near(new.seams) or old.has_cue_near(old.seams)):
        return False
    if not is_source_file(new.path):
        return True
    # This loads tree-sitter, which a change with no cue does not need.
    from grader.code.syntax import prose_on_lines

    before, after = (
        [*prose_on_lines(version.source, version.path, version.seams)] for version in (old, new)
    )
    is_reworded = [literal.written for literal in before] != [literal.written for literal in after]
    for version, prose in ((new, after), (old, before)):
        lines = {line for literal in prose for line in literal.lines}
        # A number or a name on a literal's line can change the text too.
        if (is_reworded or lines & version.new) and version.has_cue_near(lines):
            return True
    return False


def _added(old: _Version, new: _Version, before: str) -> Iterator[EditedText]:
    for text in new.prompts:
        if (lines := new.edited_lines(text)) and _words(text) not in before:
            is_new = all(text.stem != other.stem for other in old.texts)
            yield EditedText(text, min(lines), lines, is_new=is_new)


def _removed(old: _Version, new: _Version, after: str) -> Iterator[EditedText]:
    """A prompt that is deleted whole leaves nothing to test, so it is no edit."""
    for text in old.prompts:
        if not (lines := old.edited_lines(text)) or (words := _words(text)) in after:
            continue
        names = {text.stem, *text.within}
        for rest in new.prompts:
            if rest.stem in names or (rest.likeness.is_prompt and _words(rest) in words):
                line = min(new.edited_lines(rest) or rest.lines or {1})
                yield EditedText(rest, line, lines, is_removal=True)
                break


def _all_words(versions: Iterable[_Version]) -> str:
    """Joins the texts of all the files, so that one which moves between them is found again."""
    return "\0".join(_words(text) for version in versions for text in version.texts)


def _words(text: JudgedText) -> str:
    """Gives the text without its layout, and in code without the names of its holes."""
    words = re.sub(_NAMED_HOLE, "{}", text.text) if is_source_file(text.path) else text.text
    return " ".join(words.split())
