"""A limit on the size of files stands in for a disk that fills up in the middle of a write."""

import os
import resource

import pytest
import yaml

from tests.support.suites import CONFIG, DOCUMENT, PROMPT, invoke

TEST = {"vars": {"article": DOCUMENT}, "assert": [{"type": "contains", "value": "Halden"}]}
PROMPTFOO = yaml.safe_dump({"prompts": ["Summarise: {{article}}"], "tests": [TEST] * 2})


def with_room(size, repo, *args):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        return invoke(repo, *args)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.fixture(autouse=True)
def _no_cut_bytecode(monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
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


def test_a_report_keeps_its_mode_and_may_go_to_a_device(harbour, tmp_path):
    harbour.write({"report.json": "{}"})
    (harbour.root / "report.json").chmod(0o600)
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        invoke(harbour, "run", "--json", "report.json", "--junit", pipe)
        assert "<?xml" in reader.read()
    assert (harbour.root / "report.json").stat().st_mode & 0o777 == 0o600
