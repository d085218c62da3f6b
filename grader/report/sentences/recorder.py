"""The words for what the calls of a recorded program show."""

from grader.core import notes
from grader.report.sentences.table import say


def _lost_at(note: notes.LostAt) -> str:
    fact = f"`{note.label}`"
    if note.call == 0:
        return f"No call was given {fact}: the program's own code never passed it on."
    if note.call <= note.calls:
        return f"Call {note.call} of {note.calls} was given {fact}, and its answer dropped it."
    return (
        f"The answer of call {note.last_kept} of {note.calls} had {fact}, and the program's own "
        "code dropped it afterwards."
    )


say(notes.LostAt, _lost_at)
say(
    notes.SameRequests,
    lambda note: (
        "No request differs between base and head, so the outputs differ through the program's "
        "own code."
        if note.outputs_differ
        else "No request and no output differs between base and head: for these documents, the "
        "edit changes nothing that the program sends or prints."
    ),
)
say(
    notes.UsageUnreported,
    "{model} reported no usage for some calls, as for a stream without include_usage, so the "
    "token counts and the cost are too low.",
)
say(
    notes.CallsUnknown,
    "A dry run does not start the program, so each of its runs is counted as one call with no "
    "tokens. Its real calls may be more, or already cached.",
)
say(
    notes.RecordOfOtherCode,
    "The record is of the code at {commit}, so the cause may be an edit since then or an update "
    "of the model. `mustkeep compare --base {commit}` tells which.",
)
say(
    notes.ProgramNotShown,
    lambda note: (
        f"suite {note.suite} has a program, whose requests show only when it runs; "
        + ("pass --allow-commands" if note.is_recorded else "set `record: true` or pass --record")
    ),
)
say(notes.RequestsUnknown, "the requests of {suite} for {document} cannot be shown: {cause}")
say(
    notes.LaterCallsUnknown,
    "This call has no cached answer, so any that depend on it are not shown until after a run.",
)
say(
    notes.NotRecorded,
    lambda note: (
        "the program's model calls are not recorded; set `record: true` or pass --record"
        if note.is_program
        else "a service's model calls cannot be seen; a command with `record: true` shows them"
    ),
)
say(notes.NoCallToBlame, "no model call lost it, so there is none to replay")
say(notes.CallIsNew, "base makes no call like call {call}, or sends it to another API")
say(
    notes.CallUnchanged,
    "the words and parameters of call {call} are as at base, and only what it is given differs",
)
