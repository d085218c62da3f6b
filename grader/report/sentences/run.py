"""The words for what sampling, the history and the search for a cause have to tell."""

from grader.core import notes
from grader.core.english import listed
from grader.report.sentences.table import say, sentence


def _no_base(note: notes.NoBase) -> str:
    where = f"on {listed(note.documents, most=3)}: " if note.documents else ""
    cause = where + note.cause.rstrip(".")
    return f"The base cannot run ({cause}), so head is held to its earlier counts, if any."


def _cause_found(note: notes.CauseFound) -> str:
    names = ", and ".join(note.parts)
    cure = f"clears `{note.label}`" if note.is_forbidden else f"brings `{note.label}` back"
    effect = f"{'partly ' * note.is_partial}{cure}: {note.head} → {note.undone}."
    return {
        "one": f"Undoing {names}, {effect}",
        "together": f"Two parts do it only together: {names}. Undoing either {effect}",
        "each": f"Two parts each do it: {names}. Only undoing the two together {effect}",
    }[note.kind]


def _model_changed(note: notes.ModelChanged) -> str:
    facts = listed((f"`{label}` in {document}" for document, label in note.rows), most=3)
    return (
        f"The model {note.model} has changed under the same name: base's cached summaries kept "
        f"{facts or 'more facts'}, and fresh ones from the same prompt do not. Head was compared "
        "with the fresh ones. Pin a snapshot, or see with `mustkeep run` what the prompt now loses."
    )


say(notes.NoBase, _no_base)
say(notes.ModelChanged, _model_changed)
say(
    notes.SnapshotReplaced,
    lambda note: (
        f"{note.model} now answers as {', '.join(note.current)}, so the cached answers of "
        f"{', '.join(note.outdated)} were refreshed and not compared with it."
    ),
)
say(
    notes.ShardSnapshotsDiffer,
    lambda note: f"The shards were answered by different snapshots: {', '.join(note.snapshots)}.",
)

say(notes.ScheduledRun, "a scheduled run compares it with its last record")
say(
    notes.NothingOnRecord,
    "The history has no record of this prompt with these facts, so nothing was compared. Later "
    "scheduled runs are compared with this one.",
)
say(
    notes.ModelUpdated,
    lambda note: (
        f"The provider has updated the model: {note.model} answered as "
        f"{', '.join(note.before)} and now as {', '.join(note.now)}."
    ),
)
say(
    notes.SilentUpdate,
    "The prompt and the model's name are as on record, so the likely cause is a silent model "
    "update by the provider.",
)
say(
    notes.SlowSlide,
    "{document}: {label} has slid to {head} from its best recorded rate of {best} "
    "(at {commit:.7}), in steps too small to fail.",
)

say(notes.CauseFound, _cause_found)
say(
    notes.NoCauseFound,
    lambda note: (
        f"No part of the edit{f', and no pair of its {note.parts} parts,' * (note.parts > 1)} was "
        f"shown to explain `{note.label}` in {note.summaries} more summaries."
    ),
)
say(notes.SearchCutShort, "The search for the cause was cut short by the budget or an error.")
say(notes.CauseNotSought, lambda note: f"The cause was not sought: {sentence(note.because)}.")
say(notes.ExplainBudgetSpent, "the explain-budget of {requests} requests is spent")
say(notes.TooManyParts, "the edit has over {most} parts")
