"""The words for an edit after which the summaries are in another language."""

from collections import Counter
from collections.abc import Sequence

from grader.core.english import counted
from grader.core.results import Report, Sample


def finding(report: Report) -> str:
    """Names the commonest change of language, if any document's summaries show one."""
    pairs = (
        (_usual(document.base_samples or []), _usual(document.head_samples))
        for suite in report.suites
        for document in suite.documents
        if not document.removed
    )
    changes = Counter((old, new) for old, new in pairs if old and new and old != new)
    if not changes:
        return ""
    [((old, new), _)] = changes.most_common(1)
    example = ", mostly" if len(changes) > 1 else ","
    documents = counted(changes.total(), "document")
    return f"the summaries of {documents} change language{example} from {old} to {new}"


def _usual(samples: Sequence[Sample]) -> str:
    """Gives the language of two thirds of the measured samples, so that a stray one is no news."""
    languages = [sample.language for sample in samples if sample.metrics]
    counts = Counter(languages).items()
    return next((name for name, count in counts if 3 * count >= 2 * len(languages)), "")
