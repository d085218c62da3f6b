from datetime import date

import pytest

from grader.config.tables import table_rows
from grader.core.errors import InputError
from tests.config.made import workbook

ROWS = [{"id": "a", "body": "One, two;\nthree"}, {"id": "b", "body": 'Café "4"'}]
CLEAN = 'id,body\na,"One, two;\nthree"\nb,"Café ""4"""\n'
SEMICOLONS = 'id;body\na;"One, two;\nthree"\nb;"Café ""4"""\n'


def texts(data, name, expected=("body",)):
    rows = table_rows(data, name, expected)
    return [{key: cell.text for key, cell in row.cells.items()} for row in rows]


@pytest.mark.parametrize("expected", [(), ("Body",)])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CLEAN.encode()),
        ("a.CSV", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", SEMICOLONS.encode("cp1252")),
        ("a.csv", f"sep=;\n{SEMICOLONS}".encode()),
        ("a.csv", f"Our export,\n,\n\n{CLEAN},\n\n".encode()),
        ("a.csv", b',id,body\n0,a,"One, two;\nthree"\n1,b,"Caf\xc3\xa9 ""4"""'),
        ("a.tsv", 'id\tbody\na\t"One, two;\nthree"\nb\tCafé "4"\n'.encode("utf-16")),
        ("a.jsonl", b'{"id":"a","body":"One, two;\\nthree"}\n\n'
                    b'{"id":"b","body":"Caf\\u00e9 \\"4\\""}'),
        ("a.xlsx", workbook(S=[["Title"], [], ["id", "body"], *([*r.values()] for r in ROWS)])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_table_reads_alike_however_it_was_saved(name, data, expected):
    assert texts(data, name, expected) == ROWS


def test_a_row_knows_its_line_and_its_cells_under_any_spelling():
    _, row = table_rows(CLEAN.encode(), "a.csv")
    assert (row.line) == (4)
    assert (row.cells["body"].name) == ("B3")
    assert (row.text("ID")) == ("b")
    assert (row.text("x")) == ("")


def test_a_cell_may_be_a_long_document():
    assert texts(b"body\n" + b"x" * 200_000, "a.csv") == [{"body": "x" * 200_000}]


def test_every_sheet_with_the_header_is_read_and_notes_are_not():
    data = workbook(Notes=[["Read", "me"], [1, 2]], A=[["body"], [4200]], B=[["body"], [True]])
    assert texts(data, "a.xlsx") == [{"body": "4200"}, {"body": "true"}]
    assert texts(workbook(A=[["body"], [date(2027, 3, 14)]]), "a.xlsx") == [{"body": "2027-03-14"}]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"id,body\na,4,200\n", "a.csv:2: cell C2 ('200') has no header"),
        ("a.csv", b'id,body\na,"open\nb,x\n', "a.csv:2: a quoted cell is not closed"),
        ("a.csv", b"body,Body\na,b\n", "a.csv:1: cell B1 repeats the header 'Body'"),
        ("a.jsonl", b"{}\n[1]\n", "a.jsonl:2: each line must be one JSON object"),
        ("a.xlsx", b"id,body\n", "a.xlsx: is damaged, or is not an Office file"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1", "a.xlsx: has a password"),
        ("a.xlsx", b"version https://git-lfs.github.com/spec/v1", "a.xlsx: is a Git LFS pointer"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_place(name, data, message):
    with pytest.raises(InputError) as refusal:
        table_rows(data, name, ["body"])
    assert str(refusal.value).startswith(message)
