"""Records a chunk-and-merge chain in front of the real local model, and traces a cut in its tokens.

    python -m benchmarks.local_chain

The model is the one that `local` names, served by llama.cpp on loopback with one thread.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.sdks import APPS, keep_to_loopback
from grader.local.summariser import DEFAULT_MODEL
from tests.support import llama_server
from tests.support.repo import Repo
from tests.support.suites import BUYER, PRICE, evaluate, fixture

DOCUMENT = (
    "Halden will buy the harbour of Tromvik from the town. The price is $1.8 billion.\n\n"
    "The handover is on 31 March 2028. The port authority must first agree to the sale."
)
HANDOVER = {"label": "handover", "kind": "date", "value": "2028-03-31"}
OLD, NEW = "max_tokens=80", "max_tokens=12"


def main():
    keep_to_loopback()
    llama_server.install(DEFAULT_MODEL)
    source = (APPS / "chunk_and_merge.py").read_text()
    config = {"command": f"{shlex.quote(sys.executable)} app.py", "record": True}
    with (
        tempfile.TemporaryDirectory() as root,
        llama_server.serving(Path(root, "llama.log"), DEFAULT_MODEL) as address,
    ):
        os.environ.update(OPENAI_BASE_URL=address, OPENAI_API_KEY=llama_server.KEY)
        repo = Repo(Path(root, "repo"))
        harbour = fixture(BUYER, PRICE, HANDOVER, text=DOCUMENT)
        repo.commit({"app.py": source, "mustkeep.yml": config, "fixtures/harbour.json": harbour})
        repo.write({"app.py": source.replace(OLD, NEW)})
        flags = ("--allow-commands", "--fixtures", "fixtures", "--explain", "--concurrency", 2)
        for _ in ("first run", "re-run"):
            done = evaluate(repo, *flags, installed=True)
            print(done.stdout, done.report["suites"][0]["diff"], sep="\n", flush=True)
    sys.exit(done.returncode != 1)


if __name__ == "__main__":
    main()
