"""What a red run costs: `python -m benchmarks.red_run [--command PATH] [--model NAME]`.

A prompt is edited to ask for "one short, friendly sentence", over three documents, with blame. The
summariser is simulated: the edit takes each document's six facts to rates from 0% to 100%, and
these are means of ten runs. With `--model`, the model at OPENAI_BASE_URL answers one run instead.
A round trip is one request of the longest chain in which each began after the last had ended.
"""

import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean

import click
import httpx2

from tests.support.provider import Provider, Reply, with_choices
from tests.support.repo import MUSTKEEP, Repo

BASE = "Summarise the note in at most 50 words.\nKeep every figure and name.\n"
HEAD = "Summarise the note in one short, friendly sentence.\nUse plain words.\n"
RATES_AT_HEAD = (1, 0.9, 0.7, 0.5, 0.1, 0)
# Each document, with its facts from the first that a short summary keeps to the last.
DOCUMENTS = [
    (
        "Corvane Foods renews in March for $48,000. The pilot cost $12,000. Priya will send the "
        "contract, and Tom will book the audit.",
        ("Corvane", "March", "48,000", "Priya", "Tom", "12,000"),
    ),
    (
        "Northsound Ferries builds a pier in May for £9 million. The terminal costs £4 million. "
        "Marta leads the tender, and Owen the consultation.",
        ("Northsound", "May", "£9", "Marta", "Owen", "£4"),
    ),
    (
        "The checkout was down on Tuesday for 47 minutes, and 312 orders failed. Lena rolled back "
        "the release, and Ravi will add an alert.",
        ("checkout", "Tuesday", "47", "Lena", "Ravi", "312"),
    ),
]


def simulated(dice):
    def summary(request):
        facts = next(own for text, own in DOCUMENTS if text[:12] in request.text)
        rates = RATES_AT_HEAD if "one short" in request.text else [0.98] * len(facts)
        kept = [fact for fact, rate in zip(facts, rates, strict=True) if dice.random() < rate]
        words = ", ".join(kept)
        return f"It tells of {words}, {''.join(dice.choices('aeiou', k=8))}."

    def respond(request):
        time.sleep(0.2)
        return with_choices(summary)(request)

    return respond


def real(request):
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    answer = httpx2.post(url, json=request.body, timeout=600)
    return Reply(answer.json(), answer.status_code)


def run(command, model, respond):
    """Gives the summaries, requests, round trips and causes of one run, and its comment."""
    depths, summaries = [0], []

    def counted(request):
        depth = max(depths) + 1
        reply = respond(request)
        depths.append(depth)
        summaries.append(len(reply.body.get("choices", ())))
        return reply

    with tempfile.TemporaryDirectory() as folder, Provider(counted) as server:
        repo, report = Repo(Path(folder, "repo")), Path(folder, "report.json")
        files = {"mustkeep.yml": f"model: {model}\nprompt: prompt.md\nfixtures: fixtures\n"}
        for number, (text, facts) in enumerate(DOCUMENTS):
            must_keep = [{"label": fact, "kind": "regex", "pattern": fact} for fact in facts]
            files[f"fixtures/{number}.json"] = {"text": text, "mustKeep": must_keep}
        repo.commit(files | {"prompt.md": BASE})
        repo.write({"prompt.md": HEAD})
        flags = "--base", "HEAD", "--explain", "--json", report, "--base-url", server.url
        done = subprocess.run(
            [command, "compare", *flags],
            cwd=repo.root,
            env=os.environ | {"OPENAI_API_KEY": server.key},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1, done.stdout + done.stderr
        documents = json.loads(report.read_text())["suites"][0]["documents"]
    blames = [row["blame"] for document in documents for row in document["facts"] if row["blame"]]
    patches = {blame["patch"] for blame in blames if blame["patch"]}
    return (sum(summaries), len(summaries), max(depths), len(patches)), done.stderr + done.stdout


@click.command(help=__doc__)
@click.option("--command", default=str(MUSTKEEP))
@click.option("--model")
def main(command, model):
    if model:
        runs = [run(command, model, real)]
    else:
        runs = [run(command, "test-model", simulated(random.Random(seed))) for seed in range(10)]
    click.echo(runs[0][1])
    means = map(fmean, zip(*(figures for figures, _ in runs), strict=True))
    for name, mean in zip(("summaries", "requests", "round trips", "patches"), means, strict=True):
        click.echo(f"{mean:.1f} {name}")


if __name__ == "__main__":
    main()
