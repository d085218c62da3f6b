"""Turns the prompt-like texts of a repository into suites that would run."""

import itertools
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.core.errors import InputError
from grader.core.references import Composition, Part
from grader.inputs.files.yaml_writer import yaml_value
from grader.inputs.finding.binding import UNKNOWN_VALUE, Binding, bind
from grader.inputs.finding.likeness import Likeness
from grader.inputs.finding.texts import JudgedText
from grader.inputs.prompts import load_prompt
from grader.inputs.prompts.document_var import SEPARATE, words_of
from grader.inputs.revisions.tree import Tree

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
