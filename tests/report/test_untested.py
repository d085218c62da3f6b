import pytest

from grader.action.job import annotations_of
from grader.core.results import Place, Uncovered
from grader.report import layout, sentences
from tests.support.reports import report, suite

EDITED = Uncovered(path="app.py", line=4, last_line=6, edited=True)
OWN = "The edit of `app.py:4-6` was not tested"
OTHER = "`app.py`, line 9"


@pytest.mark.parametrize(
    ("lines", "notice", "warnings"),
    [([], [], [OWN]), ([5], [OWN], []), ([4, 9], [OTHER, OWN], []), ([9], [OTHER], [OWN])],
)
def test_an_edit_of_a_suites_uncovered_lines_is_told_once(lines, notice, warnings):
    places = [Place(path="app.py", line=line) for line in lines]
    value = report(suite(state="unchanged", uncovered=[EDITED]), unguarded=places)
    assert [message.partition(": ")[0] for message in sentences.messages(value)] == notice
    assert [warning.partition(": ")[0] for warning in layout.warnings(value)] == warnings
    assert len(annotations_of(value)) == len(notice + warnings)
