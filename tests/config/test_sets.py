import csv
import dataclasses
import io
import json
from datetime import date

import pytest

from grader.authoring.lint import lint_fixtures, unsilenced
from grader.calibration.rows import read_rows
from grader.config.fixtures import load_fixtures
from tests.config.made import workbook
from tests.support.suites import files, invoke

YAML = """
- name: sale
  text: "Halden pays $1.8bn,\\nup 12%."
  mustKeep: [Halden, {label: price, value: $1.8bn}, '#1 port', {value: 12%}]
  keyFacts: ['Note: Halden buys.']
  vars: {audience: board}
- {name: café, source: a.txt, mustKeep: ['12.5%']}
"""
FACTS = "Halden\n{label: price, value: $1.8bn}\n\n- #1 port\nvalue: 12%"
HEADER = ["name", "text", "source", "mustKeep", "keyFacts", "vars.audience"]
SALE = ["sale", "Halden pays $1.8bn,\nup 12%.", "", FACTS, "Note: Halden buys.", "board"]
CAFE = ["café", "", "a.txt", "12.5%"]
BLOCK = "- Halden\n- label: price\n  value: $1.8bn\n- '#1 port'\n- value: 12%"


def delimited(*rows, delimiter=",", encoding="utf-8"):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return file.getvalue().encode(encoding)


def meaning(fixtures):
    def unplaced(facts):
        return [dataclasses.replace(fact, line=None) for fact in facts]

    return [(f.id, f.text, f.vars, unplaced(f.must_keep), unplaced(f.key_facts)) for f in fixtures]


SHOUTED = ["NAME", "Text", "Source", "Must Keep", "key_facts", "Vars.audience", "Owner"]
SETS = [
    ("set.csv", delimited(HEADER, SALE, CAFE)),
    ("set.csv", delimited(HEADER, SALE, CAFE, delimiter=";", encoding="utf-8-sig")),
    ("set.CSV", delimited(["Our facts, 2027"], [], SHOUTED, [*SALE, "Ana"], ["", ""], CAFE)),
    ("set.csv", delimited([*HEADER[:5], "vars"], [*SALE[:3], BLOCK, SALE[4], "audience: board"], CAFE)),
    ("set.tsv", delimited(HEADER, SALE, CAFE, delimiter="\t", encoding="utf-16")),
    ("set.xlsx", workbook(A=[["Facts"], [], SHOUTED, SALE, [], [*CAFE[:3], (0.125, "0.00%")]])),
]  # fmt: skip


@pytest.mark.parametrize(("name", "data"), SETS, ids=[name for name, _ in SETS])
def test_a_spreadsheet_gives_the_fixtures_that_yaml_does(tree_of, name, data):
    tree = tree_of({"y/a.yml": YAML, "y/a.txt": "12.5%", f"f/{name}": data, "f/a.txt": "12.5%"})
    assert meaning(load_fixtures(tree, "f")) == meaning(load_fixtures(tree, "y"))


