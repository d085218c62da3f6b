"""Writes the manual's workflows from the parts that `init` uses: python -m scripts.recipes

A recipe is the block of YAML below a line `<!-- recipe: NAME -->`, or a file of docs/workflows/.
"""

import re
import textwrap
from pathlib import Path

from grader.authoring.workflow import (
    ACTION,
    CHECKOUT,
    PERMISSIONS,
    PULL_REQUEST,
    cached_check,
    events,
    step,
    steps,
    workflow,
)

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
KEY = "api-key: ${{ secrets.OPENAI_API_KEY }}"
_SHARD = "${{ matrix.shard }}"
# What action.yml would give, which a step with an image lacks.
_DEFAULTS = ["github-token: ${{ github.token }}", "matrix: ${{ toJSON(matrix) }}"]
_HISTORY_JOB = """\
name: Prompt history
on:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * 1"

permissions: {}

jobs:
  record:
    runs-on: ubuntu-latest
    permissions:
      contents: write # the history branch
      pull-requests: read # the accept label
      actions: read
    steps:
"""
_SHARD_JOB = """
permissions:
  contents: read
  pull-requests: read # the pull request of a manual run

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
"""
_MERGE_JOB = f"""
  prompts:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
{textwrap.indent(PERMISSIONS, "    ")}    steps:
"""


def _shards() -> str:
    report = f"shard-{_SHARD}.json"
    inputs = [KEY, PULL_REQUEST, f"shard: {_SHARD}/4", f"json: {report}"]
    upload = [f"name: shard-{_SHARD}", f"path: {report}", "overwrite: true"]
    download = ["pattern: shard-*", "path: mustkeep-shards", "merge-multiple: true"]
    parts = [
        events(),
        _SHARD_JOB,
        CHECKOUT,
        cached_check(ACTION, inputs, prefix=f"shard-{_SHARD}-mustkeep-"),
        step("actions/upload-artifact@v6", upload, "if: always()"),
        _MERGE_JOB,
        CHECKOUT,
        step("actions/download-artifact@v7", download),
        step(ACTION, [PULL_REQUEST, "merge: mustkeep-shards/*.json"]),
    ]
    return "".join(parts)


def _only_steps(text: str) -> str:
    return textwrap.dedent(f"    steps:\n{text}")


RECIPES = {
    "check": workflow(),
    "host": _only_steps(steps(runs_commands=True)),
    "history": _HISTORY_JOB + CHECKOUT + cached_check(ACTION, [KEY, "history: true"]),
    "shards": _shards(),
    "image": _only_steps(step("docker://REGISTRY/OWNER/mustkeep:v1", [KEY, *_DEFAULTS])),
}
FILES = {ROOT / f"docs/workflows/{name}.yml": RECIPES[name] for name in RECIPES if name != "check"}


def with_recipes(page: str) -> str:
    block = r"(?s)(<!-- recipe: (\w+) -->\n```yaml\n).*?```"
    return re.sub(block, lambda found: f"{found[1]}{RECIPES[found[2]]}```", page)


if __name__ == "__main__":
    for path, text in FILES.items():
        path.write_text(text, encoding="utf-8")
    for path in PAGES:
        path.write_text(with_recipes(path.read_text(encoding="utf-8")), encoding="utf-8")
