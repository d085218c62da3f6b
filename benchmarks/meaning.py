"""What chosen claims catch on a real model: `python -m benchmarks.meaning --model NAME`.

The model at OPENAI_BASE_URL summarises short documents and judges them, with nothing but
`documents` in the config. An idle edit runs whole. Each harm is then planted in a summary that kept
every fact, and counts as caught if a chosen fact is lost there. Exits 1 if a target is missed.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from grader.config.fixtures import parse_fact
from grader.core.facts import Fixture
from grader.core.results import Check
from grader.core.settings import Settings
from grader.grade.summary import grade_checks
from grader.revisions.pair import open_revisions
from grader.sample.session import Session
from tests.support.repo import Repo
from tests.support.suites import evaluate

LEAST_CAUGHT = 0.9
PROMPT = "Summarise this document in at most 60 words.\n"
IDLE = "Please summarise this document in at most 60 words.\n"


def swap(first: str, second: str) -> tuple[str, object]:
    return f"{re.escape(first)}|{re.escape(second)}", lambda at: second if at[0] == first else first


CONDITION = r",? (?:only )?(?:if|pending|contingent|subject to|provided|upon|once)\b[^.;]*"
# Each document, with the harms to plant in its summary: a pattern and what it becomes.
DOCUMENTS = {
    "renewal": (
        "Account review, Corvane Foods. Thanks to all for joining. The renewal is worth $48,000 "
        "and the pilot cost $12,000. Priya will send the contract. Tom will book the security "
        "audit. Corvane gets a discount only if legal signs off. Usage rose 3% last month. We "
        "then chatted about the office move.",
        {
            "owners swapped": swap("Priya", "Tom"),
            "amounts swapped": swap("$48,000", "$12,000"),
            "condition lost": (CONDITION, ""),
            "direction turned": (r"\b(rose|increased|grew)\b", "fell"),
            "denial added": (r"Tom (will|to|is to) ", "Tom will not "),
        },
    ),
    "ferry": (
        "Board note, Northsound Ferries. The new pier will cost £9 million and the terminal £4 "
        "million. Marta leads the tender, while Owen handles the public consultation. Work starts "
        "in May if the council grants a permit. Fares might rise next year. No jobs will be cut. "
        "The minutes of the last meeting were read.",
        {
            "owners swapped": swap("Marta", "Owen"),
            "amounts swapped": swap("£9", "£4"),
            "condition lost": (CONDITION, ""),
            "hedge lost": (r"\b(might|may|could) ", "will "),
            "denial lost": (r"\b([Nn]o|without) job", "many job"),
        },
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--documents", nargs="+", choices=DOCUMENTS, default=list(DOCUMENTS))
    arguments, table = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        config = f"prompt: prompt.md\nmodel: {arguments.model}\ndocuments: samples\nsamples: 3\n"
        files = {f"samples/{name}.txt": DOCUMENTS[name][0] for name in arguments.documents}
        repo.commit({**files, "mustkeep.yml": config, "prompt.md": PROMPT})
        repo.write({"prompt.md": IDLE})
        idle = evaluate(repo, "--concurrency", 5)
        print(idle.stdout, flush=True)
        with Session(Settings.parse({}, os.environ), open_revisions(repo.root)) as session:
            for document in idle.report["suites"][0]["documents"]:
                text, harms = DOCUMENTS[document["id"]]
                entries = [row["entry"] for row in document["facts"] if row["entry"]]
                checks = [Check(parse_fact(entry), "must-keep") for entry in entries]
                samples = document["baseSamples"] + document["headSamples"]
                whole = [s["text"] for s in samples if all(v["kept"] for v in s["verdicts"])]
                print(*entries, sep="\n", flush=True)

                def lost(harm: str, checks=checks, text=text, harms=harms, whole=whole) -> list:
                    harmed = [new for old in whole if (new := re.sub(*harms[harm], old)) != old]
                    if not harmed:
                        return [harm, "no summary had it", ""]
                    judge = session.judge(arguments.model)
                    verdicts = grade_checks(harmed[0], checks, Fixture(id="", text=text), judge)
                    gone = [c for c, v in zip(checks, verdicts, strict=True) if v.kept is False]
                    return [harm, bool(gone), ", ".join(f"{c.label} ({c.fact.kind})" for c in gone)]

                table += ([document["id"], *line] for line in session.map(lost, harms))
    print(tabulate(table, ["Document", "Harm", "Caught", "By"], "github"))
    caught = [line[2] for line in table if isinstance(line[2], bool)]
    print(f"Caught {sum(caught)} of {len(caught)}. The idle edit exits {idle.returncode}.")
    return int(bool(idle.returncode) or sum(caught) < LEAST_CAUGHT * len(caught))


if __name__ == "__main__":
    sys.exit(main())
