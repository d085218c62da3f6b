"""A matrix of shards, and the job that merges them."""

import json

import pytest

from tests.action.suite import FIXTURE, HARMFUL, HARMLESS
from tests.support.github import WRITE

MERGE = {"merge": "shards/*.json", "api-key": ""}


@pytest.fixture
def shards(site, play):
    site.push({f"fixtures/{n}.json": FIXTURE | {"text": f"{n}: {FIXTURE['text']}"} for n in "ab"})

    def run(event, numbers=(1, 2)):
        return {f"shards/{n}.json": play(event, {"shard": f"{n}/2"}).report for n in numbers}

    return run


@pytest.fixture
def merge(job):
    def run(event, files, in_process=True):
        running = job(event)
        running.checkout.write(files)
        return running.run(MERGE, in_process=in_process)

    return run


def test_shards_publish_nothing_and_their_merge_publishes_once(site, shards, merge):
    event = site.open(HARMFUL)
    reports = shards(event)
    assert site.github.comments == []
    assert site.github.checks == []

    step = merge(event, reports, in_process=False)
    assert step.result == (1, "fail")
    assert step.outputs["regressions"] == "3"
    assert ["loses 3 of 6 facts" in comment["body"] for comment in site.github.comments] == [True]
    labelled = site.label()
    assert merge(labelled, shards(labelled)).report["accepted"] == {"by": "maintainer"}


@pytest.mark.parametrize(("numbers", "cause"), [((), "no file matches"), ((1,), "shard")])
def test_a_missing_shard_is_an_error(site, shards, merge, numbers, cause):
    event = site.open(HARMLESS)
    step = merge(event, shards(event, numbers))
    assert step.result == (2, "error")
    assert cause in step.report["errors"][0].lower()


def test_reports_of_another_commit_or_from_the_pull_request_are_refused(site, shards, merge):
    reports = shards(site.open(HARMLESS))
    assert "but this job is for" in merge(site.update(HARMFUL), reports).report["errors"][0]
    assert "is a committed file" in merge(site.update(reports), {}).report["errors"][0]


def test_a_sharded_push_is_recorded_once_and_whole_by_the_merge(site, shards, job, play):
    history = {"history": "true", "github-token": site.github.token(WRITE | {"contents": "write"})}
    event = site.push(HARMLESS)
    reports = {
        f"shards/{n}.json": play(event, history | {"shard": f"{n}/2"}).report for n in (1, 2)
    }
    merging = job(event)
    merging.checkout.write(reports)
    assert merging.run(MERGE | history, in_process=True).result == (0, "pass")
    [line] = site.origin.git("show", "mustkeep-history:history.jsonl").splitlines()
    assert len(json.loads(line)["facts"]) == 6
