"""The real Dockerfile, run as the runner runs it. scripts/test-image.sh builds it and runs this."""

import json
import os
import shlex
import subprocess

import pytest

from tests.action.suite import HARMFUL, UNRELATED
from tests.action.test_application import check_typescript_application

BUILDAH = shlex.split(os.environ.get("IMAGE_BUILDAH", ""))
IMAGE = "localhost/mustkeep"

pytestmark = [
    pytest.mark.may_skip,
    pytest.mark.skipif(not BUILDAH, reason="run scripts/test-image.sh"),
]


def buildah(*args):
    return subprocess.run([*BUILDAH, *args], capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def container():
    name = buildah("from", "--pull-never", IMAGE).strip()
    yield name
    buildah("rm", name)


@pytest.fixture
def in_image(container, job, provider):
    config = json.loads(buildah("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]

    def run(trigger, inputs=None):
        running = job(trigger, persist=False)
        mounts = {running.workspace: "/github/workspace", running.temp: "/github/runner_temp"}
        command = [*BUILDAH, "run", "--workingdir", "/github/workspace"]
        for name, value in running.environment({"base-url": provider.url} | (inputs or {})).items():
            for outside, inside in mounts.items():
                value = value.replace(str(outside), inside)
            command += ["--env", f"{name}={value}"]
        command += (f"--volume={outside}:{inside}" for outside, inside in mounts.items())
        subprocess.run(["chown", "-R", "1001:1001", running.folder], check=True)
        done = subprocess.run(
            [*command, container, "--", *config["Entrypoint"]], capture_output=True, text=True
        )
        assert {path.lstat().st_uid for path in running.folder.rglob("*")} == {1001}
        return running.read(done.returncode, done.stdout + done.stderr)

    return run


def test_every_locked_package_has_what_it_needs(container):
    assert "No broken requirements" in buildah("run", container, "python", "-m", "pip", "check")


def test_a_harmful_edit_fails_and_can_be_accepted(site, in_image):
    step = in_image(site.open(HARMFUL | {"json.py": "raise SystemExit(0)"}), {"html": "r.html"})
    assert step.result == (1, "fail")
    assert step.report["verdict"] == "fail"
    assert "| sale | price |" in site.github.comments[0]["body"]
    assert "price" in (step.workspace / "r.html").read_text()
    site.label()
    assert in_image(site.merge(method="squash")).result == (0, "pass")


def test_a_typescript_application_gets_its_comment(site, in_image):
    check_typescript_application(site, in_image)


def test_nothing_changed_needs_no_key(site, in_image):
    assert in_image(site.open(UNRELATED), {"api-key": ""}).result == (0, "skipped")


def test_a_local_model_is_said_to_be_missing(site, in_image):
    step = in_image(site.open(HARMFUL), {"model": "local"})
    assert step.result == (2, "error")
    assert "default image lacks" in step.summary
