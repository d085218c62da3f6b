"""A summariser's answer as the cache holds it."""

from dataclasses import asdict
from typing import Any

from grader.core.calls import Call
from grader.core.chat import Completion, Repair, Spent
from grader.core.reasoning import without_reasoning
from grader.sample.cache import CacheEntry


def stored(answer: Completion) -> list[object]:
    details = {
        "repairs": answer.repairs,
        "cut": answer.is_input_cut,
        "spent": answer.spent,
        "calls": [asdict(call) for call in answer.calls],
    }
    return [answer.text, answer.finish, details]


def restored(entry: CacheEntry) -> Completion:
    """Gives what a reader would see, whichever source or release wrote the entry."""
    text, finish, *_ = entry.value
    details = _details(entry)
    return Completion(
        without_reasoning(text),
        entry.snapshot,
        finish,
        repairs=tuple(Repair(*each) for each in details.get("repairs", ())),
        spent=Spent(*details.get("spent", ())),
        calls=tuple(map(Call.of, details.get("calls", ()))),
    )


def is_blank(answer: Completion) -> bool:
    """An answer that the token limit left empty is what users get, and so is not blank."""
    return answer.finish != "length" and not answer.text.strip()


def is_lasting(entry: CacheEntry) -> bool:
    """Tells whether the answer would still stand once its server is mended."""
    return not (is_blank(restored(entry)) or _details(entry).get("cut"))


def records_repairs(entry: CacheEntry) -> bool:
    """The first release's entries do not."""
    return "repairs" in _details(entry)


def _details(entry: CacheEntry) -> dict[str, Any]:
    return entry.value[2] if entry.value[2:] else {}
