"""Turns the prompt-like texts of a repository into suites that would run."""

import itertools
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.code.finding import JudgedText
from grader.code.likeness import Likeness
from grader.config.formats import yaml_value
from grader.core.errors import InputError
from grader.core.request import Composition, Part
from grader.prompts import Prompt, load_prompt
from grader.prompts.prompt import ComposedPrompt
from grader.prompts.template import SEPARATE, Use, is_document_name, names_something_else, words_of
from grader.revisions.tree import Tree

UNKNOWN_VALUE = "TODO"

_SURE = (
    r"\b(?:document|doc|text|transcript(?:ion)?|article|content|body|chunk|conversation|diff"
    r"|passage|subtitle|caption|to summari[sz]e|texte|texto|inhalt|dokument)s?\b"
)
_LIKELY = (
    r"\b(?:input|message|msg|e?mail|post|section|segment|history|thread|chat|note|page|paper|line"
    r"|comment|review|data|source|summaries|dialog(?:ue)?|excerpt|story|log|raw|abstract|markdown"
    r"|combined|report|news|item|entries|ticket)s?\b"
)
_SETTING = (
    r"\b(?:title|name|lang(?:uage)?|locale|count|length|len|size|max|min|limit|num(?:ber)?|id|url"
    r"|date|time|type|kind|format|style|tone|topic|subject|audience|instructions?|template|schema"
    r"|rules?|examples?|prior|previous|existing|index|total|author|level|emoji|description|info"
    r"|custom|system|category|label|words?|sentences?|focus|hint|guidance|question)\b"
)
_MARK = "\ue000"  # a private-use character, which no prompt has


class Binding(NamedTuple):
    document_var: str | None  # None where the config need not say it
    variables: Mapping[str, object]
    hole: str | None  # None where the document is a message of its own


def bind(prompt: Prompt) -> Binding:
    """Takes the likeliest hole that renders, and raises InputError if there is none."""
    errors = []
    for hole in [*_document_holes(prompt), None]:
        try:
            return _bound(prompt, hole)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _bound(prompt: Prompt, hole: str | None) -> Binding:
    variables = _values(prompt, hole or SEPARATE)
    sent = prompt.render("The document.", variables, hole or SEPARATE)
    try:
        goes_unsaid = not variables and prompt.render("The document.", {}, None) == sent
    except InputError:
        goes_unsaid = False
    return Binding(None if goes_unsaid else hole or SEPARATE, variables, hole)


def _values(prompt: Prompt, document_var: str) -> dict[str, object]:
    values: dict[str, object] = {}
    # A value for a condition can bring a branch with further holes.
    while (needed := prompt.needed(values, document_var)).keys() - values.keys():
        values |= {
            name: UNKNOWN_VALUE if value is None else value for name, value in needed.items()
        }
    return values


def _document_holes(prompt: Prompt) -> Iterator[str]:
    """Yields the holes that could take the document, the likeliest first."""
    parts = [part for _, part in prompt.parts] if isinstance(prompt, ComposedPrompt) else [prompt]
    uses = (use for part in parts for reading in part.readings for use in reading.uses.items())
    # A hole that only controls is a condition, or stands for text of the prompt itself.
    holes = [name for name, use in uses if use is not Use.CONTROL or is_document_name(name)]
    weights = {hole: _weight(hole, prompt) for hole in reversed(holes)}
    yield from sorted((hole for hole in weights if weights[hole] > 0), key=lambda h: -weights[h])


def _weight(hole: str, prompt: Prompt) -> int:
    words = words_of(hole)
    by_name = 4 if re.search(_SURE, words) else 2 if re.search(_LIKELY, words) else 0
    if names_something_else(hole) or (re.fullmatch(r"\w+\(\)", hole) and not by_name):
        return 0
    return by_name - (3 if re.search(_SETTING, words) else 0) + _weight_of_place(hole, prompt)


