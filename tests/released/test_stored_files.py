"""What the first release saved opens whole. Nothing in saved/ is ever edited or made again."""

import json
import shutil

import pytest

from tests.released import story
from tests.released.story import SAVED, field_types, restore, rows, saved
from tests.support.github_runner import Job
from tests.support.github_site import Site
from tests.support.suites import invoke

MEANING = ("kind", "role", "minRate", "definition", "status")
RESULT = (*MEANING, "blocking", "base", "head")
HARBOUR = ("fixtures/summary/harbour.json", "fixtures/summary/harbour.txt")
COMPARE = ("compare", "--base", "HEAD~1")


@pytest.fixture
def project(repo, provider):
    provider.respond = story.answer
    restore("project", repo.root)
    repo.commit()
    return repo


def report_of(repo, *args, code=0):
    done = invoke(repo, *args, "--json", "../report.json")
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads((repo.root.parent / "report.json").read_bytes())


def assert_within(old, new, path=""):
    """Every old value stands in its place. Mappings may have gained keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path}.{key}"
            assert_within(value, new[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for position, pair in enumerate(zip(old, new, strict=True)):
            assert_within(*pair, f"{path}[{position}]")
    else:
        assert old == new, path


def samples_of(report):
    documents = (document for suite in report["suites"] for document in suite["documents"])
    return [[document["baseSamples"], document["headSamples"]] for document in documents]


def settings_of(report):
    keys = ("prompt", "promptHash", "model", "targets")
    return {
        suite["id"]: {key: suite[key] for key in keys}
        | {key: suite["sampling"][key] for key in ("gate", "samples", "maxSamples")}
        | {"judge": suite["judge"] and suite["judge"]["name"]}
        | {"sent": {document["id"]: document["sent"] for document in suite["documents"]}}
        for suite in report["suites"]
    }


@pytest.mark.parametrize(("name", "args"), [("run", ()), ("flat", ("--config", "flat.json"))])
def test_configs_and_fixtures_mean_what_they_meant(project, name, args):
    old, new = saved(f"reports/{name}.json"), report_of(project, "run", *args)
    assert_within(rows(old, *MEANING), rows(new, *MEANING))
    assert_within(settings_of(old), settings_of(new))
    assert field_types(old) - field_types(new) == set()


def test_what_init_and_suggest_wrote_still_runs(repo, provider):
    restore("authored", repo.root)
    old, new = saved("reports/authored.json"), report_of(repo, "run", "--samples", 1)
    assert_within(rows(old, *MEANING), rows(new, *MEANING))
    assert_within(settings_of(old), settings_of(new))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("compare", (*COMPARE, "--explain", "--accept", "--history", "../history.jsonl")),
        ("dry-run", (*COMPARE, "--dry-run")),
        ("check", ("check", *HARBOUR)),
        ("grounded", ("grounded", HARBOUR[1], HARBOUR[1], "--judge", "test-judge-2026-01-01")),
    ],
)
def test_reports_keep_every_field_and_its_type(project, name, args):
    shutil.copy(SAVED / "history.jsonl", project.root.parent)
    project.commit(story.harmful_edit())
    old, new = saved(f"reports/{name}.json"), report_of(project, *args)
    assert field_types(old) - field_types(new) == set()
    assert new.get("verdict") == old.get("verdict")


def test_shards_merge_to_the_same_verdict_rows_and_samples(repo):
    old = saved("reports/merged.json")
    new = report_of(repo, "merge", *(SAVED / "shards").iterdir(), code=1)
    assert_within({key: old[key] for key in ("verdict", "base", "fingerprint", "usage")}, new)
    assert_within(rows(old, *RESULT), rows(new, *RESULT))
    assert_within(settings_of(old), settings_of(new))
    assert_within(samples_of(old), samples_of(new))


def test_every_series_of_a_history_goes_on(project):
    history = project.root.parent / "history.jsonl"
    shutil.copy(SAVED / "history.jsonl", history)
    before = history.read_text().splitlines()
    project.commit({"README.md": "A later commit.\n"})
    report = report_of(project, "run", "--history", history)

    after = history.read_text().splitlines()
    assert after[: len(before)] == before
    for old, new in zip(before, after[len(before) :], strict=True):
        keys = ("suite", "prompt", "promptHash", "model", "facts")
        assert_within({key: json.loads(old)[key] for key in keys}, json.loads(new))
    # Only a new version of the judge may break a series, and only that of a judged fact.
    old_judge, judge = (
        source["suites"][0]["judge"] for source in (saved("reports/run.json"), report)
    )
    may_break = ("claim", "grounded") * (judge["promptVersion"] != old_judge["promptVersion"])
    found = rows(report, "kind", "trend", "trendBroken")
    for key in rows(saved("reports/run.json")):
        assert found[key]["trend"], key
        assert found[key]["trendBroken"] is None or found[key]["kind"] in may_break, key

    listing = project.mustkeep("history", "--history", history, "--fact", "price")
    assert listing.returncode == 0
    assert listing.stderr == ""
    assert json.loads(before[0])["commit"][:7] in listing.stdout


def test_the_action_reads_its_history_branch_and_rewrites_its_old_comment(tmp_path, provider):
    provider.respond = story.answer
    restore("project", tmp_path / "origin")
    site = Site(tmp_path, {})
    records = (SAVED / "action/history.jsonl").read_text()
    site.move("mustkeep-history", site.commit_on("main", {"history.jsonl": records}))
    old_comment = (SAVED / "action/comment.md").read_text()
    with site.github:
        event = site.open(story.harmful_edit())
        site.github.comment(1, old_comment)
        step = Job(site, event, provider.key).run({"history": "true"})

    assert step.result == (1, "fail")
    assert step.outputs["regressions"] == "1"
    price = rows(step.report, "trend", "trendBroken")["summary", "harbour", "price"]
    assert [point["commit"] for point in price["trend"]] == [json.loads(records)["commit"]]
    assert price["trendBroken"] is None
    assert [comment["body"] != old_comment for comment in site.github.comments] == [True]
    assert saved("surface.json")["checkRun"] in [check["name"] for check in site.github.checks]
