"""Runs host/action.yml under act, on a Node application and against the loopback GitHub.

act opens a socket to a public address, so this runs cut off from the network, as root on Linux:

    pip download --only-binary :all: --no-deps -r requirements.lock -d WHEELS
    unshare -n python -m benchmarks.host_action ACT WHEELS
"""

import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.action.suite import FIXTURE
from tests.support.github import REPOSITORY
from tests.support.github_runner import ROOT, Job
from tests.support.github_site import Site

APPLICATION = "console.log(require('tidy')(require('fs').readFileSync(0, 'utf8')){});\n"
WORKFLOW = """\
on: pull_request
jobs:
  prompts:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: |
          mkdir -p node_modules/tidy
          echo 'module.exports = (text) => text.trim()' > node_modules/tidy/index.js
          (command -v python3; python3 -m pip freeze) > "$RUNNER_TEMP/before"
      - id: check
        uses: OWNER/mustkeep/host@v1
        with:
          allow-commands: true
      - if: always()
        run: |
          (command -v python3; python3 -m pip freeze) | cmp - "$RUNNER_TEMP/before"
          echo "verdict=${{ steps.check.outputs.verdict }}"
"""
FILES = {
    ".gitignore": "node_modules\n",
    ".github/workflows/prompts.yml": WORKFLOW,
    "app.js": APPLICATION.format(""),
    "mustkeep.yml": "id: digest\ncommand: node app.js\nwatch: [app.js]\nfixtures: fixtures/\n",
    "fixtures/sale.json": FIXTURE,
}
EDITS = {
    "fail": {"app.js": APPLICATION.format(".split(' for ')[0]")},
    "pass": {"app.js": APPLICATION.format(".trimEnd()")},
}
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def keep_to_loopback() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("run this with unshare -n")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def run_act(act: str, wheels: str, job: Job) -> subprocess.CompletedProcess[str]:
    (job.temp / "event.json").write_text(json.dumps(job.trigger.payload))
    variables = {
        "GITHUB_API_URL": job.github.api_url,
        "GITHUB_SERVER_URL": job.github.url,
        "GITHUB_REPOSITORY": REPOSITORY,
        "OPENAI_BASE_URL": "http://127.0.0.1:9/v1",
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheels,
        "PIP_FIND_LINKS": wheels,
    }
    command = [act, "pull_request", "-e", job.temp / "event.json", "--pull=false"]
    command += ["-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"]
    command += ["--no-cache-server", "--action-offline-mode", "-s", f"GITHUB_TOKEN={job.token}"]
    command += ["--local-repository", f"OWNER/mustkeep@v1={job.folder.parent / 'action'}"]
    command += [word for name, value in variables.items() for word in ("--env", f"{name}={value}")]
    own = {"PATH": os.environ["PATH"], "HOME": str(job.temp), "ACT_DISABLE_VERSION_CHECK": "1"}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=job.workspace, env=own, **output)


def main(act: str, wheels: str) -> None:
    keep_to_loopback()
    with tempfile.TemporaryDirectory() as folder:
        export = ["git", "checkout-index", "--all", f"--prefix={folder}/action/"]
        subprocess.run(export, cwd=ROOT, check=True)
        site = Site(Path(folder), FILES)
        with site.github:
            for number, (verdict, edit) in enumerate(EDITS.items(), 1):
                done = run_act(act, str(Path(wheels).resolve()), Job(site, site.open(edit), key=""))
                assert f"| verdict={verdict}" in done.stdout, done.stdout
                assert bool(done.returncode) == (verdict == "fail"), done.stdout
                assert len(site.github.comments) == number, done.stdout
                print(verdict, *re.findall(r"(\w+ mustkeep \[.*\])", done.stdout), sep="; ")


if __name__ == "__main__":
    main(*sys.argv[1:])
