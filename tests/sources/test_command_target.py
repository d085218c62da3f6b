import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from grader.core.errors import (
    BudgetSpentError,
    CallError,
    MustkeepError,
    StopError,
    UnusableModelError,
)
from grader.core.settings import Spending
from grader.models.meter import Meter
from grader.revisions.git import Git
from grader.revisions.tree import CommitTree, WorkTree
from grader.sources.process import Program
from tests.support.repo import Repo


def run(command, tree, document="", folder="", meter=None, **options):
    with closing(Program(command, tree, folder, meter or Meter(), **options)) as target:
        return target.summarise(document).text


def head(repo):
    return CommitTree(Git(repo.root), repo.git("rev-parse", "HEAD"))


def work(repo):
    return WorkTree(repo.root)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(repo):
    repo.write({"app/run.sh": "#!/bin/sh\ncat word -", "app/word": "old ", ".gitignore": "*.log"})
    (repo.root / "app/run.sh").chmod(0o755)
    repo.commit({"gone": "", ".gitattributes": "app/word export-ignore"})
    repo.write({"app/word": "new ", "untracked": "", "ignored.log": "", "gone": None})
    return repo


@pytest.mark.parametrize(("tree", "summary"), [(head, "old café"), (work, "new café")])
def test_runs_each_revision_s_own_program(project, tree, summary):
    assert run("./run.sh", tree(project), "café", folder="app") == summary


@pytest.mark.parametrize(("tree", "names"), [(head, "app\ngone"), (work, "app\nuntracked")])
def test_the_copy_holds_the_revision_and_the_checkout_is_untouched(project, tree, names):
    before = contents(project.root)
    assert run("test ! -e .git && ls && echo changed > app/word", tree(project)) == names
    assert contents(project.root) == before


@pytest.mark.parametrize("tree", [head, work])
def test_only_symlinks_that_stay_inside_are_copied(repo, tmp_path, tree):
    repo.write({"word": "inside"})
    links = {"near": "word", "far": str(tmp_path), "up": "..", "git": ".git/config"}
    for name, target in links.items():
        (repo.root / name).symlink_to(target)
    repo.commit()
    assert run("ls; cat near", tree(repo)) == "near\nword\ninside"


@pytest.mark.parametrize(("tree", "word"), [(head, "old"), (work, "new")])
def test_a_submodule_is_copied_at_its_revision(repo, tree, word):
    inner = Repo(repo.root / "lib")
    inner.commit({"word": "old"})
    repo.commit()
    inner.commit({"word": "new"})
    assert run("cat lib/word", tree(repo)) == word


def test_works_outside_a_repository(tmp_path):
    (tmp_path / "word").write_text("plain")
    assert run("cat word", WorkTree(tmp_path)) == "plain"


def test_a_program_need_not_read_a_long_document(repo):
    assert run("echo done", work(repo), "x" * 5_000_000) == "done"


def test_the_action_s_inputs_and_token_are_withheld(repo, monkeypatch):
    withheld = ["INPUT_API_KEY", "GITHUB_TOKEN", "GITHUB_OUTPUT", "ACTIONS_RUNTIME_TOKEN"]
    for name in [*withheld, "OPENAI_API_KEY"]:
        monkeypatch.setenv(name, "set")
    shown = " ".join(f"${{{name}-unset}}" for name in [*withheld, "OPENAI_API_KEY"])
    assert run(f"echo {shown}", work(repo)) == "unset unset unset unset set"


@pytest.mark.parametrize(
    ("command", "error", "words"),
    [
        ("echo a; echo b >&2; echo Broke >&2; exit 3", CallError, "exit code 3: Broke"),
        ("./absent", UnusableModelError, "cannot run in a copy of the revision"),
        ("true", CallError, "printed no summary"),
        ("head -c 11000000 /dev/zero; sleep 60", CallError, "printed over 10 MB"),
        ("echo Bad key $OWN_KEY >&2; exit 1", CallError, "exit code 1: Bad key"),
    ],
)
def test_a_failure_is_explained(repo, monkeypatch, command, error, words):
    monkeypatch.setenv("OWN_KEY", "own-0123456789abcdef")
    with pytest.raises(MustkeepError, match=words) as raised:
        run(command, work(repo))
    assert type(raised.value) is error
    assert "own-0123" not in str(raised.value)


def test_one_run_can_be_given_its_own_variables(repo, monkeypatch):
    monkeypatch.setenv("OWN", "real")
    command = "echo ${OWN-unset} ${ADDED-unset}"
    with closing(Program(command, work(repo), "", Meter())) as target:
        assert target.summarise("", {"OWN": None, "ADDED": "one"}).text == "unset one"
        assert target.summarise("").text == "real unset"


def test_a_revision_without_the_folder_cannot_run(project):
    with pytest.raises(UnusableModelError, match="no folder later"):
        run("cat", head(project), folder="later")


def test_a_program_that_hangs_is_ended(repo):
    with pytest.raises(CallError, match=r"did not end within 0\.1 s"):
        run("sleep 60", work(repo), timeout=0.1)
    with pytest.raises(BudgetSpentError):
        run("sleep 60", work(repo), meter=Meter(Spending(timeout=0.1)))


def test_close_kills_the_program_s_children_and_removes_the_copy(repo, tmp_path):
    beats = tmp_path / "beats"
    command = f"(while :; do pwd >> {beats}; sleep 0.02; done) & wait"
    meter = Meter()
    target = Program(command, work(repo), "", meter)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(target.summarise, "")
        while not (beats.exists() and beats.read_text()):
            time.sleep(0.01)
        meter.end()
        target.close()
    assert isinstance(call.exception(), StopError)
    at_close = beats.read_text()
    time.sleep(0.2)
    assert beats.read_text() == at_close
    assert not Path(at_close.splitlines()[0]).exists()
