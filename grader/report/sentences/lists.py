"""The lists that stand beside the rows: failures, errors, warnings and changes to the test."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from grader.core.english import counted, listed
from grader.core.results import Failure, Report, Sample, Suite
from grader.report.selection import suite_prefix
from grader.report.sentences import untested


def failures_without_row(suite: Suite) -> list[Failure]:
    rows = {
        (document.id, row.label)
        for document in suite.documents
        for row in document.facts
        if row.blocking
    }
    return [
        failure
        for failure in suite.failures
        if failure.kind in ("aggregate", "metric") or (failure.document, failure.label) not in rows
    ]


def other_failures(report: Report) -> list[str]:
    return _of_suites(
        report,
        lambda suite: (
            f"{failure.message} (accepted)" if failure.accepted else failure.message
            for failure in failures_without_row(suite)
        ),
    )


def errors(report: Report) -> list[str]:
    return [*report.errors, *_of_suites(report, suite_errors)]


def suite_errors(suite: Suite) -> list[str]:
    """Lists every error once, with the documents that share it."""
    documents: dict[str, list[str]] = {}
    for document in suite.documents:
        for error in document.errors:
            documents.setdefault(error, []).append(document.id)
    return [*suite.errors, *(f"{_some(ids)}: {error}" for error, ids in documents.items())]


def warnings(report: Report) -> list[str]:
    def of_suite(suite: Suite) -> Iterator[str]:
        yield from untested.prompt_notes(suite, report.unguarded)
        for side in ("base", "head"):
            if cut := [
                document.id
                for document in suite.documents
                for sample in (document.base_samples if side == "base" else document.head_samples)
                or ()
                if sample.truncated
            ]:
                summaries = counted(len(cut), f"{side} summary was", f"{side} summaries were")
                yield f"{summaries} cut off by the token limit and graded that way ({_some(cut)})."
        yield from suite.warnings

    return list(dict.fromkeys([*report.warnings, *_of_suites(report, of_suite)]))


def _of_suites(report: Report, messages: Callable[[Suite], Iterable[str]]) -> list[str]:
    return [
        suite_prefix(report, suite) + message
        for suite in report.suites
        for message in messages(suite)
    ]


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), most=3)


def own_changes(report: Report) -> list[str]:
    """Lists how the pull request changes its own test. Additions, the safest, go last."""
    changes = [("", change) for change in report.changes]
    changes += [
        (suite_prefix(report, suite), change) for suite in report.suites for change in suite.changes
    ]
    changes.sort(key=lambda pair: (pair[1].action == "added", pair[1].subject == "fact"))
    return [prefix + change.message for prefix, change in changes]


def unsupported_values(report: Report) -> list[str]:
    """Lists, for each document, the numbers and dates that head wrote and the document lacks."""

    def tally(samples: list[Sample]) -> Counter[str]:
        written = (
            dict.fromkeys(value.text for value in sample.unsupported_values) for sample in samples
        )
        return Counter(chain(*written))

    def of_suite(suite: Suite) -> Iterator[str]:
        for document in suite.documents:
            base, total = tally(document.base_samples or []), len(document.head_samples)
            if found := _some(
                f"“{text}” in {count} of {total}{' (base too)' if text in base else ''}"
                for text, count in tally(document.head_samples).most_common()
            ):
                yield f"{document.id}: {found}"

    return _of_suites(report, of_suite)
