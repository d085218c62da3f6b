import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from grader.core.errors import MustkeepError
from grader.history.records import parse
from grader.history.storage import HistoryBranch
from grader.revisions.git import Git
from tests.support.provider import completion
from tests.support.repo import Repo
from tests.support.suites import (
    BUYER,
    CONDITION,
    CONFIG,
    HARMFUL,
    HARMLESS,
    JUDGE,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    follow,
    invoke,
    obedient,
    rows,
    statuses,
)

VERSION_1 = Path(__file__).with_name("version-1.jsonl")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.jsonl"


def record(repo, path, edit=None, *flags):
    commit = repo.commit(edit)
    evaluate(repo, "--history", path, *flags, command=["run"])
    return commit[:7]


def listing(repo, path, *flags):
    return invoke(repo, "history", "--history", path, *flags)


def test_version_1_opens_whole():
    records, skipped = parse(VERSION_1.read_bytes(), "history")
    stored = [json.loads(line) for line in VERSION_1.read_text().splitlines()]
    assert skipped == []
    assert [
        record.model_dump(by_alias=True, mode="json", exclude_unset=True) for record in records
    ] == stored


def test_a_stored_hash_still_names_the_same_prompt_and_facts(harbour, path):
    record(harbour, path)
    now, then = (json.loads(history.read_text().splitlines()[0]) for history in (path, VERSION_1))
    assert now["promptHash"] == then["promptHash"]
    assert now["facts"] == then["facts"]


def test_it_names_the_commit_where_a_fact_fell(harbour, path):
    record(harbour, path)
    record(harbour, path, {"prompt.md": HARMLESS})
    culprit = record(harbour, path, {"prompt.md": HARMFUL})
    record(harbour, path, {"prompt.md": HARMFUL + "Be brief."})
    shown = listing(harbour, path, "--fact", "price", "--document", "harbour").stdout
    assert shown.count("fell at") == 1
    assert f"price fell at {culprit}, from 5/5 to 0/5, when the prompt" in shown
    assert "buyer" not in shown
    assert "Halden" not in path.read_text()
    assert "did you mean 'price'" in listing(harbour, path, "--fact", "prise").stderr


def test_a_rerun_adds_no_duplicate(harbour, path):
    for _ in range(2):
        evaluate(harbour, "--history", path, "--no-cache", command=["run"])
    assert len(path.read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("edit", "label", "reason"),
    [
        (files(CONFIG + JUDGE, PRICE | {"value": 5}, CONDITION), "price", "definition"),
        (
            {"mustkeep.yml": CONFIG + "judge: test-judge-2", "prompt.md": "Omit authority."},
            "condition",
            "the judge changed",
        ),
    ],
)
def test_a_series_breaks_where_it_measures_something_else(
    repo, summariser, path, edit, label, reason
):
    record(repo, path, files(CONFIG + JUDGE, PRICE, CONDITION))
    record(repo, path, edit)
    shown = listing(repo, path, "--fact", label).stdout
    assert reason in shown
    assert "0/5" in shown
    assert "fell" not in shown


def test_a_failing_row_shows_its_trend_also_through_a_rename(harbour, path):
    first = record(harbour, path)
    harbour.git("checkout", "-qb", "edit")
    harbour.commit(
        {"prompt.md": None, "v2.md": HARMFUL, "mustkeep.yml": CONFIG.replace("prompt.md", "v2.md")}
    )
    done = evaluate(harbour, "--history", path)
    (point,) = rows(done.report)["harbour", "price"]["trend"]
    assert point["commit"][:7] == first
    assert point["kept"] == 5
    assert "from 5/5 to 0/10" in listing(harbour, path).stdout


