"""How CPU time and memory grow with the size of documents, the number of facts and the history.

    python -m benchmarks.scaling [CASE...] [--profile]

The installed command runs against a loopback server with no latency. `--profile` prints where a
run at concurrency 1 spends its time. Exits 1 if a target is missed.
"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
from tabulate import tabulate

from benchmarks.speed import FACTS, SUMMARY, peak_megabytes
from tests.support import suites
from tests.support.provider import Provider, with_choices
from tests.support.repo import MUSTKEEP, Repo

MATCHED = [fact for fact in FACTS if fact["kind"] != "claim"]
SENTENCES = [
    "Analysts expect the harbour's container traffic to keep growing under its new owner.",
    "Pier {n} handled {m:,} containers, which is not a record.",
    "The council met on {day} March 2027 and approved ${n}.{day} million for dredging.",
    "Nobody from the union would comment on the talks.",
    "Fees rose by {day}% while two cranes stood idle.\n\n",
]


class Cost(NamedTuple):
    cpu: float
    seconds: float
    megabytes: float


# cProfile sees one thread, so the pools' work is done in it.
PROFILER = """
import concurrent.futures as futures, cProfile, sys
def submit(_, task, *arguments):
    future = futures.Future()
    future.set_result(task(*arguments))
    return future
futures.ThreadPoolExecutor.submit = submit
sys.argv = [sys.argv[0], "-s", "cumtime", *sys.argv[1:]]
cProfile.main()
"""


class Scaling:
    def __init__(self, folder: Path, server: Provider, profile: bool) -> None:
        self._folders = (folder / str(number) for number in itertools.count())
        self._server, self._profile = server, profile

    def suite(self, kilobytes: int, facts: list[dict], documents: int = 20, said: str = "") -> Repo:
        repo, dice = Repo(next(self._folders)), random.Random(0)
        files = {"mustkeep.yml": f"{suites.CONFIG}maxSamples: 5\n", "prompt.md": suites.PROMPT}
        for number in range(documents):
            files[f"fixtures/{number}.txt"] = f"{SUMMARY} {said} {prose(kilobytes, dice)}"
            files[f"fixtures/{number}.json"] = {"source": f"{number}.txt", "mustKeep": facts}
        repo.commit(files)
        repo.write({"prompt.md": suites.HARMLESS})
        drafts = itertools.count()
        self._server.respond = with_choices(lambda _: f"{SUMMARY} {said} Draft {next(drafts)}.")
        return repo

    def compare(self, repo: Repo, concurrency: int = 16) -> Cost:
        flags = ["--no-cache", "--base-url", self._server.url, "--concurrency"]
        return self.run(
            repo, "compare", "--base", "main", *flags, 1 if self._profile else concurrency
        )

    def run(self, repo: Repo, *arguments: object) -> Cost:
        profiler = [sys.executable, "-c", PROFILER] if self._profile else []
        with tempfile.TemporaryFile("w+") as output:
            start, before = time.perf_counter(), os.times()
            process = subprocess.Popen(
                [*profiler, MUSTKEEP, *map(str, arguments)],
                cwd=repo.root,
                env=os.environ | {"OPENAI_API_KEY": self._server.key},
                stdout=output,
                stderr=output,
            )
            megabytes = peak_megabytes(process)
            seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
            output.seek(0)
            printed = output.read()
        assert process.returncode == 0, printed[-2000:]
        if self._profile:
            click.echo("\n".join(printed.partition("ncalls")[2].splitlines()[:70]))
        self._server.requests.clear()
        return Cost(cpu, seconds, megabytes)


def prose(kilobytes: int, dice: random.Random) -> str:
    sentences = (
        each.format(n=dice.randint(1, 99), m=dice.randint(1000, 99999), day=dice.randint(1, 28))
        for each in dice.choices(SENTENCES, k=kilobytes * 16)
    )
    return " ".join(sentences)


Result = tuple[str, str, str, bool]


def long_documents(bench: Scaling) -> Iterator[Result]:
    short = bench.compare(bench.suite(10, MATCHED)).cpu
    repo = bench.suite(100, MATCHED)
    many, one = bench.compare(repo).cpu, bench.compare(repo, 1).cpu
    yield (
        "100 KB: CPU at concurrency 16 against 1",
        f"{many:.1f} s / {one:.1f} s",
        "1.2",
        many <= 1.2 * one,
    )
    yield "100 KB against 10 KB", f"{many:.1f} s / {short:.1f} s", "4", many <= 4 * short


def huge_documents(bench: Scaling) -> Iterator[Result]:
    cost = bench.compare(bench.suite(1000, MATCHED))
    shown = f"{cost.seconds:.0f} s, {cost.cpu:.0f} s of CPU, {cost.megabytes:.0f} MB"
    yield "20 documents of 1 MB", shown, "60 s, 500 MB", cost.seconds < 60 and cost.megabytes < 500


def many_facts(bench: Scaling) -> Iterator[Result]:
    def cpu(count: int) -> float:
        values = range(1001, 1001 + count)
        facts = [{"label": f"load {n}", "kind": "number", "value": n} for n in values]
        said = " ".join(f"One ship carried {n} tonnes." for n in values)
        return bench.compare(bench.suite(1, facts, documents=5, said=said)).cpu

    few, many = cpu(50), cpu(500)
    yield (
        "500 facts in a document against 50",
        f"{many:.1f} s / {few:.1f} s",
        "10",
        many <= 10 * few,
    )


def long_history(bench: Scaling) -> Iterator[Result]:
    repo = bench.suite(1, MATCHED)
    saved = Path(__file__).parents[1] / "tests/history/version-1.jsonl"
    record = json.loads(saved.read_text().splitlines()[0])
    with (repo.root / "history.jsonl").open("w") as history:
        for number in range(3000):
            facts = [
                record["facts"][0]
                | {
                    "document": f"d{n // 6}",
                    "label": f"f{n % 6}",
                    "sent": f"{number:08x}{n // 6:08x}",
                }
                for n in range(120)
            ]
            print(json.dumps(record | {"commit": f"{number:040x}", "facts": facts}), file=history)
    cost = bench.run(repo, "history", "--history", "history.jsonl")
    shown = f"{cost.megabytes:.0f} MB, {cost.cpu:.1f} s of CPU"
    yield "3,000 history records of 120 facts", shown, "150 MB", cost.megabytes < 150


CASES: dict[str, Callable[[Scaling], Iterator[Result]]] = {
    "long": long_documents,
    "huge": huge_documents,
    "facts": many_facts,
    "history": long_history,
}


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--profile", is_flag=True)
def main(cases: tuple[str, ...], profile: bool) -> None:
    with tempfile.TemporaryDirectory() as folder, Provider() as server:
        bench = Scaling(Path(folder), server, profile)
        results = [row for name in cases or CASES for row in CASES[name](bench)]
    click.echo(tabulate([row[:3] for row in results], ["Case", "Measured", "Target"], "github"))
    if missed := [name for name, *_, met in results if not met]:
        raise click.ClickException(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
