"""Runs with no pull request: pushes, the merge queue, manual and scheduled runs, and history."""

import pytest

from tests.action import suite
from tests.action.suite import HARMFUL, HARMLESS
from tests.support.github import WRITE
from tests.support.github_site import NO_COMMIT


def branches(site):
    return site.origin.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()


@pytest.fixture
def history(site):
    return {"history": "true", "github-token": site.github.token(WRITE | {"contents": "write"})}


@pytest.mark.parametrize("name", ["push", "merge_group"])
def test_a_harmful_commit_fails_with_a_check_run_and_no_comment(site, play, name):
    site.open(HARMFUL)
    event = site.merge() if name == "push" else site.enqueue()
    assert play(event).result == (1, "fail")
    assert [(c["head_sha"], c["conclusion"]) for c in site.github.checks] == [
        (event.sha, "failure")
    ]
    assert site.github.comments == []


def test_a_deleted_branch_is_skipped(site, play):
    site.push(HARMFUL, "topic", start="main")
    assert play(site.move("topic", NO_COMMIT)).result == (0, "skipped")
    assert site.github.checks == []


@pytest.mark.parametrize("name", ["workflow_dispatch", "schedule"])
def test_with_no_base_every_suite_runs(site, play, name):
    step = play(site.trigger(name))
    assert step.result == (0, "pass")
    assert step.report["base"] is None


def test_history_records_the_default_branch_and_catches_a_models_drift(
    site, act, history, provider
):
    assert act(site.push(HARMLESS), history).commands == []
    assert branches(site) == ["main", "mustkeep-history"]
    provider.respond = lambda request: suite.summarise(request).replace("Halden", "A firm")
    scheduled = site.trigger("schedule")
    step = act(scheduled, history)
    assert step.result == (1, "fail")
    assert "| sale | buyer |" in step.summary
    assert act(scheduled.rerun(), history).result == (1, "fail")


def test_history_is_only_read_for_pull_requests_and_other_branches(site, play, history):
    assert play(site.open(HARMLESS), history).result == (0, "pass")
    assert play(site.push(HARMLESS, "topic", start="main"), history).result == (0, "pass")
    assert branches(site) == ["main", "topic"]


def test_a_failure_to_record_is_only_a_warning(site, play):
    step = play(site.push(HARMLESS), {"history": "true"})
    [(level, _, message)] = step.commands
    assert step.result == (0, "pass")
    assert level == "warning"
    assert "contents: write" in message
