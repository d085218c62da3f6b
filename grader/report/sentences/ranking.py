"""The words and the table of a ranking."""

from collections.abc import Iterator

from grader.core.english import counted, listed
from grader.report.ranking import Ranking, Standing
from grader.report.sentences.background import money, usage_parts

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
    best, today = ranking.candidates[ranking.best], ranking.today
    before = (
        f", against {money(today.cost_per_1000)} today" if today and today.cost_per_1000 else ""
    )
    return (
        f"{name(best, ranking)} is the cheapest candidate that is no worse than today's: "
        f"{money(best.cost_per_1000 or 0)} for 1,000 summaries{before}."
    )


def _passing(ranking: Ranking) -> list[Standing]:
    return [standing for standing in ranking.candidates if standing.verdict == "pass"]


def _is_compared(ranking: Ranking) -> bool:
    return ranking.today is None or ranking.today.verdict != "error"


def name(standing: Standing, ranking: Ranking) -> str:
    is_todays_prompt = ranking.today is not None and standing.prompt == ranking.today.prompt
    return standing.model if is_todays_prompt else f"{standing.prompt} with {standing.model}"


def table(ranking: Ranking) -> list[list[str]]:
    rows = [_cells(ranking.today, "today's")] if ranking.today else []
    for position, standing in enumerate(ranking.candidates):
        is_alone = standing.verdict == "pass" and not _is_compared(ranking)
        verdict = "passes" if is_alone else _VERDICTS[standing.verdict]
        rows.append(_cells(standing, f"{verdict}, best" if position == ranking.best else verdict))
    return rows


def _cells(standing: Standing, verdict: str) -> list[str]:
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
