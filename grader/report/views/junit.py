"""JUnit XML for other CI systems: a test case for each row. Only a red report has red cases."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.core.escaping import for_log, one_line
from grader.core.results import Report, Suite
from grader.report.grouping import FactGroup
from grader.report.selection import Concern, RowEntry, has_errors, shown_entries
from grader.report.sentences import lists, rows, untested
from grader.report.sentences.headline import acceptance, headline, suite_headline

_Result = Literal["failure", "error", "skipped"]
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


class _Case(NamedTuple):
    group: str
    name: str
    result: _Result | None = None
    message: str = ""
    details: str = ""
    file: str = ""


def render_junit(report: Report) -> str:
    root = Element("testsuites", name="mustkeep")
    by_suite: dict[int, list[_Case]] = {}
    for entry in shown_entries(report):
        by_suite.setdefault(id(entry.suite), []).append(_row_case(entry))
    for suite in report.suites:
        cases = [*by_suite.get(id(suite), []), *_suite_cases(report, suite)]
        not_run = _Case(suite.id, "suite", "skipped", suite_headline(report, suite).text)
        _add_suite(root, suite.id, cases or [not_run], report)
    if report.errors or report.missing_key or not report.suites:
        result: _Result = "error" if report.errors or report.missing_key else "skipped"
        run = _Case("mustkeep", "run", result, headline(report), "\n".join(report.errors))
        _add_suite(root, "mustkeep", [run], report)
    if report.partial:
        rest = _Case("mustkeep", "the rest of the run", "skipped", headline(report))
        _add_suite(root, "partial", [rest], report)
    if finding := untested.finding(report):
        result = "failure" if report.unguarded_blocks else "skipped"
        edits = _Case("mustkeep", "edits", result, finding, "\n".join(untested.messages(report)))
        _add_suite(root, "unguarded", [edits], report)
    _add_totals(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _row_case(entry: RowEntry) -> _Case:
    row = entry.row
    note = rows.group_note(FactGroup([entry]))
    message = f"{row.status}: {rows.counts_text(row)}" + (f"; {note}" if note else "")
    details = [message, *(f"{caption}: {text}" for caption, text in rows.evidence_lines(entry))]
    if row.blame:
        details += [row.blame.message, row.blame.patch or ""]
    result: _Result | None = None
    if entry.concern == Concern.BLOCKS:
        result = "failure"
    elif row.status == "error" or row.unsettled:
        result = "error"
    group = f"{entry.suite.id}.{entry.document.id}"
    return _Case(group, row.label, result, message, "\n".join(details), entry.document.path)


def _suite_cases(report: Report, suite: Suite) -> Iterator[_Case]:
    for number, failure in enumerate(lists.failures_without_row(suite), start=1):
        name = f"{failure.kind} {failure.label or number}"
        yield _Case(suite.id, name, "failure", failure.message, failure.message)
    if has_errors(suite) and not report.missing_key:
        errors = suite.errors + [f"{d.id}: {error}" for d in suite.documents for error in d.errors]
        message = errors[0] if errors else headline(report)
        yield _Case(suite.id, "could not be checked", "error", message, "\n".join(errors))


def _add_suite(root: Element, name: str, cases: list[_Case], report: Report) -> None:
    element = SubElement(root, "testsuite", name=one_line(name))
    for case in cases:
        _add_case(element, case if report.exit_code else _excused(case, report))
    _add_totals(element)


def _excused(case: _Case, report: Report) -> _Case:
    if case.result not in ("failure", "error"):
        return case
    message = f"{acceptance(report)}: {case.message}" if report.accepted else case.message
    return case._replace(result="skipped", message=message)


def _add_case(suite: Element, case: _Case) -> None:
    names = {"classname": case.group, "name": case.name}
    names |= {"file": case.file} if case.file else {}
    element = SubElement(suite, "testcase", {key: one_line(name) for key, name in names.items()})
    message = {"message": one_line(case.message)} if case.result else {}
    SubElement(element, case.result or "system-out", message).text = for_log(case.details)


def _add_totals(element: Element) -> None:
    element.set("tests", str(len(element.findall(".//testcase"))))
    for tag, total in _TOTALS.items():
        element.set(total, str(len(element.findall(f".//{tag}"))))
