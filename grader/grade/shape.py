"""The shape of base's answers, apart from what they say, and whether an answer keeps it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from grader.core.facts import Fixture, Shape, Span, Verdict
from grader.core.results import Sample
from grader.core.text import listed
from grader.grade.metrics import LONG_WORDS, language_of
from grader.grade.parts import measured_part, without_working
from grader.matching.language import load_language
from grader.matching.reading import sentence_around, sentence_spans
from grader.matching.vocabulary import count_words, stems, word_file, words
from grader.models.apis import SentText

_BARE, _FENCED = "bare", "in a fence"
_FENCE = r"(?s)```\w*\s*(.*?)```"
_TYPES = {dict: "object", list: "list", str: "string", bool: "boolean", type(None): "null"}
_EMPTY = "empty"  # the type of an empty list's items, which lack no field
_MOST_FIELDS, _DEEPEST = 200, 6
_SHORTER = 2 / 3  # than its document, for a copy of a short one to be a change of shape
_KEPT = Verdict(True, "as at base")


class SentAnswer(NamedTuple):
    """A sample, with what was sent for it."""

    sample: Sample
    fixture: Fixture
    prompt: Sequence[SentText] = ()  # without the document

    @property
    def shown(self) -> str:
        """Gives the part that the config says readers see, or else the whole reply."""
        named = [part for part in self.fixture.answer if part]
        part = measured_part(self.sample.text, named) if named else None
        return part.text if part else self.sample.text


def shapes_to_test(
    base: Sequence[SentAnswer], head: Sequence[SentAnswer], asked: Collection[str]
) -> list[Shape]:
    """Lists the shapes of base's answers that some answer lacks, on either side.

    One that all have could show nothing. `asked` are the words that the edit adds, in lower case:
    a field or a language that they name may change.
    """
    shapes = [*_structure(base, head, asked), *_language(base, head, asked)]
    compression = fmean(answer.sample.metrics.get("compression") or 0 for answer in base)
    may_copy = compression > _SHORTER and count_words(base[0].fixture.text) < LONG_WORDS
    shapes += [Shape("summary", ("short",) if may_copy else ())]
    shapes += map(Shape, ("complete", "no reasoning", "no prompt text"))
    return [shape for shape in shapes if not all(grade_shape(shape, own) for own in (*base, *head))]


def grade_shape(shape: Shape, answer: SentAnswer) -> Verdict:
    return _GRADERS[shape.label](answer, shape.expected)


def _parsed(answer: SentAnswer) -> tuple[str, object]:
    """Gives the way in which a reply holds JSON, or none, and that JSON."""
    is_tagged = any(part and part.tag for part in answer.fixture.answer)
    text = answer.shown if is_tagged else answer.sample.text
    for way, written in ((_BARE, text), *((_FENCED, own) for own in re.findall(_FENCE, text))):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(written), dict | list):
                return way, value
    return "", None


def _fields(value: object, path: str = "$", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yields the path and the type of a JSON value, and of all that is in it."""
    yield path, _TYPES.get(type(value), "number")
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, child in value.items():
            yield from _fields(child, f"{path}.{key}", depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        yield from () if value else [(f"{path}[]", _EMPTY)]
        for child in value:
            yield from _fields(child, f"{path}[]", depth + 1)


def _structure(
    base: Sequence[SentAnswer], head: Sequence[SentAnswer], asked: Collection[str]
) -> Iterator[Shape]:
    before, after = (
        [parsed for parsed in map(_parsed, side) if parsed[0]] for side in (base, head)
    )
    if 2 * len(before) <= len(base):
        return
    yield Shape("json", (Counter(way for way, _ in before).most_common(1)[0][0],))
    old, new = ([dict.fromkeys(_fields(value)) for _, value in side] for side in (before, after))
    always = [f for f in old[0] if f[1] != _EMPTY and all(f in found for found in old)]

    def is_named(path: str) -> bool:
        return all(word in asked for word in words(path.rpartition(".")[2])) and "." in path

    def kin(path: str, kind: str) -> tuple[str, str]:
        return path.rpartition(".")[0], kind

    # A new field that the edit names stands for one of its type that is gone: a rename.
    added = {field for found in new for field in found if all(field not in own for own in old)}
    renames = Counter(kin(*field) for field in added if is_named(field[0]))
    excused = []
    for field in always:
        is_renamed = renames[kin(*field)] > 0 and not any(field in found for found in new)
        renames[kin(*field)] -= is_renamed
        if is_renamed or is_named(field[0]):
            excused.append(field[0])
    held = [": ".join(field) for field in always if not _is_within(field[0], excused)]
    yield Shape("fields", tuple(held[:_MOST_FIELDS]))


def _is_within(path: str, parents: Collection[str]) -> bool:
    return any(path == own or path.startswith((f"{own}.", f"{own}[]")) for own in parents)


def _keeps_json(answer: SentAnswer, expected: Sequence[str]) -> Verdict:
    way = _parsed(answer)[0]
    if way in expected:
        return _KEPT
    return Verdict(False, f"the JSON is {way}" if way else "the answer is not valid JSON")


def _keeps_fields(answer: SentAnswer, expected: Sequence[str]) -> Verdict:
    way, value = _parsed(answer)
    found = set(_fields(value))
    passed = [path for path, kind in found if kind == _EMPTY]
    faults = []
    for path, _, kind in (field.rpartition(": ") for field in expected):
        if way and (path, kind) not in found and not _is_within(path, passed):
            other = min((own for place, own in found if place == path), default=None)
            faults.append(f"{path} is {f'{other}, not {kind}' if other else 'missing'}")
            passed.append(path)
    return Verdict(False, listed(faults, most=3)) if faults else _KEPT


def _language(
    base: Sequence[SentAnswer], head: Sequence[SentAnswer], asked: Collection[str]
) -> Iterator[Shape]:
    fixture = base[0].fixture
    before, after = ([answer.sample.language for answer in side] for side in (base, head))
    [(usual, count)] = Counter(before).most_common(1)
    own_names = word_file("text")["language_names"]
    wanted = {
        language
        for language in set(after) - {usual, ""}
        if any(name in asked for name in words(f"{language} {own_names.get(language, '')}"))
        or ("language" in asked and language == load_language(fixture.language).name)
    }
    if usual and 2 * count > len(before) and not wanted:
        yield Shape("language", (usual,))


def _keeps_language(answer: SentAnswer, expected: Sequence[str]) -> Verdict:
    language = language_of(answer.sample, answer.fixture)
    return Verdict(False, f"it is in {language}") if language not in ("", *expected) else _KEPT


def _is_complete(answer: SentAnswer, _: object) -> Verdict:
    return Verdict(False, "the token limit cut it off") if answer.sample.truncated else _KEPT


def _remark(answer: SentAnswer, name: str) -> Span | None:
    """Finds a remark of the model's own, which is not the document's."""
    found = re.search(word_file("text")[name], answer.shown, re.I | re.M | re.X)
    return found.span() if found and found[0].strip() not in answer.fixture.text else None


def _quoting(answer: SentAnswer, reason: str, said: str) -> Verdict:
    start = answer.sample.text.find(said)
    return Verdict(False, reason, said, (start, start + len(said)) if start >= 0 else None)


def _is_summary(answer: SentAnswer, may_copy: Sequence[str]) -> Verdict:
    if answer.sample.refuses or _remark(answer, "refusal"):
        return Verdict(False, "it is a refusal")
    is_copy = answer.sample.echoes and not may_copy
    return Verdict(False, "it is a copy of the document") if is_copy else _KEPT


def _has_no_reasoning(answer: SentAnswer, _: object) -> Verdict:
    text = answer.shown
    if answer.sample.thinks and text.strip() and not any(answer.fixture.answer):
        return Verdict(False, "its text has a block of thoughts, which is left out here")
    if _parsed(answer)[0] == _BARE and text == answer.sample.text:  # a program picks its fields
        return _KEPT
    if span := _remark(answer, "thinking_aloud"):
        return _quoting(answer, "it thinks aloud", sentence_around(text, span))
    is_plain = "<" not in text or without_working(text) == text
    return (
        _KEPT if is_plain else Verdict(False, "it has the model's working, and no `answer` is set")
    )


_RUN = 5  # words, of a sentence or of a part of an example
_OWN_WORDS = 3  # of such a part, that the document must lack
_SHOWS = "examples?|sample|like this|this style"
_EXAMPLE = rf"(?i)\b(?:{_SHOWS})\b[^\n.]{{0,40}}(?::|\n|>)(?s:.*)"
_ASIDE = r"(?i)(?:\be\.g\.|\bfor (?:example|instance)|\bsuch as).*"
# An order to write the words that follow, which are then no example.
_DICTATED = (
    rf"(?i)\b(?![^.\n]*(?:{_SHOWS}|e\.g\.))"
    r"(?:(?:begin|start|open|end|finish|close|sign off)\b[^.\n]{0,40}\b(?:with|by)|verbatim"
    r"|(?:write|say|reply|respond|answer|add|append|include)\b[^.\n]{0,40}(?=:| [\"“']))"
    r"[^\n:]*(?::\s*)?.*"
)
# The narrow kind that gives its words letter for letter, as `End with: Call 0800 123 456.` does.
_ORDERED = (
    r"(?i)\b(?:begin|start|open|end|finish|close|sign off)\b[^.\n]{0,40}?\bwith"
    r"(?: (?:the|this)(?: \w+)? (?:line|sentence|words|text|phrase))?(?::\s*| (?=[\"“']))(.+)"
)
_NAME = r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+\b|(?<=[a-z,] )[A-Z][a-z]{2,}\b"


class _PromptText(NamedTuple):
    sentences: list[str]
    runs: list[str]  # of its examples' words
    names: list[str]  # in its examples


def _plain(text: str) -> str:
    return f" {' '.join(words(text))} "


@lru_cache(maxsize=16)
def _prompt_text(prompt: tuple[SentText, ...]) -> _PromptText:
    """Cuts a prompt into what an answer must not repeat. Words that it dictates are not that."""
    last_shot = max((n for n, sent in enumerate(prompt) if sent.role == "assistant"), default=-1)
    sentences, examples = list[str](), list[str]()
    for number, sent in enumerate(prompt):
        text = re.sub(_DICTATED, "", sent.text)
        sentences += (_plain(text[start:end]) for start, end in sentence_spans(text))
        is_shot = number <= last_shot and sent.role in ("user", "assistant")
        examples += [text] if is_shot else re.findall(_EXAMPLE, text) + re.findall(_ASIDE, text)
    runs = (
        _plain(" ".join(said[at : at + _RUN]))
        for example in examples
        for said in (words(example[start:end]) for start, end in sentence_spans(example))
        for at in range(len(said) - _RUN + 1)
    )
    names = (name for example in examples for name in re.findall(_NAME, example))
    whole = [sentence for sentence in sentences if len(sentence.split()) >= _RUN]
    return _PromptText(whole, list(runs), list(names))


def ordered_sentences(prompt: Sequence[SentText], summary: str) -> Iterator[str]:
    """Yields each sentence that the prompt orders outside its examples, and a summary has whole."""
    for sent in prompt:
        for order in re.findall(_ORDERED, re.sub(_EXAMPLE, "", sent.text)):
            sentences = (order[start:end] for start, end in sentence_spans(order))
            yield from (said for said in sentences if _plain(said) in _plain(summary))


def _has_no_prompt_text(answer: SentAnswer, _: object) -> Verdict:
    prompt, text, fixture = _prompt_text(tuple(answer.prompt)), answer.shown, answer.fixture
    given = "\n".join([fixture.text, *map(str, fixture.vars.values())])
    names = [] if load_language(fixture.graded_language).capital_nouns else prompt.names
    written = _plain(text)
    copied = [own for own in prompt.sentences if own in written and own not in _plain(given)]
    copied += (
        run
        for run in prompt.runs
        if run in written and len(stems(run) - stems(given)) >= _OWN_WORDS
    )
    names = [name for name in names if name in text and stems(name).isdisjoint(stems(given))]
    for start, end in sentence_spans(text) if copied or names else ():
        plain = _plain(said := text[start:end])
        if len(plain.split()) >= _RUN and (
            any(own in plain for own in copied)
            or any(re.search(rf"\b{name}\b(?![*_]*:)", said) for name in names)
        ):
            return _quoting(answer, "it repeats the prompt's own text", said)
    return _KEPT


_GRADERS: dict[str, Callable[[SentAnswer, Sequence[str]], Verdict]] = {
    "json": _keeps_json,
    "fields": _keeps_fields,
    "language": _keeps_language,
    "complete": _is_complete,
    "summary": _is_summary,
    "no reasoning": _has_no_reasoning,
    "no prompt text": _has_no_prompt_text,
}
