import json
import shutil

import pytest
import yaml
from click.testing import CliRunner

from grader.cli.main import cli
from grader.demo import repository
from grader.demo.repository import BASE_BRANCH, build_repository, edit_as_diff
from grader.local import runtime
from tests.support.repo import Repo
from tests.support.suites import invoke


def test_the_edit_has_three_parts(tmp_path):
    lines = edit_as_diff(build_repository(tmp_path)).splitlines()
    assert lines[:2] == ["--- a/prompts/summarise.md", "+++ b/prompts/summarise.md"]
    assert [line[0] for line in lines[3:] if line[0] != " "] == ["-", "+"] * 3


def test_the_user_s_git_settings_do_not_get_in_the_way(tmp_path, repo, monkeypatch):
    settings = f"[commit]\ngpgsign\n[core]\nhooksPath={repo.root}\nexcludesFile={repo.root}/ignore"
    repo.write({"config": settings, "pre-commit": "#!/bin/sh\nexit 1", "ignore": "*.md"})
    (repo.root / "pre-commit").chmod(0o755)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo.root / "config"))
    assert "+Write a very short headline" in edit_as_diff(build_repository(tmp_path / "demo"))


@pytest.mark.parametrize(("folder", "words"), [(".", "is not empty"), ("mine/a", "cannot hold")])
def test_the_user_s_files_are_left_alone(repo, monkeypatch, folder, words):
    monkeypatch.setattr(runtime, "require_extra", lambda: None)  # no model is reached
    repo.commit({"mine": "Precious."})
    done = invoke(repo, "demo", "--keep", folder)
    assert done.returncode == 2
    assert words in done.stderr
    assert repo.git("status", "--porcelain") == ""


def test_says_what_to_install(monkeypatch):
    monkeypatch.setattr(runtime, "find_spec", lambda _: None)
    done = CliRunner().invoke(cli, ["demo"])
    assert done.exit_code == 2
    assert done.stdout == ""
    assert "[local] extra" in done.stderr


@pytest.mark.real_model
def test_real_models_show_what_the_edit_lost(repo, tmp_path, monkeypatch):
    # One answer a prompt takes a fraction of the time. benchmarks/demo.py runs it as shipped.
    data = shutil.copytree(repository._DATA, tmp_path / "data")
    config = yaml.safe_load((data / "project/mustkeep.yml").read_text())
    config["model"]["temperature"] = 0
    (data / "project/mustkeep.yml").write_text(yaml.safe_dump(config))
    monkeypatch.setattr(repository, "_DATA", data)

    done = invoke(repo, "demo", "--keep", "kept", "--json", "r.json", "--markdown", "r.md")

    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((repo.root / "r.json").read_text())
    (suite,) = report["suites"]
    rows = {row["label"]: row for document in suite["documents"] for row in document["facts"]}
    assert report["verdict"] == "fail"
    assert {"deadline", "remedy"} & {label for label, row in rows.items() if row["blocking"]}
    assert not any(row["unconfirmed"] for row in rows.values())
    assert not rows["buyer"]["blocking"]
    assert report["usage"]["cachedCalls"] == 0
    assert "+Write a very short headline" in done.stdout
    assert "deadline" in (repo.root / "r.md").read_text()
    assert (
        Repo(repo.root / "kept").git("diff", "--name-only", BASE_BRANCH) == "prompts/summarise.md"
    )
