import pytest

from grader.action.publish import Stamp, pack, unpack
from grader.core.results import Document, Failure, Report, Row, Suite
from grader.core.stored import digest

STAMP = Stamp(pull=1, head="a" * 40, run=7)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (STAMP.header("api") + "Report", STAMP),
        (STAMP.header("api").replace("\n", "\r\n"), STAMP),
        (STAMP.header(""), None),
        ("Quoting: " + STAMP.header("api"), None),
        ("<!-- mustkeep:api -->\n<!-- state e30= -->", None),
        ("<!-- mustkeep:api -->\n<!-- state é -->", None),
    ],
)
def test_a_stamp_is_read_only_whole_and_at_the_start(text, expected):
    assert Stamp.read(text, "api") == expected


@pytest.mark.parametrize(
    ("rows", "failures", "kept"), [(10, 3, (1, 3)), (2000, 3, (0, 3)), (2000, 2000, (0, 100))]
)
def test_a_report_of_any_size_is_packed_with_its_verdict(rows, failures, kept):
    facts = [Row(label=digest(index), kind="regex") for index in range(rows)]
    failed = [Failure(kind="fact", message=digest(index)) for index in range(failures)]
    suite = Suite(id="s", prompt="p.md", documents=[Document(id="d", facts=facts)], failures=failed)
    packed = pack(Report(verdict="fail", suites=[suite]))

    report = unpack(packed)
    assert len(packed) <= 16_000
    assert report.verdict == "fail"
    assert (len(report.suites[0].documents), report.regressions) == kept
