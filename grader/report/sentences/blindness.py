"""The words for summaries on which a pass would mean little: none that keeps a fact, or an echo."""

from collections.abc import Sequence

from grader.core.english import counted
from grader.core.results import Document, Sample, Suite

_LONG_WORDS = 100  # a shorter document may fairly be its own summary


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
