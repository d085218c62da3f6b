"""Turns the prompt-like texts of a repository into suites that would run."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from grader.code.binding import Binding, bind, document_var, request_fault, summarising
from grader.code.finding import JudgedText
from grader.code.likeness import Asks, asks_for_summary, is_example, names_summary
from grader.code.places import holds_interface_text, without_language
from grader.code.search import Search
from grader.config import CALL
from grader.config.formats import yaml_value
from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import from_folder, is_source_file
from grader.core.request import Composition, Part, places
from grader.prompts import Prompt
from grader.prompts.template import words_of
from grader.sources.prompt import cached_prompt

_ROLE_WORDS = r"\b(?:system|sys|user|human|prompts?|templates?|messages?|instructions?|get|build)\b"
_MOST_EXAMINED = 20
_OPENING = 200
_MOST_TRIED = 5  # references for one text


class Offer(NamedTuple):
    """A prompt, with all that a suite needs in order to send it."""

    reference: str
    prompt: Prompt
    binding: Binding

    @property
    def fault(self) -> str | None:
        return request_fault(self.binding.text, self.reference)


def examine(search: Search, reference: str) -> Offer:
    """Loads and binds a prompt. Raises InputError if it is unreadable or takes no document."""
    prompt, merit = cached_prompt(search.tree, reference), summarising(reference)
    offer = Offer(reference, prompt, bind(prompt, merit, {}))
    holes = offer.binding.variables
    known = search.arguments(reference, holes) if holes and not offer.fault else {}
    return offer._replace(binding=bind(prompt, merit, known)) if known else offer


def find_summarisers(search: Search) -> tuple[list[Offer], list[Offer], int]:
    """Gives the summarisers, the prompts that may be one, and the number of unsearched files."""
    texts, unsearched = search.likely_texts()
    prompts = [text for text in texts if text.likeness.is_prompt and not is_example(text.selector)]
    likely = _one_language(sorted(filter(_promise, prompts), key=_rank))
    first = [text for text in likely if _is_named_as_summariser(text) or text.asks is Asks.PLAINLY]
    sure, unsure = list[Offer](), list[Offer]()
    for wanted in (first, [text for text in likely if text not in first]):
        for text, offer in offers_for(search, [] if sure else wanted[:_MOST_EXAMINED], texts):
            sent = offer.binding.text
            if offer.fault or any(sent == other.binding.text for other in sure + unsure):
                continue
            is_sure = asks_for_summary(sent) is Asks.PLAINLY or _is_named_as_summariser(text)
            if is_sure and (offer.reference != text.reference or not search.is_unused(text)):
                sure.append(offer)
            # A chat that may also summarise says so only further down.
            elif is_sure or asks_for_summary(f"{offer.reference} {sent[:_OPENING]}"):
                unsure.append(offer)
    return sure, unsure, unsearched


def _promise(text: JudgedText) -> int:
    return text.asks + sum(map(names_summary, (text.text, text.selector, paths.stem(text.path))))


def _rank(text: JudgedText) -> tuple[int, int, str]:
    return -_promise(text), -text.likeness.prompt, text.reference


def _is_named_as_summariser(text: JudgedText) -> bool:
    """The name of a file or a class does not make each text in it a summarising one."""
    own = re.sub(r"\.(?:user|system|prompt)$", "", text.stem).rpartition(".")[2]
    return names_summary(own or paths.stem(text.path))


def _one_language(texts: Sequence[JudgedText]) -> list[JudgedText]:
    """Of a text's translations, keeps the one with the least besides ASCII: English, if any."""

    def foreignness(text: JudgedText) -> tuple[bool, int]:
        is_english = re.search(r"(?i)\b(?:en|english|values)[/._]", text.path)
        return not is_english, len(text.text.encode()) - len(text.text)

    first: dict[tuple[str, str], JudgedText] = {}
    for text in sorted(texts, key=foreignness):
        is_code = is_source_file(text.path) and not holds_interface_text(text.path)
        first.setdefault(
            (text.path if is_code else without_language(text.path), text.selector), text
        )
    return [text for text in texts if text in first.values()]


def offers_for(
    search: Search, wanted: Iterable[JudgedText], around: Sequence[JudgedText]
) -> Iterator[tuple[JudgedText, Offer]]:
    """Offers the largest request that sends each wanted text, unless an earlier offer holds it."""
    offered: set[str] = set()
    held: set[object] = set()
    for text in wanted:
        if text.reference in offered or (text.wording and text.wording <= held):
            continue
        best = None
        for reference, whole in islice(references(search, text, around), _MOST_TRIED):
            with suppress(InputError):
                offer = examine(search, reference)
                if not offer.fault:
                    best, held = offer, held | whole.wording
                    break
                best = best or offer
        if best and best.reference not in offered:
            yield text, best
            offered |= {best.reference, *places(best.reference)}


def references(
    search: Search, text: JudgedText, around: Sequence[JudgedText]
) -> Iterator[tuple[str, JudgedText]]:
    """Yields the ways to send a text, each with its main part. Calls come first."""
    wholes = [text, *(other for other in search.texts(text.path) if other.selector in text.within)]
    if not any(whole.has_model for whole in wholes):
        wholes += search.senders(text)
    wholes.sort(key=_wholeness, reverse=True)
    by_reference = {w.reference: w for w in wholes if w is text or not w.likeness.ruled_out}
    yield from ((name, whole) for name, whole in by_reference.items() if whole.is_request)
    if not is_source_file(text.path) or holds_interface_text(text.path):
        for call, expression in search.loaders(text):
            parts = [Part(CALL, call.reference), Part(expression, text.reference)]
            yield Composition(parts), call
    for name, whole in by_reference.items():
        if not whole.is_request:
            if partner := _partner(whole, around):
                system, user = (whole, partner) if _is_system(whole) else (partner, whole)
                parts = [Part("system", system.reference), Part("user", user.reference)]
                yield Composition(parts), whole
            yield name, whole


def _wholeness(text: JudgedText) -> tuple[object, ...]:
    """Ranks requests first. Of two names for one text, a function's outlives its local's."""
    size = len(text.wording), not text.is_defined, len(text.text)
    return text.is_request, text.has_model, *size, -text.selector.count(".")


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
    return words_of(names or paths.stem(text.path))


def _is_system(text: JudgedText) -> bool:
    return text.role == "system" or bool(re.search(r"\bsys(?:tem)?\b", _own_name(text)))


def _subject(text: JudgedText) -> list[str]:
    name = text.stem or paths.stem(text.path)
    return re.sub(_ROLE_WORDS, "", words_of(name)).split()


def suite_lines(offer: Offer, folder: str, *keys: str) -> Iterator[str]:
    """Writes an item of `suites`, with these further keys, for a config in the folder."""
    if isinstance(offer.reference, Composition):
        yield "- prompt:"
        for name, place in offer.reference.parts:
            yield f"    - {yaml_key(name)}: {yaml_value(from_folder(place, folder))}"
    else:
        yield f"- prompt: {yaml_value(from_folder(offer.reference, folder))}"
    yield from (f"  {key}" for key in keys)
    if hole := document_var(offer.prompt, offer.binding):
        yield f"  documentVar: {yaml_value(hole)}"
    if offer.binding.variables:
        yield "  vars:"
    for name, value in offer.binding.variables.items():
        mark = "  # a guess" if name in offer.binding.guessed else ""
        yield f"    {yaml_key(name)}: {yaml_value(value)}{mark}"


def yaml_key(name: str) -> str:
    """A hole is named by its expression, which may span lines."""
    return json.dumps(name, ensure_ascii=False) if "\n" in name else yaml_value(name)
