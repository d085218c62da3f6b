import pytest

from tests.support.suites import DOCUMENT, evaluate, files, invoke, statuses

CONFIG = """\
fixtures: fixtures
vars: {audience: investors}
prompt:
  - system: prompts/rules.md
  - user: prompts/all.yml#question
"""
RULES = "---\nmodel: test-model\nmax_tokens: 90\n---\nWrite for {{ audience }}.\n"
PARTS = {"prompts/rules.md": RULES, "prompts/all.yml": "question: '{text}'\nother: Hello there."}
LOST = {("harbour", "price"): "lost"}


@pytest.fixture
def composed(repo, summariser):
    repo.commit(files(CONFIG) | PARTS)
    return repo


def test_each_part_keeps_its_style_and_its_settings(composed, summariser):
    done = evaluate(composed, command=["run"])
    assert done.returncode == 0
    assert done.report["suites"][0]["id"] == "rules"
    body = summariser.requests[0].body
    assert body["messages"] == [
        {"role": "system", "content": "Write for investors."},
        {"role": "user", "content": DOCUMENT},
    ]
    assert body["model"] == "test-model"
    assert 90 in body.values()


def test_an_edit_of_a_part_runs_the_suite(composed):
    assert evaluate(composed).report["verdict"] == "skipped"
    composed.write({"prompts/rules.md": f"{RULES}Omit price.\n"})
    assert statuses(evaluate(composed).report) == LOST


def test_a_prompt_that_is_split_in_two_is_compared_with_its_whole(harbour):
    harbour.write({"mustkeep.yml": CONFIG, **PARTS, "prompts/rules.md": f"{RULES}Omit price.\n"})
    assert statuses(evaluate(harbour).report) == LOST


def test_parts_in_code_are_annotated_in_their_own_file(repo, summariser):
    parts = [{"system": "rules.py#SYSTEM"}, {"user": "ask.ts#ask"}]
    ask = "export function ask(report: string) {\n  return `Sum it up: ${report}`;\n}\n"
    config = {"model": "test-model", "fixtures": "fixtures", "prompt": parts}
    repo.commit(files(config) | {"rules.py": 'SYSTEM = "Write plainly."\n', "ask.ts": ask})
    repo.write(
        {"rules.py": 'A = 1\nSYSTEM = "Write plainly."\n', "ask.ts": ask.replace("up", "all up")}
    )
    [suite] = evaluate(repo).report["suites"]
    assert suite["changedFile"] == "ask.ts"
    assert suite["changedLine"] == 2
    assert suite["reasons"] == ["ask.ts changed"]
    assert summariser.requests[0].body["messages"][0] == {
        "role": "system",
        "content": "Write plainly.",
    }


def test_a_missing_part_is_an_error(composed):
    composed.write({"prompts/all.yml": None})
    done = evaluate(composed)
    assert done.returncode == 2
    assert "prompts/all.yml: no such file" in done.stderr


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("[{sytem: a.md}]", "unknown role 'sytem'"),
        ("[{system: a.md}, b.md]", "needs a role for each"),
        ("[{system: ../a.md}]", "inside the repository"),
        ("[{system: }]", "must be text"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(harbour, written, cause):
    harbour.write({"mustkeep.yml": f"fixtures: fixtures\nprompt: {written}\n"})
    done = invoke(harbour, "lint")
    assert done.returncode == 2
    assert "mustkeep.yml:2: 'prompt'" in done.stderr
    assert cause in done.stderr
