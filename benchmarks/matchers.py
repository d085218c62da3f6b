"""Accuracy and speed of the matchers: `python -m benchmarks.matchers DATA`."""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.written import FILES, written_rows
from grader import MustkeepError, check_fact
from grader.core.facts import DateFact, MatchedFact, NumberFact, Period, RegexFact, Verdict
from grader.matching.match import match_fact
from grader.matching.scan import scan
from grader.matching.unsupported import unsupported_values

# The least share of true rows to keep, and the largest share of false rows to accept.
TARGETS = {
    "numbers": (0.97, 0.01),
    "dates": (0.97, 0.01),
    "negation": (0.95, 0.05),
    "summary-style": (0.97, 0.01),
}
# The least share of all rows to get right.
SHARE_TARGETS = {"as-written": 0.92, "more-languages": 0.97}
MOST_MILLISECONDS = 1.0
MOST_GROWTH = 2.0  # of the time per character, when a text is ten times as long

SUMMARY = """\
**Halden Freight** will buy the Norrvik container terminal from the city for $1.8 billion, about \
12.5% above last year's valuation, the two sides said on 14 March 2027. The port authority must \
still agree to the sale, and it has not set a date for its vote.

- The terminal handled 2.4 million containers in 2026 and employs 1,150 people. No layoffs are \
planned.
- Halden, which did not comment on rival bids, expects savings of $30-45 million a year from \
shared cranes, rail links and purchasing, and will keep the current management in place.
- The city keeps the land and will receive rent under a lease that runs for forty years, rising \
with inflation. It plans to spend the proceeds on schools, flood defences and paying down debt.
- Unions welcomed the job guarantee but want it written into the contract before the handover, \
which is expected in the first quarter of 2028."""
FACTS: list[MatchedFact] = [
    NumberFact(label="price", value=Decimal("1.8e9"), unit="USD"),
    DateFact(label="handover", value=Period(2028, quarter=1)),
    RegexFact(label="buyer", pattern="Halden|the buyer"),
]
HOSTILE = ["1,", "1 ", "not ", "no a, ", "one ", "$(", "*_[", "May 1-", "1-2 ", "é\u0301", ". "]
HOSTILE += ["| 1 | None |\n|-|-|\n", ':{"a":', "$\\(", "一万", "9-"]
HOSTILE += ["- a: 1\n", "(p. 1 ", "<tr><td>1</td>", "a: 1; "]
COLD_START = """
import decimal, time
from grader.core.facts import NumberFact
from grader.core.facts import RegexFact
start = time.process_time()
from grader.matching.match import match_fact
match_fact("It did not pay two fees of $5m.", NumberFact(label="", value=decimal.Decimal(2)))
match_fact("Halden paid.", RegexFact(label="", pattern="Halden"))
print((time.process_time() - start) * 1000)
"""


def rows_of(path: Path, half: str | None) -> Iterator[dict[str, Any]]:
    """Rows are halved by their text, so that one text's true and false rows stay together."""
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        if not half or half == "ab"[hashlib.sha256(row["text"].encode()).digest()[0] % 2]:
            yield row


def verdict_on(row: dict[str, Any]) -> Verdict:
    """Reads the row's fact as a fixture's is read. A fact that is refused has no verdict."""
    try:
        return check_fact(row["text"], row["fact"], row["lang"])
    except MustkeepError as error:
        return Verdict(None, str(error))


def is_disputed(row: dict[str, Any]) -> bool:
    """Tells whether a false row seeks a name, and denies a verb and not the name itself.

    "Vachon is not an analyst" is labelled as losing its name, and a hosted model's "UVA cannot
    sue" as keeping it. No matcher can meet both aims, so such rows count towards no target.
    """
    name = row["fact"].get("pattern", "")
    is_denied = any(f"{word} {name}" in row["text"] for word in ("not", "than"))
    return (
        row.get("tag") == "negated" and not row["expect"] and name[:1].isupper() and not is_denied
    )


def measure_accuracy(data: Path, half: str | None, show_misses: bool) -> bool:
    table = []
    for name, (least_kept, most_accepted) in TARGETS.items():
        results: dict[bool, list[bool]] = {True: [], False: []}
        disputed: list[bool] = []
        for row in rows_of(data / f"{name}.jsonl", half):
            verdict = verdict_on(row)
            (disputed if is_disputed(row) else results[row["expect"]]).append(bool(verdict.kept))
            if show_misses and verdict.kept != row["expect"]:
                print(row["id"], row["text"], row["fact"], verdict.reason, sep=" | ")
        true, false = results[True], results[False]
        met = sum(true) >= least_kept * len(true) and sum(false) <= most_accepted * len(false)
        shares = (f"{sum(kept)}/{len(kept)}" for kept in (true, false, disputed))
        table.append([name, *shares, met])
    headers = ["File", "True rows kept", "False rows accepted", "Disputed rows accepted", "Met"]
    print(tabulate(table, headers, "github"))
    return all(row[-1] for row in table)


