"""Chooses where a prompt takes the document, which branch it sends, and its other values."""

import itertools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from grader.code.likeness import Asks, asks_for_summary
from grader.core.errors import InputError
from grader.core.request import Message
from grader.prompts import Prompt
from grader.prompts.prompt import ComposedPrompt
from grader.prompts.template import (
    SEPARATE,
    Use,
    Values,
    is_document_name,
    names_something_else,
    sounds_like_document,
    words_of,
)

DOCUMENT = "qzx7"  # stands for the document, and is too short for any cut to reach

_SURE = (
    r"\b(?:document|doc|text|transcript(?:ion)?|article|content|body|chunk|conversation|diff|corpus"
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
    r"|custom|system|category|label|words?|sentences?|focus|hint|guidance|question|query)\b"
)
# What an ordinary call might send, by the words of a variable's name. The first that fits counts.
_GUESSES: dict[str, object] = {
    r"join|map": "",
    r"(?:lang|language|locale) code|locale": "en",
    r"lang|language": "English",
    r"tokens|chars|characters": 1000,
    r"index|i|idx|len|total|part|position|batch": 1,
    r"words?|length": 150,
    r"sentences?|bullets?|points|count|limit|max|num|number|n": 5,
    r"date|time|today|now": "2027-01-15",
    r"audience|readers?": "a general reader",
    r"tone|style": "neutral",
    r"q|query|question": "What are the main points?",
    r"topic|focus": "the main points",
    r"title|subject": "Untitled",
    r"history|context|instructions?|examples?|extra|custom|previous|existing|section|suffix": "",
}
_COMPARISON = r"""([\w$.]+) *={2,3} *(["'])([^"']*)\2"""
_MOST_HOLES = 4
_MOST_TRIES = 60


