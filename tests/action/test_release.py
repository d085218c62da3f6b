"""The release workflow's own scripts, run in a real repository."""

import os
import re
import subprocess
import tomllib

import pytest
import yaml

from tests.support.github_runner import ROOT
from tests.support.repo import Repo

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())
STEPS = {step.get("name"): step.get("run") for step in WORKFLOW["jobs"]["release"]["steps"]}


@pytest.fixture
def release(repo, tmp_path):
    """Tags a new commit and runs the steps that need no Docker. Gives where origin's `v1` is."""
    origin = Repo(tmp_path / "origin")
    repo.git("remote", "add", "origin", str(origin.root))
    output = tmp_path / "output"

    def step(name, **variables):
        command = ["bash", "-e", "-c", STEPS[name]]
        subprocess.run(command, cwd=repo.root, env=os.environ | variables, check=True)

    def run(version, tag=None):
        repo.commit({"pyproject.toml": f'[project]\nversion = "{version}"\n'}, version)
        repo.git("tag", tag := tag or f"v{version}")
        output.write_text("")
        step("Check the version", GITHUB_REF_NAME=tag, GITHUB_OUTPUT=str(output))
        if major := output.read_text().removeprefix("major=").strip():
            step("Move the major tag", MAJOR=major, TOKEN="unused")
        return origin.git("log", "-1", "--format=%s", "v1")

    return run


def test_the_major_tag_follows_its_newest_release(release):
    versions = ["1.9.0", "1.10.0", "1.9.1", "2.0.0"]
    assert list(map(release, versions)) == ["1.9.0", "1.10.0", "1.10.0", "1.10.0"]


def test_a_tag_that_is_not_the_packages_version_is_refused(release):
    with pytest.raises(subprocess.CalledProcessError):
        release("1.0.0", tag="v1.0.1")


@pytest.mark.parametrize(("major", "tags"), [("v1", ["v1.2.0", "v1"]), ("", ["v1.2.0"])])
def test_the_image_gets_the_major_tag_only_with_the_newest_release(major, tags):
    variables = {"REGISTRY": "registry.invalid", "GITHUB_REPOSITORY": "Acme/MustKeep"}
    variables |= {"GITHUB_REF_NAME": "v1.2.0", "MAJOR": major, "TOKEN": "secret"}
    script = f'docker() {{ echo "$@"; }}\n{STEPS["Publish the image"]}'
    calls = subprocess.check_output(["bash", "-ec", script], env=os.environ | variables, text=True)
    assert re.findall("push (.*)", calls) == [f"registry.invalid/acme/mustkeep:{t}" for t in tags]
    assert "secret" not in calls


def test_the_docs_name_the_packages_major_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "".join(page.read_text() for page in pages)
    named = set(re.findall(r"mustkeep(?:/host)?[@:]v(\d+)", text))
    assert named == {version.partition(".")[0]}