def measure_shares(data: Path, alternate: str | None, show_misses: bool) -> bool:
    table = []
    for name, least_right in SHARE_TARGETS.items():
        rows = list(rows_of(data / f"{name}.jsonl", None))
        rows = rows["ab".index(alternate) :: 2] if alternate else rows
        right = 0
        for row in rows:
            verdict = verdict_on(row)
            right += verdict.kept == row["expect"]
            if show_misses and verdict.kept != row["expect"]:
                print(row["id"], row["text"], row["fact"], verdict.reason, sep=" | ")
        table.append([name, f"{right}/{len(rows)}", right >= least_right * len(rows)])
    print("", tabulate(table, ["File", "Rows right", "Met"], "github"), sep="\n")
    return all(row[-1] for row in table)


def measure_written_rows(show_misses: bool) -> None:
    table = []
    for path in FILES:
        right: dict[bool, list[bool]] = {True: [], False: []}
        for row in written_rows(path):
            verdict = verdict_on(row)
            right[row["lang"] == "en"].append(verdict.kept == row["expect"])
            if show_misses and verdict.kept != row["expect"]:
                print(row["id"], row["text"], row["fact"], verdict.reason, sep=" | ")
        table.append([path.stem, *(f"{sum(rows)}/{len(rows)}" for rows in right.values())])
    print("", tabulate(table, ["Round", "English", "Other languages"], "github"), sep="\n")


def measure_real_summaries(data: Path) -> None:
    """Each summary is checked for its own values and names, so a loss is the guard's doing."""
    kept: dict[str, list[bool]] = {"Numbers and dates": [], "Names": []}
    flagged: dict[bool, list[bool]] = {True: [], False: []}
    for name in ("groundedness", "groundedness-hard"):
        for row in rows_of(data / f"{name}.jsonl", None):
            summary = row["summary"]
            for fact in own_facts(summary):
                kind = "Names" if isinstance(fact, RegexFact) else "Numbers and dates"
                kept[kind].append(bool(match_fact(summary, fact).kept))
            flagged[row["grounded"]].append(bool(unsupported_values(row["document"], summary)))
    print()
    for kind, results in kept.items():
        print(f"{kind} of real summaries lost: {results.count(False)}/{len(results)}")
    for grounded, results in flagged.items():
        kind = "Grounded" if grounded else "Ungrounded"
        print(f"{kind} summaries with a value flagged: {sum(results)}/{len(results)}")


def own_facts(summary: str) -> set[MatchedFact]:
    names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b", summary)
    return {
        *(NumberFact(label="", value=number.value) for number in scan(summary).numbers),
        *(
            DateFact(label="", value=date.period)
            for date in scan(summary).dates
            if date.period.year
        ),
        *(RegexFact(label="", pattern=name, literal=True) for name in names),
    }


def milliseconds(texts: list[str], facts: list[MatchedFact]) -> float:
    """CPU time for each text."""
    start = time.process_time()
    for text in texts:
        for fact in facts:
            match_fact(text, fact)
    return (time.process_time() - start) * 1000 / len(texts)


def growth(piece: str) -> float:
    short, long = (piece * (size // len(piece)) + " Halden $1.8bn" for size in (10_000, 100_000))
    return milliseconds([long], FACTS) / milliseconds([short, short + "."], FACTS) / 10


def cold_start() -> float:
    """With compiled modules, as after an install: the first of the runs writes them."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-E", "-X", f"pycache_prefix={folder}", "-c", COLD_START]
        return min(float(subprocess.check_output(command)) for _ in range(5))


def measure_speed() -> bool:
    milliseconds([SUMMARY], FACTS)
    table = []
    for fact in FACTS:
        fresh = milliseconds([f"{SUMMARY} {fact.label} {n}" for n in range(300)], [fact])
        table.append([fact.kind, fresh, milliseconds([SUMMARY] * 300, [fact])])
    print(tabulate(table, ["Fact", "New summary, ms", "Read before, ms"], "github", floatfmt=".3f"))
    worst = max(map(growth, [SUMMARY, *HOSTILE]))
    print(
        f"\nTime per character at ten times the length, worst of {len(HOSTILE) + 1}: ×{worst:.2f}"
    )
    print(f"Import and first calls: {cold_start():.0f} ms")
    return worst <= MOST_GROWTH and all(row[1] < MOST_MILLISECONDS for row in table)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of labelled rows")
    parser.add_argument("--half", choices=["a", "b"], help="only one half of the rows")
    parser.add_argument("--misses", action="store_true", help="print each wrong row")
    parser.add_argument("--no-speed", action="store_true", help="measure accuracy only")
    arguments = parser.parse_args()
    met = not arguments.data or measure_accuracy(arguments.data, arguments.half, arguments.misses)
    if arguments.data:
        met = measure_shares(arguments.data, arguments.half, arguments.misses) and met
    measure_written_rows(arguments.misses)
    if arguments.data and not arguments.half:
        measure_real_summaries(arguments.data)
    if not arguments.no_speed:
        print()
        met = measure_speed() and met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
