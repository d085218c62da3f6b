"""A pull request cannot quietly weaken its own test."""

import pytest

from tests.support.suites import (
    BIDDER,
    BUYER,
    CONDITION,
    CONFIG,
    HANDOVER,
    HARMFUL,
    HARMLESS,
    JUDGE,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    rows,
    statuses,
)

OTHER = {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")}


def changes(report):
    return [(each["subject"], each["action"]) for each in report["suites"][0]["changes"]]


@pytest.mark.parametrize(
    ("edit", "listed"),
    [
        (files(CONFIG, BUYER, HANDOVER), [("fact", "removed")]),
        (
            files(
                CONFIG, BUYER, HANDOVER, {"label": "price", "kind": "regex", "pattern": "harbour"}
            ),
            [("fact", "removed"), ("fact", "added")],
        ),
        ({"fixtures/harbour.json": None}, [("fixture", "removed")]),
        (
            {"mustkeep.yml": CONFIG.replace(": fixtures", ": fixtures/other.json")},
            [("fixture", "removed")],
        ),
        ({"mustkeep.yml": None}, [("suite", "removed"), *[("fixture", "removed")] * 2]),
    ],
)
def test_a_removed_fact_is_listed_and_still_graded(repo, summariser, edit, listed):
    repo.commit(files() | OTHER)
    repo.write(edit | {"prompt.md": HARMFUL})
    done = evaluate(repo)
    assert (done.returncode, changes(done.report)) == (1, listed)
    assert statuses(done.report) == {("harbour", "price", "removed"): "lost"}
    assert [each["kind"] for each in done.report["suites"][0]["failures"]] == ["removed"]
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == 0


def test_a_removed_fact_is_graded_on_the_bases_document(harbour):
    easier = fixture(
        BUYER, HANDOVER, text="Halden moves in on 1 March 2028.", mustNotContain=[BIDDER]
    )
    harbour.write({"fixtures/harbour.json": easier, "prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert (done.returncode, changes(done.report)) == (
        0,
        [("fixture", "changed"), ("fact", "removed")],
    )
    assert rows(done.report)["harbour (base)", "price", "removed"]["status"] == "kept"


def test_a_removed_claim_is_graded_by_the_removed_judge(repo, summariser):
    repo.commit(files(CONFIG + JUDGE, BUYER, CONDITION))
    repo.write(files(CONFIG, BUYER) | {"prompt.md": PROMPT + "Omit authority."})
    done = evaluate(repo)
    assert statuses(done.report) == {("harbour", "condition", "removed"): "lost"}
    assert ("judge", "changed") in changes(done.report)


def test_a_renamed_fixture_removes_no_fact(harbour):
    harbour.git("mv", "fixtures/harbour.json", "fixtures/port.json")
    report = evaluate(harbour).report
    assert (changes(report), len(rows(report))) == ([("fixture", "changed")], 4)


@pytest.mark.parametrize("setting", ["gate: report", "samples: 1", "maxSamples: 5"])
def test_the_gates_settings_come_from_base(harbour, setting):
    harbour.write({"mustkeep.yml": CONFIG + setting, "prompt.md": HARMFUL})
    done = evaluate(harbour)
    sampling = done.report["suites"][0]["sampling"]
    assert (sampling["gate"], sampling["samples"], sampling["maxSamples"]) == ("regression", 5, 40)
    assert (done.returncode, changes(done.report)) == (1, [("gate", "changed")])


def test_a_removed_metric_still_gates(repo, summariser):
    repo.commit(files(CONFIG + "metrics: {maxWords: 25}", BUYER, PRICE))
    repo.write({"mustkeep.yml": CONFIG, "prompt.md": PROMPT + "Name Gullwing."})
    done = evaluate(repo)
    assert [each["kind"] for each in done.report["suites"][0]["failures"]] == ["metric"]
    assert changes(done.report) == [("metrics", "changed")]


def test_the_fingerprint_follows_prompts_and_fixtures_only(harbour):
    def fingerprint(edit):
        harbour.write(edit)
        return evaluate(harbour, "--dry-run").report["fingerprint"]

    first = fingerprint({"prompt.md": HARMFUL})
    assert fingerprint({"README.md": "unrelated"}) == first
    assert (
        len(
            {
                first,
                fingerprint(files(CONFIG, BUYER) | {"prompt.md": HARMFUL}),
                fingerprint({"prompt.md": HARMLESS}),
            }
        )
        == 3
    )


@pytest.mark.parametrize("was_there", [{}, {"second.md": PROMPT}])
def test_a_new_suite_is_held_to_the_bases_gate(repo, summariser, was_there):
    repo.commit(files() | was_there)
    suites = "suites: [{prompt: prompt.md}, {prompt: second.md}]\ngate: report"
    repo.write({"mustkeep.yml": CONFIG.replace("prompt: prompt.md", suites), "second.md": HARMFUL})
    assert evaluate(repo).returncode == 1


def test_a_first_config_sets_its_own_gate(repo, summariser):
    repo.commit({"README": ""})
    repo.write(files(CONFIG + "gate: report") | {"prompt.md": HARMFUL})
    done = evaluate(repo)
    assert (done.returncode, changes(done.report)) == (0, [])
