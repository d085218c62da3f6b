"""The result of `mustkeep rank`, as JSON, as text and as a page."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pydantic import Field

from grader.core.results import Estimate, Outcome, Usage
from grader.core.stored import Stored
from grader.core.text import counted, for_log, listed
from grader.report.layout import estimate_lines, money, usage_parts


class LostFact(Stored):
    document: str
    label: str


class Standing(Stored):
    """How one prompt did with one model."""

    prompt: str = ""
    model: str = ""
    verdict: Outcome = "skipped"
    lost: list[LostFact] = []
    cost_per_1000: float | None = None  # None where the price or the tokens are not known
    seconds: float | None = None  # the median time of a request
    kept: float | None = None  # the share of checks that the first samples pass
    samples: int = Field(default=0, exclude=True)  # the number of those checks
    untried_documents: int = 0  # that were not paid for, as it had failed already
    smallest_seen_rate: float | None = None  # a fall from "always" to this is usually caught
    notes: list[str] = []


class Ranking(Stored):
    version: int = 1
    best: int | None = None  # the position of the cheapest candidate that is no worse than today's
    candidates: list[Standing] = []
    today: Standing | None = None
    usage: Usage = Usage()
    estimate: Estimate | None = None  # only in a dry run
    warnings: list[str] = []

    @property
    def exit_code(self) -> int:
        verdicts = {candidate.verdict for candidate in self.candidates}
        return 0 if self.estimate or "pass" in verdicts else 2 if "error" in verdicts else 1


HEADERS = ("Prompt", "Model", "Verdict", "Facts lost", "Checks kept", "1,000 summaries", "Latency")
_VERDICTS = {"pass": "no worse", "fail": "worse", "error": "could not tell", "skipped": "not run"}


def conclusion(ranking: Ranking) -> str:
    if ranking.estimate:
        return f"Dry run: {counted(len(ranking.candidates), 'candidate')}, and nothing was asked."
    passing = _passing(ranking)
    if not passing:
        return "No candidate is shown to be as good as today's."
    if not _is_compared(ranking):
        chosen = passing if ranking.best is None else [ranking.candidates[ranking.best]]
        which = "Those that pass" if ranking.best is None else "The cheapest that passes"
        names = listed(name(standing, ranking) for standing in chosen)
        return f"Today's could not run, so nothing is compared. {which} as a new suite: {names}."
    if ranking.best is None:
        return f"No worse than today's: {listed(name(standing, ranking) for standing in passing)}."
    best = ranking.candidates[ranking.best]
    against = ""
    if ranking.today and (before := ranking.today.cost_per_1000):
        saved = saving(best, ranking) or f"nothing on today's {money(before)}"
        against = f" It saves {saved}."
    return (
        f"{name(best, ranking)} is the cheapest candidate that is no worse than today's: "
        f"{money(best.cost_per_1000 or 0)} for 1,000 summaries.{against}"
    )


def saving(standing: Standing, ranking: Ranking) -> str:
    """Says what 1,000 summaries cost less than today's, if that is known and is anything."""
    before, after = ranking.today and ranking.today.cost_per_1000, standing.cost_per_1000
    if not before or after is None or after >= before:
        return ""
    return f"{money(before - after)} ({1 - after / before:.0%}) of today's {money(before)}"


def _passing(ranking: Ranking) -> list[Standing]:
    return [standing for standing in ranking.candidates if standing.verdict == "pass"]


def _is_compared(ranking: Ranking) -> bool:
    return ranking.today is None or ranking.today.verdict != "error"


def name(standing: Standing, ranking: Ranking) -> str:
    is_todays_prompt = ranking.today is not None and standing.prompt == ranking.today.prompt
    return standing.model if is_todays_prompt else f"{standing.prompt} with {standing.model}"


def _cells(standing: Standing, ranking: Ranking) -> list[str]:
    verdict = _VERDICTS[standing.verdict]
    if standing.verdict == "pass" and not _is_compared(ranking):
        verdict = "passes"
    if standing is ranking.today:
        verdict = "today's"
    elif ranking.best is not None and standing is ranking.candidates[ranking.best]:
        verdict += ", best"
    lost = listed((f"{fact.label} in {fact.document}" for fact in standing.lost), most=2)
    no_price = "" if standing.verdict == "error" else "no price"
    return [
        standing.prompt,
        standing.model,
        verdict,
        f"{lost} (at least)" if lost and standing.untried_documents else lost,
        "" if standing.kept is None else f"{standing.kept:.0%}",
        no_price if standing.cost_per_1000 is None else money(standing.cost_per_1000),
        "" if standing.seconds is None else f"{standing.seconds:.1f} s",
    ]


