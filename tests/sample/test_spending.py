"""The cache, the budget, and faults that must not change a result."""

import itertools
import signal
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.faults import first
from tests.support.provider import Reply, api_error, completion
from tests.support.repo import MUSTKEEP
from tests.support.suites import (
    BUYER,
    CONDITION,
    CONFIG,
    HARMFUL,
    HARMLESS,
    JUDGE,
    PRICE,
    evaluate,
    files,
    obedient,
    rows,
    statuses,
)


def results(done):
    return done.report | {"usage": None}


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def judged(repo, summariser):
    repo.commit(files(CONFIG + JUDGE, BUYER, PRICE, CONDITION))
    repo.write({"prompt.md": HARMFUL})
    return repo


def test_a_rerun_is_free_and_cannot_turn_red_into_green(judged, summariser):
    cold = evaluate(judged)
    summariser.requests.clear()
    summariser.respond = lambda request: request.text
    warm = evaluate(judged)
    assert warm.returncode == 1
    assert results(warm) == results(cold)
    assert summariser.requests == []
    assert warm.report["usage"]["cachedCalls"] == cold.report["usage"]["calls"]


def test_a_second_push_generates_no_base_summary_again(harbour, summariser):
    harbour.write({"prompt.md": HARMLESS})
    evaluate(harbour)
    summariser.requests.clear()
    harbour.write({"prompt.md": HARMLESS + "Be brief."})
    evaluate(harbour)
    assert ["Be brief" in request.text for request in summariser.requests] == [True] * 5


@pytest.mark.parametrize(
    "damage",
    [lambda d: b"", lambda d: d[:-9], lambda d: d.replace(b"Halden", b"Nobody"), lambda d: b"\xff"],
)
def test_a_damaged_entry_is_a_miss_and_is_repaired(judged, summariser, tmp_path, damage):
    cold = evaluate(judged, "--cache-dir", tmp_path / "cache")
    for path in entries(tmp_path / "cache"):
        path.write_bytes(damage(path.read_bytes()))
    assert results(evaluate(judged, "--cache-dir", tmp_path / "cache")) == results(cold)
    assert evaluate(judged, "--cache-dir", tmp_path / "cache").report["usage"]["calls"] == 0


def test_an_unwritable_cache_is_only_a_warning(judged, tmp_path):
    (tmp_path / "file").write_text("")
    done = evaluate(judged, "--cache-dir", tmp_path / "file")
    assert done.returncode == 1
    assert "cannot be written" in done.stdout


def test_parallel_runs_agree_with_each_other(harbour, summariser, tmp_path):
    numbers = itertools.count()
    summariser.respond = lambda request: f"{obedient(request)} Draft {next(numbers)}."
    harbour.write({"prompt.md": HARMLESS})

    def texts(name):
        harbour.mustkeep(
            "compare", "--base", "main", "--junit", tmp_path / "x", "--json", tmp_path / name
        )
        return (tmp_path / name).read_text().split('"usage"')[0]

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(texts, "ab"))) == 1


def test_cached_answers_of_an_older_snapshot_are_refreshed(harbour, summariser):
    summariser.respond = lambda request: completion(obedient(request), model="may")
    evaluate(harbour, command=["run"])
    # The new snapshot drops the price whatever the prompt, which is not this edit's doing.
    summariser.respond = lambda _: completion("Halden takes over in March 2028.", model="june")
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert statuses(done.report) == {("harbour", "price"): "missing"}
    assert "now answers as june" in done.stdout
    assert done.report["suites"][0]["baseModel"]["snapshots"] == ["june"]
    assert evaluate(harbour).report["usage"]["calls"] == 0


def test_snapshots_that_share_the_load_are_not_refreshed(harbour, summariser):
    names = defaultdict(lambda: itertools.cycle("ab"))  # for each side, whichever asks first
    summariser.respond = lambda r: completion(obedient(r), model=next(names[r.text]))
    harbour.write({"prompt.md": HARMLESS})
    assert [evaluate(harbour).report["usage"]["calls"] for _ in range(2)] == [10, 0]


@pytest.mark.parametrize("through", ["cache", "link", "link/deeper"])
def test_a_committed_cache_supplies_nothing(harbour, summariser, through):
    harbour.git("checkout", "-qb", "edit")
    harbour.write({"prompt.md": HARMFUL})
    (harbour.root / "cache").mkdir()
    (harbour.root / "link").symlink_to("cache")
    summariser.respond = lambda request: request.text
    assert evaluate(harbour, "--cache-dir", through).returncode == 0
    harbour.commit()
    summariser.respond = obedient
    done = evaluate(harbour, "--cache-dir", through)
    assert done.returncode == 1
    assert "holds committed files" in done.stdout


