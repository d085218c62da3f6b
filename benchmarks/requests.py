"""Compares the body of `show --json` with the one that the application's real SDK sends.

    python -m benchmarks.requests FOLDER [WORD...]

The SDKs are installed in FOLDER, if it does not exist. Words choose among the applications of
`request_apps/`. Each is run against a loopback server, which keeps its request and refuses it.
"""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from benchmarks.sdks import install, keep_to_loopback
from tests.support.provider import Provider, api_error
from tests.support.repo import Repo
from tests.support.suites import DOCUMENT, PRICE, fixture

BATCHES = sorted(Path(__file__).with_name("request_apps").glob("*.txt"))
ADDRESSES = """OPENAI_BASE_URL AZURE_OPENAI_ENDPOINT ANTHROPIC_BASE_URL ANTHROPIC_API_BASE
    GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE OLLAMA_HOST OLLAMA_API_BASE OLLAMA_BASE_URL GROQ_BASE_URL
    GROQ_API_BASE AZURE_API_BASE AWS_ENDPOINT_URL_BEDROCK_RUNTIME AWS_BEDROCK_RUNTIME_ENDPOINT"""
KEYS = """OPENAI_API_KEY AZURE_OPENAI_API_KEY AZURE_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY
    GOOGLE_GENERATIVE_AI_API_KEY GROQ_API_KEY AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"""
RUN_PYTHON = """
import asyncio, inspect, runpy, sys
app = runpy.run_path(sys.argv[1])
result = (app.get("run") or app["summarise"])(sys.argv[2])
inspect.iscoroutine(result) and asyncio.run(result)
"""
RUN_NODE = """
const app = await import(process.argv[1]);
await (app.run ?? app.summarise)(process.argv[2]);
"""


def sent_by(app, sdks):
    """Runs the application, and gives the body of its first request for text."""
    with Provider(lambda _: api_error(400, "That is all that was wanted.")) as server:
        variables = dict.fromkeys(ADDRESSES.split(), server.origin)
        variables |= dict.fromkeys(KEYS.split(), server.key) | {"AWS_REGION": "us-east-1"}
        # Some clients refuse to start beside the variables of both.
        chosen = {"OPENAI_BASE_URL": ""} if "azure" in app.name else {"OPENAI_API_TYPE": "openai"}
        command = [sdks / "sdk/bin/python", "-P", "-c", RUN_PYTHON]
        if app.suffix == ".ts":
            command = ["node", "--import", "tsx", "--input-type=module", "-e", RUN_NODE]
        environment = {**os.environ, **variables, **chosen}
        done = subprocess.run(
            [*command, app, DOCUMENT], cwd=app.parent, env=environment, capture_output=True
        )
    asked = [request.body for request in server.requests if "Halden" in str(request.body)]
    return asked[0] if asked else sys.exit(f"{app.name} sent nothing: {done.stderr.decode()}")


def shown(repo, name):
    """Gives the request of `show --json`, with no gateway in the way."""
    config = {"prompt": f"{name}#summarise", "fixtures": "fixtures"}
    repo.write({"mustkeep.yml": config, "fixtures/harbour.json": fixture(PRICE)})
    done = repo.mustkeep("show", "--json")
    if done.returncode:
        return {"body": None, "warnings": [done.stdout + done.stderr]}
    return json.loads(done.stdout)["requests"][0]


def lines(body):
    """Only the order of a schema's fields counts, as it does for a model."""

    def ordered(pairs):
        return {k: list(v.items()) if k == "properties" else v for k, v in pairs}

    plain = json.loads(json.dumps(body), object_pairs_hook=ordered, parse_int=float)
    return json.dumps(plain, indent=1, sort_keys=True).splitlines()


def main():
    sdks, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if not sdks.exists():
        install(sdks)
    keep_to_loopback()
    os.environ["AZURE_OPENAI_ENDPOINT"] = os.environ["OPENAI_BASE_URL"]  # so that is no gateway
    tried, equal = Counter(), Counter()
    for batch in BATCHES:
        for name, source in re.findall(r"(?ms)^=== (\S+)\n(.*?)(?=^===|\Z)", batch.read_text()):
            if not all(word in f"{batch.name} {name}" for word in words):
                continue
            with tempfile.TemporaryDirectory() as root:
                repo = Repo(Path(root, "repo"))
                repo.commit({name: source, "package.json": {"type": "module"}})
                request = shown(repo, name)
                (repo.root / "node_modules").symlink_to(sdks / "node/node_modules")
                real = sent_by(repo.root / name, sdks)
            difference = list(difflib.unified_diff(lines(real), lines(request["body"]), n=2))
            group = batch.stem, "Own SDK" if name.startswith("sdk_") else "Framework"
            tried[group] += 1
            equal[group] += not difference
            if difference:
                print(name, *difference[2:], *request["warnings"], sep="\n", file=sys.stderr)
    table = [(*group, equal[group], count) for group, count in tried.items()]
    print(tabulate(table, ["Batch", "Called through", "Equal", "Applications"], "github"))


if __name__ == "__main__":
    main()
