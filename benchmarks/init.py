"""How long `init` takes on 5,000 files: python -m benchmarks.init FOLDER

The files are the source files of the checkouts in FOLDER, repeated until there are enough. Exits 1
if it takes 5 seconds of CPU or more.
"""

import itertools
import resource
import shutil
import tempfile
import time
from pathlib import Path

import click

from grader.core.paths import is_source_file
from grader.revisions.git import Git
from tests.support.repo import Repo

FILES, MOST_SECONDS = 5_000, 5


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    sources = [
        file
        for each in sorted(folder.glob("*/.git"))
        for path in Git(each.parent).fields("ls-files", "-z")
        if is_source_file(path) and (file := each.parent / path).is_file()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(scratch)
        for number, file in zip(range(FILES), itertools.cycle(sources)):
            copy = repo.root / f"copy{number // len(sources)}" / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        repo.git("add", "-A")
        start, before = time.monotonic(), cpu_seconds()
        done = repo.mustkeep("init", "--model", "test-model")
        seconds, cpu = time.monotonic() - start, cpu_seconds() - before
    found = done.stdout.count("Found the prompt")
    print(f"{FILES:,} files: {seconds:.1f} s, {cpu:.1f} s of CPU, {found} prompts became suites")
    raise SystemExit(cpu >= MOST_SECONDS or not found)


if __name__ == "__main__":
    main()
