import io

import pytest

from grader.action.job import Annotation, RunnerJob, annotations_of
from grader.core.errors import Problem
from grader.core.results import Blame, Document, EditPart, Failure, Report, Row, Suite


def failing(*parts, prompt="prompt.md"):
    blame = Blame(message="Undoing it helps.", parts=parts) if parts else None
    rows = [Row(label="price", kind="number", blame=blame), Row(label="buyer", kind="regex")]
    failures = [
        Failure(kind="fact", message=f"{row.label} is lost.", document="sale", label=row.label)
        for row in rows
    ]
    documents = [Document(id="sale", facts=rows)]
    suite = Suite(id="s", prompt=prompt, changed_line=2, failures=failures, documents=documents)
    return Report(verdict="fail", suites=[suite])


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (failing(), [("prompt.md", 2, "price is lost.\nbuyer is lost.")]),
        (failing(prompt="app.py#BRIEF"), [("app.py", 2, "price is lost.\nbuyer is lost.")]),
        (
            failing(EditPart(description="", path="rules.md", line=7)),
            [
                ("rules.md", 7, "price is lost. Undoing it helps."),
                ("prompt.md", 2, "buyer is lost."),
            ],
        ),
        (
            failing(EditPart(description="the temperature")),
            [("prompt.md", 2, "price is lost. Undoing it helps.\nbuyer is lost.")],
        ),
    ],
)
def test_failures_sit_on_the_blamed_line_or_the_first_changed_one(report, expected):
    assert [
        (annotation.path, annotation.line, annotation.message)
        for annotation in annotations_of(report)
    ] == expected


def test_no_more_are_made_than_the_runner_shows():
    problems = [Problem("a.yml", "x" * 5000, line) for line in range(1, 31)]
    *shown, rest = annotations_of(Report(verdict="error"), problems)
    assert [(item.line, len(item.message)) for item in shown] == [(n, 4000) for n in range(1, 10)]
    assert rest.message == "21 more are in the step summary."


def test_a_command_is_one_line_whatever_it_holds():
    log = io.StringIO()
    annotation = Annotation("error", "5%\r\n##[debug]b", "a,line=9::\n.md", 3, "t")
    RunnerJob(log, [], None, None).annotate(annotation)
    assert log.getvalue() == (
        "::error file=a%2Cline=9%3A%3A%0A.md,line=3,title=t::5%25%0A## [debug]b\n"
    )
