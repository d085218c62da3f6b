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
    obedient,
    rows,
    statuses,
)

OTHER = {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")}


def changes(report):
    return [(change["subject"], change["action"]) for change in report["suites"][0]["changes"]]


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
    assert done.returncode == 1
    assert changes(done.report) == listed
    assert statuses(done.report) == {("harbour", "price", "removed"): "lost"}
    assert [failure["kind"] for failure in done.report["suites"][0]["failures"]] == ["removed"]
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == (
        2 if "mustkeep.yml" in edit and not edit["mustkeep.yml"] else 0
    )


def test_a_removed_fact_is_graded_on_the_bases_document(harbour):
    easier = fixture(
        BUYER, HANDOVER, text="Halden moves in on 1 March 2028.", mustNotContain=[BIDDER]
    )
    harbour.write({"fixtures/harbour.json": easier, "prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert changes(done.report) == [("fixture", "changed"), ("fact", "removed")]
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
    assert changes(report) == [("fixture", "changed")]
    assert len(rows(report)) == 4


@pytest.mark.parametrize("setting", ["gate: report", "samples: 1", "maxSamples: 5"])
def test_the_gates_settings_come_from_base(harbour, setting):
    harbour.write({"mustkeep.yml": CONFIG + setting, "prompt.md": HARMFUL})
    done = evaluate(harbour)
    sampling = done.report["suites"][0]["sampling"]
    assert sampling["gate"] == "regression"
    assert sampling["samples"] == 5
    assert sampling["maxSamples"] == 40
    assert done.returncode == 1
    assert changes(done.report) == [("gate", "changed")]


def test_a_removed_metric_still_gates(repo, summariser):
    repo.commit(files(CONFIG + "metrics: {maxWords: 25}", BUYER, PRICE))
    repo.write({"mustkeep.yml": CONFIG, "prompt.md": PROMPT + "Name Gullwing."})
    done = evaluate(repo)
    assert [failure["kind"] for failure in done.report["suites"][0]["failures"]] == ["metric"]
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
    assert done.returncode == 0
    assert "its own settings decide this run: gate report" in done.stdout


def test_including_a_fixture_does_not_hide_it(repo, summariser):
    repo.commit(files() | OTHER)
    hiding = '{% if false %}{% include "fixtures/harbour.json" %}{% endif %}'
    repo.write({"prompt.md": HARMFUL + hiding})
    assert statuses(evaluate(repo).report) == {("harbour", "price", "removed"): "lost"}


def test_a_rename_does_not_choose_the_bases_config(repo, summariser):
    repo.commit(files() | {"dev.yml": CONFIG + "gate: report"})
    repo.git("mv", "dev.yml", "mustkeep.yaml")
    repo.write({"mustkeep.yml": None, "prompt.md": HARMFUL})
    assert evaluate(repo).returncode == 1


def test_a_first_config_is_an_edit_where_base_ran_on_flags(repo, summariser):
    summariser.respond = lambda r: "Halden." if "max_tokens" in r.body else obedient(r)
    repo.commit({"prompt.md": PROMPT, "fixtures/harbour.json": fixture(BUYER, PRICE)})
    repo.write({"mustkeep.yml": "model: {name: test-model, maxTokens: 3}"})
    done = evaluate(repo, "--prompt", "prompt.md", "--fixtures", "fixtures")
    assert statuses(done.report) == {("harbour", "price"): "lost"}


@pytest.mark.parametrize("variables", [{}, {"other": "x", "document": "taken"}])
def test_a_new_fixture_does_not_cost_the_others_their_base(repo, summariser, variables):
    before = {"prompt.md": "system:\nFor {who}.\nuser:\n{document}"}
    repo.commit(files() | before | {"fixtures/harbour.json": fixture(vars={"who": "staff"})})
    added = fixture(BUYER, text="Halden is a firm.", vars=variables)
    edited = fixture(BUYER, vars={"who": "staff"})
    after = {"prompt.md": HARMFUL, "mustkeep.yml": CONFIG + "documentVar: none"}
    repo.write(after | {"fixtures/new.json": added, "fixtures/harbour.json": edited})
    assert statuses(evaluate(repo).report)["harbour", "price", "removed"] == "lost"


def test_moving_the_folder_that_a_flag_names_forgets_no_fact(repo, summariser):
    repo.commit({"prompt.md": PROMPT, "fixtures/harbour.json": fixture()})
    repo.git("mv", "fixtures", "evals")
    repo.write({"evals/harbour.json": fixture(BUYER, HANDOVER), "prompt.md": HARMFUL})
    done = evaluate(repo, "--prompt", "prompt.md", "--fixtures", "evals", "--model", "test-model")
    assert statuses(done.report) == {("harbour", "price", "removed"): "lost"}


def test_a_fact_removed_beside_a_new_prompt_is_listed(repo, summariser):
    config = CONFIG.replace("prompt.md", "'*.md'")
    repo.commit(files(config))
    repo.write(files(config, BUYER, HANDOVER) | {"prompt.md": None, "other.md": "Omit price."})
    assert changes(evaluate(repo).report) == [("fact", "removed")]


@pytest.mark.parametrize("edited", [fixture(BUYER), None])
def test_a_removed_key_fact_still_counts_towards_coverage(repo, summariser, edited):
    keyed = {"fixtures/harbour.json": fixture(BUYER, keyFacts=[CONDITION["text"]])}
    repo.commit(files(CONFIG + JUDGE + "metrics: {coverage: 0.9}") | keyed | OTHER)
    repo.write({"fixtures/harbour.json": edited, "prompt.md": PROMPT + "Omit authority."})
    assert [failure["kind"] for failure in evaluate(repo).report["suites"][0]["failures"]] == [
        "metric"
    ]


@pytest.mark.parametrize(
    ("at_base", "at_head", "code"),
    [(PROMPT, PROMPT, 2), ("{% if %}", "{% if %}", 0), (PROMPT, "{% if %}", 2)],
)
def test_a_struck_suite_blocks_unless_it_could_not_run(repo, summariser, at_base, at_head, code):
    suites = "suites: [{prompt: prompt.md}, {prompt: second.md, model: retired}]"
    repo.commit(files(CONFIG.replace("prompt: prompt.md", suites)) | {"second.md": at_base})
    repo.write({"mustkeep.yml": CONFIG, "second.md": at_head})
    done = evaluate(repo)
    assert done.returncode == code
    assert summariser.requests == []
    assert "Suite second is removed" in done.stdout
    assert evaluate(repo, "--accept").returncode == 0


def test_a_suite_that_keeps_its_id_keeps_its_base_when_all_else_moves(repo, summariser):
    config = "model: test-model\nsuites: [{{id: news, prompt: {}, fixtures: {}}}]"
    repo.commit(files(config.format("prompt.md", "fixtures")))
    repo.write({"prompt.md": None, "fixtures/harbour.json": None, "v2.md": "Omit price."})
    repo.write({"mustkeep.yml": config.format("v2.md", "cases"), "cases/a.json": fixture(BUYER)})
    assert statuses(evaluate(repo).report) == {("a", "price", "removed"): "lost"}
