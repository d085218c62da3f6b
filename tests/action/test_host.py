"""host/action.yml. `python -m benchmarks.host_action` runs all of it, under act."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from host.generate import HOST, host_action
from tests.action.suite import HARMFUL
from tests.action.test_definitions import passes


def test_it_has_the_inputs_and_outputs_of_action_yml():
    is_current = (HOST / "action.yml").read_text() == host_action()
    assert is_current, "host/action.yml is out of date; run: .venv/bin/python host/generate.py"


def test_it_fits_githubs_schema():
    passes("check-jsonschema", "--builtin-schema", "vendor.github-actions", "host/action.yml")


@pytest.fixture
def install(tmp_path):
    """Runs install.sh on a lock of the test's own, with no package index."""
    script = shutil.copytree(HOST, tmp_path / "action/host") / "install.sh"
    variables = {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "output")}
    variables |= {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    variables["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

    def run(lock):
        (tmp_path / "action/requirements.lock").write_text(lock)
        options = {"env": os.environ | variables, "capture_output": True, "text": True}
        return subprocess.run(["bash", script], **options)

    return run


def test_it_installs_once_a_job_into_a_python_of_its_own(install, tmp_path):
    assert install("# nothing").returncode == 0
    python = (tmp_path / "output").read_text().strip().removeprefix("python=")
    packages = [python, "-c", "import importlib.metadata as m; print(*m.distributions())"]
    assert subprocess.check_output(packages, cwd=tmp_path).strip() == b""
    (left := Path(python).with_name("left")).touch()
    assert install("# nothing").returncode == 0
    assert left.exists()


def test_a_failed_install_is_explained_and_never_taken_for_a_whole_one(install):
    for _ in range(2):
        done = install("pyyaml==0.0.0")
        assert done.returncode != 0
        assert "::error::mustkeep could not install" in done.stdout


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
    assert result.result == (1, "fail")
    assert result.outputs["report"] == "out.json"
