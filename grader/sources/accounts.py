"""The changes in a prompt's reach that none of its requests shows.

Each step yields what it cannot account for. What is not understood is never taken to be unchanged.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from grader import addons
from grader.config.text import text_or_nothing
from grader.core import paths
from grader.core.errors import InputError
from grader.core.results import Case, Untested
from grader.prompts.prompt import Shown
from grader.prompts.tags import numbers_in, wording_in
from grader.prompts.template import SEPARATE
from grader.revisions.tree import Tree
from grader.sources.branches import Branches, find_branches, renamed, sent_by, with_variables
from grader.sources.edit import FileEdit, file_edits, first_changed_line
from grader.sources.prompt import PromptSource

_PROBE = "§x "
_LONGEST_PROBE = 400_000
_PIECE = 100
_FEWEST_WORDS = 5  # of a sentence by which a prompt is known again


@dataclass
class Account:
    """Two revisions of a prompt, with the documents that both can take."""

    base: PromptSource
    head: PromptSource
    cases: Sequence[Case]

    def untested(self) -> list[Untested]:
        """Gives each line once, with the most telling reason."""
        steps = (self._in_code, self._document, self._wording, self._unmet, self._original)
        found = {(at.path, at.line): at for step in steps for at in step()}
        return [found[place] for place in sorted(found)]

    @property
    def _sides(self) -> tuple[PromptSource, PromptSource]:
        return self.base, self.head

    @cached_property
    def _is_edited(self) -> bool:
        changed = {*self.head.context.revisions.changed_paths}
        return any(changed.intersection(side.prompt.files) for side in self._sides)

    @cached_property
    def _branches(self) -> Branches:
        return find_branches(self.base, self.head, self.cases[0])

    @cached_property
    def _holes(self) -> list[str | None]:
        return [side.document_hole(self.cases[0]) for side in self._sides]

    @cached_property
    def _slices(self) -> list[Any]:
        reach, revisions = addons.code_reach(), self.head.context.revisions
        return [reach.Slice(self.shown(side), revisions) for side in self._sides]

    def shown(self, side: PromptSource) -> Shown:
        branches = [with_variables(self.cases[0], known) for known in self._branches.known]
        places = side.lines([*self.cases, *branches]).places
        readings = [source.reading(self.cases[0]) for source in self._sides]
        old, new = ([*reading.uses.printed] for reading in readings)
        former = renamed(old, new)
        own = new if side is self.head else old
        given = {
            name: not (name in old and name in new) and name not in (*former, *former.values())
            for name in own
            if name not in self._holes
        }
        is_filled_by_name = all(reading.syntax != "none" for reading in readings)
        names = {name: former.get(name, name) for name in (*old, *new)} if is_filled_by_name else {}
        texts = [source.text for source in side.reading(self.cases[0]).sources]
        texts.append(sent_by(side, self.cases[0], {}))
        prompt, settings = side.prompt, frozenset(map(str, side.model.settings().values()))
        wording = "\n".join(texts)
        return Shown(
            side.tree, prompt.selected, places, prompt.carried, given, names, wording, settings
        )

    def _in_code(self) -> Iterator[Untested]:
        revisions = self.head.context.revisions
        data = {at for case in self.cases for at in (case.fixture.path, *case.fixture.sources)}
        changed = filter(addons.code_places().may_hold_prompt, {*revisions.changed_paths} - data)
        if not (self._is_edited or self.base.reference != self.head.reference or any(changed)):
            return
        selected = [at for side in self._sides for at in side.prompt.selected]
        words = (word for at in selected for word in (*at.names_in_code, *at.quoted_stems))
        is_in_code = any(paths.is_source_file(at.path) for at in selected)
        if not (is_in_code or any(map(revisions.mentioning, words))):
            return
        yield from addons.code_reach().untested_changes(*self._slices)

    def _document(self) -> Iterator[Untested]:
        """mustkeep finds a place for the document in almost any prompt; applications do not."""
        (old, new), head = self._holes, self.head
        before, after = (_marks(side.reading(self.cases[0]).syntax) for side in self._sides)
        if old is None or not self._is_edited:
            return
        if new is None and head.options.document_var != SEPARATE:
            cause = f"`{old}` is gone"
        elif new is None or after == "none":  # the code itself fills it, and is in reach
            return
        elif before != after and self.base.reference == head.reference:
            cause = f"The marks around `{new}` have changed"
        elif new != old and not self._is_filled(old, new):
            cause = f"`{old}` has become `{new}`, which no code fills"
        else:
            return
        place = _place(head.tree, head.prompt.path, new or "")
        yield place.replace(reason=f"{cause}, so the application may send no document.")

    def _is_filled(self, old: str, new: str) -> bool:
        before, after = (side.labels for side in self._slices)
        if old in before or new in after:
            return new in after
        revisions = self.head.context.revisions
        others = {*revisions.changed_paths} - {*self.head.prompt.files}
        return any(
            re.search(rf"\b{re.escape(new)}\b", text_or_nothing(revisions.head, at))
            for at in others
        )

    def _wording(self) -> Iterator[Untested]:
        """Finds the words of a template, or the limits in its tags, that no branch showed."""
        case = self.cases[0]
        if not (self._is_edited and any(side.choices(case) for side in self._sides)):
            return
        texts = [side.reading(case).sources for side in self._sides]
        old, new = ({line: at.path for at in own for line in wording_in(at)} for own in texts)
        reason = "No values of the variables that were tried lead into this branch."
        for side, own, other in ((self.base, old, new), (self.head, new, old)):
            if edited := own.keys() - other.keys():
                sent = [sent_by(side, case, variables) for variables in self._branches.known]
                sent += (message.content for at in self.cases for message in side.messages(at))
                words = _words(" ".join(sent))
                for piece in (piece for piece in edited if _words(piece) not in words):
                    yield _place(side.tree, own[piece], piece).replace(reason=reason)
        before, after = map(numbers_in, texts)
        is_same = all(self.base.messages(at) == self.head.messages(at) for at in self.cases)
        if before != after and is_same and not self._branches.edited:
            number = next((number for number in after if number not in before), "")
            place = _place(self.head.tree, self.head.prompt.path, number)
            yield place.replace(reason="No request changes with this number.")

    def _unmet(self) -> Iterator[Untested]:
        """Finds a cut or a replacement in the document's text that no document meets."""
        if not self._is_edited:
            return
        # The prompt's own files hold whatever it seeks to replace.
        own = "".join(text_or_nothing(s.tree, at) for s in self._sides for at in s.prompt.files)
        texts = [case.fixture.text for case in self.cases]
        with suppress(InputError):
            # A filler meets only a cut, and a short piece only a replacement.
            is_unmet = self._lose_otherwise([own + _PROBE * _LONGEST_PROBE]) and any(
                self._lose_otherwise(form([probe])) and not self._lose_otherwise(form(texts))
                for form, probe in ((_fillers, _PROBE * _LONGEST_PROBE), (_pieces, own))
            )
            if is_unmet:
                yield _place_of_edit(self.base, self.head, self.cases).replace(
                    reason="This cuts or changes a document, but none of the suite's."
                )

    def _lose_otherwise(self, texts: Iterable[str]) -> bool:
        """Tells whether the two sides' requests lack different characters of some text."""

        def sent(side: PromptSource, text: str) -> str:
            return "".join(own.content for own in side.messages(self.cases[0].with_text(text)))

        def lost(side: PromptSource, text: str) -> Counter[str]:
            if text in (request := sent(side, text)):
                return Counter()
            kept = Counter(request) - Counter(sent(side, "¶"))
            return Counter("".join(text.split())) - kept

        return any(lost(self.base, text) != lost(self.head, text) for text in map(str.strip, texts))

    def _original(self) -> Iterator[Untested]:
        """Finds a prompt that the suite has left for another, although it is still there."""
        base, head, case = self.base, self.head, self.cases[0]
        if base.reference == head.reference:
            return
        with suppress(InputError):  # it has moved
            left = PromptSource(base.suite, head.context)
            covered = {*left.lines([case]).covered} <= {*head.lines([case]).covered}
            selected = {at[:2] for at in left.prompt.selected if not paths.is_source_file(at.path)}
            is_read = selected <= {(path, ()) for path in head.prompt.files}.union(
                at[:2] for at in head.prompt.selected
            )
            is_copy = base.messages(case) == head.messages(case) and not self._slices[1].is_used
            if not (covered and is_read) and (is_copy or left.request(case) != base.request(case)):
                reason = f"The suite no longer reads `{base.reference}`, which is still there."
                yield _place_of_edit(base, left, [case]).replace(reason=reason)


