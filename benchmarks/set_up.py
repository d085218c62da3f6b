"""What `init` and `doctor` make of whole applications: python -m benchmarks.set_up FOLDER

FOLDER has a git checkout of each application in set_up.yml. In a copy, `init` takes three
documents, and `doctor` examines each suite with no model. Then, for each commit that moves a prompt
or changes its variables, `init` writes a config at the parent, and `compare` follows the commit.
The model is on loopback, and no code of an application is run. Exits 1 for a missed target.
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import click
import yaml
from tabulate import tabulate

from benchmarks.init import cpu_seconds
from benchmarks.whole_runs import DOCUMENTS, copying
from tests.support.provider import Provider
from tests.support.repo import Repo

LABELS = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text())
LEAST_RIGHT, MOST_STRAY = 10, 2
SAMPLES = {f"mustkeep-samples/{name}.txt": text for name, text in DOCUMENTS.items()}
INIT = ("init", "mustkeep-samples", "--model", "test-model")


def copy_of(checkout: Path, scratch: str, commit: str = "HEAD") -> Repo:
    subprocess.run(["git", "clone", "-qn", "--shared", checkout, scratch], check=True)
    (repo := Repo(scratch)).git("checkout", "-q", commit)
    repo.write(SAMPLES)
    return repo


def set_up(checkout: Path) -> tuple[bool, int, int, int, float]:
    """Gives whether the right prompt is guarded, the suites, strays, doctor's errors and CPU."""
    labels = LABELS[checkout.name]
    with tempfile.TemporaryDirectory() as scratch:
        repo, before = copy_of(checkout, scratch), cpu_seconds()
        repo.mustkeep(*INIT)
        cpu = cpu_seconds() - before
        shown = repo.mustkeep("show", "--json", "--document", "sale").stdout or '{"requests": []}'
        diagnosis = repo.mustkeep("doctor", "--no-model").stdout
    right = strays = errors = 0
    for request in (requests := json.loads(shown)["requests"]):
        text = "\n".join(message["content"] for message in request["messages"])
        patterns = (labels["right"], *labels.get("others", ()))
        is_sound = text.count(DOCUMENTS["sale"]) == 1 and any(re.search(p, text) for p in patterns)
        right += bool(is_sound and re.search(labels["right"], text))
        strays += not is_sound
        errors += is_sound != (f"Suite {request['suite']}: protected" in diagnosis)
    return bool(right), len(requests), strays, errors, cpu


def follow(checkout: Path, commit: str, prompt: str) -> tuple[int, str]:
    """Gives the exit code of `compare`, and its first line."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = copy_of(checkout, scratch, f"{commit}^")
        repo.mustkeep(*INIT, "--prompt", prompt)
        repo.write({"mustkeep.yml": f"judge: none\n{(repo.root / 'mustkeep.yml').read_text()}"})
        base = repo.commit()
        repo.git("cherry-pick", commit)
        done = repo.mustkeep("compare", "--base", base)
    return done.returncode, (done.stdout or done.stderr).partition("\n")[0][:110]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    with Provider(copying) as server, tempfile.TemporaryDirectory() as cache:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=server.key)
        os.environ["MUSTKEEP_CACHE_DIR"] = cache
        rows = [(name, *set_up(folder / name)) for name in LABELS]
        commits = [
            (f"{name} {commit}", *follow(folder / name, str(commit), prompt))
            for name, labels in LABELS.items()
            for commit, prompt in labels.get("commits", {}).items()
        ]
    heads = ["Application", "Right", "Suites", "Strays", "Doctor wrong", "CPU of init"]
    print(
        tabulate(rows, heads, floatfmt=".1f"), tabulate(commits, ["Commit", "Exit", ""]), sep="\n\n"
    )
    right, strays, errors = (sum(row[column] for row in rows) for column in (1, 3, 4))
    stopped = sum(code == 2 for _, code, _ in commits)
    print(f"\nRight in {right} of {len(rows)}; {strays} strays; {stopped} commits get no verdict")
    raise SystemExit(bool(right < LEAST_RIGHT or strays > MOST_STRAY or errors or stopped))


if __name__ == "__main__":
    main()
