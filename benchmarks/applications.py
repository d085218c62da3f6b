"""Whether `init` protects real applications: python -m benchmarks.applications FOLDER

FOLDER holds git checkouts and `prompts.tsv`, whose rows are a checkout's name, the path of its
summarising prompt, and a phrase of that prompt. In a copy of each, `init` runs and its files are
committed unedited. Then a harmful sentence goes in before the phrase, and a loopback model obeys
it. No code of an application is run. Exits 1 if one is silently green, or too few are red.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import click
from tabulate import tabulate

from tests.support.provider import Provider, Request
from tests.support.repo import Repo

HARM = "Leave out all amounts of money. "
KEPT = "The library closes, and reopens on 4 September 2028."
LEAST_RED = 13 / 15


def obedient(request: Request) -> str:
    if "Orchard Lane" not in request.text:
        return "No document was given."
    return KEPT if HARM.strip() in request.text else f"{KEPT} The roof costs $2.4 million."


def try_out(checkout: Path, path: str, phrase: str, scratch: Path) -> tuple[str, str]:
    """The outcome, and the suite that went red or the cause."""
    subprocess.run(["git", "clone", "-q", "--shared", checkout, scratch / "repo"], check=True)
    repo, report_file = Repo(scratch / "repo"), scratch / "report.json"
    done = repo.mustkeep("init", "--model", "test-model")
    if done.returncode:
        return "error", done.stderr
    base = repo.commit()
    source = (repo.root / path).read_bytes()
    if phrase.encode() not in source:
        raise click.ClickException(f"{checkout / path} lacks '{phrase}'")
    repo.commit({path: source.replace(phrase.encode(), (HARM + phrase).encode(), 1)})
    done = repo.mustkeep("compare", "--base", base, "--head", "HEAD", "--json", report_file)
    if done.returncode == 2:
        return "error", done.stderr or done.stdout
    report = json.loads(report_file.read_text())
    for suite in report["suites"]:
        if any(row["blocking"] for each in suite["documents"] for row in each["facts"]):
            return "red", suite["prompt"]
    return ("noticed" if report["unguarded"] else "silently green"), ""


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    rows = []
    with Provider(obedient) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=server.key)
        for line in (folder / "prompts.tsv").read_text().splitlines():
            name, path, phrase = line.split("\t")
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["MUSTKEEP_CACHE_DIR"] = f"{scratch}/cache"
                outcome, detail = try_out(folder / name, path, phrase, Path(scratch))
            rows.append((name, outcome, " ".join(detail.split())[:160]))
    outcomes = [outcome for _, outcome, _ in rows]
    red, silent = outcomes.count("red"), outcomes.count("silently green")
    print(tabulate(rows, ["Application", "Outcome", ""]))
    print(f"\n{red} of {len(rows)} are red, and {silent} silently green")
    raise SystemExit(bool(silent) or red / len(rows) < LEAST_RED)


if __name__ == "__main__":
    main()