def test_a_slide_in_small_steps_gets_a_warning(repo, summariser, path):
    def respond(request):
        """Of every ten summaries, misses the price once for each "Shorter" in the prompt."""
        turn = sum(asked.text == request.text for asked in summariser.requests) % 10
        return follow("Omit price" if turn < request.text.count("Shorter") else "", request.text)

    summariser.respond = respond
    flags = ("--history", path, "--samples", "10", "--max-samples", "11", "--concurrency", "1")
    repo.commit(files(CONFIG, BUYER, PRICE))
    warned = []
    for step in range(6):
        repo.commit({"prompt.md": f"{PROMPT}Go. " + "Shorter. " * step})
        done = evaluate(repo, *flags, command=["compare", "--base", "HEAD~"])
        warned.append((done.returncode, "has slid" in done.stdout))
    assert warned[:3] == [(0, False)] * 3
    assert warned[-1] == (0, True)


@pytest.mark.parametrize(
    ("snapshot", "named"),
    [("june", "answered as may and now as june"), ("may", "silent model update")],
)
def test_drift_catches_a_changed_model(harbour, summariser, path, snapshot, named):
    summariser.respond = lambda request: completion(obedient(request), model="may")
    drift = {"command": ["run", "--drift", "--history", path]}
    assert "nothing was compared" in evaluate(harbour, **drift).stdout
    steady = evaluate(harbour, **drift)
    assert steady.returncode == 0
    assert steady.report["usage"]["calls"] == 5
    summariser.respond = lambda r: completion(follow("Omit price", r.text), model=snapshot)
    done = evaluate(harbour, **drift)
    assert done.returncode == 1
    assert statuses(done.report) == {("harbour", "price"): "lost"}
    assert named in done.stdout


def test_a_torn_line_costs_one_record(harbour, path):
    record(harbour, path)
    path.write_text(path.read_text() + '{"version": 2}\n{"version": 1, "comm')
    record(harbour, path, {"prompt.md": HARMFUL})
    done = listing(harbour, path)
    assert done.returncode == 0
    assert "fell at" in done.stdout
    assert ":2: has history format 2" in done.stderr
    assert ":3: is not a mustkeep history record" in done.stderr


def test_a_failure_to_record_changes_neither_the_verdict_nor_the_file(harbour, path):
    path.write_text("my notes\n")
    done = evaluate(harbour, "--history", path, command=["run"])
    assert done.returncode == 0
    assert path.read_text() == "my notes\n"
    assert "was not recorded" in done.stdout


def test_racing_jobs_lose_no_record_on_the_branch(harbour, tmp_path):
    harbour.git("clone", "-q", "--bare", ".", str(tmp_path / "origin"))
    clone, *jobs = (Repo(tmp_path / f"clone-{number}") for number in range(6))
    for own in (clone, *jobs):
        own.git("remote", "add", "origin", (tmp_path / "origin").as_uri())
    author = [("user.name", "Test"), ("user.email", "test@example.invalid")]
    branches = [HistoryBranch(Git(job.root, author), "mustkeep-history") for job in jobs]
    sample = parse(VERSION_1.read_bytes(), "history").records[0]
    records = [sample.model_copy(update={"commit": name * 40}) for name in "abcda"]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda branch, record: branch.append([record]), branches, records))
    clone.git("fetch", "-q")
    assert len(clone.git("show", "origin/mustkeep-history:history.jsonl").splitlines()) == 4
    assert "ddddddd" in invoke(clone, "history", "--fact", "price").stdout
    with pytest.raises(MustkeepError, match="branch main is not a history"):
        HistoryBranch(Git(clone.root), "main").append(records)


def test_drift_finds_its_record_past_other_prompts_and_fixtures(harbour, summariser, path):
    record(harbour, path)
    record(harbour, path, {"prompt.md": HARMLESS})
    harbour.commit({"prompt.md": PROMPT, "fixtures/a.json": fixture(BUYER, vars={"who": "all"})})
    drift = {"command": ["run", "--drift", "--history", path]}
    assert evaluate(harbour, **drift).returncode == 0
    summariser.respond = lambda request: follow("Omit price", request.text)
    assert evaluate(harbour, **drift).returncode == 1
    assert "with no change to the prompt" in listing(harbour, path, "--fact", "price").stdout