def test_ctrl_c_stops_at_once_and_keeps_what_was_paid_for(harbour, summariser):
    stuck, release = threading.Event(), threading.Event()

    def respond(request):
        if len(summariser.requests) > 4:
            stuck.set()
            release.wait(60)
        return obedient(request)

    summariser.respond = respond
    harbour.write({"prompt.md": HARMLESS})
    command = [MUSTKEEP, "compare", "--base", "main", "--concurrency", "1"]
    with subprocess.Popen(
        command,
        cwd=harbour.root,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert stuck.wait(60)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=30)[1]
    release.set()
    assert process.returncode == 130
    assert "Traceback" not in errors
    usage = evaluate(harbour).report["usage"]
    assert usage["cachedCalls"] == 4
    assert usage["calls"] == 6


def test_a_dry_run_plans_what_the_real_one_sends(repo, summariser, monkeypatch):
    prices = "test-model: {input: 1, output: 5}, test-judge-2026-01-01: {input: 2, output: 10}"
    repo.commit(files(f"{CONFIG}{JUDGE}prices: {{{prices}}}", BUYER, CONDITION))
    repo.write({"prompt.md": HARMLESS})
    with monkeypatch.context() as keyless:
        keyless.delenv("OPENAI_API_KEY")
        planned = evaluate(repo, "--dry-run")
    estimate = planned.report["estimate"]
    assert planned.returncode == 0
    assert summariser.requests == []
    assert estimate["summaries"] == 10
    assert estimate["judgeCalls"] == 10
    assert estimate["inputTokens"] > 0 < estimate["cost"]
    usage = evaluate(repo).report["usage"]
    assert usage["cost"] == pytest.approx((10 * (100 + 20 * 5) + 100 * 2 + 20 * 10) / 1e6)
    again = evaluate(repo, "--dry-run").report["estimate"]
    assert again["summaries"] == 0
    assert again["judgeCalls"] == 0
    assert again["cachedCalls"] == 11


@pytest.mark.parametrize(
    ("language", "fact", "warned"), [("de", CONDITION, 1), ("en", CONDITION, 0), ("de", BUYER, 0)]
)
def test_the_local_judge_warns_of_a_language_without_being_asked(repo, language, fact, warned):
    repo.commit(files(f"{CONFIG}judge: local\nlanguage: {language}\n", fact))
    repo.write({"prompt.md": HARMLESS})
    warnings = evaluate(repo, "--dry-run").report["warnings"]
    assert sum("made for English" in warning for warning in warnings) == warned


@pytest.mark.parametrize("budget", [0, 7, 12])
def test_a_spent_budget_reports_what_it_has_and_cannot_pass(harbour, summariser, budget):
    harbour.write({"prompt.md": HARMFUL})
    done = evaluate(harbour, "--max-requests", budget, "--concurrency", "1")
    row = rows(done.report)["harbour", "price"]
    assert done.returncode == 2
    assert len(summariser.requests) == budget
    assert row["base"]["samples"] + row["head"]["samples"] == budget
    assert "max-requests" in done.stdout


def test_a_time_limit_ends_a_hang(harbour, summariser):
    summariser.respond = lambda _: Reply(delay=60)
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour, "--timeout", "1")
    assert done.returncode == 2
    assert "time limit" in done.stdout + done.stderr  # on a slow machine it ends the planning


def test_passing_faults_do_not_change_the_result(judged, summariser):
    clean = evaluate(judged, "--no-cache")
    faults = [
        api_error(429, "Slow down", retry_after_ms=20),
        api_error(503, "Overloaded"),
        Reply(drop=True),
        Reply("<html>"),
        Reply({"error": {"message": "Upstream failed"}}),
    ]
    summariser.respond = first([faults[0], None, *faults[1:3], None, *faults[3:]], obedient)
    faulty = evaluate(judged, "--no-cache")
    assert results(faulty) == results(clean)
    assert faulty.report["usage"]["calls"] > clean.report["usage"]["calls"]


def test_a_bad_key_stops_the_run_at_its_first_answer(harbour, summariser):
    summariser.respond = lambda _: api_error(401, "Incorrect API key", "invalid_api_key")
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour, "--concurrency", "2")
    assert done.returncode == 2
    assert len(done.report["errors"]) == 1
    assert len(summariser.requests) <= 2
