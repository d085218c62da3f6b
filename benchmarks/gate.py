"""False alarms, power and cost of the regression gate, beside two naive rules.

    python -m benchmarks.gate [--trials N] [--seed N]

Only the summaries are simulated: the product's gate says how many to draw, and decides.
Exits 1 if a target is missed.
"""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import NamedTuple

import click
from tabulate import tabulate

from grader.core.facts import Verdict
from grader.core.results import Document, Row, Sample, Suite
from grader.core.settings import Sampling
from grader.gate.suite import decide, is_widespread, samples_wanted

FACTS_A_DOCUMENT = 6
VERDICTS = (Verdict(False, "not found"), Verdict(True, "found"))

Rates = list[float]  # of every fact in the suite, a document at a time
Edit = Callable[[Rates], Rates]
Draw = Callable[[int], Sample]  # by index


@dataclass(frozen=True)
class Model:
    """How often a simulated model keeps each fact with the base prompt."""

    name: str
    rates: Rates
    together: float = 0  # the share of summaries in which one roll of the dice decides all facts
    deterministic: bool = False  # one answer to a request, dealt again by any change of it


REFERENCE = Model("reference", [1.0] * 96 + [0.98] * 14 + [0.9] * 7 + [0.6] * 3)
SMALL = Model("small", [1.0] * 8 + [0.98, 0.9, 0.9, 0.6])
FLAKY = Model("flaky", [1.0, 0.95, 0.8, 0.6] * 30)
CORRELATED = Model("correlated", [1.0] * 60 + [0.9] * 60, together=0.8)
REDEALING = Model(
    "deterministic", [1.0] * 21 + [0.25, 0.33, 0.4, 0.5, 0.5, 0.6, 0.75, 0.75, 0.9], 0, True
)
LARGE_REDEALING = Model("deterministic, large", REDEALING.rates * 4, 0, True)


def one_fact(rate: float) -> Edit:
    def edit(rates: Rates) -> Rates:
        position = rates.index(1.0)
        return [*rates[:position], rate, *rates[position + 1 :]]

    return edit


def every(nth: int, loss: float) -> Edit:
    return lambda rates: [r * (1 - loss) if i % nth == 0 else r for i, r in enumerate(rates)]


class Case(NamedTuple):
    model: Model
    name: str
    edit: Edit = list
    status: str | None = None  # that the edited fact must block with, to count as caught
    fails: tuple[float, float] = (0, 1)  # the target for the share of runs
    most_summaries: float = float("inf")


CASES = [
    Case(REFERENCE, "no change", fails=(0, 0.02), most_summaries=400),
    Case(REFERENCE, "one fact 100% → 0%", one_fact(0), "lost", (1, 1), 400),
    Case(REFERENCE, "one fact 100% → 60%", one_fact(0.6), "unstable", (0.88, 1), 400),
    Case(REFERENCE, "every fact loses 5%", every(1, 0.05), fails=(0.9, 1), most_summaries=400),
    Case(REFERENCE, "one label loses 10%", every(FACTS_A_DOCUMENT, 0.1)),
    Case(SMALL, "no change"),
    Case(SMALL, "one fact 100% → 60%", one_fact(0.6), "unstable"),
    Case(SMALL, "every fact loses 10%", every(1, 0.1)),
    Case(CORRELATED, "no change"),
    Case(CORRELATED, "one fact 100% → 60%", one_fact(0.6), "unstable"),
    Case(CORRELATED, "every fact loses 5%", every(1, 0.05)),
    Case(FLAKY, "no change"),
    Case(FLAKY, "one fact 100% → 60%", one_fact(0.6), "unstable"),
    Case(FLAKY, "every fact loses 5%", every(1, 0.05)),
    *(
        case
        for model in (REDEALING, LARGE_REDEALING)
        for case in (
            Case(model, "an idle edit", fails=(0, 0.02)),
            Case(model, "one fact goes, and no other is blamed", one_fact(0), "lost", (0.98, 1)),
        )
    ),
]


class Trial(NamedTuple):
    gate: float
    every_sample: float  # the naive rule "every fact in every head sample"
    below_base: float  # the naive rule "no fact lower at head than at base"
    summaries: float


@cache
def graded(index: int, kept: tuple[bool, ...], text: str) -> Sample:
    variation = str(index) if index >= Sampling().samples else ""
    return Sample(
        index=index, text=text, variation=variation, verdicts=[VERDICTS[one] for one in kept]
    )


