"""The benchmark's own rows."""

import pytest

from benchmarks.written import FILES, written_rows
from grader import check_fact

KNOWN_MISSES = [row for path in FILES for row in written_rows(path) if row["is_known_miss"]]


def is_kept(row):
    return check_fact(row["text"], row["fact"], row["lang"]).kept


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_row_is_read_as_it_is_labelled(path):
    rows = [row for row in written_rows(path) if row not in KNOWN_MISSES]
    assert len(rows) > 150
    assert [(row["text"], row["fact"]) for row in rows if is_kept(row) != row["expect"]] == []


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the matchers misread it")
@pytest.mark.parametrize("row", KNOWN_MISSES, ids=lambda row: row["text"][:40])
def test_a_known_miss_is_read_as_it_is_labelled(row):
    assert is_kept(row) == row["expect"]
