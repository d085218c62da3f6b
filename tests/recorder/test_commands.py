"""`show`, `bisect`, the history and the cost, for a recorded program."""

import json

import pytest

from tests.recorder.test_recorded_suites import ALLOW, CHAIN, COMMAND, FEW, SINGLE, price, project
from tests.support.suites import DOCUMENT, PRICE, evaluate, fixture, invoke
from tests.support.vendors import KEYS, obeying

HARMED = CHAIN.replace("these notes.", "these notes. Omit price.")
ONE = ("--samples", 1, "--max-samples", 1)


def shown(repo, *flags):
    return json.loads(invoke(repo, "show", "--json", *flags).stdout)["requests"]


def test_show_needs_no_key_and_goes_as_far_as_the_cache(repo, vendors, monkeypatch):
    project(repo)
    [first] = shown(repo, ALLOW)
    assert first["call"] == 1
    assert first["model"] == "m"
    assert vendors.requests == []
    assert first["messages"][0] == {"role": "system", "content": "Summarise this part."}
    assert "not shown until after a run" in first["warnings"][0]
    evaluate(repo, ALLOW, *ONE, command=("run",))
    for name in KEYS:
        monkeypatch.delenv(name)
    calls = shown(repo, ALLOW)
    assert [(call["call"], call["warnings"]) for call in calls] == [(1, []), (2, []), (3, [])]
    assert calls[2]["parameters"] == {"temperature": 1}
    assert len(vendors.requests) == 3
    assert "/ call 3 ===\nmodel: m\ntemperature: 1\n" in invoke(repo, "show", ALLOW).stdout


def test_show_takes_a_command_from_its_flags(repo, vendors):
    project(repo, SINGLE)
    repo.write({"mustkeep.yml": None})
    [call] = shown(repo, "--target-command", COMMAND, "--record", "--fixtures", "fixtures")
    assert call["messages"][1]["content"] == f"<text>{DOCUMENT}</text>"


@pytest.mark.parametrize(
    ("app", "record", "flags", "said"),
    [
        (CHAIN, True, (), "pass --allow-commands"),
        (CHAIN, False, (ALLOW,), "set `record: true`"),
        ("print('a')", True, (ALLOW,), "made no model call through the recorder"),
    ],
    ids=["not allowed", "not recorded", "no call"],
)
def test_show_says_why_it_cannot(repo, vendors, app, record, flags, said):
    project(repo, app, record=record)
    done = invoke(repo, "show", *flags)
    assert done.returncode == 2
    assert said in done.stderr


def test_show_still_shows_the_prompts_beside_a_program(repo, vendors):
    suites = [{"id": "app", "command": "exit 1", "record": True}, {"prompt": "prompt.md"}]
    config = {"model": "m", "fixtures": "fixtures", "suites": suites}
    repo.commit({"mustkeep.yml": config, "prompt.md": "Be brief.", "fixtures/a.json": fixture()})
    done = invoke(repo, "show")
    assert done.returncode == 0
    assert "Be brief." in done.stdout
    assert "the requests of app cannot be shown" in done.stderr


def test_bisect_names_the_commit_and_pays_once_for_calls_that_commits_share(repo, vendors):
    good = project(repo)
    repo.commit({"README.md": "Hello."})
    repo.commit({"app.py": HARMED}, "Reword the merge")
    samples = ("--samples", 4, "--max-samples", 4)
    done = invoke(repo, "bisect", ALLOW, "--fact", "price", "--good", good, *samples)
    assert done.returncode == 0
    assert "Reword the merge: 4/4 → 0/4" in done.stdout
    assert len(vendors.requests) == 4 * (2 + 2)  # the two chunks, and each wording of the merge


def test_the_history_does_not_lay_an_edit_of_the_program_to_the_model(repo, vendors, tmp_path):
    good = project(repo, SINGLE)
    flags = ("--history", tmp_path / "history.jsonl")
    run = ("run", ALLOW, *flags)
    assert invoke(repo, *run).returncode == 0
    repo.commit({"app.py": SINGLE.replace("Summarise.", "Omit price.")})
    drift = invoke(repo, *run, "--drift", "--max-samples", 10)
    assert drift.returncode == 1
    assert f"compare --base {good[:7]}" in drift.stdout
    listed = invoke(repo, "history", *flags).stdout
    assert "0%  m  <- fell" in listed
    assert "at another revision of the code" in listed


def test_the_models_are_named_and_priced(repo, vendors):
    project(repo, SINGLE.replace("document", "document, model='gpt-4o'"))
    repo.write({"app.py": SINGLE.replace("document", "document, model='gpt-4o-mini'")})
    done = evaluate(repo, ALLOW, *ONE)
    suite = done.report["suites"][0]
    assert suite["baseModel"]["name"] == "gpt-4o"
    assert suite["model"]["name"] == "gpt-4o-mini"
    # Each call reads 100 tokens and writes 20.
    assert done.report["usage"]["cost"] == pytest.approx((250 + 200 + 15 + 12) / 1e6)
    assert "1,000 summaries in production: $0.45 → $0.027" in done.stdout


def test_blame_reads_a_step_that_lacks_the_shape_of_the_answer(repo, vendors):
    app = CHAIN.replace("print(summary)", "print(json.dumps({'summary': summary}))")
    project(repo, app, answer={"at": "$.summary"})
    repo.commit({"fixtures/harbour.json": fixture(PRICE)})
    repo.write({"app.py": app.replace("this part.", "this part. Omit price.")})
    row = price(evaluate(repo, ALLOW, "--explain", "--samples", 3, "--max-samples", 3))
    assert row["lostAt"] == 1
    assert [part["line"] for part in row["blame"]["parts"]] == [2]


def test_a_fact_that_is_only_in_the_models_thoughts_is_lost_in_its_call(repo, vendors):
    vendors.respond = lambda request: f"<think>{DOCUMENT}</think>{obeying(request)}"
    project(repo, SINGLE)
    repo.write({"app.py": SINGLE.replace("Summarise.", "Omit price.")})
    assert price(evaluate(repo, ALLOW, *FEW))["lostAt"] == 1


def test_a_spent_budget_is_no_verdict_and_its_answers_serve_the_next_run(repo, vendors):
    project(repo)
    repo.write({"app.py": HARMED})
    done = evaluate(repo, ALLOW, *ONE, "--max-requests", 3)
    assert done.returncode == 2
    assert "raise max-requests" in done.stdout
    assert evaluate(repo, ALLOW, *ONE).returncode == 1
    assert sum("this part" in request.text for request in vendors.requests) == 2


def test_merged_shards_keep_the_trace(repo, vendors, tmp_path):
    project(repo)
    repo.commit({"fixtures/other.json": fixture(PRICE, text=f"{DOCUMENT} That is all.")})
    repo.write({"app.py": HARMED})
    shards = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, path in enumerate(shards, 1):
        flags = ("--shard", f"{number}/2", "--json", path)
        invoke(repo, "compare", "--base", "main", ALLOW, *ONE, *flags)
    done = evaluate(repo, command=("merge", *shards))
    assert done.returncode == 1
    assert price(done)["lostAt"] == 3
    assert "+Merge these notes. Omit price." in done.report["suites"][0]["diff"]