def summariser(rates: Rates, model: Model, dice: random.Random, first: Rates | None = None) -> Draw:
    """`first` is what a deterministic model keeps of the exact document, if that is known."""
    exact = tuple(dice.random() < rate for rate in first or rates) if model.deterministic else ()

    def draw(index: int) -> Sample:
        if exact and index < Sampling().samples:
            return graded(index, exact, "The one answer.")
        shared = dice.random() if dice.random() < model.together else None
        kept = tuple([(shared or dice.random()) < rate for rate in rates])
        return graded(index, kept, f"Answer {index}.")

    return draw


def sampled(base: Rates, head: Rates, model: Model, dice: random.Random) -> Suite:
    sampling = Sampling(rows=len(base), variations=True)
    rows = [Row(label=f"fact {n}", kind="regex") for n in range(FACTS_A_DOCUMENT)]
    documents, draws = [], {}

    def grow(document: Document, count: int) -> None:
        sides = document.base_samples, document.head_samples
        for samples, draw in zip(sides, draws[document.id], strict=True):
            samples += map(draw, range(len(samples), count))

    for start in range(0, len(base), FACTS_A_DOCUMENT):
        before, after = (rates[start : start + FACTS_A_DOCUMENT] for rates in (base, head))
        # An author lists the facts that today's prompt is seen to keep.
        at_base = summariser(before, model, dice, [1.0] * len(before))
        draws[str(start)] = at_base, summariser(after, model, dice)
        documents.append(Document(id=str(start), facts=rows, base_samples=[]))
        grow(documents[-1], sampling.samples)

    widespread = is_widespread(documents, sampling)
    for document in documents:
        while (count := samples_wanted(document, sampling, widespread)) > len(
            document.head_samples
        ):
            grow(document, count)
    return Suite(id="simulated", prompt="", sampling=sampling, documents=documents)


def first_counts(suite: Suite, side: Callable[[Document], Sequence[Sample]]) -> list[int]:
    return [
        sum(sample.verdicts[n].kept is True for sample in side(document)[: suite.sampling.samples])
        for document in suite.documents
        for n in range(FACTS_A_DOCUMENT)
    ]


def trial(case: Case, dice: random.Random) -> Trial:
    base = dice.sample(case.model.rates, len(case.model.rates))
    suite = sampled(base, case.edit(base), case.model, dice)
    decision = decide(suite)
    assert not decision.errors, decision.errors
    caught = decision.verdict == "fail"
    if case.status:
        rows = [row for document in decision.documents for row in document.facts]
        edited = rows[base.index(1.0)]
        caught = edited.blocking and edited.status == case.status
        if case.model.deterministic:
            caught &= len(decision.failures) == 1
    before = first_counts(suite, lambda document: document.base_samples or [])
    after = first_counts(suite, lambda document: document.head_samples)
    return Trial(
        gate=caught,
        every_sample=min(after) < suite.sampling.samples,
        below_base=any(head < base for base, head in zip(before, after, strict=True)),
        summaries=sum(2 * len(document.head_samples) for document in suite.documents),
    )


def seconds_to_decide(documents: int, dice: random.Random) -> float:
    copies = documents * FACTS_A_DOCUMENT // len(REFERENCE.rates)
    rates = dice.sample(REFERENCE.rates * copies, documents * FACTS_A_DOCUMENT)
    suite = sampled(rates, rates, REFERENCE, dice)
    start = time.process_time()
    decide(suite)
    return time.process_time() - start


@click.command(help=__doc__)
@click.option("--trials", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(trials: int, seed: int) -> None:
    table, missed = [], []
    for case in CASES:
        dice = random.Random(f"{seed} {case.model.name} {case.name}")
        mean = Trial(*map(fmean, zip(*(trial(case, dice) for _ in range(trials)), strict=True)))
        shares = [f"{share:.1%}" for share in (mean.gate, mean.every_sample, mean.below_base)]
        table.append([case.model.name, case.name, *shares, round(mean.summaries)])
        if not case.fails[0] <= mean.gate <= case.fails[1] or mean.summaries > case.most_summaries:
            missed.append(case.name)
    headers = ["Suite", "Edit", "Gate fails", "Every sample", "Below base", "Summaries"]
    click.echo(tabulate(table, headers, tablefmt="github") + "\n")
    for documents in (200, 2000):
        seconds = seconds_to_decide(documents, random.Random(seed))
        click.echo(f"Deciding {documents:,} documents takes {seconds:.2f} s of CPU.")
    if missed:
        raise click.ClickException(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
