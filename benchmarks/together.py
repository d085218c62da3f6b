"""A judge's accuracy on claims asked singly and together: `python -m benchmarks.together DATA`.

It takes as many present as absent claims of each summary in `presence.jsonl`, in the file's order.
"Together" is what a run does, with each "no" asked again alone. Exits 1 if that costs more than
two points of balanced accuracy.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path

from tabulate import tabulate

from grader.core.facts import ClaimFact, Fixture
from grader.core.results import Check
from grader.core.settings import Settings
from grader.grade.summary import grade_checks
from grader.revisions.pair import open_revisions
from grader.sample.session import Session

MOST_LOST = 0.02


def summaries(data: Path, each: int) -> list[tuple[str, list[dict]]]:
    """Gives one summary of each document, with `each` claims of either label."""
    rows, chosen = defaultdict(list), {}
    for row in map(json.loads, (data / "presence.jsonl").read_text("utf-8").splitlines()):
        if sum(other["present"] == row["present"] for other in rows[row["summary"]]) < each:
            rows[row["summary"]].append(row)
    for summary, own in rows.items():
        if len(own) == 2 * each:
            chosen.setdefault(own[0]["doc_id"], (summary, own))
    return list(chosen.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with presence.jsonl")
    parser.add_argument("--judge", required=True)
    parser.add_argument("--summaries", type=int, default=100)
    parser.add_argument("--each", type=int, default=3, help="claims of each label in a summary")
    parser.add_argument("--concurrency", type=int, default=8)
    arguments = parser.parse_args()
    chosen = summaries(arguments.data, arguments.each)[: arguments.summaries]
    settings = Settings.parse({"concurrency": arguments.concurrency}, os.environ)
    with Session(settings, open_revisions(Path.cwd())) as session:
        judge = session.judge(arguments.judge)

        def answers(job: tuple[str, list[dict]], role: str | None) -> list[bool]:
            summary, rows = job
            facts = [ClaimFact(label="", text=row["claim"]) for row in rows]
            checks = [Check(fact, role or "key") for fact in facts]
            groups = [checks] if role else [[check] for check in checks]
            graded = (grade_checks(summary, g, Fixture(id="", text=""), judge) for g in groups)
            return [bool(verdict) for verdicts in graded for verdict in verdicts]

        labels, table = [row["present"] for _, rows in chosen for row in rows], []
        for name, role in (
            ("First answers", "key"),
            ("Together", "must-keep"),
            ("Singly", None),
        ):
            said = chain(*session.map(lambda job, role=role: answers(job, role), chosen))
            wrong = [label for label, answer in zip(labels, said, strict=True) if label != answer]
            accuracy = 1 - len(wrong) / len(labels)
            table.append([name, len(labels), accuracy, wrong.count(False), wrong.count(True)])
            print(*table[-1], session.meter.calls, file=sys.stderr, flush=True)
        if session.meter.stopped:
            raise SystemExit(str(session.meter.stopped))
    print(
        tabulate(table, ["Asked", "Rows", "Balanced accuracy", "False yes", "False no"], "github")
    )
    return int(table[2][2] - table[1][2] > MOST_LOST)


if __name__ == "__main__":
    sys.exit(main())
