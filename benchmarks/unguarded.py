"""False `unguarded` notes in real histories: python -m benchmarks.unguarded FOLDER

FOLDER holds git checkouts, and `prompt-commits.txt`: the commits that do edit a prompt, one a
line. Any other commit that gets a note counts as false, and is listed. No suite is set up, so
every edit that is found is a note. Exits 1 if 2% of the other commits or more get one.
"""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
from tabulate import tabulate

from grader.code.finding import EditedText, find_edits
from grader.code.places import may_hold_prompt
from grader.revisions.git import Git, GitError
from grader.revisions.tree import CommitTree

MOST_FALSE = 0.02


class Searched(NamedTuple):
    commit: str
    edits: list[EditedText]
    seconds: float  # of this process's CPU


def search(checkout: Path, most: int) -> Iterator[Searched]:
    git = Git(checkout)
    log = git.text("log", "--no-merges", "--min-parents=1", f"-{most}", "--format=%H %P")
    for commit, parent in map(str.split, log.splitlines()):
        base, head = CommitTree(git, parent), CommitTree(git, commit)
        try:
            base.is_file("."), head.is_file(".")  # any run lists both trees
            start = time.process_time()
            files = [path for path in git.changed(parent, commit) if may_hold_prompt(path)]
            edits, _ = find_edits(base, head, files)
        except GitError:  # a clone without some of its files
            continue
        yield Searched(commit, edits, time.process_time() - start)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--commits", default=100, help="How many of each checkout's latest commits.")
def main(folder: Path, commits: int) -> None:
    labelled = tuple((folder / "prompt-commits.txt").read_text().split())
    rows, others = [], []
    for checkout in sorted(each.parent for each in folder.glob("*/.git")):
        searched = list(search(checkout, commits))
        plain = [each for each in searched if not each.commit.startswith(labelled)]
        false = [each for each in plain if each.edits]
        for commit, edits, _ in false:
            text = edits[0].text
            print(f"{checkout.name} {commit[:10]} {text.reference}: {text.text[:100]!r}")
        rows.append((checkout.name, len(searched), len(plain), len(false)))
        others += plain
    rate = sum(bool(each.edits) for each in others) / len(others)
    cuts = statistics.quantiles([each.seconds for each in others], n=100)
    print(tabulate(rows, ["Application", "Commits", "With no prompt", "False notes"]))
    print(f"\n{rate:.1%} of {len(others)} commits that edit no prompt get a note")
    print(f"CPU of the search: median {cuts[49]:.3f} s, 95th percentile {cuts[94]:.3f} s")
    raise SystemExit(rate >= MOST_FALSE)


if __name__ == "__main__":
    main()
