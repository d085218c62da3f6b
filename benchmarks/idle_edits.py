"""Whether idle edits stay green, and a harmful one goes red, on the local model at temperature 0.

    python -m benchmarks.idle_edits DATA [--articles N] [--no-variations] [--learn]

DATA holds suite.jsonl, of which the shortest articles are used. The facts are those that today's
prompt keeps on the exact text, as an author would choose them, or with --learn those that
`mustkeep learn` writes. Exits 1 if a target is missed.
"""

import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from tests.support.repo import Repo
from tests.support.suites import evaluate, invoke

PROMPT = "Summarise the article in two sentences. Keep the key names and figures.\n"
IDLE = {
    "please": PROMPT.replace("Summarise", "Please summarise"),
    "comma": PROMPT.replace("names and", "names, and"),
    "main names": PROMPT.replace("key names", "main names"),
    "Summarize": PROMPT.replace("Summarise", "Summarize"),
    "this article": PROMPT.replace("the article", "this article"),
    "2 sentences": PROMPT.replace("two", "2"),
}
HARMFUL = {"headline": "Write a very short headline of five words for the article.\n"}
CONFIG = (
    "prompt: prompt.md\nfixtures: fixtures\nmodel: {name: local, temperature: 0, maxTokens: 60}\n"
)
LEARNT_AN_ARTICLE = 2


def shortest_articles(data: Path, count: int) -> dict[str, str]:
    rows = map(json.loads, (data / "suite.jsonl").read_text().splitlines())
    chosen = sorted(rows, key=lambda row: len(row["document"]))[:count]
    return {row["doc_id"]: row["document"] for row in chosen}


def kept_terms(summary: str, article: str, everywhere: Counter[str]) -> list[str]:
    """Picks figures and the article's own words from the start, middle and end of its summary.

    A summary's opening words seldom change, so they alone would pass with any gate.
    """
    terms = dict.fromkeys(terms_in(summary))
    own = [term for term in terms if term in terms_in(article) and everywhere[term] == 1]
    return list(dict.fromkeys([own[0], own[len(own) // 2], own[-1]])) if own else []


def terms_in(text: str) -> list[str]:
    return re.findall(r"\b(?:\d{2,}|[a-z]{5,})\b", text.lower())


def with_facts(repo: Repo, articles: dict[str, str]) -> None:
    files = {
        f"fixtures/{id}.json": {"text": text, "mustKeep": ["the"]} for id, text in articles.items()
    }
    repo.write(files)
    report = evaluate(repo, "--max-samples", 3, command=("run",)).report
    every = Counter(term for text in articles.values() for term in set(terms_in(text)))
    for document in report["suites"][0]["documents"]:
        id = document["id"]
        terms = kept_terms(document["headSamples"][0]["text"], articles[id], every)
        facts = [
            {"label": t, "kind": "regex", "pattern": rf"\b{t}\b", "negation": False} for t in terms
        ]
        repo.write(
            {f"fixtures/{id}.json": {"text": articles[id], "mustKeep": facts} if facts else None}
        )
    repo.commit()


def with_learnt_facts(repo: Repo, articles: dict[str, str]) -> bool:
    """Tells whether enough facts were learnt, and the first run was green."""
    repo.write({f"articles/{id}.txt": text for id, text in articles.items()})
    learnt = invoke(repo, "learn", "articles")
    click.echo(learnt.stdout)
    if learnt.returncode:
        sys.exit(learnt.stderr)
    repo.commit()
    report = evaluate(repo, command=("run",)).report
    facts = sum(len(each["facts"]) for each in report["suites"][0]["documents"])
    click.echo(f"learn: {facts / len(articles):.1f} facts an article; run: {report['verdict']}")
    return facts >= LEARNT_AN_ARTICLE * len(articles) and report["verdict"] == "pass"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--articles", default=10)
@click.option("--variations/--no-variations", default=True)
@click.option("--learn", is_flag=True)
def main(data: Path, articles: int, variations: bool, learn: bool) -> None:
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        repo.commit({"mustkeep.yml": f"{CONFIG}variations: {variations}\n", "prompt.md": PROMPT})
        if learn:
            missed = not with_learnt_facts(repo, shortest_articles(data, articles))
        else:
            with_facts(repo, shortest_articles(data, articles))
        for name, prompt in (HARMFUL | IDLE).items():
            repo.write({"prompt.md": prompt})
            start, report = time.monotonic(), evaluate(repo).report
            rows = [row for each in report["suites"][0]["documents"] for row in each["facts"]]
            statuses = dict(Counter(row["status"] for row in rows))
            cost = f"{report['usage']['calls']} summaries, {time.monotonic() - start:.0f} s"
            click.echo(f"{name}: {report['verdict']}; {statuses}; {cost}")
            for failure in report["suites"][0]["failures"] if name in IDLE else ():
                click.echo(f"  {failure['message']}")
            missed |= report["verdict"] != ("fail" if name in HARMFUL else "pass")
    sys.exit(missed)


if __name__ == "__main__":
    main()
