"""Whether the commands end on whole applications: python -m benchmarks.whole_runs FOLDER

In a copy of each git checkout in FOLDER, `init` runs, `learn` takes three documents, and `compare`
follows an edit of a suite's prompt. Then, under a config that reads none of them, `compare`
follows an edit of every text that gives a role or asks for a summary. The model is on loopback,
and no code of an application is run. Exits 1 if a command fails, or passes its time or memory.
"""

import json
import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from tabulate import tabulate

from benchmarks.init import cpu_seconds
from tests.support.provider import Provider, Request
from tests.support.repo import MUSTKEEP, Repo
from tests.support.suites import files

MOST_SECONDS, MOST_BYTES = 120, 2 << 30
DOCUMENTS = {
    "sale": "Halden will buy the harbour for $1.8 billion, and takes it over on 31 March 2028.",
    "bridge": "The Ardle bridge shuts on 2 May 2027, and Norvik will mend it for $640,000.",
    "school": "Tessaly School has 412 pupils, and opens its new hall on 9 January 2029.",
}
PROMPT_WORDS = r"(You are|[Ss]ummari[sz]e|总结)( |[一-鿿])"


class CommandError(Exception):
    pass


def copying(request: Request) -> str:
    return next((text for text in DOCUMENTS.values() if text[:6] in request.text), "No news.")


def _set_limits() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))


def run(repo: Repo, *args: str | Path) -> tuple[str, str]:
    """Gives the command's CPU time and its output."""
    before = cpu_seconds()
    done = subprocess.run(
        [MUSTKEEP, *args], cwd=repo.root, capture_output=True, text=True, preexec_fn=_set_limits
    )
    if done.returncode:
        cause = " ".join((done.stdout + done.stderr).split())[-300:]
        raise CommandError(f"{args[0]} exits {done.returncode}: {cause}")
    return f"{cpu_seconds() - before:.1f} s", done.stdout


def files_with(repo: Repo, *search: str) -> list[Path]:
    found = subprocess.run(["git", "grep", "-Ilz", *search], cwd=repo.root, capture_output=True)
    return [repo.root / os.fsdecode(name) for name in found.stdout.split(b"\0") if name]


def sent_text(repo: Repo) -> str:
    requests = json.loads(run(repo, "show", "--json")[1])["requests"]
    return "\n".join(message["content"] for request in requests for message in request["messages"])


def edit_a_prompt(repo: Repo) -> None:
    """Adds a word to the longest phrase that is sent. A suite may send the bare document."""
    sent = sent_text(repo)
    for phrase in sorted(set(re.findall(r"\w[\w ]{5,}", sent)), key=lambda p: (-len(p), p)):
        found = files_with(repo, "-F", phrase, "--", ":!fixtures", ":!documents")
        for file in found:
            old = phrase.encode()
            file.write_bytes(file.read_bytes().replace(old, old + b" please"))
        if found and sent_text(repo) != sent:
            return


def edit_every_prompt(repo: Repo) -> None:
    for file in files_with(repo, "-E", "You are|ummari[sz]e|总结"):
        text = file.read_bytes().decode(errors="surrogateescape")
        edited = re.sub(PROMPT_WORDS, r"\1 now\2", text)
        file.write_bytes(edited.encode(errors="surrogateescape"))


def try_out(checkout: Path, scratch: Path) -> Iterator[str]:
    subprocess.run(["git", "clone", "-q", "--shared", checkout, scratch / "repo"], check=True)
    repo, report_file = Repo(scratch / "repo"), scratch / "report.json"
    yield run(repo, "init", "--model", "test-model")[0]
    repo.write({f"documents/{name}.txt": text for name, text in DOCUMENTS.items()})
    yield run(repo, "learn", *(f"documents/{name}.txt" for name in DOCUMENTS))[0]
    compare = ("compare", "--base", "HEAD", "--json", str(report_file))
    repo.commit({"fixtures/example.yml": None})  # whose document the model does not know
    edit_a_prompt(repo)
    seconds, _ = run(repo, *compare)
    suites = json.loads(report_file.read_text())["suites"]
    yield f"{seconds}, {sum(suite['state'] != 'unchanged' for suite in suites)} tested"
    repo.commit(files())
    edit_every_prompt(repo)
    repo.write(files())
    seconds, _ = run(repo, *compare)
    yield f"{seconds}, {len(json.loads(report_file.read_text())['unguarded'])} noted"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    rows, failures = [], []
    with Provider(copying) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=server.key)
        for checkout in sorted(git.parent for git in folder.glob("*/.git")):
            rows.append(row := [checkout.name])
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["MUSTKEEP_CACHE_DIR"] = f"{scratch}/cache"
                try:
                    for cell in try_out(checkout, Path(scratch)):
                        row.append(cell)
                except CommandError as error:
                    failures.append(f"{checkout.name}: {error}")
            click.echo(" | ".join(row), err=True)
    print(tabulate(rows, ["Application", "init", "learn", "compare", "compare, unread"]))
    print(*failures, f"\nAll end on {len(rows) - len(failures)} of {len(rows)}", sep="\n")
    raise SystemExit(bool(failures) or not rows)


if __name__ == "__main__":
    main()
