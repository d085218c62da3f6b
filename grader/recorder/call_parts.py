"""The parts of the change to one recorded request, and the source lines that hold them."""

import contextlib
import dataclasses
import difflib
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter

from grader.config.text import read_text
from grader.core.errors import InputError
from grader.core.paths import source_language
from grader.core.request import Origin, Reply, Request
from grader.core.results import Case, EditPart, Place
from grader.core.stored import digest
from grader.core.text import counted, shorten
from grader.models.apis import (
    TEXT_FIELDS,
    model_of,
    parameter_name,
    parameters_of,
    texts_of,
    with_values,
)
from grader.recorder.chains import HOLE, Step, written_value
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree
from grader.sample.session import Session
from grader.sources.edit import FileEdit, split_lines
from grader.sources.prompt_parts import QUOTED_CHARS, Segment, SegmentedEdit
from grader.sources.source import Source, Undoable
from grader.sources.target import ProgramSource

_ENOUGH_WORDS = 4
_QUOTABLE_RUN = 2
_LARGEST_FILE = 500_000
_NOT_THE_PROGRAM = r"(?i)(^|[/._-])(tests?|specs?|fixtures?|docs?|readme|changelog|snap)([/._-]|$)"


class SourceLines:
    """A search for words in the changed files, and then in all, as an edit may switch them on."""

    def __init__(self, revisions: Revisions, documents: Collection[str | None] = ()) -> None:
        self._revisions, self._documents = revisions, documents
        self.base, self.head = revisions.base or revisions.head, revisions.head

    def quotable(self, text: str) -> str:
        """Keeps the words that the changed files hold, and counts the others.

        A request may hold the program's secrets, or its document in any form.
        """
        return "".join(
            piece if HOLE.fullmatch(piece) else only_known(piece, self._changed_words)
            for piece in re.split(rf"({HOLE.pattern}|\n)", text)
        )

    @cached_property
    def _changed_words(self) -> str:
        paths = [path for path in self._revisions.changed_paths if path not in self._documents]
        texts = ("".join(_lines(tree, path)) for tree in (self.base, self.head) for path in paths)
        return f" {' '.join(word for text in texts for word in plain_words(text))} "

    def of_words(self, words: str, is_added: bool) -> Place | None:
        """Gives the line of head that has the words, or at which they stood."""
        return _best(words, self._edited(is_added)) or _best(words, self._everywhere())

    def of_setting(self, name: str, value: object) -> Place | None:
        """Gives an edited line that names the parameter, in any spelling, or else its value."""
        lines = [*self._edited(added=True), *self._edited(added=False)]
        plain = [(place, line.replace("_", "").lower()) for place, line in lines]
        sought = [str(term).replace("_", "").lower() for term in (name, value) if term is not None]
        patterns = (rf"(?<![\w.]){re.escape(word)}(?![\w.])" for word in sought)
        return next(
            (at for pattern in patterns for at, line in plain if re.search(pattern, line)), None
        )

    def _edited(self, added: bool) -> Iterator[tuple[Place, str]]:
        for path in self._revisions.changed_paths:
            old, new = _lines(self.base, path), _lines(self.head, path)
            edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
            for tag, first, last, start, end in edits:
                if tag != "equal" and added:
                    yield from ((Place(path=path, line=n + 1), new[n]) for n in range(start, end))
                elif tag != "equal" and new:
                    for offset, line in enumerate(old[first:last]):
                        number = min(start + offset + 1, max(end, start + 1), len(new))
                        yield Place(path=path, line=number), line

    def _everywhere(self) -> Iterator[tuple[Place, str]]:
        self.head.preload(paths := self.head.source_files)
        for path in paths:
            for number, line in enumerate(_lines(self.head, path), 1):
                yield Place(path=path, line=number), line


def _lines(tree: Tree, path: str) -> list[str]:
    with contextlib.suppress(InputError):
        if 0 < (tree.size(path) or 0) <= _LARGEST_FILE:
            return split_lines(read_text(tree, path))
    return []


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\\[nrt]", " ", HOLE.sub(" ", text)))


def only_known(line: str, known: str) -> str:
    """Writes "‹4 words›" for each stretch that is in no run of words of the known text."""
    words = re.findall(r"\W*+\w++\W*+", line)
    run = min(_QUOTABLE_RUN, len(words))
    is_known = [False] * len(words)
    for start in range(len(words) - run + 1):
        plain = plain_words("".join(words[start : start + run]))
        if not plain or f" {' '.join(plain)} " in known:
            is_known[start : start + run] = [True] * run
    shown = ""
    for quotable, group in itertools.groupby(zip(is_known, words, strict=True), itemgetter(0)):
        stretch = [word for _, word in group]
        space = stretch[-1][len(stretch[-1].rstrip()) :]
        shown += "".join(stretch) if quotable else f"‹{counted(len(stretch), 'word')}›{space}"
    return shown or line


