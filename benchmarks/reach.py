"""Whether a check accounts for the whole edit: python -m benchmarks.reach COMMAND

FOLDER holds git checkouts of the applications in reach.yml. Each gets a suite, whose variables are
bound as `init` binds them. Runs are only planned: no model is called, and no application is run.
"""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import yaml
from tabulate import tabulate

from grader.code.binding import bind, summarising
from grader.code.syntax import SyntaxNode, language_named
from grader.core.errors import InputError
from grader.core.paths import source_language
from grader.core.settings import Settings
from grader.prompts import load_prompt
from grader.revisions.git import Git
from grader.revisions.pair import of_commits
from grader.revisions.tree import CommitTree
from grader.run import plan_run
from tests.support import suites
from tests.support.repo import Repo

APPLICATIONS = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text())
MOST_STOPPED = 0.02
MOST_SLOWER = 1.2
IDENTITY = {
    f"GIT_{who}_{what}": "x" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}
FOLDER = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


class Application:
    """A clone to which commits are added without a checkout."""

    def __init__(self, checkout: Path, prompt: str, scratch: str) -> None:
        subprocess.run(["git", "clone", "-qn", "--shared", checkout, scratch], check=True)
        self.git, self.prompt, self.path = Git(Path(scratch)), prompt, prompt.partition("#")[0]

    def commit(self, parent: str, files: dict[str, bytes]) -> str:
        self.git.run("read-tree", parent)
        for path, content in files.items():
            blob = self.git.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
            self.git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        command = ("commit-tree", "-m", "Edit", self.git.text("write-tree"))
        return self.git.run(*command, env=IDENTITY).decode().strip()

    def suite_at(self, commit: str) -> dict[str, bytes]:
        """Raises InputError where the commit does not have the prompt."""
        prompt = load_prompt(CommitTree(self.git, commit), self.prompt)
        binding = bind(prompt, summarising(self.prompt), {})
        config = {"prompt": self.prompt, "fixtures": "suite", "vars": binding.variables}
        config |= {"documentVar": binding.hole or "none"}
        config |= {} if prompt.model.name else {"model": "any"}
        files = {"mustkeep.yml": config, "suite/harbour.json": suites.fixture()}
        return {path: json.dumps(content).encode() for path, content in files.items()}

    def outcome(self, base: str, head: str) -> tuple[str, str]:
        try:
            plan = plan_run(Settings(), of_commits(self.git, base, head))
        except InputError as error:
            return "refused", str(error)
        if changes := plan.untested.changes:
            return "untested", " ".join(f"{change.path}:{change.line}" for change in changes[:3])
        return "tested" if plan.running else "skipped", ""


def applications(folder: Path, names: tuple[str, ...]) -> Iterator[tuple[str, dict, Application]]:
    for name in names or APPLICATIONS:
        with tempfile.TemporaryDirectory() as scratch:
            labels = APPLICATIONS[name]
            yield name, labels, Application(folder / name, labels["prompt"], scratch)


def mutations(node: SyntaxNode) -> Iterator[tuple[int, int, int, bytes]]:
    """Yields a line, a span and its replacement: a literal changes, or a statement goes."""
    raw, line = node.raw, node.span.first
    statements = node.parent.all("statements") if node.parent else []
    is_statement = node.kind not in ("import", "skip", "declare") and raw in (
        at.raw for at in statements
    )
    if is_statement and node.span.last == line and node.unwrapped().kind != "string":
        yield line, raw.start_byte, raw.end_byte, b""
    if node.kind == "string":
        opening = re.match(rb"[\w$@#]*(\"\"\"\n?|\"|'|`)", raw.text)
        is_docstring = node.parent.has_trait("statement")
        if opening and not is_docstring:
            yield line, raw.start_byte + opening.end(), raw.start_byte + opening.end(), b"x "
    elif node.kind == "constant" and node.text[0].isdigit():
        yield line, raw.end_byte, raw.end_byte, b"1"
    else:
        for child in node.children:
            yield from mutations(child)


def numbers(ranges: str) -> set[int]:
    ends = (list(map(int, written.split("-"))) for written in ranges.split())
    return {number for end in ends for number in range(end[0], end[-1] + 1)}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@FOLDER
