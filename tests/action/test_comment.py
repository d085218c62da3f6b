"""One comment, whatever GitHub and other runs do."""

import time

import pytest

from tests.action.suite import HARMFUL, HARMLESS
from tests.support.github import BOT, READ, Fault

MARKER = "<!-- mustkeep -->"
POST = r"POST .*/comments"


def bodies(site):
    return [comment["body"] for comment in site.github.comments]


def test_the_comment_is_found_on_a_later_page_by_marker_and_author(site, play):
    event = site.open(HARMFUL)
    others = [(MARKER, "stranger"), (MARKER, None), (f"> {MARKER}", BOT), (MARKER, "other[bot]")]
    others += [("Nice.", "stranger")] * 200
    for body, login in others:
        site.github.comment(1, body, login)
    play(event)
    play(site.update(HARMLESS))

    *untouched, ours = bodies(site)
    assert untouched == [body for body, _ in others]
    assert "keeps all 2 facts" in ours


def test_each_comment_id_has_its_own_comment_and_check_run(site, play):
    event = site.open(HARMLESS)
    for name in ("", "api", "api --> v2", "api", ""):
        play(event, {"comment-id": name})
    assert [body.partition("\n")[0] for body in bodies(site)] == [
        MARKER,
        "<!-- mustkeep:api -->",
        "<!-- mustkeep:api%20%2D%2D%3E%20v2 -->",
    ]
    assert {"mustkeep", "mustkeep (api)"} < {check["name"] for check in site.github.checks}


@pytest.mark.parametrize("login", ["release-account", "our-app[bot]"])
def test_a_personal_or_app_token_keeps_one_comment_too(site, play, login):
    token = {"github-token": site.github.token(login=login)}
    play(site.open(HARMFUL), token)
    play(site.update(HARMLESS), token)
    [comment] = site.github.comments
    assert comment["user"]["login"] == login
    assert "keeps all" in comment["body"]
    assert not [call for call in site.github.calls if call.method == "DELETE"]


@pytest.mark.parametrize(
    ("fault", "waits"),
    [
        (Fault(POST, 502, times=2), [0.25, 0.5]),
        (Fault(POST, 502, takes_effect=True), [0.25]),
        (Fault(POST, None, takes_effect=True), [0.25]),
        (Fault("GET .*/comments", 503, times=1), [0.25]),
        (Fault(POST, 429, times=1, headers={"Retry-After": 7}), [7]),
        (Fault(POST, 403, times=1, message="You have exceeded a secondary rate limit"), [60]),
    ],
)
def test_passing_trouble_ends_in_exactly_one_comment(site, play, pauses, fault, waits):
    site.github.faults.append(fault)
    step = play(site.open(HARMLESS))
    assert step.result == (0, "pass")
    assert step.commands == []
    assert len(bodies(site)) == 1
    assert pauses == waits


@pytest.mark.parametrize(
    "fault",
    [
        Fault("", 500),
        Fault("", None),
        Fault("", 401, message="Bad credentials"),
        Fault("", 200, message="not what was asked for"),
        Fault("", 403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 4_000_000_000}),
        Fault("GET .*/comments", 500),
    ],
)
def test_lasting_trouble_leaves_the_verdict_alone(site, play, pauses, fault):
    site.github.faults.append(fault)
    assert play(site.open(HARMFUL)).result == (1, "fail")
    step = play(site.update(HARMLESS))
    assert step.result == (0, "pass")
    assert bodies(site) == []
    assert "The comment could not be posted" in step.log
    assert sum(pauses) < 15


def test_a_rate_limit_that_ends_soon_is_waited_for(site, play, pauses):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 60}
    site.github.faults.append(Fault(POST, 403, times=1, headers=headers))
    play(site.open(HARMLESS))
    assert len(bodies(site)) == 1
    assert 1 < sum(pauses) <= 61


def test_a_missing_permission_is_named(site, play):
    step = play(site.open(HARMLESS), {"github-token": site.github.token(READ)})
    [(level, _, message)] = step.commands
    assert step.result == (0, "pass")
    assert level == "warning"
    assert "pull-requests: write" in message
    assert "checks: write" in step.log


@pytest.mark.parametrize("faults", [[], [Fault(r"GET .*/pulls/1$")]], ids=["up", "down"])
def test_a_run_for_an_older_commit_leaves_the_comment_alone(site, play, faults):
    older, newer = site.open(HARMLESS), site.update(HARMFUL)
    play(newer)
    before = bodies(site)
    site.github.faults += faults
    assert play(older.rerun()).result == (0, "pass")
    assert bodies(site) == before


def test_for_one_commit_a_slower_run_yields_but_a_rerun_does_not(site, play):
    slower, later = site.open(HARMLESS), site.label("docs")
    play(later)
    play(slower)
    assert f"runs/{later.run})" in bodies(site)[0]
    play(slower.rerun())
    assert f"runs/{slower.run})" in bodies(site)[0]


def test_two_runs_that_both_post_end_with_one_comment(site, play):
    def rival(call):
        if call.method == "POST" and not site.github.comments:
            site.github.comment(1, f"{MARKER}\nFrom a rival run.")

    site.github.before_call = rival
    play(site.open(HARMLESS))
    assert ["keeps all" in body for body in bodies(site)] == [True]


def test_a_comment_deleted_during_the_run_is_posted_again(site, play):
    play(site.open(HARMFUL))
    site.github.before_call = lambda call: call.method == "PATCH" and site.github.comments.clear()
    play(site.update(HARMLESS))
    assert ["keeps all" in body for body in bodies(site)] == [True]
