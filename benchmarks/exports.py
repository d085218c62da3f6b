"""The time and memory in which `mustkeep learn` reads an export and chooses 20 of its rows.

    python -m benchmarks.exports

Exits 1 if four times the rows cost more than five times as much of either.
"""

import csv
import json
import os
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl

from tests.support.repo import MUSTKEEP, Repo
from tests.support.suites import CONFIG, PROMPT

WORDS_A_ROW = 400


def bodies(rows: int) -> Iterator[str]:
    dice = random.Random(0)
    words = ["".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(20_000)]
    return (" ".join(dice.choices(words, k=WORDS_A_ROW)) for _ in range(rows))


def write_csv(export: Path, rows: int) -> None:
    with export.open("w", newline="") as file:
        csv.writer(file).writerow(["id", "body"])
        csv.writer(file).writerows(enumerate(bodies(rows)))


def write_jsonl(export: Path, rows: int) -> None:
    with export.open("w") as file:
        for number, body in enumerate(bodies(rows)):
            print(json.dumps({"id": number, "body": body}), file=file)


def write_xlsx(export: Path, rows: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["id", "body"])
    for row in enumerate(bodies(rows)):
        sheet.append(row)
    book.save(export)


WRITERS = {"log.csv": write_csv, "log.jsonl": write_jsonl, "log.xlsx": write_xlsx}


def cost(name: str, rows: int) -> tuple[float, float]:
    """Gives the seconds of CPU and the peak megabytes of a dry run."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT})
        WRITERS[name](export := Path(folder, name), rows)
        flags = ["--column", "body", "--limit", "20", "--dry-run", "--no-cache"]
        command = [MUSTKEEP, "learn", export, *flags]
        child = subprocess.Popen(command, cwd=repo.root, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            sys.exit("learn failed")
        seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
        size = f"{rows:,} rows in {export.stat().st_size / 1e6:.0f} MB"
        print(f"{name}, {size}: {seconds:.1f} s of CPU, {megabytes:.0f} MB of memory")
        return seconds, megabytes


def is_linear(name: str) -> bool:
    small, large = cost(name, 2_500), cost(name, 10_000)
    return all(more <= 5 * less for less, more in zip(small, large, strict=True))


if __name__ == "__main__":
    results = [is_linear(name) for name in WRITERS]
    sys.exit(not all(results))
