"""The share of promptfoo configs that `mustkeep import` carries over.

    python -m benchmarks.promptfoo FOLDER

FOLDER is searched for promptfooconfig*.yaml, as in promptfoo's own examples/. Each is imported in a
copy of its folder. Exits 1 if what was written for any of them does not load.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from tests.support.repo import Repo
from tests.support.suites import invoke


def outcome(config: Path) -> tuple[str, str]:
    """Imports one config, and gives the result with what the command said."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        skipped = shutil.ignore_patterns(".git", "node_modules")
        shutil.copytree(config.parent, repo.root, ignore=skipped, dirs_exist_ok=True)
        done = invoke(repo, "import", config.name)
        if done.returncode:
            return "refused", done.stdout + done.stderr
        if (shown := invoke(repo, "show")).returncode:
            return "broken", shown.stderr
        extent = "whole" if "Everything was carried over" in done.stdout else "in part"
        if " 0 fixtures" not in done.stdout:
            return f"{extent}, with fixtures", done.stdout
        held = "documents for learn" if "no fact yet" in done.stdout else "prompts only"
        return f"{extent}, with {held}", done.stdout


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    outcomes: Counter[str] = Counter()
    for config in sorted(folder.rglob("promptfooconfig*.y*ml")):
        result, said = outcome(config)
        outcomes[result] += 1
        click.echo(f"{config.relative_to(folder)}: {result}")
        for line in said.partition("\nNext:")[0].splitlines():
            click.echo(f"    {line}")
    for result, count in outcomes.most_common():
        click.echo(f"{result}: {count} of {outcomes.total()}")
    sys.exit(bool(outcomes["broken"]))


if __name__ == "__main__":
    main()