def _weight_of_place(hole: str, prompt: Prompt) -> int:
    """A document stands apart: on a line of its own, after a colon, in tags or at the end."""
    try:
        messages = prompt.render(_MARK, _values(prompt, hole), hole)
    except InputError:
        return 0
    holding = next((message for message in messages if _MARK in message.content), None)
    if holding is None:
        return 0
    before, _, after = holding.content.replace("\\n", "\n").partition(_MARK)
    starts = re.search(r"(?:^|[\n:：>])[ \t\"'`]*$", before[-40:])
    ends = re.match(r"[ \t\"'`.]*(?:$|\n|<)", after)
    is_announced = re.search(rf"{_SURE}\W*$|summari[sz]e\W*$", words_of(before[-40:]))
    is_apart = bool(starts and ends) or not after.strip(" \n.")
    return sum([is_apart, is_apart and holding.role == "user", bool(is_announced)])


_ROLE_WORDS = r"\b(?:system|sys|user|human|prompts?|templates?|messages?|instructions?|get|build)\b"


class Offer(NamedTuple):
    """A prompt, with all that a suite needs in order to send it."""

    reference: str
    model: str | None = None  # that the prompt declares
    binding: Binding = Binding(None, {}, None)
    likeness: Likeness = Likeness(0, 0)
    reads: frozenset[tuple[str, int | str]] = frozenset()  # files, each with a line or a selector


def examine(tree: Tree, reference: str, texts: Sequence[JudgedText] = ()) -> Offer:
    """Loads and binds a prompt. Raises InputError if it is unreadable or takes no document."""
    prompt = load_prompt(tree, reference)
    binding = bind(prompt)
    spans = prompt.lines(binding.variables, binding.hole or SEPARATE).covered
    reads: set[tuple[str, int | str]] = {
        (span.path, line) for span in spans for line in range(span.first, span.last + 1)
    }
    if not reads:
        reads |= {(path, "") for path in prompt.files} - {(text.path, "") for text in texts}
        reads |= {(text.path, text.selector) for text in texts}
    likeness = Likeness(
        max((text.likeness.prompt for text in texts), default=0),
        max((text.likeness.summary for text in texts), default=0),
    )
    return Offer(reference, prompt.model.name, binding, likeness, frozenset(reads))


def offers_for(
    tree: Tree, wanted: Iterable[JudgedText], around: Sequence[JudgedText]
) -> list[Offer]:
    """Offers the largest request that sends each wanted text. `around` has their files' texts."""
    by_reference = {(text.path, text.selector): text for text in around}
    tried: dict[str, Offer | None] = {}

    def offered(whole: JudgedText, text: JudgedText) -> Offer | None:
        if whole.reference not in tried:
            tried[whole.reference] = _offer(tree, whole, text, around)
        return tried[whole.reference]

    found = []
    for text in wanted:
        larger = filter(None, (by_reference.get((text.path, name)) for name in text.within))
        wholes = [other for other in larger if not other.likeness.ruled_out]
        offers = filter(None, (offered(whole, text) for whole in _largest_first([*wholes, text])))
        if largest := next(offers, None):
            # Where the text is one of several that the code chooses from, it may go unsent.
            sending = (offer for offer in itertools.chain([largest], offers) if _sends(offer, text))
            found += [largest, next(sending, largest)]
    return _distinct(found)


def _sends(offer: Offer, text: JudgedText) -> bool:
    return any((text.path, place) in offer.reads for place in (*text.lines, text.selector))


def _largest_first(texts: Iterable[JudgedText]) -> list[JudgedText]:
    return sorted(texts, key=_wholeness, reverse=True)


def _wholeness(text: JudgedText) -> tuple[object, ...]:
    """Ranks requests first. Of two names for one text, a function's outlives its local's."""
    return text.is_request, -len(text.within), len(text.text), -text.selector.count(".")