def remarks(ranking: Ranking) -> Iterator[str]:
    passing = _passing(ranking)
    if not _is_compared(ranking):
        yield "With nothing to compare with, a fact that is lost only some of the time can pass."
    elif passing and (rate := min(standing.smallest_seen_rate or 0 for standing in passing)):
        yield (
            f"These samples would usually see a fact fall from always kept to {rate:.0%} or less. "
            "A smaller loss can pass; raise --samples and --max-samples to see one."
        )
    elif passing:
        yield "These samples are too few to tell a loss from chance; raise --max-samples."
    if unpriced := [
        name(standing, ranking) for standing in passing if standing.cost_per_1000 is None
    ]:
        yield (
            f"Left out of the choice for lack of a price: {listed(unpriced)}. That needs a list "
            "price or `prices`, and answers that count their tokens."
        )
    for standing in ranking.candidates:
        if standing.untried_documents and standing.verdict == "fail":
            spared = counted(standing.untried_documents, "more document")
            yield f"{name(standing, ranking)} had clearly failed, so it was not tried on {spared}."
        yield from (f"{name(standing, ranking)}: {note}" for note in standing.notes[:3])
    yield from ranking.warnings
    if used := " · ".join(usage_parts(ranking.usage)):
        cost = ranking.usage.cost
        yield used if cost is None else f"{used} · cost {money(cost)}"


# The plot is as wide as its page, so that its text keeps its size: x is in percent, y in pixels.
_TOP, _BOTTOM = 30, 300
_LINE = 14  # the height of a point's label
_FURTHEST = 6 * _LINE  # that a label stands from its point
_LABEL_WIDTH = 7  # on the narrowest page


def render_ranking(ranking: Ranking) -> str:
    from tabulate import tabulate

    if ranking.estimate:
        grid = tabulate(estimate_lines(ranking.estimate), tablefmt="plain", disable_numparse=True)
    else:
        standings = filter(None, [ranking.today, *ranking.candidates])
        grid = tabulate(
            [_cells(standing, ranking) for standing in standings], HEADERS, disable_numparse=True
        )
    return for_log("\n\n".join([conclusion(ranking), grid, *remarks(ranking)]))


def render_ranking_page(ranking: Ranking) -> str:
    from grader.report.html import render_page

    # Today's has no rank, and takes the number 0.
    standings = dict(enumerate(sorted(ranking.candidates, key=_rank), 1))
    if ranking.today:
        standings = {0: ranking.today} | standings
    return render_page(
        "ranking.html",
        script="",
        ranking=ranking,
        conclusion=conclusion(ranking),
        remarks=remarks(ranking),
        name=name,
        standings=standings,
        cells=_cells,
        saving=saving,
        plan=estimate_lines(ranking.estimate) if ranking.estimate else [],
        **_plot(standings),
    )


def _rank(standing: Standing) -> tuple[bool, float]:
    """Puts those that pass first, by price, and then the others by what they keep."""
    if standing.verdict != "pass":
        return True, -(standing.kept or 0)
    return False, math.inf if standing.cost_per_1000 is None else standing.cost_per_1000


def _plot(standings: Mapping[int, Standing]) -> dict[str, object]:
    """Places each standing that has a price, on a logarithmic axis since prices span decades."""
    shown = [
        (number, math.log10(standing.cost_per_1000), standing.kept)
        for number, standing in standings.items()
        if standing.cost_per_1000 and standing.kept is not None
    ]
    if not shown:
        return {"points": []}
    _, prices, shares = zip(*shown, strict=True)
    cheapest: int = math.floor(min(prices))
    dearest: int = max(math.ceil(max(prices)), cheapest + 1)
    lowest = min(math.floor(10 * min(shares)) / 10, 0.9)

    def x(price: float) -> float:
        return round(100 * (price - cheapest) / (dearest - cheapest), 1)

    def y(kept: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (kept - lowest) / (1 - lowest), 1)

    powers = range(cheapest, dearest + 1)
    return {
        "prices": [(x(power), f"${10**power:,.{max(-power, 2)}f}") for power in powers],
        "shares": [(y(kept), f"{kept:.0%}") for kept in (lowest, (lowest + 1) / 2, 1)],
        "points": [*_labelled([(number, x(price), y(kept)) for number, price, kept in shown])],
    }


def _labelled(places: Sequence[tuple[int, float, float]]) -> Iterator[tuple[object, ...]]:
    """Adds each label's height: the nearest free line towards the plot's middle, if one is near."""
    taken = [(x, y) for _, x, y in places]
    for number, x, y in places:
        step = 1 if y < (_TOP + _BOTTOM) / 2 else -1
        beside = [height for at, height in taken if abs(x - at) < _LABEL_WIDTH]
        heights = (y + step * distance for distance in range(_FURTHEST))
        label = next((at for at in heights if all(abs(at - to) >= _LINE for to in beside)), None)
        taken.append((x, label or y))
        yield number, x, y, label
