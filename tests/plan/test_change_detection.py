import pytest

from tests.support.suites import (
    BUYER,
    CONDITION,
    CONFIG,
    HARMFUL,
    PROMPT,
    evaluate,
    files,
    fixture,
    rows,
    statuses,
)

LONG = "".join(f"Rule {n} is to be plain and exact.\n" for n in range(8))
FLAGS = ["--fixtures", "fixtures", "--model", "test-model"]


@pytest.mark.parametrize(
    "edit",
    [
        {"README.md": "unrelated"},
        {"prompt.md": PROMPT.replace("\n", "\r\n").encode()},
        {"prompt.md": f"---\nauthor: the team\n---\n{PROMPT}"},
        {"mustkeep.yml": f"# a comment\n{CONFIG}"},
        {
            "prompt.md": None,
            "moved.md": PROMPT,
            "mustkeep.yml": CONFIG.replace("prompt.md", "moved.md"),
        },
    ],
)
def test_nothing_relevant_changed_needs_no_key(harbour, summariser, monkeypatch, edit):
    monkeypatch.delenv("OPENAI_API_KEY")
    harbour.write(edit)
    done = evaluate(harbour)
    assert done.returncode == 0
    assert done.report["verdict"] == "skipped"
    assert summariser.requests == []


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"rules.txt": "Be brief."}, "rules.txt changed"),
        ({"mustkeep.yml": CONFIG.replace("test-model", "next")}, "model test-model → next"),
        (
            {"mustkeep.yml": CONFIG.replace("test-model", "{name: test-model, maxTokens: 9}")},
            "maxTokens unset → 9",
        ),
        ({"fixtures/new.json": fixture(BUYER)}, "its fixtures changed"),
    ],
)
def test_a_suite_runs_when_what_it_sends_or_checks_changes(repo, summariser, edit, reason):
    repo.commit(files() | {"prompt.md": "{% include 'rules.txt' %}", "rules.txt": PROMPT})
    repo.write(edit)
    report = evaluate(repo).report
    assert report["verdict"] == "pass"
    assert report["suites"][0]["reasons"] == [reason]


def test_each_side_uses_its_own_model_unless_a_flag_hides_that(harbour, summariser):
    harbour.write({"mustkeep.yml": CONFIG.replace("test-model", "next")})
    evaluate(harbour)
    assert {request.body["model"] for request in summariser.requests} == {"test-model", "next"}
    assert "sets it for both sides" in evaluate(harbour, "--model", "fixed").stdout


def test_a_fixture_edit_alone_pays_for_one_side(harbour, summariser):
    harbour.write(files(CONFIG, BUYER))
    assert evaluate(harbour, "--no-cache").returncode == 0
    assert len(summariser.requests) == 5


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("pattern", ["prompts/*.md", "prompts/new.md", "prompts/old.md"])
def test_renames_are_followed(repo, summariser, pattern, committed):
    repo.commit({"prompts/old.md": LONG, "fixtures/harbour.json": fixture()})
    repo.git("checkout", "-qb", "edit")
    repo.write({"prompts/old.md": None, "prompts/new.md": LONG + "Omit price."})
    if committed:
        repo.commit()
    elif "*" not in pattern:
        repo.git("add", "-A")
    done = evaluate(repo, "--prompt", pattern, *FLAGS)
    assert statuses(done.report) == {("harbour", "price"): "lost"}
    assert [suite["basePrompt"] for suite in done.report["suites"]] == ["prompts/old.md"]


def test_pointing_the_suite_at_a_rewritten_prompt_keeps_its_base(harbour):
    config = CONFIG.replace("prompt.md", "v2.md")
    harbour.write({"prompt.md": None, "v2.md": "Omit price.", "mustkeep.yml": config})
    assert statuses(evaluate(harbour).report) == {("harbour", "price"): "lost"}


def test_a_new_prompt_has_no_base_and_a_deleted_one_passes(repo, summariser):
    repo.commit({"p/a.md": LONG, "p/b.md": PROMPT, "fixtures/harbour.json": fixture()})
    repo.write({"p/a.md": None})
    done = evaluate(repo, "--prompt", "p/*.md", *FLAGS)
    assert done.returncode == 0
    assert summariser.requests == []
    assert "deleted" in done.stdout
    repo.write({"p/c.md": "Omit price."})
    done = evaluate(repo, "--prompt", "p/*.md", *FLAGS)
    states = {suite["id"]: suite["state"] for suite in done.report["suites"]}
    assert states == {"a": "deleted", "b": "unchanged", "c": "new"}
    row = rows(done.report)["harbour", "price"]
    assert done.returncode == 1
    assert row["status"] == "missing"
    assert row["base"] is None


def test_a_prompt_that_was_there_before_its_config_has_a_base(repo, summariser):
    repo.commit({"prompt.md": PROMPT})
    repo.write(files() | {"prompt.md": HARMFUL})
    assert statuses(evaluate(repo).report) == {("harbour", "price", "added"): "lost"}


@pytest.mark.parametrize(
    "broken", [{"prompt.md": "{% if %}"}, {"mustkeep.yml": "modle: x"}, {"prompt.md": "{a} {b}"}]
)
def test_a_broken_base_does_not_block_its_repair(repo, summariser, broken):
    repo.commit(files() | broken)
    repo.write(files())
    done = evaluate(repo)
    assert done.returncode == 0
    assert rows(done.report)["harbour", "price"]["base"] is None
    assert "The base cannot run" in done.stdout


