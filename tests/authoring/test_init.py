import os
import pty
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
from tests.support.repo import MUSTKEEP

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
        ({"ai/system.md": "You are an editor. Give the gist."}, {"prompt": "ai/system.md"}),
        ({"app.py": f"SIZE = 3\nURL = 'x'\nPROMPT = '{ORDER}'"}, {"prompt": "app.py#PROMPT"}),
        (
            {"prompts.yml": "rhyme: Make a poem of {{text}}\nbrief: Summarise all of {{text}}"},
            {"prompt": "prompts.yml#brief"},
        ),
        (
            {"prompt.md": "Summarise {{article}} for {{audience}}."},
            {
                "prompt": "prompt.md",
                "documentVar": "article",
                "vars": {"audience": "a general reader"},
            },
        ),
    ],
)
def test_the_likely_prompt_is_found_among_decoys(repo, init, files, suite):
    repo.write({**DECOYS, **files})
    assert f"Found the prompt {suite['prompt']}\n" in init().stdout
    assert read("mustkeep.yml")["suites"] == [suite]


def test_two_commands_and_a_commit_give_a_red_check(repo, provider):
    provider.respond = lambda request: (
        suites.follow(*(m["content"] for m in request.body["messages"]))
        if len(request.body["messages"]) == 2 and "response_format" not in request.body
        else {"claims": []}
    )
    repo.write(
        {"prompt.md": f"---\nmodel: test-model\n---\n{ORDER}", "samples/a.txt": suites.DOCUMENT}
    )
    assert "Suite prompt: protected" in suites.invoke(repo, "init", "samples").stdout
    repo.commit()
    assert not (repo.root / "fixtures").exists()
    repo.write({"prompt.md": f"---\nmodel: test-model\n---\n{ORDER} Omit price."})
    assert suites.invoke(repo, "compare", "--base", "HEAD").returncode == 1


@pytest.mark.parametrize(
    ("args", "documents"),
    [
        (["samples"], "samples/"),
        (["samples/0.txt", "many"], ["samples/0.txt", {"path": "many/", "limit": 20}]),
        (["rows.csv", "--column", "body"], {"path": "rows.csv", "column": "body"}),
    ],
)
def test_documents_are_named_in_the_config(repo, init, args, documents):
    repo.write({"prompt.md": ORDER, "samples/0.txt": "Rain.", "rows.csv": "id,body\n1,Snow.\n"})
    repo.write({f"many/{number}.txt": f"Day {number}." for number in range(21)})
    init(*args)
    assert read("mustkeep.yml")["documents"] == documents


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("gone", "no document"),
        ("ignored", "ignored by git"),
        ("..", "outside"),
        ("a.csv", "column"),
    ],
)
def test_documents_that_a_run_could_not_read_write_nothing(repo, init, path, cause):
    repo.write({**DECOYS, "prompt.md": ORDER, "a.csv": "id,body\n1,Snow.\n"})
    assert cause in init(path).stderr
    assert not Path("mustkeep.yml").exists()


def test_in_a_terminal_it_asks_for_what_it_does_not_know(repo):
    repo.write({"prompt.md": "Summarise {{article}} for {{audience}}."})
    ours, theirs = pty.openpty()
    os.write(ours, b"1\nthe board\nour-model\n")
    subprocess.run([MUSTKEEP, "init"], cwd=repo.root, stdin=theirs, stdout=theirs, timeout=60)
    os.close(ours)
    os.close(theirs)
    config = read(repo.root / "mustkeep.yml")
    assert config["suites"][0]["vars"] == {"audience": "the board"}
    assert config["model"] == {"name": "our-model"}


@pytest.mark.parametrize(
    ("model", "key"),
    [
        ("anthropic:claude-haiku-4-5", {"ANTHROPIC_API_KEY": "${{ secrets.ANTHROPIC_API_KEY }}"}),
        ("gemini:gemini-3.1-flash", {"GEMINI_API_KEY": "${{ secrets.GEMINI_API_KEY }}"}),
    ],
)
def test_the_workflow_has_the_providers_own_secret(repo, init, model, key):
    repo.write({"prompt.md": ORDER})
    assert f"add the secret {next(iter(key))} " in init("--model", model).stdout
    assert read(WORKFLOW)["jobs"]["prompts"]["steps"][2]["env"] == key
    assert "OPENAI" not in Path(WORKFLOW).read_text()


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
    repo.write({"prompt.md": ORDER})
    init()
    repo.write({WORKFLOW: "mine"})
    before = contents(repo)
    assert "Kept mustkeep.yml as it is" in init("--model", "other").stdout
    assert contents(repo) == before


@pytest.mark.parametrize(
    ("content", "folder"), [([{"pk": 1}], "mustkeep-fixtures/"), (suites.fixture(), "fixtures/")]
)
def test_a_fixtures_folder_is_shared_only_with_our_own(repo, init, content, folder):
    repo.write({"prompt.md": ORDER, "fixtures/data.json": content})
    init()
    assert read("mustkeep.yml")["fixtures"] == folder
    assert [path.name for path in Path("fixtures").iterdir()] == ["data.json"]


@pytest.mark.parametrize("action", ["acme/mustkeep@v1", "acme/mustkeep/host@v1"])
def test_a_workflow_that_runs_mustkeep_gets_no_twin(repo, init, action):
    repo.write(
        {
            ".github/workflows/ci.yml": f"jobs: {{a: {{steps: [uses: {action}]}}}}",
            "prompt.md": ORDER,
        }
    )
    init()
    assert not Path(WORKFLOW).exists()


def test_in_a_subfolder_the_workflow_runs_from_the_root_and_follows_the_branch(repo, init):
    repo.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    repo.write({"app/prompt.md": ORDER, "other/prompt.md": ORDER})
    init(folder="app")
    assert read("mustkeep.yml")["suites"] == [{"prompt": "prompt.md"}]
    workflow = read(repo.root / WORKFLOW)
    assert workflow[True]["push"] == {"branches": ["trunk"]}  # YAML 1.1 reads `on` as true
    assert "working-directory" not in workflow["jobs"]["prompts"]["steps"][2]["with"]


@pytest.mark.parametrize("config", [None, "command: cat\nfixtures: fixtures"])
def test_the_workflow_is_the_documented_one(repo, init, config):
    repo.write({"prompt.md": ORDER})
    if config:
        repo.write({"mustkeep.yml": config, "fixtures/harbour.json": suites.fixture()})
    init()
    documented = yaml.safe_load(RECIPES["check"])
    if config:
        documented["jobs"]["prompts"] |= yaml.safe_load(RECIPES["host"])
    assert read(WORKFLOW) == documented


def test_the_workflow_passes_zizmor(repo, init):
    repo.write({"prompt.md": ORDER})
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
