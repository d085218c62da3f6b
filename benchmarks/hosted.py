"""The matchers on hosted models' summaries: `python -m benchmarks.hosted DATA [FAITHJUDGE]`.

Every row of `hosted-rows.jsonl` is a true one, so false figures are planted beside them. With a git
folder of vectara/FaithJudge, they are also planted in whole summaries of whole articles.
"""

import argparse
import csv
import io
import json
import random
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from tabulate import tabulate

from grader import check_fact
from grader.core.facts import RegexFact
from grader.matching.match import SourceDocument, match_fact
from grader.matching.unsupported import unsupported_values

LEAST_KEPT, LEAST_UNFLAGGED, LEAST_FLAGGED = 0.85, 2 / 3, 0.95
FIGURE = re.compile(r"(?<![\w.,:/–‑-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w/)]|[.,:]\d|\. )")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]{2,}\b")
HOSTED = r"generated_outputs/(?:anthropic|deepseek|google|openai|xai)/.*/"

Pair = tuple[str, str]  # a document and a summary of it


def real_summaries(snapshot: Path) -> Iterator[Pair]:
    """Yields the summaries of every second article. The others are kept for measuring."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", snapshot, *arguments], encoding="utf-8")

    paths = git("ls-tree", "-r", "--name-only", "HEAD")
    for name in ("ragtruth", "faithbench"):
        lines = git("show", f"HEAD:eval_data/{name}_summary.jsonl").strip().split("\n")
        documents = {str(row["source_id"]): row["source"] for row in map(json.loads, lines)}
        chosen = set(sorted(documents)[::2])
        for path in re.findall(f"{HOSTED}{name}_summary.*", paths):
            for row in csv.DictReader(io.StringIO(git("show", f"HEAD:{path}"))):
                if row["source_id"] in chosen:
                    yield documents[row["source_id"]], row["summary"]


def falsified(figure: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yields each kind of slip, and the figure with it."""
    value = Decimal(figure.replace(",", ""))
    if re.fullmatch(r"(19|20)\d\d", figure):
        yield "Year, off by 1 to 5", str(value + rng.choice([-1, 1]) * rng.randint(1, 5))
        return
    factor = Decimal(rng.uniform(1.25, 3)) ** rng.choice([-1, 1])
    yield "Figure, off by a factor of 1.25 to 3", f"{(value * factor).quantize(value):,}"
    if figure[-1] != "0":  # a round figure is the same to a reader
        step = Decimal(rng.choice([-1, 1])).scaleb(int(value.as_tuple().exponent))
        yield "Figure, last digit off by 1", f"{value + step:,}"


def planted(pairs: Iterable[Pair]) -> dict[str, list[bool]]:
    """Changes a figure that a summary shares with its document to one that the document lacks."""
    rng, flagged = random.Random(0), defaultdict(list)
    for document, summary in pairs:
        written = set(re.findall(r"\d+(?:[.,]\d+)*", document))
        shared = [found for found in FIGURE.finditer(summary) if found[0] in written]
        for found in rng.sample(shared, min(2, len(shared))):
            for kind, false in falsified(found[0], rng):
                if false not in written:
                    text = summary[: found.start()] + false + summary[found.end() :]
                    spans = (passage.span for passage in unsupported_values(document, text))
                    flagged[kind].append(any(start <= found.start() < end for start, end in spans))
    return flagged


def line(name: str, results: list[bool], least: float | None = None) -> list[object]:
    share = sum(results) / len(results)
    return [name, f"{sum(results)}/{len(results)}", f"{share:.1%}", least and share >= least]


def planted_lines(where: str, pairs: Iterable[Pair]) -> Iterator[list[object]]:
    kinds = planted(pairs)
    every = [result for results in kinds.values() for result in results]
    yield line(f"Planted in {where}: flagged", every, LEAST_FLAGGED)
    yield from (line(f"- {kind}", kinds[kind]) for kind in sorted(kinds))


def measure_rows(data: Path, show_misses: bool) -> Iterator[list[object]]:
    lines = (data / "hosted-rows.jsonl").read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    right = defaultdict(list)
    for row in rows:
        if "fact" in row:
            result = bool(check_fact(row["text"], row["fact"]))
        else:
            flagged = unsupported_values(row["document"], row["text"])
            result = all(passage.text != row["figure"] for passage in flagged)
        right["fact" in row].append(result)
        if show_misses and not result:
            print(row["doc_id"], row["tag"], row.get("figure") or row["fact"], sep=" | ")
    yield line("Facts kept", right[True], LEAST_KEPT)
    yield line("Supported figures not flagged", right[False], LEAST_UNFLAGGED)
    yield from planted_lines("the rows", ((row["document"], row["text"]) for row in rows))


def measure_summaries(snapshot: Path) -> Iterator[list[object]]:
    pairs = sorted(real_summaries(snapshot))
    yield line("Summaries with a value flagged", [bool(unsupported_values(*p)) for p in pairs])
    lost = [
        not match_fact(
            summary, RegexFact(label="", pattern=name), "en", SourceDocument(document, "en")
        )
        for document, summary in pairs
        for name in set(NAME.findall(summary)) & set(NAME.findall(document))
    ]
    yield line("Names lost to negation", lost)
    yield from planted_lines("the summaries", pairs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled rows")
    parser.add_argument("snapshot", type=Path, nargs="?", help="a git folder of vectara/FaithJudge")
    parser.add_argument("--misses", action="store_true", help="print each wrong row")
    arguments = parser.parse_args()
    table = list(measure_rows(arguments.data, arguments.misses))
    if arguments.snapshot:
        table += measure_summaries(arguments.snapshot)
    print(tabulate(table, ["Measure", "Count", "Share", "Met"], "github"))
    return 1 if any(row[-1] is False for row in table) else 0


if __name__ == "__main__":
    sys.exit(main())
