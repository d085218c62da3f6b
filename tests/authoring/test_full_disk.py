"""A limit on the size of files stands in for a disk that fills up in the middle of a write."""

import resource
import subprocess

import pytest
import yaml

from tests.support.repo import MUSTKEEP
from tests.support.suites import CONFIG, DOCUMENT, PROMPT, invoke

TEST = {"vars": {"article": DOCUMENT}, "assert": [{"type": "contains", "value": "Halden"}]}
PROMPTFOO = yaml.safe_dump({"prompts": ["Summarise: {{article}}"], "tests": [TEST] * 2})


def with_room(size, repo, *args):
    return subprocess.run(
        [MUSTKEEP, *args],
        cwd=repo.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )


@pytest.fixture(autouse=True)
def _no_cut_bytecode(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.mark.parametrize(
    ("size", "command", "files"),
    [
        (0, ["init"], {"prompt.md": PROMPT}),
        (1000, ["init"], {"prompt.md": PROMPT}),  # enough for all but the workflow
        (100, ["import"], {"promptfooconfig.yaml": PROMPTFOO}),
        (100, ["suggest", "a.txt"], {"a.txt": DOCUMENT}),
        (100, ["learn", "a.txt"], {"a.txt": DOCUMENT, "mustkeep.yml": CONFIG, "prompt.md": PROMPT}),
    ],
)
def test_no_file_is_left_and_the_next_run_succeeds(repo, summariser, size, command, files):
    repo.commit(files)
    done = with_room(size, repo, *command)
    assert done.returncode == 2
    assert ".yml: cannot be written: File too large" in done.stderr
    assert repo.git("status", "--porcelain") == ""
    assert invoke(repo, *command).returncode == 0


def test_the_last_report_stays_whole(harbour):
    harbour.commit({"report.json": "{}"})
    done = with_room(100, harbour, "run", "--json", "report.json")
    assert "report.json: cannot be written" in done.stderr
    assert harbour.git("status", "--porcelain") == ""


def test_a_history_that_is_cut_short_is_an_error(harbour):
    done = with_room(100, harbour, "run", "--history", "history.jsonl")
    assert "history.jsonl: cannot be written" in done.stdout + done.stderr


def test_a_report_keeps_its_mode_and_may_go_to_a_device(harbour):
    harbour.write({"report.json": "{}"})
    (harbour.root / "report.json").chmod(0o600)
    done = harbour.mustkeep("run", "--json", "report.json", "--junit", "/dev/stdout")
    assert "<?xml" in done.stdout
    assert (harbour.root / "report.json").stat().st_mode & 0o777 == 0o600
