"""Several applications in one step, and several legs that publish on one commit."""

import json

import pytest

from grader.action.github import GitHub
from grader.action.publish import Stamp
from tests.action.suite import FILES, HARMFUL, HARMLESS, PROMPT, UNRELATED

MAIL, NEWS = "apps/mail", "apps/news"


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


RED_NEWS = under(MAIL, HARMLESS) | under(NEWS, HARMFUL)


@pytest.fixture
def apps(site):
    site.push(dict.fromkeys(FILES) | under(MAIL, FILES) | under(NEWS, FILES))
    return site


@pytest.fixture(params=["matrix", "inputs alone"])
def leg(request, play):
    """A prebuilt image is not told its matrix."""

    def run(event, folder):
        matrix = json.dumps({"app": folder}) if request.param == "matrix" else ""
        return play(event, {"working-directory": folder, "matrix": matrix})

    return run


def comments(site):
    """Whether each leg's comment is red."""
    bodies = [comment["body"] for comment in site.github.comments]
    found = {Stamp.read(body, "").leg: "❌" in body for body in bodies}
    assert len(found) == len(bodies)
    return found


def checks(site):
    """What GitHub shows for the latest commit: the last check run of each name."""
    head = site.github.checks[-1]["head_sha"]
    return {e["name"]: e["conclusion"] for e in site.github.checks if e["head_sha"] == head}


def test_one_step_tests_every_application(apps, play):
    step = play(apps.open(RED_NEWS))
    assert step.result == (1, "fail")
    assert comments(apps) == {"": True}
    assert checks(apps) == {"mustkeep": "failure"}
    files = {given.get("file") for name, given, _ in step.commands if name == "error"}
    assert files == {f"{NEWS}/{PROMPT}"}
    assert play(apps.label()).result == (0, "pass")


def test_a_left_out_config_starts_a_comment_only_when_the_edit_reaches_it(site, play):
    site.push(under(NEWS, FILES))
    step = play(site.open(under(NEWS, UNRELATED)))
    assert f"{NEWS}/mustkeep.yml" in step.summary
    assert site.github.comments == []
    play(site.update(under(NEWS, HARMFUL)))
    assert "Not tested: the edit reaches" in site.github.comments[0]["body"]


def test_each_leg_keeps_its_result_through_a_rerun_and_a_push(apps, leg):
    order = NEWS, MAIL  # the push takes them in the other order
    event = apps.open(RED_NEWS)
    for folder in order:
        leg(event, folder)
    leg(event.rerun(), MAIL)
    assert comments(apps) == {MAIL: False, NEWS: True}
    assert checks(apps)["mustkeep"] == "failure"
    assert checks(apps)[f"mustkeep ({MAIL})"] == "success"

    leg(apps.pull_event("edited"), MAIL)  # a new run for that commit, whose red leg is slower
    assert checks(apps)["mustkeep"] == "failure"

    event = apps.update(under(NEWS, HARMLESS))
    for folder in reversed(order):
        leg(event, folder)
    assert comments(apps) == {MAIL: False, NEWS: False}
    assert set(checks(apps).values()) == {"success"}


def test_a_leg_that_was_idle_does_not_take_the_red_comment_on_the_next_push(apps, leg):
    event = apps.open(under(NEWS, HARMFUL))
    leg(event, NEWS)
    leg(event, MAIL)
    assert comments(apps) == {NEWS: True}
    assert checks(apps)["mustkeep"] == "failure"
    leg(apps.update(under(MAIL, HARMLESS)), MAIL)
    assert set(comments(apps)) == {NEWS, MAIL}


@pytest.mark.parametrize("call", ["create_comment", "create_check_run"])
def test_legs_that_end_at_the_same_moment_keep_both_results(apps, leg, monkeypatch, call):
    event, real = apps.open(RED_NEWS), getattr(GitHub, call)

    def after_the_red_leg(*arguments):
        monkeypatch.setattr(GitHub, call, real)
        leg(event, NEWS)
        return real(*arguments)

    monkeypatch.setattr(GitHub, call, after_the_red_leg)
    leg(event, MAIL)
    assert comments(apps) == {NEWS: True, MAIL: False}
    assert checks(apps)["mustkeep"] == "failure"


def test_legs_that_differ_only_in_their_matrix_are_kept_apart(site, play):
    event = site.open(HARMLESS)
    for region in ("eu", "us"):
        play(event, {"matrix": json.dumps({"region": region, "node": 22})})
    assert list(checks(site)) == ["mustkeep", "mustkeep (eu, 22)", "mustkeep (us, 22)"]
    assert len(comments(site)) == 2


@pytest.mark.parametrize("name", ["matrix", "comment-id"])
def test_a_leg_that_is_taken_out_leaves_no_red_comment(site, play, name):
    legs = [{name: json.dumps({"region": region})} for region in ("eu", "us")]
    event = site.open(HARMFUL)
    for leg in legs:
        play(event, leg)
    later = site.update(HARMLESS)
    play(later, legs[0])
    assert ["❌" in comment["body"] for comment in site.github.comments] == [False, False]
    play(later, legs[1])
    assert ["keeps all" in comment["body"] for comment in site.github.comments] == [True, True]


def test_a_single_job_keeps_its_comment_and_check_name_when_its_inputs_change(site, play):
    event = site.open(HARMFUL)
    site.github.comment(1, Stamp(head=site.tip(), run=1).header("") + "From an earlier release.")
    play(event, {"model": "first"})
    assert comments(site) == {"first": True}
    play(site.update(HARMLESS), {"model": "second"})
    assert comments(site) == {"second": False}
    assert checks(site) == {"mustkeep": "success"}


def test_two_workflows_keep_a_comment_each(site, play):
    play(site.open(HARMFUL), {"model": "first"})
    play(site.pull_event("opened"), {"model": "second", "gate": "report"})
    assert len(site.github.comments) == 2


def test_a_forks_leg_adopts_its_own_result(apps, leg):
    event = apps.open(RED_NEWS, fork=True)
    manual = apps.trigger("workflow_dispatch", {"inputs": {"pull-request": "1"}})
    for folder in (NEWS, MAIL):
        leg(manual, folder)
    assert [leg(event.rerun(), folder).code for folder in (NEWS, MAIL)] == [1, 0]