def _best(sought: str, lines: Iterable[tuple[Place, str]]) -> Place | None:
    """Chooses the line with the longest run of the words, as a string may be split over lines."""
    words = plain_words(sought)
    enough, vocabulary = min(_ENOUGH_WORDS, (len(words) + 2) // 2), set(words)
    scored = []
    for place, line in lines if words else ():
        own = plain_words(line)
        if sum(word in vocabulary for word in own) >= enough:
            run = (
                difflib.SequenceMatcher(None, words, own, autojunk=False).find_longest_match().size
            )
            if run >= enough:
                scored.append((not re.search(_NOT_THE_PROGRAM, place.path), run, place))
    return max(scored, key=lambda score: score[:2])[2] if scored else None


_MESSAGES = "messages"


class _Replay(ProgramSource):
    """One call of a program, made without the program. Its answer is graded as the summary."""

    runs_code = False

    def __init__(self, program: Source, request: Callable[[str], Request]) -> None:
        super().__init__(program.suite, program.context)
        self._request = request  # for a document

    def question(self, case: Case) -> str:
        return digest(self._request(case.fixture.text))

    def origin(self, session: Session) -> Origin:
        request = self._request("")
        return session.client.origin(model_of(request), request.provider)

    def ask(self, session: Session, case: Case, index: int, count: int) -> Sequence[Reply]:
        return session.client.complete(self._request(case.fixture.text))


class CallEdit(Undoable):
    """The edit of one call. A change is a segment of a text, or the path of a parameter.

    Whatever is undone, the call is given what it was given at head. Even an only part is tried,
    since the program's code may have changed beside it.
    """

    def __init__(
        self, program: Source, base: Step, head: Step, total: int, document: str, lines: SourceLines
    ) -> None:
        self._program, self._base, self._head = program, base, head
        self._document, self._lines = document, lines
        self._texts: list[SegmentedEdit] = []
        self.parts = {}

        def add(change: object, what: str, place: Place | None = None) -> None:
            where = f", at line {place.line} of {place.path}" if place else ""
            description = f"{what} in call {head.number} of {total}{where}"
            self.parts[change] = EditPart(description=description, **dict(place or {}))

        shapes = [[text[:2] for text in texts_of(step.request)] for step in (base, head)]
        if shapes[0] != shapes[1]:
            add(_MESSAGES, "the change of its list of messages")
        else:
            pairs = zip(base.templates, head.templates, strict=True)
            self._texts = [SegmentedEdit(FileEdit("", *pair)) for pair in pairs]
        for text in self._texts:
            for segment in text.segments:
                words = segment.head or segment.base
                action = "" if segment.head else "the removal of "
                place = lines.of_words(words, is_added=bool(segment.head))
                add(segment, f"{action}'{text.quote(lines.quotable(words))}'", place)
        old, new = parameters_of(base.request), parameters_of(head.request)
        for path in old | new:
            if (values := [old.get(path), new.get(path)])[0] != values[1]:
                name = parameter_name(path)
                before, after = (
                    shorten(written_value(path, value, lines.quotable), QUOTED_CHARS)
                    for value in values
                )
                place = lines.of_setting(name, new.get(path))
                add(path, f"the change of {name} from {before} to {after}", place)

    def undoing(self, changes: Collection[object]) -> Source:
        return _Replay(self._program, lambda document: self._sent(changes, document))

    def patch(self, changes: Collection[object]) -> str:
        """Gives none unless each change is one edit of the source, with the same words."""
        base, head = self._lines.base, self._lines.head
        files: dict[str, SegmentedEdit] = {}
        undone: list[Segment] = []
        for change in changes:
            path = self.parts[change].path
            if not (isinstance(change, Segment) and path and base.is_file(path)):
                return ""
            texts = read_text(base, path), read_text(head, path)
            edit = SegmentedEdit(FileEdit(path, *texts, bool(source_language(path))))
            segments = files.setdefault(path, edit).segments
            if len(twins := [twin for twin in segments if _words(twin) == _words(change)]) != 1:
                return ""
            undone += twins
        if any(_is_broken(path, file.text(undone)) for path, file in files.items()):
            return ""
        return "".join(file.patch(undone, head) for file in files.values())

    def _sent(self, changes: Collection[object], document: str) -> Request:
        base, head = self._base, self._head
        request = head.request
        templates = [text.text(changes) for text in self._texts] or head.templates
        if _MESSAGES in changes:
            body = {name: value for name, value in request.body.items() if name not in TEXT_FIELDS}
            body |= {name: text for name, text in base.request.body.items() if name in TEXT_FIELDS}
            request, templates = dataclasses.replace(request, body=body), base.templates
        unused = [*head.values, *base.values]

        def fill(hole: re.Match[str]) -> str:
            value = next(value for value in [*unused, (hole[0], hole[0])] if value[0] == hole[0])
            unused.sort(key=lambda other: other is value)  # so that the next hole takes the next
            if document == self._document:
                return value[1]
            # A variation of the document ends in white space of its own, which a part gets too.
            is_as_written = value[1] == self._document.strip()
            return document if is_as_written else value[1] + document[len(document.rstrip()) :]

        old = parameters_of(base.request)
        values = {path: old.get(path) for path in changes if isinstance(path, tuple)}
        for text, template in zip(texts_of(request), templates, strict=True):
            values[text.path] = HOLE.sub(fill, template)
        return with_values(request, values)


def _words(segment: Segment) -> tuple[list[str], list[str]]:
    return plain_words(segment.base), plain_words(segment.head)


def _is_broken(path: str, text: str) -> bool:
    from grader.code.syntax import language_named

    language = source_language(path)
    return bool(language and language_named(language).parse(text, path).raw.has_error)
