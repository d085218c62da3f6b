import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from grader.authoring.inspection import inspect_suites
from grader.cli.main import cli
from grader.core.settings import Settings
from scripts.recipes import RECIPES
from tests.support import suites
from tests.support.github_openapi import TOOLS

ROOT = Path(__file__).parents[2]
WORKFLOW = ".github/workflows/mustkeep.yml"
ORDER = "Summarise the document in brief."
DECOYS = {
    ".gitignore": "ignored/\n",
    "ignored/summary-prompt.md": ORDER,
    "README.md": f"Our prompt says: {ORDER}",
    "docs/prompts.md": f"How to write prompts. {ORDER}",
    "notes/summary.md": "The meeting was short and nothing was decided.",
    "tests/test_prompt.py": f"PROMPT = '{ORDER}'",
    "log.py": "FAILED = 'could not read the summary file'",
    "prompts/broken.jinja": "Summarise {% if %}",
}


@pytest.fixture
def init(repo, monkeypatch):
    def run(*args, folder="."):
        monkeypatch.chdir(repo.root / folder)
        done = CliRunner().invoke(cli, ["init", *args])
        if done.exit_code == 0:
            result = inspect_suites(Settings())
            assert result.errors == []
            assert result.findings == []
        return done

    return run


def read(path):
    return yaml.safe_load(Path(path).read_text())


def contents(repo):
    files = (path for path in repo.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("files", "suite"),
    [
        ({"prompts/main.md": ORDER}, {"prompt": "prompts/main.md"}),
        ({"ai/short.txt": "Summarise this: {{text}}"}, {"prompt": "ai/short.txt"}),
        ({"ai/system.md": "You are an expert editor."}, {"prompt": "ai/system.md"}),
        ({"app.py": f"SIZE = 3\nURL = 'x'\nPROMPT = '{ORDER}'"}, {"prompt": "app.py#PROMPT"}),
        (
            {"prompts.yml": "rhyme: Make a poem of {{text}}\nbrief: Summarise all of {{text}}"},
            {"prompt": "prompts.yml#brief"},
        ),
        (
            {"prompt.md": "Summarise {{article}} for {{audience}}."},
            {"prompt": "prompt.md", "documentVar": "article", "vars": {"audience": "TODO"}},
        ),
    ],
)
def test_the_likely_prompt_is_found_among_decoys(repo, init, files, suite):
    repo.write({**DECOYS, **files})
    assert f"Found the prompt {suite['prompt']}\n" in init().stdout
    assert read("mustkeep.yml")["suites"] == [{**suite, "fixtures": "fixtures/"}]


def test_with_no_prompt_it_writes_a_starter_and_says_what_to_do(repo, provider):
    done = repo.mustkeep("init", "--model", "test-model")
    assert "No prompt was found" in done.stdout
    assert "1. Set `prompt` in mustkeep.yml" in done.stdout
    assert repo.mustkeep("run", "--samples", "1").returncode == 0
    assert "Orchard Lane" in provider.requests[0].text


@pytest.mark.parametrize(
    ("files", "args", "model"),
    [
        ({}, [], None),
        ({}, ["--model", "qwen3:8b"], {"name": "qwen3:8b"}),
        ({"app.py": "ask(model='gpt-4.1')"}, [], {"name": "gpt-4.1"}),
        (
            {"app.py": "ask(model='gpt-4.1')", "prompt.md": f"---\nmodel: o3\n---\n{ORDER}"},
            [],
            None,
        ),
    ],
)
def test_a_model_is_never_guessed(repo, init, files, args, model):
    repo.write({"prompt.md": ORDER, **files})
    init(*args)
    assert read("mustkeep.yml").get("model") == model


def test_flags_choose_the_prompt_and_a_judge_brings_a_claim(repo, init):
    repo.write({"prompt.md": ORDER, "odd.txt": "Be brief."})
    init("--prompt", "odd.txt", "--judge", "local")
    config = read("mustkeep.yml")
    assert config["judge"] == "local"
    assert config["suites"][0]["prompt"] == "odd.txt"
    assert read("fixtures/example.yml")["mustKeep"][-1]["kind"] == "claim"


@pytest.mark.parametrize("prompt", ["gone.md", "prompts/broken.jinja"])
def test_a_bad_prompt_flag_writes_nothing(repo, init, prompt):
    repo.write(DECOYS)
    before = contents(repo)
    done = init("--prompt", prompt)
    assert done.exit_code == 2
    assert contents(repo) == before
    assert prompt in done.stderr


def test_a_second_run_changes_nothing(repo, init):
    init()
    repo.write({WORKFLOW: "mine"})
    before = contents(repo)
    assert "Kept mustkeep.yml as it is" in init("--model", "other").stdout
    assert contents(repo) == before


@pytest.mark.parametrize(
    ("content", "folder"), [([{"pk": 1}], "mustkeep-fixtures/"), (suites.fixture(), "fixtures/")]
)
def test_a_fixtures_folder_is_shared_only_with_our_own(repo, init, content, folder):
    repo.write({"fixtures/data.json": content})
    init()
    assert read("mustkeep.yml")["suites"][0]["fixtures"] == folder
    assert [path.name for path in Path("fixtures").iterdir()] == ["data.json"]


@pytest.mark.parametrize("action", ["acme/mustkeep@v1", "acme/mustkeep/host@v1"])
def test_a_workflow_that_runs_mustkeep_gets_no_twin(repo, init, action):
    repo.write({".github/workflows/ci.yml": f"steps:\n  - uses: {action}\n"})
    init()
    assert not Path(WORKFLOW).exists()


def test_in_a_subfolder_the_workflow_runs_from_the_root_and_follows_the_branch(repo, init):
    repo.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    repo.write({"app/prompt.md": ORDER, "other/prompt.md": ORDER})
    init(folder="app")
    assert read("mustkeep.yml")["suites"] == [{"prompt": "prompt.md", "fixtures": "fixtures/"}]
    workflow = read(repo.root / WORKFLOW)
    assert workflow[True]["push"] == {"branches": ["trunk"]}  # YAML 1.1 reads `on` as true
    assert "working-directory" not in workflow["jobs"]["prompts"]["steps"][2]["with"]


@pytest.mark.parametrize("config", [None, "command: cat\nfixtures: fixtures"])
def test_the_workflow_is_the_documented_one(repo, init, config):
    if config:
        repo.write({"mustkeep.yml": config, "fixtures/harbour.json": suites.fixture()})
    init()
    documented = yaml.safe_load(RECIPES["check"])
    if config:
        documented["jobs"]["prompts"] |= yaml.safe_load(RECIPES["host"])
    assert read(WORKFLOW) == documented


def test_the_workflow_passes_zizmor(init):
    init()
    command = [Path(sys.executable).with_name("zizmor"), "--offline", "--no-config", WORKFLOW]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not (TOOLS / "bin/actionlint").exists(), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint_with_the_actions_inputs(repo, init):
    repo.write({"app/prompt.md": ORDER})
    init(folder="app")
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(ROOT / name, repo.root)
    repo.write({WORKFLOW: (repo.root / WORKFLOW).read_text().replace("OWNER/mustkeep@v1", "./")})
    done = subprocess.run([TOOLS / "bin/actionlint"], cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
