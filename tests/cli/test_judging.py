import json

import pytest
from click.testing import CliRunner

from grader.cli.main import cli
from tests.support.provider import api_error

DOCUMENT = "Halden will buy the quay for $1.8 billion."
SUMMARY = "Halden will buy the quay. It will hire 450 people."
JUDGE = ("--judge", "judge-2026-01-01")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "document.txt").write_text(DOCUMENT)
    (tmp_path / "summary.txt").write_text(SUMMARY)


def mustkeep(*arguments, stdin=None):
    return CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)


def write_rows(name, rows):
    with open(name, "w") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)


def grade(score, *claims):
    return {"reasoning": "Checked.", "score": score, "hallucinated_claims": list(claims)}


@pytest.mark.parametrize(
    ("reply", "flags", "code"),
    [
        (grade(1.0), [], 0),
        (grade(0.8), [], 1),
        (grade(0.8), ["--threshold", "0.7"], 0),
        (grade(1.0, "It will hire 450 people."), [], 1),
        (grade(1.0), ["--threshold", "nan"], 2),
        ("Looks fine to me.", [], 2),
        (api_error(401, "Incorrect API key"), [], 2),
    ],
)
def test_grounded_exit_codes(answers, reply, flags, code):
    answers(reply)
    assert mustkeep("grounded", "document.txt", "summary.txt", *JUDGE, *flags).exit_code == code


def test_grounded_says_what_was_invented(answers):
    answers(grade(0.3, "It will hire 450 people."))
    result = mustkeep("grounded", "document.txt", "-", "--judge", "alias", stdin=SUMMARY)
    assert "floating alias" in result.stderr
    assert result.stdout == (
        "Not grounded: the score 0.30 is not above 0.8.\n\n"
        "Unsupported claims:\n  - It will hire 450 people.\n\n"
        "Numbers and dates that the document does not have:\n  - 450\n\n"
        "Checked.\n\nJudge: alias\n"
    )


def test_grounded_prints_or_writes_json(answers, tmp_path):
    answers(grade(0.3, "It will hire 450 people."))
    command = ("grounded", "document.txt", "summary.txt", *JUDGE, "--json")
    printed = json.loads(mustkeep(*command).stdout)
    mustkeep(*command, "out/grade.json")
    assert printed == json.loads((tmp_path / "out/grade.json").read_text())
    assert printed["score"] == 0.3
    assert printed["grounded"] is False
    assert printed["hallucinated_claims"] == ["It will hire 450 people."]


def test_grounded_names_a_missing_file():
    result = mustkeep("grounded", "absent.txt", "summary.txt", *JUDGE)
    assert result.exit_code == 2
    assert result.stderr == "mustkeep: absent.txt: no such file\n"


def by_claim(request):
    """Says yes to a claim with "yes" in it, and nothing readable to one with "garble"."""
    claim = request.body["messages"][-1]["content"].rpartition("<claim-")[2]
    if "garble" in claim:
        return "???"
    return {"reasoning": "Read.", "quote": DOCUMENT, "present": "yes" in claim}


PRESENCE = [
    {"id": f"r{n}", "doc_id": f"d{n % 3}", "summary": DOCUMENT, "claim": claim, "present": label}
    | ({"votes": [2, 3]} if n == 2 else {})
    for n, (claim, label) in enumerate(
        [
            *[("yes", True)] * 2,
            ("no", True),
            ("yes", False),
            ("garble", True),
            *[("no", False)] * 3,
        ]
    )
]


def test_calibrate_counts_errors_apart(provider):
    provider.respond = by_claim
    write_rows("rows.jsonl", PRESENCE)
    result = mustkeep("calibrate", "rows.jsonl", *JUDGE, "--json", "result.json")
    with open("result.json") as file:
        values = json.load(file)

    assert result.exit_code == 0
    assert values["rows"] == 8
    assert values["judged"] == 7
    assert values["documents"] == 3
    assert values["balanced_accuracy"]["value"] == pytest.approx((2 / 3 + 3 / 4) / 2)
    assert [row["id"] for row in values["disagreements"]] == ["r3", "r2"]
    assert [row["id"] for row in values["errors"]] == ["r4"]
    assert "Balanced accuracy    0.708 (95% interval 0." in result.stdout
    assert "False positive rate  0.250 (1 of 4 labelled absent, judged present)" in result.stdout
    assert "False negative rate  0.333 (1 of 3 labelled present, judged absent)" in result.stdout


def test_calibrate_takes_the_first_rows(provider):
    provider.respond = by_claim
    write_rows("rows.jsonl", [*PRESENCE[1:3], "not a row"])
    result = mustkeep("calibrate", "rows.jsonl", *JUDGE, "--limit", "2")
    assert len(provider.requests) == 2
    assert "undefined: it needs rows of both labels" in result.stdout


@pytest.mark.parametrize(("flags", "accuracy"), [([], 1.0), (["--threshold", "0.7"], 0.5)])
def test_calibrate_cuts_groundedness_at_the_threshold(provider, flags, accuracy):
    provider.respond = lambda request: grade(0.75 if "hire" in request.text else 1.0)
    labels = {DOCUMENT: True, SUMMARY: False}
    rows = [{"document": DOCUMENT, "summary": s, "grounded": g} for s, g in labels.items()]
    write_rows("rows.jsonl", rows)
    result = mustkeep("calibrate", "rows.jsonl", *JUDGE, *flags, "--json")
    assert json.loads(result.stdout)["balanced_accuracy"]["value"] == accuracy


@pytest.mark.parametrize(
    ("name", "flags"), [("rows-documents.jsonl", []), ("d.jsonl", ["--documents", "d.jsonl"])]
)
def test_calibrate_ranks_coherence(provider, name, flags):
    provider.respond = lambda request: {"reasoning": "", "score": request.text.count("Flows.")}
    ratings = {1: 2, 2: 1.5, 3: 4, 4: 3.5, 5: 5}
    rows = [{"doc_id": 7, "summary": "Flows. " * n, "coherence": c} for n, c in ratings.items()]
    write_rows("rows.jsonl", rows)
    write_rows(name, [{"doc_id": 7, "document": DOCUMENT}])
    assert (
        "Spearman correlation 0.800" in mustkeep("calibrate", "rows.jsonl", *JUDGE, *flags).stdout
    )
    assert all(DOCUMENT in request.text for request in provider.requests)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "rows.jsonl: has no rows"),
        ([[1]], "rows.jsonl:1: each line must be one JSON object"),
        ([{"summary": "s"}], "rows.jsonl:1: has no label"),
        (
            [PRESENCE[0], {**PRESENCE[0], "present": "perhaps"}],
            ":2: 'present' must be true or false",
        ),
        ([{"summary": "s", "grounded": True}], "rows.jsonl:1: 'document' is missing"),
        ([{"doc_id": "a", "summary": "s", "coherence": 3}], "give --documents"),
        ([{"document": "d", "summary": "s", "coherence": 9}], "must be a number from 1 to 5"),
        ([PRESENCE[4]], "no row could be judged"),
    ],
)
def test_calibrate_cannot_tell(provider, rows, message):
    provider.respond = by_claim
    write_rows("rows.jsonl", rows)
    result = mustkeep("calibrate", "rows.jsonl", *JUDGE)
    assert result.exit_code == 2
    assert message in result.stderr
