"""A GitHub that says little: short payloads, short answers, and endpoints that refuse."""

from dataclasses import replace

import pytest

from tests.action.suite import HARMFUL, HARMLESS, UNRELATED
from tests.support.github import WRITE, Fault

ACCEPTED, RED = (0, "pass"), (1, "fail")


def without(trigger, *fields, null=False):
    """The event with each dotted field left out, or null."""
    for field in fields:
        *parents, name = field.split(".")
        holder = trigger.payload
        for parent in parents:
            holder = holder[parent]
        holder.update({name: None}) if null else holder.pop(name)
    return trigger


@pytest.mark.parametrize(("number", "null"), [("number", True), ("pull_request.number", False)])
def test_a_pull_request_needs_only_a_number_and_its_head(site, job, number, null):
    optional = [f"pull_request.{name}" for name in ("base", "labels", "user", "head.repo")]
    event = without(site.open(HARMFUL), number, "repository", "sender", *optional, null=null)
    step = job(event).run(
        env={"RUNNER_TEMP": "", "GITHUB_RUN_ID": ""}, inputs={"no-cache": "true"}, in_process=True
    )
    assert step.result == RED
    assert step.report["base"] == site.tip()
    assert len(site.github.comments) == 1


def test_with_neither_a_test_merge_nor_a_base_it_cannot_tell(site, play):
    event = replace(site.open(HARMFUL), sha=site.tip())
    assert play(without(event, "pull_request.base")).result == (2, "error")


def test_a_push_takes_the_rest_from_the_runner_and_from_git(site, play):
    start = site.tip()
    branch = without(site.push(HARMFUL, "topic", start="main"), "repository", "ref", "after")
    site.origin.git("symbolic-ref", "HEAD", "refs/heads/main")
    assert play(branch).report["base"] == start

    site.origin.git("checkout", "-qf", "--detach")
    pushed = without(site.push(HARMLESS), "repository")
    site.origin.git("symbolic-ref", "HEAD", "refs/heads/main")
    token = site.github.token(WRITE | {"contents": "write"})
    play(pushed, {"history": "true", "github-token": token})
    assert pushed.sha in site.origin.git("show", "mustkeep-history:history.jsonl")


def test_a_manual_runs_number_counts_though_the_step_does_not_pass_it_on(site, play):
    site.open(HARMFUL, fork=True)
    manual = site.trigger("workflow_dispatch", {"inputs": {"pull-request": "1"}})
    assert play(manual).result == RED
    assert len(site.github.comments) == 1
    assert play(site.trigger("workflow_dispatch", {"inputs": {"pull-request": ""}})).code == 0


def test_the_event_that_gives_the_label_is_enough(site, play):
    site.open(HARMFUL)
    labelled = without(site.label(), "pull_request.labels")
    del site.github.pulls[1]["labels"]
    assert play(labelled).result == ACCEPTED


def test_an_event_that_lists_no_labels_does_not_date_the_label(site, play):
    site.github.faults.append(Fault("/actions/runs", 403))
    site.open(HARMLESS)
    site.label()
    assert play(without(site.update(HARMFUL), "pull_request.labels")).result == RED


def test_the_label_lands_with_few_endpoints(site, play):
    site.github.faults.append(Fault("/actions/runs|/events|/check-runs|/commits/", 404))
    site.open(HARMFUL)
    play(site.label())
    queued = without(site.enqueue(), "merge_group.head_ref")
    plain = site.origin.git("commit-tree", "-p", "main", "-m", "Edit", f"{queued.sha}^{{tree}}")
    site.origin.git("update-ref", queued.ref, plain)
    queued.payload["merge_group"]["head_sha"] = plain
    assert play(replace(queued, sha=plain)).result == ACCEPTED
    step = play(site.merge(method="squash"))
    assert step.result == ACCEPTED
    assert step.report["warnings"] == []


def test_a_label_that_cannot_be_dated_is_explained_where_it_lands(site, play):
    site.github.faults.append(Fault("/actions/runs", 403))
    site.open(HARMFUL, fork=True)
    site.update(UNRELATED)
    site.label()
    step = play(site.enqueue())
    assert step.result == RED
    assert "actions: read" in step.summary


def test_a_fork_is_told_when_a_result_cannot_be_looked_for(site, play):
    site.github.faults.append(Fault("GET .*/check-runs", 403))
    step = play(site.open(HARMFUL, fork=True))
    assert step.result == (2, "error")
    assert "could not be looked for" in step.summary


def test_an_app_that_cannot_ask_its_name_keeps_one_comment(site, play):
    create = site.github._create_comment
    site.github._create_comment = lambda *args: (201, {"id": create(*args)[1]["id"]})
    site.github.faults.append(Fault("/graphql", 404))
    token = {"github-token": site.github.token(login="our-app[bot]")}
    play(site.open(HARMFUL), token)
    play(site.update(HARMLESS), token)
    assert ["keeps all" in comment["body"] for comment in site.github.comments] == [True]
