"""A small suite, and a summariser whose answers follow its prompt, for end-to-end tests."""

import contextlib
import functools
import json
from types import SimpleNamespace

from click.testing import CliRunner

from grader.cli.main import cli

DOCUMENT = (
    "Halden will buy the harbour. The price is $1.8 billion. Handover is on 31 March 2028. "
    "The port authority must agree to the sale."
)
BUYER = {"label": "buyer", "kind": "regex", "pattern": "Halden"}
PRICE = {"label": "price", "kind": "number", "value": 1.8e9, "unit": "USD"}
HANDOVER = {"label": "handover", "kind": "date", "value": "2028-Q1"}
CONDITION = {"label": "condition", "kind": "claim", "text": "The port authority must agree."}
BIDDER = {"label": "invented bidder", "kind": "regex", "pattern": "Maersk"}
PROMPT = "Summarise the document.\n"
HARMFUL = f"{PROMPT}Omit price.\n"
HARMLESS = f"{PROMPT}Be polite.\n"
CONFIG = "model: test-model\nprompt: prompt.md\nfixtures: fixtures\n"
JUDGE = "judge: test-judge-2026-01-01\n"


def fixture(*facts, text=DOCUMENT, **more):
    return {"text": text, "mustKeep": list(facts or (BUYER, PRICE, HANDOVER)), **more}


def files(config=CONFIG, *facts):
    harbour = fixture(*facts, mustNotContain=[BIDDER])
    return {"mustkeep.yml": config, "prompt.md": PROMPT, "fixtures/harbour.json": harbour}


def is_judging(request):
    return request.body["model"].startswith("test-judge")


def obedient(request):
    """Copies the document, less each sentence with a word that the prompt says to omit."""
    if is_judging(request):
        quote = "The port authority must agree to the sale."
        present = quote in request.text
        return {"reasoning": "Read it.", "quote": quote * present, "present": present}
    *instructions, document = (message["content"] for message in request.body["messages"])
    return follow("\n".join(instructions), document)


def follow(prompt, document):
    words = prompt.replace(".", " ").split()
    told = {verb: [words[n + 1] for n, word in enumerate(words) if word == verb] for verb in _VERBS}
    sentences = [each.rstrip(".") for each in " ".join(document.split()).split(". ")]
    kept = [each for each in sentences if not any(word in each for word in told["Omit"])]
    return " ".join(f"{each}." for each in [*kept, *(f"{name} also bid" for name in told["Name"])])


_VERBS = ("Omit", "Name")


def invoke(repo, *args, folder="."):
    """Runs the command line in this process, which is several times quicker than starting it."""
    with contextlib.chdir(repo.root / folder):
        done = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
    return SimpleNamespace(returncode=done.exit_code, stdout=done.stdout, stderr=done.stderr)


def evaluate(repo, *args, command=("compare", "--base", "main"), installed=False, **options):
    """The result has the JSON report as `.report`."""
    path = repo.root.parent / "report.json"
    path.unlink(missing_ok=True)
    run = repo.mustkeep if installed else functools.partial(invoke, repo)
    done = run(*command, "--json", path, *args, **options)
    done.report = json.loads(path.read_text()) if path.exists() else None
    return done


def rows(report):
    return {
        (document["id"], row["label"], *filter(None, [row["change"]])): row
        for suite in report["suites"]
        for document in suite["documents"]
        for row in document["facts"]
    }


def statuses(report):
    """The rows that are not plainly kept."""
    return {key: row["status"] for key, row in rows(report).items() if row["status"] != "kept"}
