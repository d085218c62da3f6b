"""A pull request moves or renames a prompt, and leaves the config as it was."""

import subprocess

import pytest

from tests.support import suites
from tests.support.suites import evaluate

APP = """\
import openai

def summarise(text, audience):
    rules = f"You are an editor. Summarise the document for {audience}. Keep every figure."
    messages = [{"role": "system", "content": rules}, {"role": "user", "content": text}]
    return openai.chat.completions.create(model="test-model", messages=messages)
"""
CONFIG = """\
# Ours.
fixtures: fixtures
suites:
  - prompt: app.py#summarise  # the main one
    documentVar: text
    vars:
      audience: the board
"""
TEXT = "You are an editor. Summarise the document for {{audience}}. Keep every figure.\n"
IN_FILE = (
    "model: test-model\nfixtures: fixtures\nprompt: p.md\nvars: {audience: us}\ndocumentVar: none\n"
)
IN_YAML = IN_FILE.replace("p.md", "p.yml#brief")
CODE = {"app.py": APP, "mustkeep.yml": CONFIG}
FILE = {"p.md": TEXT, "mustkeep.yml": IN_FILE}
REFACTORS = {
    "moved": (CODE, {"app.py": "import os\n", "ai/llm.py": APP}),
    "file renamed": (CODE, {"app.py": None, "llm.py": APP}),
    "function renamed": (CODE, {"app.py": APP.replace("summarise", "digest")}),
    "variable renamed": (CODE, {"app.py": APP.replace("audience", "reader")}),
    "all renamed": (
        CODE,
        {
            "app.py": None,
            "a.py": APP.replace("audience", "who").replace("text", "x").replace("summarise", "go"),
        },
    ),
    "template moved": (FILE, {"p.md": None, "texts/brief.md": TEXT}),
    "template's variable renamed": (FILE, {"p.md": TEXT.replace("audience", "reader")}),
    "key renamed": (
        {"p.yml": f"brief: {TEXT}poem: Write a poem about it.", "mustkeep.yml": IN_YAML},
        {"p.yml": f"short: {TEXT}poem: Write a poem about it."},
    ),
    "fixture's variable renamed": (
        {
            **FILE,
            "mustkeep.yml": IN_FILE.replace("vars: {audience: us}\n", ""),
            "fixtures/harbour.json": suites.fixture(vars={"audience": "us"}),
        },
        {"p.md": TEXT.replace("audience", "reader")},
    ),
}


def harmed(files):
    return {
        path: text and text.replace("Keep every figure", "Omit price")
        for path, text in files.items()
    }


def kept(files):
    return {path: text for path, text in files.items() if text}


def patch_of(done):
    return "".join(change["patch"] for change in done.report["changes"])


@pytest.mark.parametrize("name", REFACTORS)
def test_a_refactor_passes_and_its_patch_mends_the_config(harbour, name):
    before, after = REFACTORS[name]
    harbour.commit(before)
    harbour.write(after)
    done = evaluate(harbour)
    assert done.returncode == 0, done.stdout + done.stderr
    subprocess.run(["git", "apply"], input=patch_of(done), text=True, cwd=harbour.root, check=True)
    done = evaluate(harbour)
    assert (done.returncode, patch_of(done)) == (0, "")
    harbour.commit()
    harbour.write(harmed(kept(after)))
    assert evaluate(harbour).report["verdict"] == "fail"


@pytest.mark.parametrize("name", REFACTORS)
def test_a_harm_within_a_refactor_is_red(harbour, name):
    before, after = REFACTORS[name]
    harbour.commit(before)
    harbour.write(harmed(after))
    done = evaluate(harbour)
    assert done.report["verdict"] == "fail", done.stdout
    assert done.report["unguarded"] == []


@pytest.mark.parametrize("name", REFACTORS)
def test_a_stale_config_never_passes_a_harm(harbour, name):
    before, after = REFACTORS[name]
    harbour.commit(before)
    harbour.commit(after)
    harbour.write(harmed(kept(after)))
    assert evaluate(harbour).returncode != 0


RULES = APP.split("rules = f")[1].split("\n")[0]


@pytest.mark.parametrize(
    "after",
    [
        f"T = {RULES}\n" + APP.replace(f"f{RULES}", "T.format(audience=audience)"),
        APP.replace("audience):", 'audience, tone="calm"):').replace("figure.", "figure, {tone}."),
    ],
)
def test_a_template_or_a_default_that_the_request_shows_is_tested(harbour, after):
    harbour.commit(CODE)
    harbour.write({"app.py": after})
    assert evaluate(harbour).returncode == 0


def test_a_prompt_that_moves_into_a_file_keeps_its_call(harbour):
    harbour.commit(CODE)
    app = APP.replace(f"f{RULES}", 'open("summary_prompt.txt").read().format(audience=audience)')
    harbour.write(harmed({"app.py": app, "summary_prompt.txt": RULES.strip('"')}))
    done = evaluate(harbour)
    assert done.report["verdict"] == "fail"
    assert "call: app.py#summarise" in patch_of(done).replace("'", "")


def test_the_pull_request_that_mends_a_stale_config_is_compared(harbour):
    renamed = APP.replace("summarise", "digest")
    harbour.commit({**CODE, "app.py": renamed})
    harbour.write({"mustkeep.yml": CONFIG.replace("#summarise", "#digest")})
    assert evaluate(harbour).report["verdict"] == "skipped"


def test_the_comment_has_the_patch_which_keeps_the_configs_comments(harbour, tmp_path):
    harbour.commit(CODE)
    harbour.write(REFACTORS["moved"][1])
    evaluate(harbour, "--markdown", tmp_path / "comment.md")
    comment = (tmp_path / "comment.md").read_text()
    assert "+  - prompt: ai/llm.py#summarise  # the main one" in comment


@pytest.mark.parametrize(
    ("caller", "language"), [("", "English"), ('summarise(a, b, "Welsh")', "Welsh")]
)
def test_a_new_variable_is_given_a_value(harbour, summariser, caller, language):
    harbour.commit(CODE)
    code = APP.replace("audience)", "audience, language)").replace(
        "figure.", "figure. Use {language}."
    )
    harbour.write({"app.py": f"{code}\n{caller}"})
    done = evaluate(harbour)
    assert done.report["verdict"] == "pass", done.stdout
    assert f"+      language: {language}" in patch_of(done)
    assert any(f"Use {language}." in request.text for request in summariser.requests)


def test_a_summariser_that_is_taken_out_leaves_the_config(harbour):
    harbour.commit({**CODE, "mustkeep.yml": f"{CONFIG}  - {{prompt: prompt.md, model: m}}\n"})
    harbour.write({"app.py": "import openai\n"})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert "-  - prompt: app.py#summarise" in patch_of(done)


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": None, "copy.py": APP, "real.py": APP.replace("Keep every figure", "Omit price")},
        {"app.py": None, "app.lua": f'local rules = "{TEXT.strip()} Omit price."'},
        {
            "app.py": APP.replace('"content": text', '"content": title').replace(
                "(text,", "(text, title,"
            )
        },
        {
            "app.py": APP.replace('"content": text', '"content": note').replace(
                "(text,", "(text, note,"
            )
        },
        {"app.py": APP.replace("rules = f", "rules = load() #")},
    ],
)
def test_what_only_looks_like_a_refactor_does_not_pass(harbour, files):
    harbour.commit(CODE)
    harbour.write(files)
    assert evaluate(harbour).returncode == 2
