"""A ranking in the terminal, and as a page that plots the facts kept against the price."""

import math
from collections.abc import Iterator, Sequence

from grader.core.escaping import for_log
from grader.report.ranking import Ranking, Standing
from grader.report.sentences import ranking as words
from grader.report.sentences.background import estimate_lines

# The plot is as wide as its page, so that its text keeps its size: x is in percent, y in pixels.
_TOP, _BOTTOM = 30, 300
_LINE = 14  # the height of a point's label
_LABEL_WIDTH = 7  # on the narrowest page


def render_ranking(ranking: Ranking) -> str:
    from tabulate import tabulate

    if ranking.estimate:
        table = tabulate(estimate_lines(ranking.estimate), tablefmt="plain", disable_numparse=True)
    else:
        table = tabulate(words.table(ranking), words.HEADERS, disable_numparse=True)
    return for_log("\n\n".join([words.conclusion(ranking), table, *words.remarks(ranking)]))


def render_ranking_page(ranking: Ranking) -> str:
    from grader.report.views.html import render_page

    standings = [*filter(None, [ranking.today]), *ranking.candidates]
    return render_page(
        "ranking.html",
        script="",
        ranking=ranking,
        words=words,
        standings=standings,
        lines=words.table(ranking),
        plan=estimate_lines(ranking.estimate) if ranking.estimate else [],
        **dict(_plot(standings)),
    )


def _plot(standings: Sequence[Standing]) -> Iterator[tuple[str, object]]:
    """Places each standing that has a price, on a logarithmic axis since prices span decades."""
    shown = [
        (number, math.log10(standing.cost_per_1000), standing.kept)
        for number, standing in enumerate(standings, 1)
        if standing.cost_per_1000 and standing.kept is not None
    ]
    cheapest = math.floor(min((price for _, price, _ in shown), default=0))
    dearest = max(math.ceil(max((price for _, price, _ in shown), default=0)), cheapest + 1)
    lowest = min(math.floor(10 * min((kept for *_, kept in shown), default=1)) / 10, 0.9)

    def x(price: float) -> float:
        return round(100 * (price - cheapest) / (dearest - cheapest), 1)

    def y(kept: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (kept - lowest) / (1 - lowest), 1)

    powers = range(cheapest, dearest + 1)
    yield "prices", [(x(power), f"${10**power:,.{max(-power, 2)}f}") for power in powers]
    yield "shares", [(y(kept), f"{kept:.0%}") for kept in (lowest, (lowest + 1) / 2, 1)]
    yield "points", _labelled([(number, x(price), y(kept)) for number, price, kept in shown])


def _labelled(places: Sequence[tuple[int, float, float]]) -> list[tuple[int, float, float, float]]:
    """Adds each label's height: the nearest free line, from its point to the plot's middle."""
    taken = [(x, y) for _, x, y in places]
    points = []
    for number, x, y in places:
        step = 1 if y < (_TOP + _BOTTOM) / 2 else -1
        label_y = y
        while any(abs(x - at) < _LABEL_WIDTH and abs(label_y - to) < _LINE for at, to in taken):
            label_y += step
        taken.append((x, label_y))
        points.append((number, x, y, label_y))
    return points