def _fillers(texts: Sequence[str]) -> Iterator[str]:
    return (_PROBE * (len(text) // len(_PROBE)) for text in texts)


def _pieces(texts: Sequence[str]) -> Iterator[str]:
    """Yields short stretches of the texts, which overlap."""
    return (text[at : at + 2 * _PIECE] for text in texts for at in range(0, len(text), _PIECE))


def first_edited(
    edits: Sequence[FileEdit], head: PromptSource, cases: Sequence[Case]
) -> tuple[str, int | None]:
    """Gives the first line of a prompt that the edit touches, or else its first line."""
    if edits:
        return edits[0].path, first_changed_line(edits[0])
    covered = head.lines(cases).covered
    return (covered[0].path, covered[0].first) if covered else (head.prompt.path, None)


def _place_of_edit(base: PromptSource, head: PromptSource, cases: Sequence[Case]) -> Untested:
    path, line = first_edited(file_edits(base, head, cases), head, cases)
    return Untested(path=path, line=line or 1)


def remains(source: PromptSource, case: Case) -> Untested | None:
    """Finds what head keeps of a prompt that it deletes: its words, or the code that sent it."""
    revisions = source.context.revisions
    sentences = map(_words, re.split(r"[.!?:\n\ue000]", sent_by(source, case, {})))
    wanted = [sentence for sentence in sentences if len(sentence.split()) >= _FEWEST_WORDS]
    wanted = wanted or [_words(sent_by(source, case, {}).partition(":")[2].split("\n")[0])]
    reason = f"`{source.reference}` leaves its suite, but its summariser is still here."
    successor = None
    for path in filter(addons.code_places().may_hold_prompt, revisions.changed_paths):
        before, after = (
            _words(text_or_nothing(tree, path)) for tree in (source.tree, revisions.head)
        )
        is_beside = posixpath.dirname(path) == posixpath.dirname(source.prompt.path)
        if is_beside and after and not before and not paths.is_source_file(path):
            why = f"`{source.reference}` goes and this file comes, which may take its place."
            successor = successor or Untested(path=path, reason=why)
        for sentence in filter(None, wanted):
            if after.count(sentence) > (
                0 if path in source.prompt.files else before.count(sentence)
            ):
                return _place(revisions.head, path, sentence.split()[0]).replace(reason=reason)
    shown = Account(source, source, [case]).shown(source)
    if place := addons.code_reach().surviving_sender(shown, revisions):
        return Untested(path=place.path, line=place.first, reason=reason)
    return successor


def _marks(syntax: str) -> str:
    """Names the marks around a variable. Every template engine doubles them."""
    return syntax if syntax in ("{x}", "${x}", "none") else "{{x}}"


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _place(tree: Tree, path: str, words: str) -> Untested:
    text = text_or_nothing(tree, path).lower()
    return Untested(path=path, line=text.count("\n", 0, max(text.find(words.lower()), 0)) + 1)
