"""How well a judge agrees with people: `python -m benchmarks.judges DATA`.

Documents are split in two by a hash of their id. The local judge's thresholds were chosen on the
`tuning` half, so only the `held-out` half measures it. Exits 1 if a target is missed.
"""

import argparse
import hashlib
import os
import sys
import time
from pathlib import Path

from tabulate import tabulate

from grader.calibration.measure import ErrorRate, calibrate
from grader.calibration.rows import LabelledSet, read_rows
from grader.cli.judging import judging
from grader.core.errors import MustkeepError
from grader.core.settings import Settings
from grader.sample.session import Session

TARGETS = {
    "presence": 0.87,
    "groundedness-edits": 0.77,
    "groundedness": 0.66,
    "groundedness-hard": None,
}
HEADERS = (
    *("Set", "Rows", "Documents", "Errors", "Balanced accuracy", "95% interval"),
    *("False positives", "False negatives", "CPU s a row", "Target"),
)


def half_of(doc_id: str) -> str:
    return "held-out" if hashlib.sha256(doc_id.encode()).digest()[0] % 2 else "tuning"


def measure(
    session: Session, judge: str, name: str, labelled: LabelledSet
) -> tuple[list[str], bool]:
    """One line of the table, and whether it meets its target."""
    started = time.process_time()
    result = calibrate(labelled, session, judge)
    seconds = time.process_time() - started
    session.progress.close()
    accuracy, target = result.balanced_accuracy, TARGETS[name]
    if accuracy is None:
        raise MustkeepError(f"{name}: the judged rows do not have both labels")
    met = target is None or accuracy.value >= target
    line = [
        *map(str, (name, result.judged, result.documents, len(result.errors))),
        f"{accuracy.value:.3f}",
        f"{accuracy.low:.3f} to {accuracy.high:.3f}",
        _share(result.false_positives),
        _share(result.false_negatives),
        f"{seconds / result.rows:.2f}",
        f"{target}, {'met' if met else 'missed'}" if target else "none",
    ]
    return line, met


def _share(errors: ErrorRate | None) -> str:
    return f"{errors.wrong}/{errors.rows}" if errors else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with presence.jsonl and the others")
    parser.add_argument("--judge", default="local")
    parser.add_argument("--sets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--limit", type=int, help="the first N rows of each set's half")
    arguments = parser.parse_args()

    settings = Settings.parse({"judge": arguments.judge}, os.environ)
    results = []
    with judging(settings) as session:
        for name in arguments.sets:
            whole = read_rows(str(arguments.data / f"{name}.jsonl"))
            rows = [row for row in whole.rows if half_of(row.group) == arguments.half]
            labelled = LabelledSet(whole.task, rows[: arguments.limit])
            results.append(measure(session, arguments.judge, name, labelled))
    print(tabulate([line for line, _ in results], HEADERS, "github", disable_numparse=True))
    return 0 if all(met for _, met in results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MustkeepError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
