"""Spares a recorded program its start-up, where it only makes one call and prints the answer."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grader.core.calls import Call, Sent
from grader.core.chat import Completion
from grader.core.errors import CallError
from grader.models.recorder.asking import Asking, gist

Quickly = Callable[[], Completion | None]  # gives None where the program itself must run

_WITNESSES = 2


class Witnessed(NamedTuple):
    """A real run of the program."""

    document: str
    printed: Completion


class Shortcut:
    """Learns from fixed samples of one document, so that every run and shard learns the same.

    Those are the first two, and the first on a variation, which is number `first_varied`.
    """

    def __init__(
        self,
        run: Callable[[int], Witnessed],
        replay: Callable[[Sent, int], Call],
        first_varied: int | None,
    ) -> None:
        self._run = run
        self._replay = replay
        self._first_varied = first_varied
        self._lock = threading.Lock()
        self._seen: dict[int, Witnessed | None] = {}

    def prepare(self, document: str, index: int) -> Quickly:
        """Waits for the witnesses, so call it with no request slot in hand."""
        numbers = list(range(_WITNESSES))
        if self._first_varied is not None and index >= self._first_varied:
            numbers.append(self._first_varied)
        runs = [] if index in numbers else [self._witness(number) for number in numbers]
        witnesses = [each for each in runs if each and _only_prints(each.printed)]
        sent = _request_for(document, witnesses) if runs and witnesses == runs else None

        def summarise() -> Completion | None:
            call = self._replay(sent, index) if sent else None
            if call and _is_like(text := _as_printed(call.answer), witnesses):
                return Completion(text, calls=(call,))
            return None

        return summarise

    def _witness(self, index: int) -> Witnessed | None:
        with self._lock:
            if index not in self._seen:
                try:
                    self._seen[index] = self._run(index)
                except CallError:
                    self._seen[index] = None
            return self._seen[index]


def _as_printed(answer: str) -> str:
    return answer.replace("\r\n", "\n").strip()


def _only_prints(printed: Completion) -> bool:
    return len(printed.calls) == 1 and printed.text == _as_printed(printed.calls[0].answer)


def _is_like(text: str, witnesses: Sequence[Witnessed]) -> bool:
    """The program may cut an answer that is longer, or has more lines, than any that it printed."""
    seen = [each.printed.text for each in witnesses]
    lines = max(each.count("\n") for each in seen)
    return 0 < len(text) <= max(map(len, seen)) and text.count("\n") <= lines


def _request_for(document: str, witnesses: Sequence[Witnessed]) -> Sent | None:
    """Finds a way of filling in the document that gives every witness's request exactly."""
    first = witnesses[0]
    if (asking := Asking.of(first.printed.calls[0].sent)) is None:
        return None

    def filled(text: str, tidy: Callable[[str], str]) -> Sent:
        old, new = tidy(first.document), tidy(text)
        return asking.changed({each.path: each.text.replace(old, new) for each in asking.texts})

    for tidy in (str.strip, str):
        if all(gist(filled(w.document, tidy)) == gist(w.printed.calls[0].sent) for w in witnesses):
            return filled(document, tidy)
    return None
