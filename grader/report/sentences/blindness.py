"""The words for summaries on which a pass would mean little: none that keeps a fact, or an echo."""

from collections.abc import Sequence

from grader.core.english import counted, listed
from grader.core.escaping import one_line, shorten
from grader.core.results import Sample
from grader.gate import decision
from grader.report.model import Document, Suite
from grader.report.sentences.table import say

_QUOTED_CHARS = 160
_LONG_WORDS = 100  # a shorter document may fairly be its own summary
_CAUSES: dict[decision.BlindCause, str] = {
    "truncated": "The token limit cuts the summaries off; raise maxTokens.",
    "same answer": "Every document gets the same answer, likely a refusal or a proxy's error text.",
    "unknown": (
        "Likely the answers are refusals or a proxy's error text, the document is cut before the "
        "model reads it, or the facts do not fit it."
    ),
}


def _quote(text: str) -> str:
    return f"“{shorten(one_line(text), _QUOTED_CHARS)}”"


def _nothing_kept(note: decision.NothingKept) -> str:
    finding = "No fact is kept in any summary, so no loss could have shown."
    if note.documents:
        finding = f"No fact of {listed(note.documents, 3)} is kept, so no loss could show there."
    cause = _CAUSES[note.cause]
    if note.judges_reason is not None and note.cause == "unknown":
        cause = f"All are claims, so the judge may be at fault: {_quote(note.judges_reason)}."
    return f"{finding} {cause} One answer is {_quote(note.answer)}"


def findings(suites: Sequence[Suite]) -> list[str]:
    """Says for the headline what head does that no row shows."""
    found = []
    if echoed := sum(_is_echoed(document) for suite in suites for document in suite.documents):
        what = (
            "the whole document" if echoed == 1 else f"the whole of {counted(echoed, 'document')}"
        )
        found.append(f"echoes {what}")
    if any(metric.fell for suite in suites for metric in suite.metrics):
        found.append("writes figures that the document lacks")
    return found


def _is_echoed(document: Document) -> bool:
    def mostly(samples: Sequence[Sample]) -> bool:
        return 2 * sum(each.echoes for each in samples) > len(samples)

    if document.removed or not mostly(document.head_samples):
        return False
    is_long = any(m.name == "words" and (m.head or 0) >= _LONG_WORDS for m in document.metrics)
    return is_long or bool(document.base_samples and not mostly(document.base_samples))


say(decision.NothingKept, _nothing_kept)
say(
    decision.OneAnswer,
    lambda note: (
        f"Every document gets the answer {_quote(note.answer)}. If that is a refusal or a proxy's "
        "error text, nothing was checked; a fact under `mustKeep` would tell."
    ),
)
say(decision.NothingWritten, "Every head summary is empty, so nothing was checked.")
say(
    decision.NoClaimKept,
    lambda note: (
        "The judge finds no claim in any summary, so the loss of one could not show. Check it with "
        f"`mustkeep calibrate`. One reason is {_quote(note.judges_reason)}"
    ),
)
