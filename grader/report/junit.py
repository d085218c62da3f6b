"""JUnit XML for other CI systems: a test case for each row."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.core.results import Report
from grader.core.text import for_log, one_line
from grader.report import layout, rows, sentences
from grader.report.rows import Concern, ShownRow, has_errors, shown_rows, unquoted
from grader.report.sentences import acceptance, headline, suite_headline

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_PASSED = "system-out"


def render_junit(report: Report) -> str:
    root = Element("testsuites", name="mustkeep")

    def add_suite(name: str) -> Element:
        return SubElement(root, "testsuite", name=one_line(name))

    def add_case(
        parent: Element,
        name: str,
        result: str,
        message: str,
        details: Sequence[str] = (),
        **place: str,
    ) -> None:
        if result in ("failure", "error") and not report.exit_code:
            result = "skipped"
            message = f"{unquoted(acceptance(report))}: {message}" if report.accepted else message
        given = {"classname": parent.attrib["name"], "name": name, **place}
        case = SubElement(
            parent, "testcase", {key: one_line(text) for key, text in given.items() if text}
        )
        attributes = {} if result == _PASSED else {"message": one_line(message)}
        SubElement(case, result, attributes).text = for_log("\n".join([message, *details]))

    for suite in report.suites:
        parent = add_suite(suite.id)
        for entry in shown_rows(report, [suite]):
            place = {"classname": f"{suite.id}.{entry.document.id}", "file": entry.document.path}
            add_case(parent, entry.row.label, *_row_result(entry), **place)
        for number, failure in enumerate(layout.failures_without_row(suite), start=1):
            add_case(
                parent, f"{failure.kind} {failure.label or number}", "failure", failure.message
            )
        if has_errors(suite) and not report.missing_key:
            first, *others = layout.suite_errors(suite) or [headline(report)]
            add_case(parent, "could not be checked", "error", first, others)
        if len(parent) == 0:
            add_case(parent, "suite", "skipped", unquoted(suite_headline(report, suite).text))
    if report.errors or report.missing_key or not report.suites:
        result = "error" if report.errors or report.missing_key else "skipped"
        add_case(add_suite("mustkeep"), "run", result, headline(report), report.errors)
    if report.partial:
        add_case(add_suite("partial"), "the rest of the run", "skipped", headline(report))
    if report.untested:
        parent, result = add_suite("untested"), "error" if report.untested_blocks else "skipped"
        for change in report.untested:
            name = f"{change.path}:{change.line} {change.suite}"
            add_case(parent, name, result, unquoted(change.reason), file=change.path)
    if unseen := unquoted(sentences.finding(report.replace(untested=[], untested_configs=[]))):
        result = "failure" if report.unguarded_blocks else "skipped"
        add_case(
            add_suite("unguarded"), "edits", result, unseen, [*sentences.unguarded_lines(report)]
        )
    for element in (root, *root):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _row_result(entry: ShownRow) -> tuple[str, str, list[str]]:
    """Gives the row's result, its message and its details."""
    row = entry.row
    message = "; ".join(filter(None, [f"{row.status}: {rows.counts_text(row)}", rows.note(entry)]))
    details = [f"{caption}: {text}" for caption, text in rows.evidence_lines(entry)]
    if row.blame:
        details += [row.blame.message, row.blame.patch or ""]
    if entry.concern == Concern.BLOCKS:
        return "failure", message, details
    return "error" if row.status == "error" or row.unsettled else _PASSED, message, details
