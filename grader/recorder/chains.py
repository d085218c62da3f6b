"""A program's calls as steps without the document, and how they differ between base and head."""

import difflib
import functools
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.core.facts import Span
from grader.core.lists import unique
from grader.core.reasoning import without_reasoning
from grader.core.request import Call, Request
from grader.core.text import counted
from grader.models.apis import JsonPath, parameter_name, parameters_of, texts_of
from grader.sources.edit import similarity

DOCUMENT, PART, ANSWERS = "‹document›", "‹part of the document›", "‹earlier answers›"
HOLE = re.compile("|".join((DOCUMENT, PART, ANSWERS)))
_RUN = 6  # words in a row that are taken to be a quotation
_SHORTEST = 12  # characters; a shorter text could stand in a prompt by chance
_WORD = re.compile(r"[^\W\u2e80-\ud7ff]+|\S")  # in Chinese and its like, each character


_Quotation = tuple[int, int, str]  # its start, its end and its hole


def masked(text: str, document: str, answers: Sequence[str], values: list[tuple[str, str]]) -> str:
    """Gives the text with holes, and adds each hole to `values` with the text that it hides."""
    documents = _written_forms(document.strip(), text)
    answers = [form for answer in answers for form in _written_forms(answer.strip(), text)]
    found: list[_Quotation] = []

    def take(hole: str, find: Callable[[str, str], Iterable[Span]], sources: Iterable[str]) -> None:
        """Seeks each source in what is left of the text."""
        for source in filter(None, sources):
            edges = [0, *(edge for quotation in sorted(found) for edge in quotation[:2]), len(text)]
            for at, until in zip(edges[::2], edges[1::2], strict=True):
                found.extend((at + a, at + b, hole) for a, b in find(text[at:until], source))

    take(DOCUMENT, _copies, documents)
    parts = [] if found else documents
    long_answers = (answer for answer in answers if len(answer) >= _SHORTEST)
    take(ANSWERS, _copies, sorted(long_answers, key=len, reverse=True))
    take(PART, _runs, parts)
    take(ANSWERS, _runs, answers)
    take(PART, _ending, [] if found else parts)
    take(PART, _copies, [line for line in _short_lines(document) if parts and line in text])

    template, last = "", 0
    for start, end, hole in sorted(found):
        if template.endswith(hole) and hole != DOCUMENT and not text[last:start].strip():
            start = last - len(values.pop()[1])
            template, last = template.removesuffix(hole), start
        if hole == PART and text[start:end].split() == document.split():
            hole = DOCUMENT
        template += text[last:start] + hole
        values.append((hole, text[start:end]))
        last = end
    return template + text[last:]


def _written_forms(source: str, text: str) -> list[str]:
    """Gives the source, and the ways of escaping it for JSON or HTML that the text may have."""
    forms = [source]
    if "\\" in text:
        forms += (json.dumps(source, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
    if "&" in text:
        forms += (html.escape(source, quote=quotes) for quotes in (True, False))
    return unique(forms)


@functools.lru_cache(maxsize=8)
def _short_lines(document: str) -> list[str]:
    """Gives the lines that hold no run of words, the longest first. One word could be anyone's."""
    lines = dict.fromkeys(line.strip() for line in document.splitlines())
    short = (line for line in lines if " " in line and len(_WORD.findall(line)) < _RUN)
    return sorted(short, key=len, reverse=True)


def _copies(text: str, source: str) -> Iterator[Span]:
    for copy in re.finditer(re.escape(source), text) if source in text else ():
        yield copy.span()


@functools.lru_cache(maxsize=256)
def _runs_in(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text)
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}


def _runs(text: str, source: str) -> Iterator[Span]:
    """Finds the stretches of the text whose every run of words stands in the source."""
    words, known, spans = list(_WORD.finditer(text)), _runs_in(source), list[Span]()
    for at in range(len(words) - _RUN + 1):
        run = words[at : at + _RUN]
        start, end = run[0].start(), run[-1].end()
        if tuple(word[0] for word in run) not in known:
            continue
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], end
        # The full stop of an instruction is also the one before a chunk that starts a sentence.
        elif run[0][0] not in ".:!?":
            spans.append((start, end))
    last = 0
    for start, end in spans:
        # A chunk may begin or end within a word.
        before, after = (re.match(r"\s*\w+", rest) for rest in (text[last:start][::-1], text[end:]))
        if before and text[start - before.end() : start + _SHORTEST] in source:
            start -= before.end()
        if after and text[max(start, end - _SHORTEST) : end + after.end()] in source:
            end += after.end()
        yield max(start, last), end
        last = end


