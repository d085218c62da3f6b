"""What chosen facts catch, with no judge: `python -m benchmarks.chooser FAITHJUDGE`.

FAITHJUDGE is a git folder of vectara/FaithJudge. Nine o3 and o4 models' summaries of each news
article are replayed as one model's samples, in suites of ten articles. `learn` sees six of the
nine. Base and head draw from all nine, so an undamaged head is truly harmless. The chooser was
tuned on the `tuning` articles. Exits 1 if a target is missed.
"""

import argparse
import csv
import io
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from benchmarks.hosted import NAME
from tests.support.provider import Provider
from tests.support.repo import Repo
from tests.support.suites import evaluate, invoke

SUITE, COMMON = 10, 7  # articles in a suite; summaries that must have a fact for it to be damaged
TARGETS = {"harmless": (0, 0.03), "drop": (0.85, 1), "swap": (0.5, 1)}
FIGURE = re.compile(
    r"(?<![\w.,:/–‑-])[$£€]?\d+(?:,\d{3})*(?:\.\d+)?(?:%| [mb]illion)?(?![\w/]|[.,:]\d)"
)
SENTENCE = re.compile(r"(?<=[a-z\d)”]{2}[.!?])(?<!Mr\.)(?<!Dr\.)(?<!St\.)\s+(?=[A-Z“])|\s*\n\s*")
DAY = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z.]* (\d\d?)\b"

Pools = dict[str, list[str]]  # summaries, by their article's text


def load(snapshot: Path) -> Pools:
    """Gives every second article's summaries, with the three of low effort last."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", snapshot, *arguments], encoding="utf-8")

    lines = git("show", "HEAD:eval_data/ragtruth_summary.jsonl").strip().split("\n")
    texts = {str(row["source_id"]): row["source"] for row in map(json.loads, lines)}
    pools = {name: [] for name in sorted(texts)[::2]}
    paths = re.findall(
        r"generated_outputs/openai/o[34].*/ragtruth_sum.*", git("ls-tree", "-r", "HEAD")
    )
    for path in sorted(paths, key=lambda path: ("-low-" in path, path)):
        for row in csv.DictReader(io.StringIO(git("show", f"HEAD:{path}"))):
            pools.get(row["source_id"], []).append(row["summary"])
    return {texts[name]: pool for name, pool in pools.items()}


def common(pattern: re.Pattern, text: str, pool: list[str]) -> list[str]:
    counts = Counter(found for summary in pool for found in set(pattern.findall(summary)))
    return sorted(found for found in set(pattern.findall(text)) if counts[found] >= COMMON)


def drop(text: str, pool: list[str]) -> Iterator[list[str]]:
    """Yields the summaries less the one sentence that has a common figure or name."""
    split = list(map(SENTENCE.split, pool))
    for fact in common(FIGURE, text, pool) + common(NAME, text, pool):
        holds = re.compile(rf"(?<!\w){re.escape(fact)}(?!\w|[.,]\d)").search
        rest = [list(itertools.filterfalse(holds, whole)) for whole in split]
        if all(
            left and len(whole) - len(left) <= 1 for whole, left in zip(split, rest, strict=True)
        ):
            yield list(map("\n".join, rest))


def swap(text: str, pool: list[str]) -> Iterator[list[str]]:
    """Yields the summaries with two common figures of one form exchanged."""
    figures = [found for found in common(FIGURE, text, pool) if found not in re.findall(DAY, text)]
    for pair in itertools.combinations(figures, 2):
        if len({re.sub(r"[\d.,]+", "N", re.sub(r"^(19|20)\d\d$", "year", f)) for f in pair}) == 1:
            other = dict(zip(pair, reversed(pair), strict=True))
            yield [FIGURE.sub(lambda f, other=other: other.get(f[0], f[0]), own) for own in pool]


def replaying(base: Pools, head: Pools, seed: object):
    by_words, repeats = {"".join(text.split()): text for text in base}, defaultdict(itertools.count)

    def respond(request):
        text = by_words["".join(request.body["messages"][-1]["content"].split())]
        dice = random.Random(f"{seed} {next(repeats[request.text])} {request.text}")
        return dice.choice((head if request.text.startswith("Give a brief") else base)[text])

    return respond


def trials(pools: Pools, key: str, server: Provider, folder: str, harmless: int) -> Iterator:
    """Yields each trial's kind, whether it went red, and its number of facts."""
    repo, dice = Repo(Path(folder, "repo")), random.Random(min(pools))
    config = f"prompt: prompt.md\nmodel: writer\njudge: none\n{key}\n"
    files = {f"samples/{number}.txt": text for number, text in enumerate(pools)}
    repo.write({**files, "mustkeep.yml": config, "prompt.md": "Give a concise summary."})
    if key.startswith("fixtures"):
        server.respond = replaying({text: pool[:6] for text, pool in pools.items()}, {}, "learn")
        done = invoke(repo, "learn", "samples", "--no-cache")
        assert done.returncode == 0, done.stderr
    repo.commit()
    repo.write({"prompt.md": "Give a brief summary."})
    heads = [("harmless", pools)] * harmless
    for damage, (text, pool) in itertools.product((drop, swap), pools.items()):
        if ways := list(damage(text, pool)):
            heads.append((damage.__name__, pools | {text: dice.choice(ways)}))
    for seed, (kind, head) in enumerate(heads):
        server.respond = replaying(pools, head, seed)
        server.requests.clear()
        done = evaluate(repo, "--no-cache")
        assert done.returncode in (0, 1), done.stdout + done.stderr
        [suite] = done.report["suites"]
        if kind == "harmless" and done.returncode:
            print(*(failure["message"] for failure in suite["failures"]), file=sys.stderr)
        yield kind, done.returncode, sum(len(own["facts"]) for own in suite["documents"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", type=Path)
    parser.add_argument("--harmless", type=int, default=13, help="harmless runs of each suite")
    arguments = parser.parse_args()
    pools, table, missed = load(arguments.snapshot), [], False
    with Provider() as server:
        os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": server.key}
        for key, half in itertools.product(("fixtures: f", "documents: samples"), (0, 1)):
            texts, reds, facts = list(pools)[half::2], defaultdict(list), []
            suites = round(len(texts) / SUITE)
            for number in range(suites):
                own = {text: pools[text] for text in texts[number::suites]}
                with tempfile.TemporaryDirectory() as folder:
                    for kind, red, count in trials(own, key, server, folder, arguments.harmless):
                        reds[kind].append(red)
                        facts.append(count / len(own))
            names = key.partition(":")[0], ("tuning", "held-out")[half]
            cells = (f"{sum(reds[kind])} of {len(reds[kind])}" for kind in TARGETS)
            table.append([*names, f"{sum(facts) / len(facts):.1f}", *cells])
            print(*table[-1], sep=" | ", file=sys.stderr, flush=True)
            for kind, (low, high) in TARGETS.items():
                missed |= not low <= sum(reds[kind]) / len(reds[kind]) <= high
    print(tabulate(table, ["Suite", "Articles", "Facts each", *TARGETS], "github"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
