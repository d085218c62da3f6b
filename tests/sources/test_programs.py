"""Real programs in their copies: their dependencies, their crashes, and what they leave behind."""

import errno
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from grader.core.errors import CallError, StopError
from grader.sources import process
from tests.sources.test_command_target import head, run, work
from tests.support.repo import MUSTKEEP
from tests.support.suites import fixture

PYTHON = shlex.quote(sys.executable)
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("tree", [head, work])
def test_ignored_dependencies_are_there_and_other_ignored_files_are_not(repo, tree):
    ignored = "node_modules\n.venv\nenv311\nvendor/lib\n.env\ndist"
    repo.commit({".gitignore": ignored, "web/app": "", "vendor/README": ""})
    lent = ["web/node_modules/@a/b/x", ".venv/x", "env311/pyvenv.cfg", "vendor/lib/x"]
    repo.write(dict.fromkeys([*lent, ".env", "dist/x"], "1"))
    assert run(f"test ! -e .env -a ! -e dist && cat {' '.join(lent)}", tree(repo)) == "1111"
    assert all((repo.root / path).exists() for path in lent)


def test_base_is_not_lent_vendored_code_that_head_adds(repo):
    repo.commit({"vendor/old": ""})
    base = head(repo)
    repo.commit({"vendor/new": ""})
    assert run("ls vendor", base) == "old"


@needs_node
def test_a_workspace_package_is_the_revision_s_own(repo):
    app = "console.log(require('@acme/core'), require('left'))"
    repo.commit({".gitignore": "node_modules", "app.js": app})
    repo.commit({"core/index.js": "module.exports = 'old'"})
    repo.write({"core/index.js": "module.exports = 'new'"})
    repo.write({"node_modules/left/index.js": "module.exports = 'pad'", "node_modules/@acme/x": ""})
    (repo.root / "node_modules/@acme/core").symlink_to("../../core")
    assert [run("node app.js", tree(repo)) for tree in (head, work)] == ["old pad", "new pad"]


def test_an_installed_tool_is_started_without_npx(repo):
    repo.commit({".gitignore": "node_modules"})
    repo.write({"node_modules/.bin/tool": "#!/bin/sh\necho ${npm_command-direct} $1"})
    (repo.root / "node_modules/.bin/tool").chmod(0o755)
    assert run("npx tool run", head(repo)) == "direct run"