def _ending(text: str, document: str) -> Iterator[Span]:
    """Finds a last chunk that is too short to hold a run of words."""
    tails = (document[-length:].lstrip() for length in range(_RUN * _SHORTEST, _SHORTEST // 2, -1))
    if len(document) >= _SHORTEST and (tail := next((t for t in tails if t in text), None)):
        yield text.rfind(tail), text.rfind(tail) + len(tail)


@dataclass(frozen=True, eq=False)
class Step:
    """One call of a program, with its own words apart from what it was given."""

    number: int  # from 1
    request: Request
    answer: str  # without the model's thoughts
    templates: list[str]  # one for each of the request's texts, with holes
    values: list[tuple[str, str]]  # each hole, with the text that it stands for

    @cached_property
    def shown(self) -> str:
        """Gives the request without the document and earlier answers. It may hold secrets."""
        return self.written(str)

    def written(self, quotable: Callable[[str], str]) -> str:
        """Gives the request for people to read, with the program's own texts passed through."""
        parameters = parameters_of(self.request).items()
        lines = [f"provider: {self.request.provider}"]
        lines += sorted(
            f"{parameter_name(path)}: {written_value(path, value, quotable)}"
            for path, value in parameters
        )
        for sent, template in zip(texts_of(self.request), self.templates, strict=True):
            lines += [f"[{sent.role}]", quotable(template)]
        return "\n".join(lines).encode(errors="replace").decode()


def written_value(path: JsonPath, value: object, quotable: Callable[[str], str]) -> str:
    if value is None:
        return "unset"
    is_public = isinstance(value, int | float) or parameter_name(path) == "model"
    return str(value) if is_public else quotable(str(value))


def steps_of(calls: Sequence[Call], document: str) -> list[Step]:
    steps = []
    for position, call in enumerate(calls):
        earlier = [before.answer for before in calls[:position]]
        values: list[tuple[str, str]] = []
        templates = [
            masked(sent.text, document, earlier, values) for sent in texts_of(call.request)
        ]
        answer = without_reasoning(call.answer)
        steps.append(Step(position + 1, call.request, answer, templates, values))
    return steps


def partner(step: Step, head: Sequence[Step], base: Sequence[Step]) -> Step | None:
    """Finds the step's form at base by its words, as calls in parallel come in any order."""
    kept = {other.shown for other in head}
    same = [other for other in base if other.shown == step.shown]
    changed = [other for other in base if other.shown not in kept]

    def likeness(other: Step) -> tuple[object, ...]:
        takes_answers = [any(hole == ANSWERS for hole, _ in side.values) for side in (step, other)]
        given = (" ".join(text for _, text in side.values) for side in (step, other))
        return (
            takes_answers[0] == takes_answers[1],
            step.values == other.values,
            round(similarity(step.shown, other.shown), 2),
            similarity(*given),
            -abs(step.number - other.number),
        )

    return max(same or changed, key=likeness, default=None)


_Pair = tuple[Step | None, Step | None]
_Rewording = tuple[tuple[str, str], ...]

_MOST_CHANGES = 12  # a value that a program takes from each document would make one a document


def request_diff(
    runs: Iterable[tuple[str, Sequence[Step], Sequence[Step]]], quotable: Callable[[str], str]
) -> str:
    """Takes a run of base and one of head for each document, and shows each change once."""
    changes: dict[_Rewording, str] = {}
    cut = ""
    for document, base, head in runs:
        alike: dict[_Rewording, list[_Pair]] = {}
        for old, new in _pairs(base, head):
            if _text(old) != _text(new):
                alike.setdefault(_rewording(_text(old), _text(new)), []).append((old, new))
        for rewording, pairs in alike.items():
            before, after = zip(*pairs, strict=True)
            title = f"--- base: {_calls(before, base)}\n+++ head: {_calls(after, head)}"
            if rewording not in changes:
                changes[rewording] = f"{title}\n{_changed_lines(before[0], after[0], quotable)}\n"
        if not cut and (shares := [_share(base), _share(head)])[0] != shares[1]:
            title = f"--- base: what is sent of {document}\n+++ head: what is sent of {document}"
            cut = f"{title}\n@@ -1 +1 @@\n-{shares[0]}\n+{shares[1]}\n"
    shown = unique(changes.values())
    if rest := shown[_MOST_CHANGES:]:
        shown[_MOST_CHANGES:] = [f"… and {counted(len(rest), 'more change')}\n"]
    return "".join([*shown, cut])


def _pairs(base: Sequence[Step], head: Sequence[Step]) -> Iterator[_Pair]:
    pairs = [(partner(step, head, base), step) for step in head]
    yield from pairs
    paired = {old.shown for old, _ in pairs if old}
    yield from ((step, None) for step in base if step.shown not in paired)


def _changed_lines(before: Step | None, after: Step | None, quotable: Callable[[str], str]) -> str:
    old, new = (step.written(quotable).splitlines() if step else [] for step in (before, after))
    lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    return "\n".join(lines) or "Only words that are in no changed file differ."


def _text(step: Step | None) -> str:
    return step.shown if step else ""


def _rewording(before: str, after: str) -> _Rewording:
    """Gives the words that differ, which the calls for all chunks share whatever else they hold."""
    old, new = before.split(), after.split()
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return tuple(
        (" ".join(old[first:last]), " ".join(new[start:end]))
        for tag, first, last, start, end in edits
        if tag != "equal"
    )


def _calls(chosen: Iterable[Step | None], steps: Sequence[Step]) -> str:
    if not (numbers := sorted({step.number for step in chosen if step})):
        return "no such call"
    first, *rest = numbers
    is_run = rest[1:] and rest[-1] == first + len(rest)
    named = f"{first} to {rest[-1]}" if is_run else ", ".join(map(str, numbers))
    return f"{'calls' if rest else 'call'} {named} of {len(steps)}"


def _share(steps: Sequence[Step]) -> str:
    pieces = [text for step in steps for hole, text in step.values if hole != ANSWERS]
    words = sum(len(piece.split()) for piece in pieces)
    return f"{counted(words, 'word')} in {counted(len(pieces), 'piece')}"