def _offer(
    tree: Tree, whole: JudgedText, wanted: JudgedText, around: Sequence[JudgedText]
) -> Offer | None:
    try:
        alone = examine(tree, whole.reference, [whole, wanted])
    except InputError:
        return None
    if not whole.is_request and (partner := _partner(whole, around)):
        system, user = (whole, partner) if _is_system(whole) else (partner, whole)
        parts = [Part("system", system.reference), Part("user", user.reference)]
        with suppress(InputError):
            joined = examine(tree, Composition(parts), [system, user, wanted])
            if joined.binding.hole and not examine(tree, system.reference).binding.hole:
                return joined
    return alone


def _partner(text: JudgedText, around: Sequence[JudgedText]) -> JudgedText | None:
    """Finds the user prompt of a system prompt, or the reverse: the nearest one named alike."""
    others = [
        other
        for other in around
        if _is_system(other) != _is_system(text)
        and not (other.is_request or other.likeness.ruled_out or other.role == "assistant")
        and (other.path == text.path if text.selector else not other.selector)
        and posixpath.dirname(other.path) == posixpath.dirname(text.path)
        and text.selector not in other.within
        and other.selector not in text.within
        and (_is_system(other) or "{" in other.text)
        and re.search(_ROLE_WORDS, _own_name(other))
    ]
    alike = [other for other in others if _subject(other) == _subject(text)]
    rivals = [
        other
        for other in around
        if other.path == text.path
        and (other.likeness.is_prompt or re.search(_ROLE_WORDS, _own_name(other)))
    ]
    if not alike and len({*others, *rivals}) == 2:  # the only two of their file
        alike = others
    line = min(text.lines, default=0)
    return min(
        alike,
        key=lambda other: (len(other.within), abs(min(other.lines or {0}) - line)),
        default=None,
    )


def _own_name(text: JudgedText) -> str:
    names = " ".join(name.rpartition(".")[2] for name in text.names or [text.selector])
    return words_of(names or posixpath.basename(text.path).split(".")[0])


def _is_system(text: JudgedText) -> bool:
    return text.role == "system" or bool(re.search(r"\bsys(?:tem)?\b", _own_name(text)))


def _subject(text: JudgedText) -> list[str]:
    name = text.stem or posixpath.basename(text.path).split(".")[0]
    return re.sub(_ROLE_WORDS, "", words_of(name)).split()


def _distinct(offers: list[Offer]) -> list[Offer]:
    """Drops the offers that read nothing which the larger ones do not, and keeps the order."""
    kept: set[str] = set()
    read: set[tuple[str, int | str]] = set()
    for offer in sorted(
        offers, key=lambda offer: (not offer.likeness.summarises, -len(offer.reads))
    ):
        if not offer.reads <= read:
            kept.add(offer.reference)
            read |= offer.reads
    return list({offer.reference: offer for offer in offers if offer.reference in kept}.values())


def suite_lines(offer: Offer, fixtures: str, folder: str) -> Iterator[str]:
    """Writes the offer as an item of `suites`, for a config in the folder."""
    if isinstance(offer.reference, Composition):
        yield "- prompt:"
        for role, place in offer.reference.parts:
            yield f"    - {role}: {yaml_value(from_folder(place, folder))}"
    else:
        yield f"- prompt: {yaml_value(from_folder(offer.reference, folder))}"
    yield f"  fixtures: {yaml_value(fixtures)}"
    if offer.binding.document_var:
        yield f"  documentVar: {yaml_value(offer.binding.document_var)}"
    if offer.binding.variables:
        yield "  vars:"
    for name, value in offer.binding.variables.items():
        mark = "" if value == UNKNOWN_VALUE else f"  # {UNKNOWN_VALUE}: check this guess"
        yield f"    {_yaml_key(name)}: {yaml_value(value)}{mark}"


def _yaml_key(name: str) -> str:
    """A hole is named by its expression, which may span lines."""
    return json.dumps(name, ensure_ascii=False) if "\n" in name else yaml_value(name)


def from_folder(reference: str, folder: str) -> str:
    return posixpath.relpath(f"/{reference}", f"/{folder}")
