"""A runner: checks out as actions/checkout does, runs the Action, and reads what it left."""

import base64
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

import yaml

from tests.support.github import READ, REPOSITORY, WRITE
from tests.support.repo import Repo

ROOT = Path(__file__).parents[2]
ENTRYPOINT = [sys.executable, "-E", "-s", str(ROOT / "entrypoint.py")]


@cache
def metadata():
    return yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Step:
    """What the Action left behind."""

    code: int
    log: str
    outputs: dict
    summary: str
    workspace: Path

    @property
    def result(self):
        return self.code, self.outputs["verdict"]

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report"]).read_text())

    @property
    def commands(self):
        """Each workflow command in the log: its name, properties and message."""
        assert "##[" not in self.log
        return [
            (name, dict(each.split("=", 1) for each in given.split(",") if each), unquote(message))
            for name, given, message in re.findall(r"(?m)^\s*::(\S+?)(?: (.*?))?::(.*)$", self.log)
        ]


class Job:
    """One job. `depth` 0 is a full clone, and None is no checkout at all."""

    def __init__(self, site, trigger, key, *, depth=1, ref=None, persist=True, path=".", **fetch):
        self.github, self.trigger = site.github, trigger
        self.folder = Path(tempfile.mkdtemp(prefix="job-", dir=site.origin.root.parent))
        self.workspace, self.temp = self.folder / "workspace", self.folder / "temp"
        self.workspace.mkdir()
        self.temp.mkdir()
        self.key = "" if trigger.from_fork else key
        self.token = self.github.token(READ if trigger.from_fork else WRITE)
        if depth is not None:
            self.checkout = Repo(self.workspace / path)
            self._check_out(ref or trigger.sha, depth, persist, **fetch)

    def run(self, inputs=None, env=None, *, in_process=False):
        """`in_process` spares the interpreter's start."""
        environment = os.environ | self.environment(inputs) | (env or {})
        if in_process:
            return self.read(*_run_here(environment))
        with self.start(environment) as process:
            log, _ = process.communicate()
        return self.read(process.returncode, log)

    def start(self, environment):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(ENTRYPOINT, cwd=self.workspace, env=environment, **output)

    def environment(self, inputs=None):
        """As the runner gives it: every input is set, to its default or to nothing."""
        defaults = {name: each.get("default", "") for name, each in metadata()["inputs"].items()}
        assert set(inputs or {}) <= set(defaults)
        given = defaults | {"api-key": self.key, "github-token": self.token, "matrix": "null"}
        given |= inputs or {}
        (self.temp / "event.json").write_text(json.dumps(self.trigger.payload))
        for name in ("output", "summary"):
            (self.temp / name).write_text("")
        return {f"INPUT_{name.upper()}": str(value) for name, value in given.items()} | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": self.trigger.name,
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_SHA": self.trigger.sha,
            "GITHUB_REF": self.trigger.ref,
            "GITHUB_RUN_ID": str(self.trigger.run),
            "GITHUB_RUN_ATTEMPT": str(self.trigger.attempt),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/prompts.yml@{self.trigger.ref}",
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
            "OPENAI_API_KEY": "",
            "MUSTKEEP_CACHE_DIR": "",
        }

    def read(self, code, log):
        lines = (self.temp / "output").read_text().splitlines()
        outputs = dict(line.split("=", 1) for line in lines)
        assert list(outputs) == list(metadata()["outputs"]), log
        return Step(code, log, outputs, (self.temp / "summary").read_text(), self.workspace)

    def _check_out(self, sha, depth, persist, filter=None):
        url, git = self.github.url, self.checkout.git
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        config = self.checkout.root / ".git/config"
        remote = f'{config.read_text()}[remote "origin"]\nurl = {url}/{REPOSITORY}\n'
        config.write_text(f'{remote}[http "{url}/"]\nextraheader = AUTHORIZATION: basic {basic}\n')
        extent = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        # Only a partial clone needs the server, which takes several times as long as its folder.
        source = ["origin", f"--filter={filter}"] if filter else [self.github.git_dir.as_uri()]
        git("fetch", "-q", "--no-tags", *source, *extent, f"+{sha}:refs/remotes/job")
        git("checkout", "-q", "--detach", sha)
        if not persist:
            git("config", "--unset", f"http.{url}/.extraheader")


def _run_here(environment):
    from grader.action.context import JobContext
    from grader.action.run import run

    with mock.patch.dict(os.environ, environment), contextlib.redirect_stdout(io.StringIO()) as log:
        return run(JobContext.read(os.environ)), log.getvalue()