class Binding(NamedTuple):
    """What a suite says of a prompt's variables, and the messages that this gives."""

    hole: str | None = None  # None where the document is a message of its own
    variables: Values = {}
    guessed: frozenset[str] = frozenset()  # the variables whose text the repository does not state
    messages: tuple[Message, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join(message.content for message in self.messages)


Merit = Callable[[Binding], tuple[float, ...]]  # its first part is positive for one that will do


def request_fault(text: str, name: str) -> str | None:
    """Says why the messages for `DOCUMENT` would guard no summary, if they would not."""
    if (count := text.lower().count(DOCUMENT)) != 1:
        return f"holds the document {count} times" if count else "does not hold the document"
    for placeholder in re.finditer(r"\$?\{\{? *\.?([\w.]+) *\}\}?", text):
        if sounds_like_document(placeholder[1]):
            return f"has the unfilled placeholder {placeholder[0]}"
    if not re.search(r"\w", instructions := re.sub(f"(?i){DOCUMENT}", "", text)):
        return "is the bare document"
    return None if asks_for_summary(instructions, name) else "does not ask for a summary"


def summarising(name: str) -> Merit:
    """Prefers a sound request that plainly asks for a summary, with the fewest guesses."""

    def merit(binding: Binding) -> tuple[float, ...]:
        asks = asks_for_summary(binding.text, name)
        is_sound = asks is not Asks.NO and not request_fault(binding.text, name)
        # A value that is given as a condition's shows in the text if it is printed too.
        printed = len(re.findall("(?i)true|false|none|null", binding.text))
        return is_sound, -printed, asks, -len(binding.guessed)

    return merit


def guess(name: str) -> object:
    words = words_of(name)
    fitting = (value for key, value in _GUESSES.items() if re.search(rf"\b(?:{key})\b", words))
    return next(fitting, words_of(name.rpartition("(")[2] if "()" not in name else name))


def bind(
    prompt: Prompt,
    merit: Merit,
    known: Values,
    fill: Callable[[str], object] = guess,
    hole: str | None = None,
) -> Binding:
    """Takes the likeliest hole that will do. Raises InputError if none renders."""
    found, errors = list[Binding](), []
    holes = [hole] if hole else [*_document_holes(prompt), SEPARATE]
    for position, name in enumerate(holes):
        try:
            binding = _best_branch(prompt, name, known, fill, merit)
        except InputError as error:
            errors.append(error)
            continue
        # A guess in the place of a likelier document would make a request that is never sent.
        if not found or binding.guessed.isdisjoint(holes[:position]):
            if merit(binding)[0] > 0:
                return binding
            found.append(binding)
    if not found:
        raise errors[0]
    return max(found, key=merit)


def _best_branch(
    prompt: Prompt, hole: str, known: Values, fill: Callable[[str], object], merit: Merit
) -> Binding:
    """Changes one condition at a time, for as long as that improves the request."""
    given = {name: value for name, value in known.items() if name != hole}
    best: Binding | None = None
    with suppress(InputError):
        best = _completed(prompt, hole, given, fill)
    in_use = best.variables if best else {}
    choices = prompt.choices(given, hole)
    pairs = [(name, value) for name in choices for value in choices[name] if value != f"[{name}]"]
    pairs += ((name, False) for name in in_use if in_use[name] is True)
    turns = [{name: value} for name, value in dict.fromkeys(pairs)]
    turns.sort(key=in_use.keys().isdisjoint)
    untried = len(turns)  # since the last improvement
    for turn in itertools.islice(itertools.cycle(turns), _MOST_TRIES):
        if (untried := untried - 1) < 0:
            break
        with suppress(InputError):
            other = _completed(prompt, hole, given | turn, fill)
            if not best or merit(other) > merit(best):
                best, given, untried = other, given | turn, len(turns) - 1
    return _pruned(prompt, best or _completed(prompt, hole, given, fill))


def _completed(prompt: Prompt, hole: str, given: Values, fill: Callable[[str], object]) -> Binding:
    values, guessed = dict(given), set()
    uses = prompt.reading(values, hole).uses
    # A value for a condition can bring a branch with further holes.
    while needed := [(n, v) for n, v in prompt.needed(values, hole).items() if n not in values]:
        for name, value in needed:
            compared = re.fullmatch(_COMPARISON, name)
            if compared and compared[1] in uses and compared[1] not in values:
                values[compared[1]] = compared[3]
                break
            if value is not None and uses.get(name) is Use.CONTROL:
                values.setdefault(name, value)
            elif name not in values:
                values[name] = fill(name)
                guessed.add(name)
    messages = prompt.render(DOCUMENT, values, hole)
    return Binding(None if hole == SEPARATE else hole, values, frozenset(guessed), messages)


def _pruned(prompt: Prompt, binding: Binding) -> Binding:
    """Drops the values that change nothing."""
    values = dict(binding.variables)
    for name in binding.variables:
        rest = {key: value for key, value in values.items() if key != name}
        with suppress(InputError):
            if prompt.render(DOCUMENT, rest, binding.hole or SEPARATE) == binding.messages:
                values = rest
    return binding._replace(variables=values)


def document_var(prompt: Prompt, binding: Binding) -> str | None:
    """Gives the suite's `documentVar`, or None where it goes without saying."""
    with suppress(InputError):
        if not binding.variables and prompt.render(DOCUMENT, {}, None) == binding.messages:
            return None
    return binding.hole or SEPARATE


def _document_holes(prompt: Prompt) -> list[str]:
    """Lists the holes that could take the document, the likeliest first."""
    parts = [part for _, part in prompt.parts] if isinstance(prompt, ComposedPrompt) else [prompt]
    uses = (use for part in parts for reading in part.readings for use in reading.uses.items())
    # A hole that only controls is a condition, or stands for text of the prompt itself.
    holes = [name for name, use in uses if use is not Use.CONTROL or is_document_name(name)]
    weights: Mapping[str, int] = {hole: _weight(hole, prompt) for hole in reversed(holes)}
    likely = (hole for hole in weights if weights[hole] > 0)
    return sorted(likely, key=lambda hole: -weights[hole])[:_MOST_HOLES]


def _weight(hole: str, prompt: Prompt) -> int:
    words = words_of(hole)
    by_name = 4 if re.search(_SURE, words) else 2 if re.search(_LIKELY, words) else 0
    if names_something_else(hole) or (re.fullmatch(r"\w+\(\)", hole) and not by_name):
        return 0
    return by_name - (3 if re.search(_SETTING, words) else 0) + _weight_of_place(hole, prompt)


def _weight_of_place(hole: str, prompt: Prompt) -> int:
    """A document stands apart: on a line of its own, after a colon, in tags or at the end."""
    try:
        messages = _completed(prompt, hole, {}, str).messages
    except InputError:
        return 1  # it may be in another branch
    holding = next((message for message in messages if DOCUMENT in message.content), None)
    if holding is None:
        return 0
    before, _, after = holding.content.replace("\\n", "\n").partition(DOCUMENT)
    starts = re.search(r"(?:^|[\n:：>])[ \t\"'`]*$", before[-40:])
    ends = re.match(r"[ \t\"'`.]*(?:$|\n|<)", after)
    is_announced = re.search(rf"{_SURE}\W*$|summari[sz]e\W*$", words_of(before[-40:]))
    is_apart = bool(starts and ends) or not after.strip(" \n.")
    return sum([is_apart, is_apart and holding.role == "user", 3 * bool(is_announced)])
