"""The time that mustkeep and promptfoo take for the usual suite, on one server and in turns.

    python -m benchmarks.beside_promptfoo COMMAND [--runs N] [--claims]

COMMAND is an installed promptfoo. It gets the same prompts, documents, samples and concurrency,
with a plain assertion for each matched fact and a rubric for each claim: one, or three with
--claims. Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import click
from tabulate import tabulate

from benchmarks.speed import CONCURRENCY, FACTS, Bench, provider
from tests.support import suites
from tests.support.provider import Provider

TARGETS = {"Cold": 2.5, "All cached": 8}
WORDS = ("Halden", "$1.8 billion", "31 March 2028", "1,250", "51%")
CLAIMS = ("Halden will buy the harbour.", "It gets a 51% stake and keeps 1,250 jobs.")
GRADER = "rubric-grader"
NOWHERE = "http://127.0.0.1:9"


def write_config(bench: Bench, claims: list[str]) -> None:
    def model(name: str) -> dict:
        reach = {"apiBaseUrl": bench.server.url, "apiKey": bench.server.key}
        return {"id": f"openai:chat:{name}", "config": reach}

    def chat(prompt: str) -> str:
        roles = {"system": prompt.strip(), "user": "{{document}}"}
        return json.dumps([{"role": role, "content": text} for role, text in roles.items()])

    assertions = [{"type": "contains", "value": each} for each in WORDS]
    assertions += [{"type": "llm-rubric", "value": claim} for claim in claims]
    documents = sorted(bench.repo.root.glob("fixtures/*.txt"))
    config = {
        "prompts": [chat(suites.PROMPT), chat(suites.HARMLESS)],
        "providers": [model("test-model")],
        "defaultTest": {"assert": assertions, "options": {"provider": model(GRADER)}},
        "tests": [{"vars": {"document": path.read_text()}} for path in documents],
    }
    (bench.folder / "promptfooconfig.json").write_text(json.dumps(config))


def run_promptfoo(command: str, bench: Bench, cache: str) -> tuple[float, int]:
    """Gives its seconds and requests. Its database is kept, as a user's would be."""
    environment = {
        **{f"PROMPTFOO_DISABLE_{each}": "1" for each in ("TELEMETRY", "UPDATE", "SHARING")},
        "PROMPTFOO_CONFIG_DIR": str(bench.folder / "promptfoo"),
        "PROMPTFOO_CACHE_PATH": str(bench.folder / f"promptfoo-{cache}"),
        **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), NOWHERE),  # so that nothing leaves
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }
    flags = ["--repeat", "5", "--max-concurrency", str(CONCURRENCY), "--output", "results.json"]
    bench.server.requests.clear()
    start = time.perf_counter()
    subprocess.run(
        [command, "eval", "--no-table", "--no-progress-bar", *flags],
        cwd=bench.folder,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - start, len(bench.server.requests)


def with_rubrics(server: Provider) -> None:
    usual, graded = server.respond, {"reason": "Read it.", "pass": True, "score": 1}
    quotes = enumerate(("The port authority must agree to the sale.", *CLAIMS), 1)
    together = [{"number": n, "reasoning": "", "quote": q, "present": True} for n, q in quotes]

    def respond(request):
        if request.body["model"] == GRADER:
            return graded
        return {"claims": together} if "<claims-" in request.text else usual(request)

    server.respond = respond


@click.command(help=__doc__)
@click.argument("command")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
@click.option("--claims", is_flag=True)
def main(command: str, runs: int, claims: bool) -> None:
    more = CLAIMS if claims else ()
    table, missed = [], []
    with tempfile.TemporaryDirectory() as folder, provider() as server:
        bench = Bench(Path(folder), server, 20, [*FACTS, *({"text": claim} for claim in more)])
        with_rubrics(server)
        write_config(bench, [suites.CONDITION["text"], *more])
        # The second finds the caches that the first filled.
        for case, target in ({"Cold": 4} if claims else TARGETS).items():
            caches = [f"cache-{number}" for number in range(runs)]
            turns = [
                (bench.run(suites.HARMLESS, each), run_promptfoo(command, bench, each))
                for each in caches
            ]
            ours = median(run.seconds for run, _ in turns)
            theirs = median(seconds for _, (seconds, _) in turns)
            requests = f"{turns[-1][0].requests} and {turns[-1][1][1]}"
            table.append([case, ours, theirs, theirs / ours, target, requests])
            missed += [case] * (theirs < target * ours)
    headers = ["Case", "mustkeep, s", "promptfoo, s", "Times as fast", "Target", "Requests"]
    click.echo(tabulate(table, headers, "github", floatfmt=".2f"))
    if missed:
        raise click.ClickException(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
