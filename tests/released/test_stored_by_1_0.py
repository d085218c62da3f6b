"""What release 1.0 saved opens whole. Nothing in saved-1.0/ is ever edited or made again."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.released import story
from tests.released.story import SAVED_1_0, field_types, rows, saved_1_0
from tests.released.test_stored_files import (
    MEANING,
    RESULT,
    assert_within,
    report_of,
    samples_of,
    settings_of,
)

ALLOW = "--allow-commands"
COMPARE = ("compare", "--base", "HEAD~1", ALLOW)


@pytest.fixture
def project(repo, provider, monkeypatch):
    for name, value in story.FIXED_DATES.items():
        monkeypatch.setenv(name, value)
    provider.respond = story.answer_1_0
    story.start_1_0(repo)
    shutil.copy(SAVED_1_0 / "history.jsonl", repo.root.parent)
    return repo


def test_its_config_and_fixtures_mean_what_they_meant(project):
    old, new = saved_1_0("reports/run.json"), report_of(project, "run", ALLOW)
    assert_within(rows(old, *MEANING), rows(new, *MEANING))
    assert_within(settings_of(old), settings_of(new))
    assert field_types(old) - field_types(new) == set()


def test_the_same_requests_are_shown(project):
    shown = json.loads(project.mustkeep("show", "--json", ALLOW).stdout)
    old = saved_1_0("reports/show.json")
    assert field_types(old) - field_types(shown) == set()
    sent = [{"messages": request["messages"]} for request in old["requests"]]
    assert_within(sent, shown["requests"])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("compare", ("--explain", "--history", "../history.jsonl")),
        ("partial", ("--fact", "price", "--document", "harbour")),
    ],
)
def test_a_comparison_keeps_its_results_and_every_field(project, name, flags):
    project.commit(story.harmful_edit_1_0())
    old, new = saved_1_0(f"reports/{name}.json"), report_of(project, *COMPARE, *flags, code=1)
    assert_within(rows(old, *RESULT, "lostAt"), rows(new, *RESULT, "lostAt"))
    assert field_types(old) - field_types(new) == set()


def test_a_ranking_keeps_every_field(project):
    new = report_of(project, "rank", "--config", "rank.yml", "--model", "other-model")
    assert field_types(saved_1_0("reports/rank.json")) - field_types(new) == set()


def test_its_shards_merge_to_the_same_rows_and_samples(repo):
    old = saved_1_0("reports/merged.json")
    new = report_of(repo, "merge", *(SAVED_1_0 / "shards").iterdir(), code=1)
    assert_within({key: old[key] for key in ("verdict", "base", "fingerprint", "usage")}, new)
    assert_within(rows(old, *RESULT, "lostAt"), rows(new, *RESULT, "lostAt"))
    assert_within(settings_of(old), settings_of(new))
    assert_within(samples_of(old), samples_of(new))


def test_every_series_of_its_history_goes_on(project):
    history = project.root.parent / "history.jsonl"
    before = history.read_text().splitlines()
    project.commit({"README.md": "A later commit.\n"})
    report = report_of(project, "run", ALLOW, "--history", history)

    after = history.read_text().splitlines()
    assert after[: len(before)] == before
    for old, new in zip(before, after[len(before) :], strict=True):
        keys = ("suite", "prompt", "model", "facts")
        assert_within({key: json.loads(old)[key] for key in keys}, json.loads(new))
    for key, row in rows(report, "trend", "trendBroken").items():
        assert len(row["trend"]) == 1, key
        assert row["trendBroken"] is None, key


def test_a_run_of_a_recorded_commit_is_not_recorded_again(project):
    history = project.root.parent / "history.jsonl"
    report_of(project, "run", ALLOW, "--history", history)
    assert history.read_bytes() == (SAVED_1_0 / "history.jsonl").read_bytes()


def test_nothing_is_written_where_it_reads_its_cache(project):
    report_of(project, "run", "--config", "rank.yml")
    written = [folder.name for folder in Path(os.environ["MUSTKEEP_CACHE_DIR"]).iterdir()]
    assert len(written) == 1
    assert written != ["v1"]
