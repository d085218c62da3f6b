"""The lists that stand beside the rows: failures, errors, warnings and changes to the test."""

from collections import Counter
from collections.abc import Iterable, Iterator

from grader.core.english import counted, listed
from grader.core.results import Document, Failure, Report, Sample, Suite
from grader.report.selection import run_suites
from grader.report.sentences import untested


def _each_suite(report: Report) -> Iterator[tuple[Suite, str]]:
    """Yields each suite with the prefix that tells it from the others, if there are any."""
    run = [suite.id for suite in run_suites(report)]
    for suite in report.suites:
        alone = len(report.suites) == 1 or run == [suite.id]
        yield suite, "" if alone else f"{suite.id}: "


def failures_without_row(suite: Suite) -> list[Failure]:
    rows = {(d.id, row.label) for d in suite.documents for row in d.facts if row.blocking}
    return [
        failure
        for failure in suite.failures
        if failure.kind in ("aggregate", "metric") or (failure.document, failure.label) not in rows
    ]


def other_failures(report: Report) -> list[str]:
    return [
        prefix + failure.message + (" (accepted)" if failure.accepted else "")
        for suite, prefix in _each_suite(report)
        for failure in failures_without_row(suite)
    ]


def errors(report: Report) -> list[str]:
    """Lists every error once, with the documents that share it."""
    messages = list(report.errors)
    for suite, prefix in _each_suite(report):
        messages += [prefix + error for error in suite.errors if error not in report.errors]
        said = "\n".join(report.errors + suite.errors)
        documents: dict[str, list[str]] = {}
        for document in suite.documents:
            for error in dict.fromkeys(document.errors):
                documents.setdefault(error, []).append(document.id)
        messages += [
            f"{prefix}{_some(ids)}: {error}"
            for error, ids in documents.items()
            if f"{ids[0]}: {error}" not in said and error not in report.errors
        ]
    return list(dict.fromkeys(messages))


def warnings(report: Report) -> list[str]:
    messages = list(report.warnings)
    for suite, prefix in _each_suite(report):
        notes = untested.prompt_notes(suite, report.unguarded)
        messages += [prefix + text for text in (*notes, *_truncations(suite), *suite.warnings)]
    return list(dict.fromkeys(messages))


def _truncations(suite: Suite) -> Iterator[str]:
    base = [d.id for d in suite.documents for each in d.base_samples or [] if each.truncated]
    head = [d.id for d in suite.documents for each in d.head_samples if each.truncated]
    for side, cut in (("base", base), ("head", head)):
        if cut:
            summaries = counted(len(cut), f"{side} summary was", f"{side} summaries were")
            yield f"{summaries} cut off by the token limit and graded that way ({_some(cut)})."


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), most=3)


def own_changes(report: Report) -> list[str]:
    """Lists how the pull request changes its own test. Additions, the safest, go last."""
    changes = [("", change) for change in report.changes]
    changes += [(prefix, c) for suite, prefix in _each_suite(report) for c in suite.changes]
    changes.sort(key=lambda pair: (pair[1].action == "added", pair[1].subject == "fact"))
    return [prefix + change.message for prefix, change in changes]


def unsupported_values(report: Report) -> list[str]:
    """Lists, for each document, the numbers and dates that head wrote and the document lacks."""
    return [
        f"{prefix}{document.id}: {found}"
        for suite, prefix in _each_suite(report)
        for document in suite.documents
        if (found := _unsupported_in(document))
    ]


def _unsupported_in(document: Document) -> str:
    def tally(samples: list[Sample]) -> Counter[str]:
        return Counter(
            text for s in samples for text in dict.fromkeys(v.text for v in s.unsupported_values)
        )

    head, base = tally(document.head_samples), tally(document.base_samples or [])
    return _some(
        f"“{text}” in {count} of {len(document.head_samples)}"
        + (" (base too)" if text in base else "")
        for text, count in head.most_common()
    )
