"""The label mustkeep:accept, from the pull request to the default branch."""

import pytest

from tests.action.suite import (
    FIXTURE,
    HARMFUL,
    HARMLESS,
    PROMPT,
    SECOND_PROMPT,
    SECOND_SUITE,
    UNRELATED,
    WORSE,
)
from tests.support.github import Fault
from tests.support.provider import api_error

ACCEPTED, RED = (0, "pass"), (1, "fail")
AGAIN = "remove the label and give it again"
NO_RUNS = Fault("/actions/runs", 403)


@pytest.fixture
def accepted(site, play):
    """A harmful pull request, and the run that its label started."""
    site.open(HARMFUL)
    event = site.label()
    assert play(event).result == ACCEPTED
    site.github.faults.append(NO_RUNS)
    return event


def test_the_label_passes_the_check_and_leaves_a_record(site, act, play):
    assert play(site.open(HARMFUL)).result == RED
    step = act(site.label(by="editor"))

    assert step.result == ACCEPTED
    assert step.outputs["regressions"] == "1"
    assert step.report["accepted"] == {"by": "editor"}
    assert [level for level, _, _ in step.commands] == ["warning"]
    [comment] = site.github.comments
    assert "Accepted by `editor`" in comment["body"]
    assert "| sale | price |" in comment["body"]
    assert site.github.checks[-1]["conclusion"] == "success"


def test_it_survives_reruns_other_labels_and_unrelated_pushes(site, play, accepted):
    assert play(accepted.rerun()).result == ACCEPTED
    assert play(site.label("docs", by="contributor")).report["accepted"] == {"by": "maintainer"}
    assert play(site.update(UNRELATED), {"samples": "none"}).code == 2
    assert play(site.update({"notes.md": "More."})).result == ACCEPTED
    site.push({"LICENSE": "MIT"})
    assert play(site.update(HARMFUL, start="main")).result == ACCEPTED


@pytest.mark.parametrize("edit", [WORSE, {"fixtures/second.json": FIXTURE}])
def test_a_push_that_changes_what_was_accepted_needs_it_again(site, play, accepted, edit):
    pushed = site.update(edit)
    for event in (pushed, pushed.rerun(), site.label("docs")):
        assert play(event).result == RED
        assert AGAIN in site.github.comments[0]["body"]
    site.label(action="unlabeled")
    assert play(site.label(by="editor")).report["accepted"] == {"by": "editor"}


def test_removing_it_fails_the_check_even_for_a_rerun(site, play, accepted):
    assert play(site.label(action="unlabeled")).result == RED
    assert play(accepted.rerun()).result == RED


def test_a_rerun_sees_a_label_that_started_no_run(site, play):
    site.github.faults.append(NO_RUNS)
    opened = site.open(HARMFUL)
    site.label()
    assert play(opened.rerun()).report["accepted"] == {"by": "maintainer"}


def test_the_comment_tells_what_was_accepted_where_the_label_started_no_run(site, play):
    site.github.faults.append(NO_RUNS)
    play(site.open(HARMFUL))
    site.label()
    assert play(site.update(UNRELATED)).result == ACCEPTED
    assert play(site.update(WORSE)).result == RED


def test_a_commit_that_was_swapped_out_for_the_label_is_not_accepted(site, play):
    harmful = site.open(HARMFUL)
    site.update(HARMLESS, start="main")
    site.label()
    site.update({}, start="main")
    site.github.pulls[1]["head"]["sha"] = harmful.payload["pull_request"]["head"]["sha"]
    assert play(harmful.rerun()).result == RED


@pytest.mark.parametrize("faults", [[], [NO_RUNS]], ids=["runs", "no runs"])
def test_a_back_dated_commit_is_not_accepted(site, play, monkeypatch, faults):
    site.github.faults += faults
    site.open(HARMLESS)
    site.label()
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2001-01-01T00:00:00Z")
    step = play(site.update(HARMFUL))
    assert step.result == RED
    assert AGAIN in step.summary


def test_a_pasted_comment_accepts_nothing(site, play, accepted):
    site.open(HARMLESS)
    site.label(number=2)
    site.github.events.pop()  # so that any record would be believed
    site.github.comment(2, site.github.comments[0]["body"], "contributor")
    assert play(site.update(HARMFUL, 2)).result == RED


def test_it_works_while_the_provider_and_github_are_down(site, play, provider):
    provider.respond = lambda _: api_error(429, "No quota", code="insufficient_quota")
    assert play(site.open(HARMLESS)).result == (2, "error")
    labelled = site.label()
    assert play(labelled).result == ACCEPTED
    assert play(site.enqueue()).result == ACCEPTED
    assert play(site.merge()).result == ACCEPTED
    site.github.faults.append(Fault(""))
    assert play(labelled.rerun()).result == ACCEPTED


def test_it_does_not_excuse_bad_input(site, play):
    site.open({"fixtures/sale.json": "{"})
    assert play(site.label()).result == (2, "error")


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_it_carries_through_the_queue_to_the_default_branch(site, play, accepted, method):
    site.update(UNRELATED)
    site.push({"fixtures/second.json": FIXTURE})  # the suite itself moves on meanwhile
    assert play(site.enqueue()).report["accepted"] == {"by": "maintainer"}
    assert play(site.merge(method=method)).result == ACCEPTED


def test_it_does_not_carry_an_edit_made_after_it(site, play, accepted):
    site.update(WORSE)
    assert play(site.enqueue()).result == RED
    assert play(site.merge()).result == RED


@pytest.mark.parametrize(("edit", "result"), [(HARMLESS, ACCEPTED), (HARMFUL, RED)])
def test_it_covers_only_its_own_suite_in_a_push_of_several(site, play, edit, result):
    site.push(SECOND_SUITE)
    site.open(HARMFUL)
    site.open({SECOND_PROMPT: edit[PROMPT]})
    play(site.label())
    assert play(site.merge(1, 2, method="squash")).result == result


def test_a_push_cannot_borrow_the_label_of_an_unmerged_pull_request(site, play, accepted):
    assert play(site.move("main", site.commit_on("main", HARMFUL, "Edit (#1)"))).result == RED
