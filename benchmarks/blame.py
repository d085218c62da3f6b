"""How often `--explain` names the right line, and what that costs.

    python -m benchmarks.blame [--trials N] [--seed N]

The product's whole pipeline runs on a real repository. Only the summariser is simulated: a
loopback server keeps the fact at one rate, or at a lower one when the harmful lines are there.
Exits 1 if a target is missed.
"""

import io
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
from tabulate import tabulate

from grader.core.progress import Progress
from grader.core.settings import Settings
from grader.explain.blame import SUMMARIES_A_DOCUMENT
from grader.revisions.pair import open_revisions
from grader.run import evaluate
from tests.support import suites
from tests.support.provider import Provider
from tests.support.repo import Repo

LINES = [f"Follow house rule {name}." for name in "ABCDEFGHI"]
TARGET = 0.95


class Case(NamedTuple):
    name: str
    base_rate: float
    head_rate: float
    harmful_lines: int = 1
    harms: Callable[..., bool] = all  # of whether each harmful line is in the prompt


CASES = [
    Case("one line, 100% → 0%", 1, 0),
    Case("one line, 95% → 10%", 0.95, 0.1),
    Case("one line, 100% → 40%", 1, 0.4),
    Case("one line, 100% → 60%", 1, 0.6),
    Case("two lines only together, 100% → 0%", 1, 0, 2),
    Case("either of two lines, 100% → 0%", 1, 0, 2, any),
]


class Trial(NamedTuple):
    right: bool
    wrong: bool
    summaries: int


def trial(case: Case, repo: Repo, server: Provider, dice: random.Random) -> Trial | None:
    """None where the gate finds no drop, so that there is nothing to explain."""
    harmful = sorted(dice.sample(LINES, case.harmful_lines))

    def respond(request):
        harmed = case.harms(line in request.text for line in harmful)
        kept = dice.random() < (case.head_rate if harmed else case.base_rate)
        return "The price is $1.8 billion." if kept else "There is a sale."

    server.respond = respond
    server.requests.clear()
    settings = Settings(
        base_url=server.url, api_key=server.key, no_cache=True, concurrency=1, explain=True
    )
    report = evaluate(settings, open_revisions(repo.root, "main"), Progress(io.StringIO()))
    (row,) = report.suites[0].documents[0].facts
    if row.blame is None:
        return None
    named = [LINES[part.line - 2] for part in row.blame.parts]
    extra = report.usage.calls - row.base.samples - row.head.samples
    return Trial(named == harmful, not set(named) <= set(harmful), extra)


@click.command(help=__doc__)
@click.option("--trials", type=click.IntRange(1), default=300, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(trials: int, seed: int) -> None:
    table, missed = [], []
    with tempfile.TemporaryDirectory() as folder, Provider() as server:
        repo = Repo(Path(folder))
        repo.commit(suites.files() | {"fixtures/harbour.json": suites.fixture(suites.PRICE)})
        repo.write({"prompt.md": suites.PROMPT + "\n".join(LINES)})
        for case in CASES:
            dice = random.Random(f"{seed} {case.name}")
            done = list(filter(None, (trial(case, repo, server, dice) for _ in range(trials))))
            right, wrong, summaries = zip(*done, strict=True)
            shares = f"{fmean(right):.1%}", f"{fmean(wrong):.1%}"
            table.append([case.name, len(done), *shares, round(fmean(summaries)), max(summaries)])
            short = case.harmful_lines == 1 and fmean(right) < TARGET
            if short or max(summaries) > SUMMARIES_A_DOCUMENT:
                missed.append(case.name)
    headers = ["Harm", "Drops", "Right", "A harmless line named", "Extra summaries", "At most"]
    click.echo(tabulate(table, headers, tablefmt="github"))
    if missed:
        raise click.ClickException(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
