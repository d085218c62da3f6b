"""The page of `mustkeep rank` in a real browser."""

import itertools

import pytest

from grader.core.results import Estimate
from grader.report.ranking import LostFact, Ranking, Standing, render_ranking_page

BOXES = "return [...document.querySelectorAll(arguments[0])].map((n) => n.getBoundingClientRect())"


def standing(model, price, kept=1, verdict="pass"):
    return Standing(prompt="p.md", model=model, cost_per_1000=price, kept=kept, verdict=verdict)


CROWDED = Ranking(
    today=standing("dear", 12),
    best=0,
    candidates=[
        *(standing(f"vendor/a-long-name-of-a-model-2026-01-0{n}", 0.5 + n / 100) for n in range(4)),
        standing("forgetful", 0.02, 0.5, "fail"),
        standing("<b>unpriced</b>", None),
    ],
)


@pytest.mark.parametrize("width", [1280, 360])
def test_every_price_and_label_can_be_read(show, width):
    tab = show(CROWDED, width=width, render=render_ranking_page)
    assert tab.texts("td strong")[-2] == "<b>unpriced</b>"
    assert tab.texts("svg .mark") == ["now", *"12346"]
    assert tab.cut_off("td, svg text") == []
    for a, b in itertools.combinations(tab.run(BOXES, "svg .mark"), 2):
        assert abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= 13
    assert min(box["height"] for box in tab.run(BOXES, "svg text")) >= 12


def test_cheaper_is_to_the_left_and_worse_is_lower(show):
    dear, cheap, *_, forgetful = show(CROWDED, render=render_ranking_page).run(BOXES, "circle")
    assert forgetful["x"] < cheap["x"] < dear["x"]
    assert forgetful["y"] > cheap["y"] == dear["y"]


def test_a_dry_run_shows_its_cost_and_no_plot(show):
    planned = Ranking(candidates=[Standing(model="a")], estimate=Estimate(summaries=9, cost=1.5))
    tab = show(planned, render=render_ranking_page)
    assert tab.texts("tr")[-1] == "Estimated cost$1.50"
    assert tab.texts("svg") == []


@pytest.mark.parametrize("width", [1280, 360])
def test_a_long_ranking_says_what_to_choose_what_it_saves_and_every_loss(show, width):
    lost = [
        LostFact(document=f"d{n}", label=label) for label in ("date", "price") for n in range(3)
    ]
    forgetful = standing("forgetful", 0.02, 0.5, "fail").replace(lost=lost)
    others = [standing(f"m{n}", 1 - n / 100) for n in range(30)]
    ranking = Ranking(today=standing("dear", 2), best=30, candidates=[forgetful, *others])
    tab = show(ranking, width=width, render=render_ranking_page)
    assert tab.texts("h1") == ["Choose m29"]
    assert tab.texts("#why")[0].endswith("It saves $1.29 (64%) of today's $2.00.")
    assert tab.texts("td.status") == ["–", *map(str, range(1, 32))]
    assert tab.texts("td strong")[:3] == ["dear", "m29", "m28"]
    assert tab.texts("tr:last-child li") == ["date in d0, d1, d2", "price in d0, d1, d2"]
    assert tab.cut_off("td, svg text") == []


def test_where_nothing_is_cheaper_it_says_to_keep_todays(show):
    ranking = Ranking(today=standing("cheap", 1), best=0, candidates=[standing("dear", 2)])
    assert show(ranking, render=render_ranking_page).texts("h1") == ["Keep today's"]