DAYS = [
    *("31 Jan 2024", "31 Jan 24", "31-Jan-2024", "31. Jan 24", "31-01-2024", "Jan 31, 2024"),
    *("31 January 2024", "Wednesday, January 31, 2024", "1/31/2024 0:00", "2024-01-31 00:00:00"),
]


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("a.xlsx", (date(2027, 3, 14), "d-mmm"), "cell B2 holds '2027-03-14': the spreadsheet"),
        ("a.xlsx", (4200, '"$"#,##0'), "cell B2 holds '4200': the spreadsheet"),
        ("a.xlsx", (15, '0"%"'), "cell B2 holds '15': the spreadsheet"),
        ("a.xlsx", "=1+1", "cell B2 holds '=1+1': the spreadsheet"),
        ("a.xlsx", "#NAME?", "cell B2 holds '#NAME?'"),
        ("a.xlsx", None, "has nothing to check"),
        ("a.csv", "14-Mar", "cell B2 holds '14-Mar': the spreadsheet"),
        ("a.csv", "3/14/2027", "cell B2 holds '3/14/2027': the spreadsheet"),
        ("a.csv", "14.03.2027", "cell B2 holds '14.03.2027': the spreadsheet"),
        ("a.csv", "2027/3/14", "cell B2 holds '2027/3/14': the spreadsheet"),
        *(("a.csv", day, f"cell B2 holds '{day}': the spreadsheet") for day in DAYS),
        ("a.csv", "12.50%", "cell B2 holds '12.50%': the spreadsheet"),
        ("a.csv", "ok\n{value: 5", "cell B2: invalid YAML"),
        ("a.csv", "{phrase: “a”}", "cell B2: it has curly quotes"),
        ("a.csv", "ok\n{valeu: 5}", "unknown key 'valeu'; did you mean 'value'?"),
    ],
)
def test_a_cell_that_is_not_what_was_meant_is_named(tree_of, refusal, name, cell, message):
    rows = [["text", "mustKeep"], ["A document.", cell]]
    tree = tree_of({f"f/{name}": workbook(A=rows) if "xlsx" in name else delimited(*rows)})
    assert refusal(load_fixtures, tree, "f").startswith(f"f/{name}:2: {message}")


@pytest.mark.parametrize("cell", ['"31 Jan 2024"', "2 May 2029", "May", "Q3 2027", "by 31 Jan"])
def test_a_cell_that_was_surely_typed_so_is_a_phrase(tree_of, cell):
    tree = tree_of({"f/a.csv": delimited(["text", "mustKeep"], ["It is on 2 May 2029.", cell])})
    assert [fact.label for fact in load_fixtures(tree, "f")[0].must_keep] == [cell.strip('"')]


def test_a_rewritten_date_is_known_in_the_rows_language(tree_of, refusal):
    rows = [["text", "language", "mustKeep"], ["Am 31.3.", "de", "31. März 2024"]]
    assert "cell C2 holds" in refusal(load_fixtures, tree_of({"f/a.csv": delimited(*rows)}), "f")


def test_other_tables_in_the_folder_are_passed_over_but_a_faulty_set_is_not(tree_of, refusal):
    others = {"f/log.csv": "id,text\n1,a", "f/torn.csv": 'a,b\n"', "f/b.xlsx": workbook(A=[[1]])}
    tree = tree_of({"f/a.yml": "text: a\nmustKeep: [a]", **others})
    assert [fixture.id for fixture in load_fixtures(tree, "f")] == ["a"]
    assert "has nothing to check" in refusal(load_fixtures, tree, "f/log.csv")
    tree = tree_of({"f/c.csv": "text,mustKep\na,a", "f/d.csv": 'text,mustKeep\n"', "f/e.xlsx": "x"})
    problems = refusal(load_fixtures, tree, "f")
    assert "f/c.csv:2: unknown key 'mustKep'" in problems
    assert "f/d.csv:2: a quoted cell is not closed" in problems
    assert "f/e.xlsx: is damaged" in problems


@pytest.mark.parametrize("log", ['{"text": "Bo.", "source": "web"}\n', '{"at": 1}\n{"at"', ""])
def test_json_lines_in_the_folder_are_a_set_only_if_they_list_facts(tree_of, log):
    row = '{"name": "b", "text": "Bo.", "mustKeep": ["Bo"]}\n'
    tree = tree_of({"f/a.yml": "text: Ana.\nmustKeep: [Ana]", "f/b.jsonl": row, "f/c.jsonl": log})
    assert [fixture.id for fixture in load_fixtures(tree, "f")] == ["a", "b"]


