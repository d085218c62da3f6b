"""Reads a judge's reply. Whatever is not plainly an answer is an error, never a verdict."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from grader.core.errors import CallError
from grader.core.escaping import shorten
from grader.core.request import Reply

_SHOWN_CHARS = 120
_MAX_FALSE_STARTS = 1_000  # of broken objects in one text; each can cost a pass over it


@dataclass(frozen=True)
class JudgeAnswer:
    """A JSON object from a judge. Each reader raises CallError for a missing or mistyped key."""

    values: Mapping[str, object]
    snapshot: str

    def text(self, key: str) -> str:
        value = self._value(key)
        if value is not None and not isinstance(value, str):
            raise self._mistyped(key, "text")
        return (value or "").strip()

    def flag(self, key: str) -> bool:
        value = self._value(key)
        if not isinstance(value, bool):
            raise self._mistyped(key, "true or false")
        return value

    def number(self, key: str, low: int, high: int) -> float:
        value = self._value(key)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self._mistyped(key, "a number")
        if not low <= value <= high:
            raise self._mistyped(key, f"from {low} to {high}")
        return float(value)

    def texts(self, key: str) -> list[str]:
        value = self._value(key)
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise self._mistyped(key, "a list of texts")
        return value

    def allow_only(self, keys: Iterable[str]) -> None:
        if extra := sorted(set(self.values) - set(keys)):
            raise _unreadable(f"it has the extra key {_shown(extra[0])}")

    def _value(self, key: str) -> object:
        if key not in self.values:
            raise _unreadable(f"it has no '{key}'")
        return self.values[key]

    def _mistyped(self, key: str, expected: str) -> CallError:
        return _unreadable(f"'{key}' must be {expected}, not {_shown(self.values[key])}")


def read_answer(completion: Reply, keys: Iterable[str], judged: Iterable[str]) -> JudgeAnswer:
    """Returns the reply's last JSON object that has any of the keys, unless it is an echo.

    Earlier objects are drafts, and one that stands in a judged text is that text's verdict on
    itself, not the judge's.
    """
    if completion.finish == "refusal":
        raise CallError(f"the judge refused to answer: {_shown(completion.text)}")
    if completion.finish == "length":
        raise CallError("the judge's answer was cut off by its token limit")
    wanted = set(keys)
    found = [each for each in _objects(_after_thinking(completion.text)) if _answers(each, wanted)]
    if not found:
        raise _unreadable(f"it is not the JSON that was asked for: {_shown(completion.text)}")
    forged = [each for text in judged for each in _objects(text) if each is not None]
    own = [each for each in found if each not in forged]
    if not own:
        raise _unreadable("it only repeats JSON from the judged text")
    if own[-1] is None:
        raise _unreadable(f"its JSON is broken: {_shown(completion.text)}")
    return JudgeAnswer(own[-1], completion.snapshot)


def _answers(found: Mapping[str, object] | None, keys: set[str]) -> bool:
    return found is None or not keys.isdisjoint(found)


def _after_thinking(reply: str) -> str:
    """Returns what follows a reasoning model's opening <think> block; nothing if that
    never closes.
    """
    opening = re.match(r"\s*<(think|thinking|reasoning)>", reply)
    return reply.partition(f"</{opening[1]}>")[2] if opening else reply


def _objects(text: str) -> Iterator[dict[str, object] | None]:
    """Yields the outermost JSON objects in a text, with None for each that starts and
    then breaks.
    """
    # Not strict: models put real line breaks inside strings.
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    opening = re.compile(r'\{\s*"')
    position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := opening.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            value, position = None, start.end()
            false_starts += 1
        yield value


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ValueError("a key is given twice")
    return values


def _unreadable(cause: str) -> CallError:
    return CallError(f"the judge's answer could not be read: {cause}")


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), _SHOWN_CHARS)
