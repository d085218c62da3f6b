"""host/action.yml. `python -m benchmarks.host_action` runs all of it, under act."""

import os
import subprocess
import sys

import yaml

from host.generate import HOST, host_action
from tests.action.suite import HARMFUL
from tests.action.test_definitions import passes


def test_it_has_the_inputs_and_outputs_of_action_yml():
    is_current = (HOST / "action.yml").read_text() == host_action()
    assert is_current, "host/action.yml is out of date; run: .venv/bin/python host/generate.py"


def test_it_fits_githubs_schema():
    passes("check-jsonschema", "--builtin-schema", "vendor.github-actions", "host/action.yml")


def test_its_step_hands_the_inputs_to_the_action(site, job):
    run = job(site.open(HARMFUL))
    given = run.environment({"max-samples": 2, "samples": 2, "json": "out.json"})
    step = yaml.safe_load(host_action())["runs"]["steps"][-1]
    environment = {name: value for name, value in given.items() if not name.startswith("INPUT_")}
    for name, expression in step["env"].items():
        environment[name] = given.get(f"INPUT_{expression.strip('${ }').partition('.')[2].upper()}")
    environment |= {"MUSTKEEP_PYTHON": sys.executable, "GITHUB_ACTION_PATH": str(HOST)}
    done = subprocess.run(
        ["bash", "-c", step["run"]],
        cwd=run.workspace,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    result = run.read(done.returncode, done.stdout)
    assert (result.result, result.outputs["report"]) == ((1, "fail"), "out.json")
