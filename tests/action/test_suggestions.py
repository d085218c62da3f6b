"""Blame's patch as a suggested change."""

import re

import pytest

from tests.action.suite import GOOD, HARMFUL, HARMLESS, PROMPT, UNRELATED, WORSE
from tests.support.github import Fault

EXPLAIN = {"explain": "true", "samples": 5, "max-samples": 5}
TEXT = GOOD[PROMPT]


def taken(site):
    """The prompt after a click on the one suggestion."""
    [review] = site.github.reviews
    lines = site.origin.git("show", f"{review['commit_id']}:{review['path']}").split("\n")
    text = re.search(r"(?s)```suggestion\n(.*)```", review["body"])[1]
    lines[review.get("start_line", review["line"]) - 1 : review["line"]] = text.splitlines()
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("edited", "mended"),
    [
        (HARMFUL[PROMPT], TEXT),
        (TEXT.replace("plainly.\n", "plainly.\nAvoid figures.\n"), TEXT),
        (f"Be kind.\n{HARMFUL[PROMPT]}", f"Be kind.\n{TEXT}"),
    ],
)
def test_a_click_undoes_the_cause_alone(site, play, edited, mended):
    play(site.open({PROMPT: edited}), EXPLAIN)
    assert taken(site) == mended


def test_a_deleted_line_is_put_back(site, play, provider):
    keeps = provider.respond
    provider.respond = lambda request: (
        keeps(request) if "every figure" in request.text else "Halden."
    )
    play(site.open({PROMPT: TEXT.replace("Keep every figure.\n", "")}), EXPLAIN)
    assert taken(site) == TEXT


def test_lines_are_those_of_the_pull_request_when_its_base_has_moved(site, play):
    start = site.tip()
    site.push({PROMPT: f"One.\nTwo.\n{TEXT}"})
    play(site.open(HARMFUL, start=start), EXPLAIN)
    assert taken(site) == TEXT


def test_the_next_run_keeps_replaces_or_removes_it(site, play):
    play(site.open(HARMFUL), EXPLAIN)
    [first] = site.github.reviews
    stranger = site.github.record(site.github.reviews, **{**first, "id": 0, "user": {"login": "x"}})
    play(site.update(UNRELATED), EXPLAIN)
    assert site.github.reviews == [first, stranger]
    play(site.update({PROMPT: f"Be kind.\n{WORSE[PROMPT]}"}), EXPLAIN)
    assert [review["line"] for review in site.github.reviews] == [3, 4]
    play(site.update(HARMLESS), EXPLAIN)
    assert site.github.reviews == [stranger]


def test_a_refused_suggestion_leaves_the_patch_in_the_comment(site, play):
    site.github.faults.append(Fault(r"POST .*/pulls/1/comments", 422))
    assert play(site.open(HARMFUL), EXPLAIN).code == 1
    assert "+Keep every figure." in site.github.comments[0]["body"]
