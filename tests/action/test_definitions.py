"""action.yml, the workflows, the lock file and the docs agree with the code and with GitHub."""

import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grader.action import github
from grader.action.context import Inputs
from grader.core.settings import Settings
from scripts.recipes import RECIPES
from tests.support.github_openapi import TOOLS, description, example_answer
from tests.support.github_runner import ROOT, metadata

AROUND_STEPS = RECIPES["check"].partition("    steps:\n")[0]
ACTIONLINT = TOOLS / "bin/actionlint"
NOT_INSTALLED = "run scripts/install-test-tools.sh"


def passes(tool, *args, cwd=ROOT):
    program = tool if isinstance(tool, Path) else Path(sys.executable).with_name(tool)
    done = subprocess.run([program, *args], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def workflows(repo):
    """A repository with the Action, its workflows, and each workflow that the docs show."""
    shutil.copytree(ROOT / ".github", repo.root / ".github")
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(ROOT / name, repo.root)
    shutil.copytree(ROOT / "host", repo.root / "host")
    for name, block in RECIPES.items():
        if block.startswith("steps:"):
            block = AROUND_STEPS + textwrap.indent(block, "    ")
        repo.write({f".github/workflows/docs-{name}.yml": block})
    return repo.root


def test_action_yml_fits_githubs_schema():
    passes("check-jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml")


@pytest.mark.skipif(not ACTIONLINT.exists(), reason=NOT_INSTALLED)
def test_workflows_pass_actionlint(workflows):
    for file in workflows.glob(".github/workflows/*"):  # so that inputs are checked too
        file.write_text(re.sub(r"uses: OWNER/mustkeep/?(\w*)@v1", r"uses: ./\1", file.read_text()))
    passes(ACTIONLINT, cwd=workflows)


def test_workflows_pass_zizmor(workflows):
    passes("zizmor", "--offline", "--strict-collection", ".", cwd=workflows)


def test_every_setting_is_an_input():
    own = {
        "json",
        "markdown",
        "html",
        "junit",
        "github-token",
        "comment-id",
        "matrix",
        "pull-request",
    }
    own |= {"history", "history-branch", "merge", "working-directory"}
    assert set(metadata()["inputs"]) == own | {n.replace("_", "-") for n in Settings.model_fields}


def test_absent_inputs_mean_their_declared_defaults(tmp_path):
    inputs = metadata()["inputs"]
    declared = Inputs({f"INPUT_{n.upper()}": item.get("default", "") for n, item in inputs.items()})
    absent = Inputs({})
    assert declared.settings(tmp_path, None) == absent.settings(tmp_path, None)
    assert declared.history == absent.history
    assert declared.history_branch == absent.history_branch


def test_action_yml_describes_every_input_and_output():
    described = metadata()["inputs"] | metadata()["outputs"]
    assert [name for name, item in described.items() if not item["description"].endswith(".")] == []


@pytest.mark.parametrize("python", ["3.11", "3.13", "3.14"])
@pytest.mark.parametrize("runner", ["linux x86_64", "linux aarch64", "darwin arm64"])
def test_the_lock_file_pins_each_runners_dependencies(runner, python):
    platform = dict(zip(["sys_platform", "platform_machine"], runner.split(), strict=True))
    platform |= {"python_version": python, "python_full_version": f"{python}.9"}

    def applying(lines):
        listed = (Requirement(line) for line in lines if not line.startswith("#"))
        return {
            canonicalize_name(item.name): item.specifier
            for item in listed
            if not item.marker or item.marker.evaluate(platform)
        }

    lock = (ROOT / "requirements.lock").read_text()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins, wanted = applying(lock.splitlines()), applying(declared)
    assert "://" not in lock
    for name, allowed in wanted.items():
        assert str(pins[name]).removeprefix("==") in allowed


@pytest.mark.skipif(not (TOOLS / "github-openapi.json").exists(), reason=NOT_INSTALLED)
@pytest.mark.parametrize(
    ("path", "key", "kind", "field"),
    [
        ("pulls/{pull_number}", None, github.PullRequest, "labels"),
        ("commits/{commit_sha}/pulls", 0, github.PullRequest, "merged_at"),
        ("issues/{issue_number}/comments", 0, github.Comment, "updated_at"),
        ("issues/{issue_number}/events", 0, github.IssueEvent, "actor"),
        ("commits/{ref}/check-runs", "check_runs", github.CheckRun, "app"),
        ("actions/runs", "workflow_runs", github.WorkflowRun, "head_repository"),
    ],
)
def test_githubs_own_example_answers_are_understood(path, key, kind, field):
    assert description()
    answer = example_answer(f"/repos/{{owner}}/{{repo}}/{path}")
    item = answer if key is None else answer[0] if key == 0 else answer[key][0]
    assert getattr(kind.model_validate(item), field)