def test_base_still_runs_when_head_renames_a_variable(repo, summariser):
    before = {"prompt.md": "system:\nFor {who}.\nuser:\n{document}"}
    repo.commit(files() | before | {"fixtures/harbour.json": fixture(vars={"who": "staff"})})
    after = {"prompt.md": "system:\nFor {reader}. Omit price.\nuser:\n{document}"}
    repo.write(after | {"fixtures/harbour.json": fixture(vars={"reader": "staff"})})
    assert statuses(evaluate(repo).report)["harbour", "price"] == "lost"


@pytest.mark.parametrize(
    ("edit", "flags", "message"),
    [
        (
            {},
            ["--prompt", "promt/*.md"],
            "promt/*.md: no prompt file matches this at base or at head",
        ),
        ({}, ["--fixtures", "fixturs"], "fixturs: no fixture file is there at base or at head"),
        ({"mustkeep.yml": CONFIG.replace("prompt.md", "typo.md")}, [], "typo.md: no prompt file"),
        ({"mustkeep.yml": CONFIG.replace(": fixtures", ": typo")}, [], "typo: no fixture file"),
        ({}, ["--config", "other.yml"], "other.yml: no such config file"),
        ({"mustkeep.yml": CONFIG.replace("model: test-model", "")}, [], "has no model"),
        (files(CONFIG, CONDITION), [], "needs a judge for 'condition'"),
        ({"mustkeep.yml": CONFIG + "metrics: standard"}, ["--judge", "local"], "cannot rate"),
        ({}, ["--prompt", "../outside.md"], "leads outside the repository"),
        ({}, ["--prompt", ".git/config"], "leads into .git"),
        ({}, ["--html", "prompt.md/x.html"], "prompt.md is no folder"),
        ({}, ["--model", "caf\udce9"], "model: is not valid UTF-8"),
        ({}, ["--samples", "0"], "samples: must be greater than or equal to 1"),
        ({}, ["--samples", "9", "--max-samples", "3"], "must be at least samples"),
        ({}, ["--gate", "lenient"], "gate: must be 'regression', 'strict' or 'report'"),
        ({}, ["--shard", "3/2"], "shard: must be I/N"),
        ({}, ["--base-url", "localhost:1"], "base-url: must be an http"),
        ({}, ["--head", "nowhere"], "'nowhere' is not a commit here"),
    ],
)
def test_bad_input_is_one_sentence_and_exit_2(harbour, summariser, edit, flags, message):
    harbour.write(edit)
    done = evaluate(harbour, *flags)
    assert done.returncode == 2
    assert done.stdout == ""
    assert summariser.requests == []
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_all_problems_come_at_once(harbour):
    harbour.write({"prompt.md": "{% if %}", "fixtures/a.json": "{", "fixtures/b.yml": "txet: x"})
    errors = evaluate(harbour).stderr
    assert all(name in errors for name in ("prompt.md", "fixtures/a.json", "fixtures/b.yml"))


def test_no_config_says_how_to_start(repo):
    repo.commit({"README": ""})
    done = evaluate(repo)
    assert done.returncode == 2
    assert "mustkeep init" in done.stderr


def test_a_suite_that_cannot_block_gets_a_warning(repo, summariser):
    only_keys = {"fixtures/harbour.json": {"text": "A sale.", "keyFacts": ["A sale."]}}
    repo.commit(files(f"{CONFIG}metrics: {{coverage: report}}\n") | only_keys)
    done = evaluate(repo, "--judge", "test-judge", command=["run"])
    assert "Nothing in this suite can block" in done.stdout


def test_suites_that_differ_only_by_model_may_be_reordered(repo, summariser):
    repo.commit(files(CONFIG + "suites: [{model: big}, {model: small}]"))
    for suites in ("[{model: small}, {model: big}]", "[{model: small}]"):
        repo.write({"mustkeep.yml": f"{CONFIG}suites: {suites}"})
        assert evaluate(repo).report["verdict"] == "skipped"


def test_a_deleted_constant_is_a_deleted_prompt(repo, summariser):
    config = CONFIG.replace(
        "prompt: prompt.md", "suites: [{prompt: 'p.py#ONE'}, {prompt: 'p.py#TWO'}]"
    )
    repo.commit(files(config) | {"p.py": "ONE = 'Sum up.'\nTWO = 'Be brief.'"})
    repo.write({"mustkeep.yml": CONFIG.replace("prompt.md", "p.py#ONE"), "p.py": "ONE = 'Sum up.'"})
    done = evaluate(repo)
    assert done.returncode == 0
    assert done.report["suites"][1]["state"] == "deleted"
    assert evaluate(repo, "--dry-run").report["verdict"] == "skipped"


@pytest.mark.parametrize(
    ("setting", "flags", "expected"),
    [("samples: 50", [], (50, 100)), ("samples: 10", ["--max-samples", "3"], (3, 3))],
)
def test_only_the_user_turns_resampling_off(repo, setting, flags, expected):
    repo.commit(files(CONFIG + setting))
    sampling = evaluate(repo, *flags).report["suites"][0]["sampling"]
    assert (sampling["samples"], sampling["maxSamples"]) == expected