@click.argument("names", nargs=-1)
@click.option("--most", default=30, help="Mutations of each application, within and beside.")
def mutate(folder: Path, names: tuple[str, ...], most: int) -> None:
    """Exits 1 if a mutation within reach is skipped, or 2% of those beside it are not."""
    rows, totals = [], Counter()
    for name, labels, app in applications(folder, names):
        commit = app.git.commit(labels["commit"])
        base = app.commit(commit, app.suite_at(commit))
        source = CommitTree(app.git, base).read(app.path)
        root = language_named(source_language(app.path)).parse(source.decode(), app.path)
        counts = Counter()
        for label in ("within", "beside"):
            found = [found for found in mutations(root) if found[0] in numbers(labels[label])]
            for line, start, end, new in random.Random(0).sample(found, min(len(found), most)):
                head = app.commit(base, {app.path: source[:start] + new + source[end:]})
                outcome, detail = app.outcome(base, head)
                counts[label, outcome] += 1
                if (outcome == "skipped") == (label == "within"):
                    change = (
                        f"{'changed' if new else 'without'} {source[start - 9 : end + 9]!r:.70}"
                    )
                    print(f"{name}:{line}, {label} reach, {change}: {outcome} {detail[-60:]}")
        totals += counts
        rows.append([name, *columns(counts)])
    headers = [
        "Application",
        "Within: tested",
        "untested",
        "refused",
        "skipped",
        "Beside",
        "stopped",
    ]
    print(tabulate([*rows, ["All", *columns(totals)]], headers))
    *_, missed, beside, stopped = columns(totals)
    raise SystemExit(bool(missed) or stopped >= MOST_STOPPED * beside)


def columns(counts: Counter) -> list[int]:
    beside = sum(count for (label, _), count in counts.items() if label == "beside")
    within = [counts["within", outcome] for outcome in ("tested", "untested", "refused", "skipped")]
    return [*within, beside, beside - counts["beside", "skipped"]]


@main.command()
@FOLDER
@click.argument("names", nargs=-1)
@click.option("--most", default=25, help="Commits of each application, the latest first.")
def replay(folder: Path, names: tuple[str, ...], most: int) -> None:
    """Lists what becomes of each commit that touches a guarded file, for a person to read."""
    totals = Counter()
    for name, labels, app in applications(folder, names):
        log = ("log", "--no-merges", "--min-parents=1", f"-{most}", "--format=%H %P %s")
        for entry in app.git.text(*log, labels["commit"], "--", app.path).splitlines():
            commit, parent, subject = entry.split(" ", 2)
            try:
                suite = app.suite_at(parent)
            except InputError:
                continue  # the prompt is not there yet
            outcome, detail = app.outcome(app.commit(parent, suite), app.commit(commit, suite))
            totals[outcome] += 1
            print(f"{outcome:8} {name} {commit[:8]} {subject[:50]} {detail[:200]}")
    print(tabulate(totals.items()))


CODE = 'def ask(client, text):\n    return client.chat(model="m", system={}, prompt=text)\n'
LAYOUTS = {
    "a prompt file, edited code": ("prompt.md", "open('prompt.md').read()", "src/0/0.py"),
    "a prompt in code, edited code": ("app.py#ask", repr(suites.PROMPT), "src/0/0.py"),
    "a prompt in code, edited docs": ("app.py#ask", repr(suites.PROMPT), "README.md"),
}


@main.command()
@click.argument("before", type=click.Path(exists=True))
@click.argument("after", type=click.Path(exists=True))
def speed(before: str, after: str) -> None:
    """Compares the CPU time of two installed commands, with nothing to test in 10,000 files."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        repo, helper = (
            Repo(Path(scratch)),
            "def helper_{}(items):\n    return sorted(items)[:9]\n\n\n",
        )
        repo.git("config", "gc.auto", "0")
        repo.git("config", "maintenance.auto", "false")
        repo.write({f"src/{n // 100}/{n % 100}.py": helper.format(n) * 40 for n in range(10_000)})
        for name, (prompt, system, edited) in LAYOUTS.items():
            files = suites.files(suites.CONFIG.replace("prompt.md", prompt))
            base = repo.commit(files | {"app.py": CODE.format(system), edited: "# One\n"})
            repo.commit({edited: "# Two\n"})
            repo.git("gc", "-q")
            flags = ["compare", "--base", base, "--head", "HEAD"]
            runs = [[cpu_seconds([at, *flags], repo) for at in (before, after)] for _ in range(9)]
            old, new = map(statistics.median, zip(*runs, strict=True))
            rows.append([name, old, new, new / old])
    print(tabulate(rows, ["", "Before, s", "After, s", "Ratio"], floatfmt=".2f"))
    raise SystemExit(any(row[-1] > MOST_SLOWER for row in rows))


def cpu_seconds(command: list[str], repo: Repo) -> float:
    start = sum(os.times()[2:4])
    closed = os.environ | {"OPENAI_BASE_URL": "http://127.0.0.1:9"}
    subprocess.run(command, cwd=repo.root, env=closed, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - start


if __name__ == "__main__":
    main()
