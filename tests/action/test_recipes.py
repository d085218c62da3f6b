"""The manual's workflows come from `init`'s source, and their steps do what it says."""

import re

import pytest
import yaml

from scripts.recipes import FILES, PAGES, RECIPES, with_recipes
from tests.action.suite import HARMFUL, UNRELATED


def test_every_workflow_in_the_manual_is_a_current_recipe():
    pages = [path.read_text() for path in PAGES]
    blocks = [item for page in pages for item in re.findall(r"(?s)```ya?ml\n(.*?)```", page)]
    shown = {block for block in blocks if "uses:" in block}
    shown |= {path.read_text() for path in FILES}
    is_current = shown == set(RECIPES.values()) and pages == list(map(with_recipes, pages))
    assert is_current, "change scripts/recipes.py, and run: .venv/bin/python -m scripts.recipes"


def test_the_sharded_workflow_starts_on_the_usual_events():
    usual, sharded = (yaml.safe_load(RECIPES[name])[True] for name in ("check", "shards"))
    assert usual == sharded  # YAML 1.1 reads `on` as true
    assert {"merge_group", "workflow_dispatch"} < set(sharded)


def own_inputs(job, values):
    """The inputs of mustkeep's step in a job of the sharded recipe, with its expressions filled."""
    text = re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values.get(found[1], ""), RECIPES["shards"])
    steps = yaml.safe_load(text)["jobs"][job]["steps"]
    [inputs] = (step["with"] for step in steps if step.get("id") or "merge" in step["with"])
    return {name: value or "" for name, value in inputs.items()}


@pytest.mark.parametrize("start", ["queue", "manual", "push"])
def test_the_sharded_workflow_fails_a_harmful_edit(site, job, provider, start):
    site.open(HARMFUL)
    values = {"secrets.OPENAI_API_KEY": provider.key}
    if start == "manual":
        values["inputs.pull-request"] = "1"
        event = site.trigger("workflow_dispatch", {"inputs": {"pull-request": "1"}})
    else:
        event = site.enqueue() if start == "queue" else site.merge()
    merging = job(event)
    for shard in "1234":
        inputs = own_inputs("shard", values | {"matrix.shard": shard})
        report = job(event).run(inputs, in_process=True).report
        merging.checkout.write({f"mustkeep-shards/{inputs['json']}": report})
    step = merging.run(own_inputs("prompts", values) | {"api-key": ""}, in_process=True)
    assert step.result == (1, "fail")


def test_the_saved_folder_is_the_cache_and_a_skipped_run_has_none(site, job):
    saved = yaml.safe_load(RECIPES["check"])["jobs"]["prompts"]["steps"][-1]["with"]["path"]
    for edit, verdict in ((HARMFUL, "fail"), (UNRELATED, "skipped")):
        running = job(site.open(edit))
        assert running.run(in_process=True).outputs["verdict"] == verdict
        folder = running.temp / saved.removeprefix("${{ runner.temp }}/")
        assert any(folder.rglob("*")) == (verdict != "skipped")
