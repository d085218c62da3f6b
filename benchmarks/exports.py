"""The time and memory in which `mustkeep learn` reads an export and chooses 20 of its rows.

    python -m benchmarks.exports

Exits 1 if four times the rows cost more than five times as much of either.
"""

import csv
import os
import random
import string
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.repo import MUSTKEEP, Repo
from tests.support.suites import CONFIG, PROMPT

WORDS_A_ROW = 400


def cost(rows: int) -> tuple[float, float]:
    """Gives the seconds of CPU and the peak megabytes of a dry run."""
    dice = random.Random(0)
    words = ["".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(20_000)]
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT})
        with (export := Path(folder, "log.csv")).open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "body"])
            writer.writerows([n, " ".join(dice.choices(words, k=WORDS_A_ROW))] for n in range(rows))
        flags = ["--column", "body", "--limit", "20", "--dry-run", "--no-cache"]
        command = [MUSTKEEP, "learn", export, *flags]
        child = subprocess.Popen(command, cwd=repo.root, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            sys.exit("learn failed")
        seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
        size = export.stat().st_size / 1e6
        print(f"{rows:,} rows, {size:.0f} MB: {seconds:.1f} s of CPU, {megabytes:.0f} MB of memory")
        return seconds, megabytes


if __name__ == "__main__":
    small, large = cost(2_500), cost(10_000)
    sys.exit(any(more > 5 * less for less, more in zip(small, large, strict=True)))
