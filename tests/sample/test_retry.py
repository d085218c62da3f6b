import itertools

import pytest

from tests.support.suites import (
    BUYER,
    CONFIG,
    DOCUMENT,
    HARMFUL,
    evaluate,
    files,
    fixture,
    obedient,
    rows,
)


@pytest.fixture
def edited(repo, summariser):
    more = {f"fixtures/d{n}.json": fixture(text=f"{DOCUMENT} Page {n}.") for n in (1, 10)}
    repo.commit(files() | more | {"fixtures/plain.json": fixture(BUYER, text="Halden buys.")})
    repo.write({"prompt.md": HARMFUL})
    return repo


def test_each_row_alone_equals_its_row_in_the_whole_run_and_costs_nothing(edited):
    whole = evaluate(edited).report
    assert whole["partial"] is None
    for (document, label), row in rows(whole).items():
        done = evaluate(edited, "--document", document, "--fact", label)
        assert rows(done.report) == {(document, label): row}
        assert done.returncode == int(row["blocking"])
        assert done.report["usage"]["calls"] == 0


def test_a_row_that_another_loss_left_in_doubt_is_settled_alone(repo, summariser):
    repo.commit(files())
    repo.write({"prompt.md": HARMFUL})
    turns = itertools.count()

    def respond(request):
        is_dropped = "Omit" in request.text and next(turns) % 5 < 3
        return obedient(request).replace("Halden", "A firm" if is_dropped else "Halden")

    summariser.respond = respond
    assert not rows(evaluate(repo).report)["harbour", "buyer"]["blocking"]
    assert rows(evaluate(repo, "--fact", "buyer").report)["harbour", "buyer"]["blocking"]


@pytest.mark.parametrize("command", [("run",), ("compare", "--base", "main")])
def test_a_partial_pass_says_so_and_is_neither_recorded_nor_merged(edited, command, tmp_path):
    history, page, comment = (tmp_path / name for name in ("h.jsonl", "r.html", "r.md"))
    junit = tmp_path / "r.xml"
    outputs = ["--junit", junit, "--history", history, "--html", page, "--markdown", comment]
    done = evaluate(edited, "--fact", "handover", *outputs, command=command)
    assert done.returncode == 0
    assert done.report["partial"] == {"documents": [], "facts": ["handover"]}
    assert [document["id"] for document in done.report["suites"][0]["documents"]] == [
        "d1",
        "d10",
        "harbour",
    ]
    assert done.report["reproduce"].endswith("--fact handover")
    assert "PARTIAL PASS" in done.stdout
    assert all(
        "Partial run" in text for text in (done.stdout, page.read_text(), comment.read_text())
    )
    assert '<skipped message="Partial run' in junit.read_text()
    assert not history.exists() or not history.read_text()
    saved = (edited.root.parent / "report.json").rename(tmp_path / "partial.json")
    assert evaluate(edited, saved, command=["merge"]).returncode == 2


def test_no_test_of_the_whole_suite_is_claimed(repo, summariser):
    repo.commit(files(CONFIG + "metrics: {format: {maxWords: 3}}\n"))
    assert evaluate(repo, command=["run"]).returncode == 1
    done = evaluate(repo, "--document", "harbour", command=["run"])
    assert done.returncode == 0
    assert done.report["suites"][0]["metrics"] == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--document", "harbor"], "no document has the id 'harbor'; nearest: 'harbour'"),
        (["--fact", "price", "--fact", "prise"], "the label 'prise'; nearest: 'price'"),
        (
            ["--document", "plain", "--fact", "price"],
            "documents has the label 'price'; nearest: 'b",
        ),
        (["--document", "d1", "--shard", "1/2"], "leave out --document"),
    ],
)
def test_a_name_that_selects_nothing_is_an_error(edited, flags, message):
    done = evaluate(edited, *flags)
    assert done.returncode == 2
    assert message in done.stderr
