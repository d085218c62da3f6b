"""A ranking in the terminal, and as a page that plots the facts kept against the price."""

import math
from collections.abc import Iterator
from pathlib import Path

from grader.core.escaping import for_log, printable
from grader.report.ranking import Ranking
from grader.report.sentences import ranking as words
from grader.report.sentences.background import estimate_lines, money

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 560, 30, 280  # of the plot, in a picture of 640 by 330


def render_ranking(ranking: Ranking) -> str:
    from tabulate import tabulate

    if ranking.estimate:
        table = tabulate(estimate_lines(ranking.estimate), tablefmt="plain", disable_numparse=True)
    else:
        table = tabulate(words.table(ranking), words.HEADERS, disable_numparse=True)
    return for_log("\n\n".join([words.conclusion(ranking), table, *words.remarks(ranking)]))


def render_ranking_page(ranking: Ranking) -> str:
    from jinja2 import Environment

    source = (Path(__file__).parent / "page" / "ranking.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True).from_string(source)
    return printable(page.render(ranking=ranking, words=words, **dict(_plot(ranking))))


def _plot(ranking: Ranking) -> Iterator[tuple[str, object]]:
    """Places each standing that has a price, on a logarithmic axis since prices span decades."""
    shown = [
        (each, math.log10(each.cost_per_1000), each.kept)
        for each in (*filter(None, [ranking.today]), *ranking.candidates)
        if each.cost_per_1000 and each.kept is not None
    ]
    cheapest = math.floor(min((price for _, price, _ in shown), default=0))
    dearest = max(math.ceil(max((price for _, price, _ in shown), default=0)), cheapest + 1)
    lowest = min(math.floor(10 * min((kept for *_, kept in shown), default=1)) / 10, 0.9)

    def x(price: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (price - cheapest) / (dearest - cheapest), 1)

    def y(kept: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (kept - lowest) / (1 - lowest), 1)

    yield "prices", [(x(power), money(10**power)) for power in range(cheapest, dearest + 1)]
    yield "shares", [(y(kept), f"{kept:.0%}") for kept in (lowest, (lowest + 1) / 2, 1)]
    yield (
        "points",
        [(each, x(price), y(kept)) for each, price, kept in sorted(shown, key=lambda s: s[1])],
    )
