"""Time and memory of the installed command, against a loopback server with 200 ms latency.

    python -m benchmarks.speed [--runs N] [--large/--no-large] [--earlier COMMAND]

Every summary differs from the others, so none is spared its judge call. Exits 1 if a target is
missed.
"""

import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
from tabulate import tabulate

from tests.support import apps, suites
from tests.support.provider import Provider, with_choices
from tests.support.repo import MUSTKEEP, Repo

LATENCY, CONCURRENCY = 0.2, 16
REQUESTS_A_DOCUMENT = 12  # one a side for the summaries, and one to judge each
FILLER = "Analysts expect the harbour's container traffic to keep growing under its new owner. "
FACTS = [
    *(suites.BUYER, suites.PRICE, suites.HANDOVER, suites.CONDITION),
    {"label": "jobs", "kind": "number", "value": 1250},
    {"label": "stake", "kind": "number", "value": 51, "unit": "%"},
]
SUMMARY = f"{suites.DOCUMENT} It gets a 51% stake and keeps 1,250 jobs. {FILLER * 8}"


class Run(NamedTuple):
    seconds: float
    megabytes: float
    requests: int
    for_summaries: int
    for_base: int


class Bench:
    def __init__(self, folder: Path, server: Provider, documents: int, facts: list = FACTS) -> None:
        self.folder, self.server, self.documents = folder, server, documents
        self.command = MUSTKEEP
        self.repo = Repo(folder / "repo")
        files = suites.files(suites.CONFIG + suites.JUDGE + "samples: 5\nmaxSamples: 5\n")
        del files["fixtures/harbour.json"]
        for number in range(documents):
            files[f"fixtures/{number}.txt"] = f"Report {number}. {SUMMARY} {FILLER * 40}"
            files[f"fixtures/{number}.json"] = {"source": f"{number}.txt", "mustKeep": facts}
        self.repo.commit(files)

    @property
    def floor(self) -> float:
        return self.documents * REQUESTS_A_DOCUMENT * LATENCY / CONCURRENCY

    def run(self, prompt: str, cache: str) -> Run:
        self.repo.write({"prompt.md": prompt})
        self.server.requests.clear()
        command = [self.command, "compare", "--base", "main", "--base-url", self.server.url]
        command += ["--cache-dir", self.folder / cache, "--json", self.folder / "report.json"]
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=self.repo.root,
            env=os.environ | {"OPENAI_API_KEY": self.server.key},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        megabytes = peak_megabytes(process)
        seconds = time.perf_counter() - start
        assert process.returncode == 0, f"mustkeep exited with {process.returncode}"
        first = [request.body["messages"][0]["content"] for request in self.server.requests]
        for_summaries = len(first) - sum(map(suites.is_judging, self.server.requests))
        return Run(
            seconds, megabytes, len(first), for_summaries, first.count(suites.PROMPT.strip())
        )


def provider() -> Provider:
    drafts = itertools.count()
    summarise = with_choices(lambda _: f"{SUMMARY} Draft {next(drafts)}.")
    return Provider(lambda r: (suites.obedient if suites.is_judging(r) else summarise)(r), LATENCY)


def peak_megabytes(process: subprocess.Popen) -> float:
    """Waits for the process. Its rusage would include this one's memory from before the exec."""
    peak = 0.0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = int(line.split()[1]) / 1024
        time.sleep(0.01)
    return peak


def median_of(runs: Iterable[Run]) -> Run:
    return Run(*map(median, zip(*runs, strict=True)))


def usual_suite(bench: Bench, runs: int) -> Iterator[tuple[str, Run, str, bool]]:
    def typical(prompt: str, caches: list[str]) -> Run:
        return median_of(bench.run(prompt, cache) for cache in caches)

    cold = typical(suites.HARMLESS, [f"cache-{n}" for n in range(runs)])
    met = cold.for_summaries <= 40 and cold.megabytes < 90
    yield "Cold", cold, "40 requests for summaries, 90 MB", met
    warm = typical(suites.HARMLESS, ["cache-0"] * runs)
    yield "All cached", warm, "0.8 s, no request", warm.seconds < 0.8 and not warm.requests
    idle = typical(suites.PROMPT, ["unused"] * runs)
    yield "No prompt changed", idle, "0.5 s, no request", idle.seconds < 0.5 and not idle.requests
    second = bench.run(f"{suites.HARMLESS}Be brief.", "cache-0")
    yield "Second push", second, "no base summary", not second.for_base


def prompt_in_code(
    folder: Path, server: Provider, runs: int, earlier: str | None
) -> Iterator[tuple[str, Run, str, bool]]:
    """A pull request that edits other code in the prompt's own file, beside a prompt in a file."""
    in_file, in_code = (Bench(folder / name, server, 20) for name in ("in-file", "in-code"))
    in_file.command = earlier or MUSTKEEP
    helpers = "".join(
        f"\nexport function add{n}(a: number) {{\n  return a + {n};\n}}\n" for n in range(100)
    )
    config = apps.TYPESCRIPT["mustkeep.yml"] + suites.JUDGE
    for bench in (in_file, in_code):
        bench.repo.commit(apps.TYPESCRIPT | {"src/route.ts": apps.ROUTE + helpers})
        bench.repo.commit(
            {"mustkeep.yml": config if bench is in_code else suites.CONFIG + suites.JUDGE}
        )
        bench.repo.write({"src/route.ts": apps.ROUTE.replace("trim", "trimEnd") + helpers})
    # In turns, so that a change in the machine's load falls on both.
    turns = [
        [each.run(suites.PROMPT, "unused") for each in (in_file, in_code)] for _ in range(runs)
    ]
    before, after = (median_of(side) for side in zip(*turns, strict=True))
    limit = before.seconds + 0.2
    met = after.seconds <= limit and not after.requests
    yield "Other code changed, prompt in code", after, f"{limit:.2f} s, no request", met


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
@click.option("--large/--no-large", default=True, help="200 and 2,000 documents: ten minutes.")
@click.option("--earlier", metavar="COMMAND", help="The mustkeep that reads the prompt in a file.")
def main(runs: int, large: bool, earlier: str | None) -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder, provider() as server:
        results += usual_suite(Bench(Path(folder, "usual"), server, 20), runs)
        results += prompt_in_code(Path(folder), server, runs, earlier)
        for documents in (200, 2000) if large else ():
            bench = Bench(Path(folder, str(documents)), server, documents)
            run, limit = bench.run(suites.HARMLESS, "cache"), 1.45 * bench.floor
            met = run.seconds <= limit and run.megabytes < 400
            results.append((f"{documents:,} documents", run, f"{limit:.0f} s, 400 MB", met))
    table = [
        [
            name,
            f"{run.seconds:.2f} s",
            f"{run.megabytes:.0f} MB",
            f"{run.requests:,.0f}",
            f"{run.for_summaries:,.0f}",
            target,
        ]
        for name, run, target, _ in results
    ]
    click.echo(
        tabulate(table, ["Case", "Time", "Memory", "Requests", "For summaries", "Target"], "github")
    )
    if missed := [name for name, *_, met in results if not met]:
        raise click.ClickException(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
