"""Base and head, found from real checkouts over authenticated HTTP."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from grader.action.commits import Store, find_commits
from grader.action.events import Runner, interpret, read_payload
from grader.revisions.git import GitError
from grader.revisions.tree import CommitTree
from tests.action.suite import GOOD, HARMFUL, HARMLESS, PROMPT, UNRELATED
from tests.support.github_site import NO_COMMIT


def commits_of(job, token=None):
    runner = Runner.read(job.environment())
    scratch = Path(tempfile.mkdtemp(dir=job.temp))
    store = Store.create(scratch, job.workspace, runner, job.token if token is None else token)
    found = find_commits(store, interpret(runner, read_payload(runner.event_path)), runner.sha)
    for commit in filter(None, (found.base, found.head) if found else ()):
        assert CommitTree(store, commit).read(PROMPT)
    return found and (found.base, found.head)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "checkout",
    [
        {},
        {"depth": 2},
        {"depth": 0},
        {"depth": None},
        {"persist": False},
        {"filter": "blob:none", "depth": 2, "persist": False},
        {"ref": "refs/pull/1/head"},
        {"ref": "refs/pull/1/head", "depth": 0},
        {"ref": "main"},
    ],
    ids=str,
)
def test_base_is_what_the_pull_request_was_merged_into(site, job, checkout):
    site.open(HARMFUL)
    site.push(UNRELATED)  # the payload's base is now out of date
    event = site.pull_event("reopened")
    ref = {"ref": site.tip(checkout["ref"])} if "ref" in checkout else {}
    running = job(event, **checkout | ref)
    before = contents(running.workspace)

    assert commits_of(running) == (site.tip(), event.sha)
    assert contents(running.workspace) == before


def test_without_a_token_the_checkouts_credentials_are_used(site, job):
    event = site.open(HARMFUL)
    assert commits_of(job(event), token="") == (site.tip(), event.sha)
    with pytest.raises(GitError, match="403"):
        commits_of(job(event, persist=False), token="")


def test_a_checkout_with_both_commits_needs_no_fetch(site, job):
    event = site.open(HARMFUL)
    assert commits_of(job(event, depth=2), token="revoked") == (site.tip(), event.sha)


@pytest.mark.parametrize("url", ["git@127.0.0.1:acme/reports.git", "{server}/stranger/reports"])
def test_a_checkout_over_ssh_or_from_a_fork_is_completed_from_this_repository(site, job, url):
    running = job(event := site.open(HARMFUL))
    running.checkout.git("remote", "set-url", "origin", url.format(server=site.github.url))
    assert commits_of(running) == (site.tip(), event.sha)


def test_an_origin_elsewhere_is_respected(site, job):
    running = job(event := site.open(HARMFUL))
    running.checkout.git("remote", "set-url", "origin", "../../origin")
    assert commits_of(running, token="revoked") == (site.tip(), event.sha)


@pytest.mark.may_skip
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_checkout_that_belongs_to_another_user_is_read(site, job):
    running = job(event := site.open(HARMFUL), depth=2)
    for path in (running.workspace, *running.workspace.rglob("*")):
        os.lchown(path, 1001, 1001)
    assert commits_of(running, token="revoked") == (site.tip(), event.sha)


def test_a_head_that_is_itself_a_merge_is_not_taken_for_the_test_merge(site, job):
    site.open(HARMFUL)
    site.push(UNRELATED)
    site.origin.git("checkout", "-q", "--detach", "refs/pull/1/head")
    site.origin.git("merge", "-q", "--no-edit", "main")
    head = site.github.pulls[1]["head"]["sha"] = site.tip("HEAD")
    event = replace(site.pull_event("synchronize"), sha=head)
    assert commits_of(job(event)) == (site.tip(), head)


def test_pull_request_target_reads_the_pull_request_and_not_the_checkout(site, job):
    site.open(HARMFUL, fork=True)
    event = site.pull_event("opened", name="pull_request_target")
    assert commits_of(job(event)) == (site.tip(), site.tip("refs/pull/1/merge"))


def test_a_conflicting_pull_request_is_compared_with_its_distant_branch_point(site, job):
    start = site.tip()
    site.open(HARMFUL)
    commit = site.commit_on("main", HARMLESS)
    for _ in range(35):
        commit = site.origin.git("commit-tree", "-p", commit, "-m", "Work", f"{commit}^{{tree}}")
    site.move("main", commit)
    event = site.pull_event("synchronize", name="pull_request_target")
    assert commits_of(job(event)) == (start, site.tip("refs/pull/1/head"))


def test_a_test_merge_of_an_earlier_push_is_not_used(site, job):
    stale = site.open(HARMLESS).sha
    site.update(HARMFUL)
    event = site.pull_event("synchronize", name="pull_request_target")
    site.origin.git("update-ref", "refs/pull/1/merge", stale)
    assert commits_of(job(event)) == (site.tip(), site.tip("refs/pull/1/head"))


def test_a_merge_group_is_compared_with_its_target_branch(site, job):
    site.open(UNRELATED)
    site.open(HARMFUL)
    ahead = site.enqueue(1)
    event = site.enqueue(2, onto=ahead.sha)
    assert commits_of(job(event)) == (site.tip(), event.sha)
    site.move("main", event.sha)
    assert commits_of(job(event.rerun())) == (ahead.sha, event.sha)


def test_a_push_is_compared_with_what_it_replaced(site, job):
    start = site.tip()
    several = site.move("main", site.commit_on(site.commit_on("main", HARMFUL), UNRELATED))
    forced = site.push(HARMLESS, start=start)
    assert commits_of(job(several)) == (start, several.sha)
    assert commits_of(job(forced)) == (several.sha, forced.sha)


@pytest.mark.parametrize("before", [NO_COMMIT, "1" * 40], ids=["new", "gone"])
def test_a_push_with_no_commit_before_it(site, job, before):
    start = site.tip()
    branch, main = site.push(HARMFUL, "topic", start="main"), site.push(UNRELATED)
    branch.payload["before"] = main.payload["before"] = before
    assert commits_of(job(branch)) == (start, branch.sha)
    assert commits_of(job(main)) == (None, main.sha)


def test_a_deleted_branch_has_nothing_to_compare(site, job):
    site.push(GOOD, "topic", start="main")
    assert commits_of(job(site.move("topic", NO_COMMIT))) is None


def test_manual_and_scheduled_runs_have_a_base_only_off_the_default_branch(site, job):
    topic = site.push(HARMFUL, "topic", start="main").sha
    on_topic = site.trigger("workflow_dispatch", sha=topic, ref="refs/heads/topic")
    assert commits_of(job(on_topic)) == (site.tip(), topic)
    assert commits_of(job(site.trigger("workflow_dispatch"))) == (None, site.tip())
    assert commits_of(job(site.trigger("schedule"))) == (None, site.tip())