@pytest.mark.parametrize("editable", [True, False])
def test_an_installed_project_is_refused_once_its_code_differs(repo, editable):
    repo.commit({".gitignore": ".venv\n__pycache__", "src/app.py": "print('old')"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    [packages] = repo.root.glob(".venv/lib/*/site-packages")
    if editable:
        (packages / "app.pth").write_text(str(repo.root / "src"))
    else:
        origin = {"url": repo.root.as_uri(), "dir_info": {}}
        repo.write({packages / "app-1.dist-info/direct_url.json": origin})
        repo.write({packages / "app-1.dist-info/RECORD": "app.py,,\n"})
        shutil.copy(repo.root / "src/app.py", packages)
    command = ".venv/bin/python -c 'import app'"
    assert run(command, head(repo)) == "old"
    repo.write({"src/app.py": "print('newer')"})
    if not editable:
        shutil.copy(repo.root / "src/app.py", packages)
    assert run(command, work(repo)) == "newer"
    with pytest.raises(StopError, match=r"loads src/app\.py from the checkout") as raised:
        run(command, head(repo))
    assert type(raised.value) is StopError
    assert run(f"PYTHONPATH=src {command}", head(repo)) == "old"
    for wrong in ("PYTHONPATH=. ", "export PYTHONPATH='lib'; "):
        with pytest.raises(StopError, match="from the checkout"):
            run(wrong + command, head(repo))


@pytest.mark.parametrize(("flag", "is_lent"), [("", False), ("--no-sync", True)])
def test_uv_never_installs_into_the_checkouts_environment(repo, tmp_path, flag, is_lent):
    project = '[project]\nname = "app"\nversion = "1"'
    repo.commit({".gitignore": ".venv", "pyproject.toml": project})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    uv = f"{PYTHON} -m uv run --offline --cache-dir {tmp_path}/uv --python {PYTHON} {flag}"
    used = run(f"{uv} python -c 'import os, sys; print(os.path.realpath(sys.prefix))'", head(repo))
    assert (Path(used) == repo.root.resolve() / ".venv") == is_lent


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_s_own_words_are_no_part_of_a_summary_or_a_cause(repo, monkeypatch):
    monkeypatch.setenv("npm_config_update_notifier", "false")
    scripts = {"presum": "true", "sum": "cat", "mute": "true"}
    repo.commit({"package.json": {"name": "app", "version": "1.8.0", "scripts": scripts}})
    assert run("npm run sum", work(repo), "Sold.") == "Sold."
    for script, said in (("mute", "printed no summary"), ("absent", "Missing script")):
        with pytest.raises(CallError, match=said):
            run(f"npm run {script}", work(repo))
    assert run("cat", work(repo), quoted := "> Sold.\n> At last.\n\nThey said.") == quoted


@pytest.mark.parametrize(
    "command",
    [
        "sh {root}/app.mjs",
        "cd '{root}' && sh app.mjs",
        PYTHON + " -c \"print(open('{root}/' + 'app.mjs').read())\"",
        pytest.param("node -e \"import('{root}/' + 'app.mjs')\"", marks=needs_node),
    ],
)
def test_other_ways_into_the_checkout_are_refused(repo, command):
    repo.commit({"app.mjs": "true"})
    repo.write({"app.mjs": "false"})
    with pytest.raises(StopError, match=r"loads app\.mjs from the checkout"):
        run(command.format(root=repo.root), head(repo))


def test_the_environment_s_own_sitecustomize_still_runs(repo, monkeypatch):
    repo.commit({"lib/sitecustomize.py": "print('own')"})
    monkeypatch.setenv("PYTHONPATH", "lib")
    assert run(f"{PYTHON} -c pass", head(repo)) == "own"


@pytest.mark.parametrize(
    ("command", "source", "said"),
    [
        pytest.param(
            "node",
            "\nthrow Object.assign(new TypeError('no ' + process.env.DB), {error: {code: 1}})",
            "TypeError: no pg://me:***@db (at app:2)",
            marks=needs_node,
        ),
        pytest.param("node", "require('absent')", "Cannot find module 'absent'", marks=needs_node),
        (PYTHON, "def f():\n raise ValueError('a\\nb')\nf()", "ValueError: a b (at app:2)"),
        (
            "sh",
            r"printf 'panic: nil map\n\ngoroutine 1:\nmain.main()\nexit status 2' >&2; exit 1",
            ": panic: nil map",
        ),
        ("sh", r"printf '\033[31mNo model\033[0m\nnpm notice New' >&2; exit 1", ": No model"),
        ("sh", "echo No model; exit 1", ": No model"),
    ],
)
def test_a_crash_shows_its_cause(repo, monkeypatch, command, source, said):
    monkeypatch.setenv("DB", "pg://me:hunter2hunter2@db")
    repo.commit({"app": source})
    with pytest.raises(CallError) as raised:
        run(f"{command} app", head(repo))
    assert said in str(raised.value)


@pytest.mark.may_skip
@pytest.mark.skipif(
    not Path(f"/proc/self/task/{os.getpid()}/children").exists(), reason="not Linux"
)
def test_a_hung_program_takes_its_detached_child_along(repo, tmp_path):
    with pytest.raises(CallError, match="did not end"):
        run(f"setsid sleep 60 & echo $! > {tmp_path}/pid; wait", work(repo), timeout=0.5)
    soon(lambda: has_ended((tmp_path / "pid").read_text().strip()))


def test_a_killed_run_leaves_no_process_and_no_copy(repo, tmp_path):
    repo.commit({"fixtures/harbour.json": fixture()})
    scratch, pid = tmp_path / "scratch", tmp_path / "pid"
    scratch.mkdir()
    flags = ["--fixtures", "fixtures", "--concurrency", "1"]
    flags += ["--target-command", f"sleep 0.2; sleep 99 & echo $! > {pid}; wait"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([MUSTKEEP, "run", *flags], cwd=repo.root, env=environment) as process:
        soon(lambda: pid.exists() and pid.read_text())
        assert list(scratch.iterdir())
        process.kill()
    soon(lambda: has_ended(pid.read_text().strip()) and not list(scratch.iterdir()))


def test_a_full_disk_stops_the_run_and_leaves_no_half_copy(repo, monkeypatch):
    copies = []

    def fill(_, destination):
        copies.append(destination)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(process, "copy_tree", fill)
    with pytest.raises(StopError, match="No space left"):
        run("cat", work(repo))
    assert not copies[0].parent.exists()
