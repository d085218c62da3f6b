"""Runs a program behind the recorder, and never lets a run that was not recorded count."""

from dataclasses import replace

from grader.core.calls import Requests
from grader.core.chat import Completion, Spent
from grader.core.errors import CallError, StopError
from grader.models.command_target import CommandTarget
from grader.models.recorder.forwarding import BrokenStreamError
from grader.models.recorder.providers import WHICH_VARIABLE
from grader.models.recorder.recorder import Recorder, Take

_MOST_RUNS = 3


def run_recorded(
    target: CommandTarget, recorder: Recorder, document: str, index: int
) -> Completion:
    for _ in range(_MOST_RUNS):
        take, outcome = _run_once(target, recorder, document, index)
        if not take.faults or not all(isinstance(e, BrokenStreamError) for e in take.faults):
            break
    # What a program prints after an outage, such as an apology, says nothing about the edit.
    if take.faults:
        raise next((e for e in take.faults if isinstance(e, StopError)), take.faults[0])
    has_failed = isinstance(outcome, CallError)
    if take.declined and (has_failed or not take.calls):
        raise CallError(str(take.declined[-1]))
    if not (take.calls or take.asked):
        raise _unrecorded(outcome)
    if isinstance(outcome, CallError):
        raise outcome
    if not take.calls:
        raise CallError("the program ended before its model call was answered")
    counts = [call.tokens for call in take.calls]
    spent = Spent(*map(sum, zip(*counts, strict=True))) if all(counts) else Spent()
    return replace(outcome, calls=take.calls, spent=spent)


def requests_of(target: CommandTarget, recorder: Recorder, document: str) -> Requests:
    """Gives what the program asks for, whether or not the recorder may pass it on."""
    take, outcome = _run_once(target, recorder, document, 0)
    if take.faults and not take.asked:
        raise CallError("the program first needs an answer that is not cached, as for embeddings")
    if not take.asked:
        raise take.declined[0] if take.declined else _unrecorded(outcome)
    return Requests(take.asked, is_whole=not take.faults)


def _unrecorded(outcome: Completion | CallError) -> CallError:
    start = f"{str(outcome).rstrip('.')}. It" if isinstance(outcome, CallError) else "the program"
    return CallError(
        f"{start} made no model call through the recorder; its SDK must take its address from "
        f"the environment: {WHICH_VARIABLE}"
    )


def _run_once(
    target: CommandTarget, recorder: Recorder, document: str, index: int
) -> tuple[Take, Completion | CallError]:
    try:
        with recorder.take(index) as take:
            return take, target.summarise(document, take.environment)
    except CallError as error:
        return take, error