def sets_with(key):
    row, rows = {"text": "Bo.", key: ["Bo"]}, [["text", key], ["Bo.", "Bo"]]
    return {
        "a.json": row,
        "a.yml": json.dumps(row),
        "a.jsonl": json.dumps(row),
        "wide.jsonl": json.dumps(row).encode("utf-16"),
        "a.csv": delimited(*rows),
        "a.tsv": delimited(*rows, delimiter="\t"),
        "a.xlsx": workbook(A=rows),
        "second-sheet.xlsx": workbook(A=[["text", "mustKeep"], ["Cy.", "Cy"]], B=rows),
    }


@pytest.mark.parametrize("name", sets_with(""))
@pytest.mark.parametrize("key", ["facts", "must_include", "mutsKeep"])
def test_facts_under_a_wrong_key_are_refused_in_every_format(repo, key, name):
    repo.write({**files(), f"fixtures/{name}": sets_with(key)[name]})
    done = invoke(repo, "show")
    assert done.returncode == 2
    assert f"fixtures/{name}:" in done.stderr
    assert f"unknown key '{key}'; did you mean 'mustKeep'?" in done.stderr


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("torn.csv", lambda: 'text,facts\n"', 2),
        ("large.jsonl", lambda: '{"text": "Bo.", "mustKeep": ["Bo"]}\n' * 300_000, 2),
        ("large-log.jsonl", lambda: '{"text": "Bo.", "seconds": [12.5, 9]}\n' * 300_000, 0),
    ],
)
def test_a_set_that_cannot_be_read_is_refused_and_a_log_is_not(repo, name, data, code):
    repo.write({**files(), f"fixtures/{name}": data()})
    assert invoke(repo, "show").returncode == code


def test_a_header_in_capitals_names_the_same_variable(tree_of):
    rows = [["TEXT", "MUSTKEEP", "VARS.TONE", "Vars.maxWords"], ["Ana.", "Ana", "dry", "9"]]
    [fixture] = load_fixtures(tree_of({"f/a.csv": delimited(*rows)}), "f")
    assert list(fixture.vars) == ["tone", "maxWords"]


def test_lint_names_a_workbooks_row_and_can_be_silenced(tree_of):
    rows = [["text", "mustKeep"], ["a", "Halden"], ["b", "Maersk # mustkeep: ignore"]]
    tree = tree_of({"f/a.xlsx": workbook(A=rows)})
    [finding] = unsilenced(lint_fixtures(load_fixtures(tree, "f")), tree)
    assert str(finding).startswith("f/a.xlsx:2: 'Halden' seeks")


LABELS = [["Summary", "CLAIM", "Present", "Votes"], ["a", "b", True, "2 of 3"], ["c", "d", "no"]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", delimited(["Labels"], [], *LABELS, delimiter=";", encoding="utf-8-sig")),
        ("a.tsv", delimited(*LABELS, delimiter="\t")),
        ("a.xlsx", workbook(A=LABELS)),
    ],
    ids=["csv", "tsv", "xlsx"],
)
def test_labels_may_be_a_spreadsheet(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    found = read_rows(str(tmp_path / name))
    rows = [(row.summary, row.claim, row.label, row.consensus) for row in found.rows]
    assert (found.task) == ("presence")
    assert (rows) == ([("a", "b", 1, 2 / 3), ("c", "d", 0, 1)])


def test_ratings_take_a_decimal_comma_and_a_date_is_named(tmp_path, refusal):
    (tmp_path / "a.csv").write_text("Doc ID;summary;coherence\n7;s;4,5\n")
    (tmp_path / "a-documents.csv").write_text("doc_id,document\n7,d\n")
    [row] = read_rows(str(tmp_path / "a.csv")).rows
    assert (row.document) == ("d")
    assert (row.label) == (4.5)
    rows = [["document", "summary", "coherence"], ["d", "s", date(2027, 5, 4)]]
    (tmp_path / "a.xlsx").write_bytes(workbook(A=rows))
    assert "from 1 to 5, not '2027-05-04'" in refusal(read_rows, str(tmp_path / "a.xlsx"))
