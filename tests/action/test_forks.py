"""Pull requests whose own job has no key, and the maintainer's run that stands in for it."""

import pytest

from grader.action.publish import Grant, Stamp
from tests.action.suite import FIXTURE, HARMFUL, HARMLESS, PROMPT, UNRELATED, WORSE

UNKNOWN = 2, "error"


@pytest.fixture
def evaluate(site, play):
    return lambda **inputs: play(site.trigger("workflow_dispatch"), {"pull-request": 1} | inputs)


def test_the_whole_flow(site, act, provider):
    opened = site.open(HARMLESS, fork=True)
    step = act(opened)
    assert step.result == UNKNOWN
    assert provider.requests == []
    assert site.github.comments == []
    assert "Nothing was evaluated" in step.summary
    assert "`pull-request: 1`" in step.summary
    assert "could not be posted" not in step.log

    assert act(site.trigger("workflow_dispatch"), {"pull-request": 1}).result == (0, "pass")
    [check], requests = site.github.checks, len(provider.requests)
    assert check["head_sha"] == site.tip("refs/pull/1/head")
    assert check["conclusion"] == "success"
    assert "keeps all 2 facts" in site.github.comments[0]["body"]

    step = act(opened.rerun())
    assert step.result == (0, "pass")
    assert len(provider.requests) == requests
    assert "keeps all 2 facts" in step.summary
    assert "adopted" in step.summary


@pytest.mark.parametrize(
    ("edit", "inputs"), [(UNRELATED, {}), (HARMFUL, {"on-missing-key": "skip"})]
)
def test_it_passes_with_nothing_to_test_or_when_told_to_skip(site, play, edit, inputs):
    step = play(site.open(edit, fork=True), inputs)
    assert step.code == 0
    assert ("Nothing was evaluated" in step.summary) == bool(inputs)


def test_a_failure_is_adopted_even_when_told_to_skip(site, play, evaluate):
    opened = site.open(HARMFUL, fork=True)
    evaluate()
    [annotation] = site.github.checks[0]["output"]["annotations"]
    assert annotation["path"] == PROMPT
    assert annotation["start_line"] == 3

    step = play(opened.rerun(), {"on-missing-key": "skip"})
    assert step.result == (1, "fail")
    assert step.outputs["regressions"] == "1"
    assert "| sale | price |" in step.summary


def test_a_result_is_for_one_commit_pull_request_and_comment_id(site, play, evaluate):
    opened = site.open(HARMLESS, fork=True)
    evaluate()
    assert play(opened.rerun(), {"comment-id": "other"}).result == UNKNOWN
    site.open({}, fork=True)
    site.github.pulls[2]["head"]["sha"] = site.tip("refs/pull/1/head")
    assert play(site.pull_event("synchronize", 2)).result == UNKNOWN
    assert play(site.update(HARMFUL)).result == UNKNOWN


@pytest.mark.parametrize("inputs", [{"api-key": "", "on-missing-key": "skip"}, {"dry-run": "true"}])
def test_a_manual_run_that_evaluated_nothing_is_not_adopted(site, play, evaluate, inputs):
    opened = site.open(HARMFUL, fork=True)
    assert evaluate(**inputs).code == 0
    assert play(opened.rerun()).result == UNKNOWN


@pytest.mark.parametrize(
    "forged",
    [{"app": {"slug": "their-app"}}, {"external_id": "a-job", "output": {"summary": None}}],
)
def test_a_result_cannot_be_forged(site, play, evaluate, forged):
    opened = site.open(HARMLESS, fork=True)
    evaluate()
    site.github.comment(1, site.github.checks[0]["output"]["summary"])
    site.github.checks[0].update(forged)
    assert play(opened.rerun()).result == UNKNOWN


def test_an_adopted_result_is_accepted_only_while_the_label_is_there(site, play, evaluate):
    site.open(HARMFUL, fork=True)
    site.label()
    assert evaluate().report["accepted"] == {"by": "maintainer"}
    assert play(site.label(action="unlabeled")).result == (1, "fail")


def test_the_label_works_though_the_forks_job_can_record_nothing(site, play):
    site.open(HARMFUL, fork=True)
    assert play(site.label()).result == (0, "pass")
    assert play(site.update(UNRELATED)).result == (0, "pass")
    assert play(site.enqueue()).result == (0, "pass")
    assert play(site.update(WORSE)).result == UNKNOWN


def test_a_record_that_another_workflow_posts_for_the_fork_accepts_nothing(site, play):
    site.open(HARMLESS, fork=True)
    site.label()
    pushed = site.update(HARMFUL)
    head = site.tip("refs/pull/1/head")
    grant = Grant(by="maintainer", head=head, event=site.github.events[-1]["id"])
    site.github.comment(1, Stamp(head=head, grant=grant).header(""))
    assert play(pushed).result == UNKNOWN


def test_dependabot_adopts_a_result_and_puts_it_in_the_comment(site, play, evaluate):
    opened = site.open(HARMLESS, author="dependabot[bot]")
    assert "Dependabot secrets" in play(opened, {"api-key": ""}).summary
    evaluate()
    assert play(opened.rerun(), {"api-key": ""}).result == (0, "pass")
    assert ["keeps all" in comment["body"] for comment in site.github.comments] == [True]


def test_pull_request_target_evaluates_and_comments(site, play):
    site.open(HARMFUL, fork=True)
    assert play(site.pull_event("opened", name="pull_request_target")).result == (1, "fail")
    assert "| sale | price |" in site.github.comments[0]["body"]


def test_an_unknown_pull_request_is_an_error_and_marks_no_commit(site, evaluate):
    step = evaluate()
    assert step.result == UNKNOWN
    assert site.github.checks == []
    assert "pull-request: 1 cannot be read: GitHub answered 404" in step.report["errors"][0]


@pytest.fixture
def command(site, tmp_path):
    """Inputs for a target whose program leaves a trace when it runs."""
    site.push({"app/run.sh": f"touch {tmp_path}/ran; cat", "mustkeep.yml": None})
    return {"target-command": "sh app/run.sh", "fixtures": "fixtures", "watch": "app"}


@pytest.mark.parametrize(("fork", "allowed"), [(True, True), (True, False), (False, True)])
def test_the_configs_command_never_runs_for_a_fork(site, play, tmp_path, fork, allowed):
    config = f"command: touch {tmp_path}/ran; cat\nfixtures: fixtures"
    site.open({"mustkeep.yml": config}, fork=fork)
    step = play(site.pull_event("opened", name="pull_request_target"), {"allow-commands": allowed})
    assert step.code == 2 * fork
    assert (tmp_path / "ran").exists() == (not fork)
    assert ("for a fork" in step.summary) == fork


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target", "workflow_dispatch"])
def test_a_forks_code_is_never_run(site, play, evaluate, command, tmp_path, event):
    site.open({"app/more.sh": "true"}, fork=True)
    if event == "workflow_dispatch":
        site.github.pulls[1]["head"]["repo"] = None  # the fork has been deleted
        step = evaluate(**command)
    else:
        step = play(site.pull_event("opened", name=event), command)
    assert step.result == UNKNOWN
    assert not ((tmp_path / "ran").exists())
    assert "refused for a fork's code" in step.report["errors"][0]


def test_the_command_is_no_obstacle_where_it_would_not_run(site, play, command, tmp_path):
    assert play(site.open(UNRELATED, fork=True), command).result == (0, "skipped")
    assert not (tmp_path / "ran").exists()
    assert play(site.open({"fixtures/second.json": FIXTURE}), command).result == (0, "pass")
    assert (tmp_path / "ran").exists()
