"""Suites whose summaries a program writes, which the config names with `command`."""

import re

import pytest

from tests.support.suites import HARMFUL, PROMPT, evaluate, fixture, invoke, obedient, statuses

KEEPS, LOSES = "cat", "sed 's/1.8 billion//'"
ALLOWED = ["--allow-commands", "--samples", "2", "--max-samples", "2"]
LOST = {("harbour", "price"): "lost"}
TOP = "model: test-model\nfixtures: fixtures\nsuites:\n"
PROMPTED = "- {id: digest, prompt: prompt.md}\n"


def program(command="sh app.sh", name="digest"):
    return f'- {{id: {name}, command: "{command}", watch: [app.sh]}}\n'


@pytest.fixture
def project(repo, provider):
    provider.respond = obedient
    files = {"fixtures/harbour.json": fixture(), "app.sh": KEEPS, "prompt.md": PROMPT}
    repo.commit(files | {"mustkeep.yml": TOP + program()})
    return repo


def changes(report):
    return [change["message"] for suite in report["suites"] for change in suite["changes"]]


def test_a_command_runs_only_with_leave(project, tmp_path):
    assert evaluate(project).report["verdict"] == "skipped"
    project.write({"app.sh": f"touch {tmp_path}/ran; {LOSES}"})
    done = evaluate(project)
    assert done.returncode == 2
    assert "--allow-commands" in done.stderr
    assert invoke(project, "lint").returncode == 0
    assert not (tmp_path / "ran").exists()
    report = evaluate(project, *ALLOWED).report
    assert statuses(report) == LOST
    assert report["reproduce"].endswith(" --allow-commands")


def test_each_side_runs_its_own_command_and_the_change_is_listed(project):
    project.write({"mustkeep.yml": TOP + program(LOSES)})
    report = evaluate(project, *ALLOWED).report
    assert statuses(report) == LOST
    assert f"changes from `sh app.sh` to `{LOSES}`" in changes(report)[0]


def test_the_commands_own_script_is_always_watched(project):
    project.commit({"mustkeep.yml": TOP + program().replace("[app.sh]", "[prompt.md]")})
    project.write({"app.sh": LOSES})
    assert statuses(evaluate(project, *ALLOWED).report) == LOST


def test_a_program_is_named_by_its_script_and_not_by_its_interpreter(project):
    project.write({".gitignore": ".venv", ".venv/bin/run": 'sh "$1"', "app.sh": LOSES})
    flags = ["--target-command", "/bin/sh .venv/bin/run app.sh", "--fixtures", "fixtures"]
    assert "FAIL: app.sh loses" in evaluate(project, *flags).stdout


def test_prompts_and_commands_mix(project):
    project.commit({"mustkeep.yml": TOP + program(name="app") + PROMPTED})
    project.write({"prompt.md": HARMFUL, "app.sh": f"{KEEPS} -"})
    suites = evaluate(project, *ALLOWED).report["suites"]
    assert {suite["id"]: suite["verdict"] for suite in suites} == {"app": "pass", "digest": "fail"}
    assert statuses(evaluate(project, "--prompt", "prompt.md").report) == LOST


@pytest.mark.parametrize(("before", "after"), [(PROMPTED, program()), (program(), PROMPTED)])
def test_a_suite_keeps_its_base_when_it_changes_its_kind(project, before, after):
    project.commit({"mustkeep.yml": TOP + before})
    project.write({"mustkeep.yml": TOP + after, "prompt.md": HARMFUL, "app.sh": LOSES})
    assert evaluate(project).returncode == 2
    assert statuses(evaluate(project, *ALLOWED, "--explain").report) == LOST


def test_a_command_runs_in_the_folder_of_its_config(project):
    project.write({"app.sh": LOSES})
    assert statuses(evaluate(project, *ALLOWED, folder="fixtures").report) == LOST


def test_a_new_suite_runs_although_its_program_is_unchanged(project):
    project.commit({"mustkeep.yml": None})
    project.write({"mustkeep.yml": TOP + program()})
    assert evaluate(project, *ALLOWED).report["verdict"] == "pass"


@pytest.mark.parametrize(("script", "code"), [(LOSES, 1), (None, 0)])
def test_a_struck_suite_still_tests_a_program_that_remains(project, script, code):
    project.write({"mustkeep.yml": "model: test-model", "app.sh": script})
    assert evaluate(project, *ALLOWED).returncode == code


def test_a_suite_has_a_prompt_or_a_command(project):
    project.write({"mustkeep.yml": "prompt: prompt.md\ncommand: cat\nfixtures: fixtures"})
    assert "mustkeep.yml:2: a suite has a 'prompt' or a 'command'" in evaluate(project).stderr


def test_the_comment_names_the_suite_and_says_that_the_lock_file_differs(project, tmp_path):
    project.write({"app.sh": f"{KEEPS} -", "package-lock.json": "{}"})
    assert evaluate(project, *ALLOWED, "--markdown", tmp_path / "out.md").returncode == 0
    comment = (tmp_path / "out.md").read_text()
    headline = next(line for line in comment.splitlines() if line.startswith("#"))
    assert "digest" in headline
    assert "sh app.sh" not in headline
    assert "lock file differs" in re.sub(r"(?s)<details>.*?</details>", "", comment)


def test_a_program_that_runs_the_checkout_on_both_sides_does_not_pass(project):
    project.commit({"mustkeep.yml": TOP + program(f"sh {project.root}/app.sh")})
    project.write({"app.sh": f"{KEEPS} -"})
    done = evaluate(project, *ALLOWED)
    assert done.returncode == 2
    assert "from the checkout" in done.report["errors"][0]
