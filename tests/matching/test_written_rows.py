"""The benchmark's own rows, but for those that are marked as still misread."""

import pytest

from benchmarks.written import FILES, written_rows
from grader import check_fact


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_row_is_read_as_it_is_labelled(path):
    rows = [row for row in written_rows(path) if not row["is_known_miss"]]
    wrong = [
        (row["text"], row["fact"])
        for row in rows
        if check_fact(row["text"], row["fact"], row["lang"]).kept != row["expect"]
    ]
    assert len(rows) > 150
    assert wrong == []
