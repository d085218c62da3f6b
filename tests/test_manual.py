"""The manual's examples run, and its links and flags exist."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

import grader
from grader.cli.main import COMMANDS, cli
from grader.core import limits
from grader.prompts.includes import MAX_TOKENS
from tests.support.faults import refusing
from tests.support.repo import MUSTKEEP
from tests.support.suites import DOCUMENT, HARMFUL, HARMLESS, fixture, invoke, obedient

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "CONTRIBUTING.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
NODE_MODULES = ROOT / ".tools/node/node_modules"


def text_of(page):
    return (ROOT / page).read_text()


def blocks(page, language):
    return re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", text_of(page))


def table_under(heading, page):
    """Map the first cell of each row to its second, in the first table below the heading."""
    table = re.search(r"(?m)^\|---.*\n((?:\|.*\n)+)", text_of(page).split(f"{heading}\n")[1])
    return dict(re.findall(r"(?m)^\| (.*?) \| (.*?) \|", table[1]))


def shell(repo, script):
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.invalid")
    script = f'set -e; PATH={shlex.quote(str(Path(MUSTKEEP).parent))}:"$PATH"\n{script}'
    return subprocess.run(["sh", "-c", script], cwd=repo.root, capture_output=True, text=True)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", text_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_the_manual_every_command():
    assert all(f"({page})" in text_of("README.md") for page in PAGES[1:])
    listed = "".join(table_under("# The command line", "docs/command-line.md"))
    assert sorted(re.findall(r"`(\w+)`", listed)) == sorted(COMMANDS)


def test_every_command_line_shown_has_real_flags():
    shown = "\n".join(block for page in PAGES for block in blocks(page, "sh|console"))
    lines = re.findall(r"\bmustkeep (\w+)(.*)", shown.replace("\\\n", ""))
    assert len(lines) > 15
    for name, rest in lines:
        command = cli.get_command(click.Context(cli), name)
        known = {flag for option in command.params for flag in option.opts}
        assert set(re.findall(r" (--[\w-]+)", rest.partition(" # ")[0])) <= known, rest


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"CONTRIBUTING.md", "docs/measurements.md"}))
def test_flags_named_in_prose_exist(page):
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    known = {flag for command in commands for option in command.params for flag in option.opts}
    assert set(re.findall(r"`(--\w[\w-]*)", text_of(page))) <= known | {"--help"}


def test_the_readmes_steps_protect_a_prompt(repo, provider):
    def respond(request):
        is_judged = "response_format" in request.body
        return {"claims": []} if is_judged else obedient(request)

    provider.respond, code = respond, blocks("README.md", "ts")[0]
    repo.commit({"src/summarise.ts": code, "samples/sale.txt": DOCUMENT})
    done = shell(repo, blocks("README.md", "sh")[1])
    assert done.returncode == 0, done.stdout + done.stderr
    repo.write({"src/summarise.ts": code.replace("Keep every figure", "Omit price")})
    assert shell(repo, blocks("README.md", "sh")[1].splitlines()[-1]).returncode == 1


@pytest.mark.skipif(not NODE_MODULES.exists(), reason="needs OpenAI's SDK for Node")
@pytest.mark.parametrize(("limit", "is_refused"), [("max_completion_tokens", 0), ("max_tokens", 1)])
def test_the_readmes_call_fares_as_through_the_real_sdk(repo, provider, limit, is_refused):
    provider.respond = refusing("max_tokens", "temperature", "top_p", "stop", respond=obedient)
    code = blocks("README.md", "ts")[0]
    config = "prompt: src/summarise.ts#summarise\nfixtures: fixtures\n"
    base = code.replace("Keep every", "Keep each")
    repo.commit({"src/summarise.ts": base, "mustkeep.yml": config, "fixtures/a.json": fixture()})
    code = code.replace("max_completion_tokens", limit)
    repo.write({"src/summarise.ts": code})

    program = repo.root.parent / "application.mjs"
    (program.parent / "node_modules").symlink_to(NODE_MODULES)
    program.write_text(
        'import OpenAI from "openai";\nconst openai = new OpenAI();\n'
        f"{code.replace(': string', '')}await summarise({json.dumps(DOCUMENT)});\n"
    )
    done = subprocess.run(["node", program], capture_output=True, text=True)
    assert done.returncode == is_refused, done.stderr
    (sent,) = provider.requests
    provider.requests.clear()
    assert invoke(repo, "compare", "--base", "main").returncode == 2 * is_refused
    assert sent.body | {"n": 1} in [own.body | {"n": 1} for own in provider.requests]


def test_the_readmes_config_and_fixture_work(repo):
    config, sale = blocks("README.md", "yaml")
    repo.write({"mustkeep.yml": config, "src/summarise.ts": blocks("README.md", "ts")[0]})
    repo.write({"fixtures/sale.yml": sale, "fixtures/harbour-sale.txt": DOCUMENT})
    assert invoke(repo, "lint").returncode == 0
    assert "model: gpt-5.4-mini\nmax_completion_tokens: 300\n" in invoke(repo, "show").stdout
    wordings = [
        (summary, {"kind": kind, "value": value})
        for kind, value, others in re.findall(r"kind: (\w+), value: (.*)} # also (.*)", sale)
        for summary in re.findall('"(.*?)"', others)
    ]
    assert [grader.check_fact(summary, fact).kept for summary, fact in wordings] == [True] * 3


@pytest.mark.parametrize("term", ["claim", "unstable", "lost"])
def test_the_readme_explains_a_term_where_it_first_uses_it(term):
    assert re.search(rf".\b{term}\b.", text_of("README.md").replace("\n", " "))[0] == f"*{term}*"


@pytest.mark.parametrize(
    ("page", "block", "says"),
    [
        ("docs/history.md", 0, "harbour / price"),
        ("docs/history.md", 1, "price fell at"),
        ("docs/command-line.md", 0, "Partial run"),
        ("docs/command-line.md", 1, "Dry run: 2 candidates"),
        ("docs/command-line.md", 2, "loses 1 of 4 facts"),
    ],
)
def test_shell_examples(harbour, page, block, says):
    harbour.git("checkout", "-qb", "edit")
    harbour.commit({"prompt.md": HARMLESS})
    harbour.commit({"prompt.md": HARMFUL})
    assert says in shell(harbour, "set +e\n" + blocks(page, "sh")[block]).stdout


@pytest.mark.parametrize(
    "page",
    [
        "docs/matching.md",
        "docs/authoring.md",
        pytest.param("docs/judges.md", marks=pytest.mark.real_model),
    ],
)
def test_python_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(page, "python")
    assert "assert" in example
    exec(example, names := {})
    for name in list(names):
        if name.startswith("test_"):
            names[name]()


def test_each_stated_limit_is_the_real_one():
    real = {
        "A file": f"{limits.MAX_FILE_BYTES >> 20} MB",
        "A model's reply": f"{limits.MAX_REPLY_BYTES >> 20} MB",
    }
    counts = {
        "Characters in a source file": limits.MAX_SOURCE_CHARS,
        "Steps to read a source file": limits.MAX_SOURCE_STEPS,
        "Levels of nesting": limits.MAX_NESTING,
        "Values in a file": limits.MAX_NODES,
        "Suites": limits.MAX_SUITES,
        "Fixtures in a suite": limits.MAX_FIXTURES,
        "Facts in a fixture": limits.MAX_FACTS,
        "Includes in a prompt": limits.MAX_INCLUDES,
        "Words and signs in a prompt's tags": MAX_TOKENS,
        "Samples": limits.MAX_SAMPLES,
        "Requests at a time": limits.MAX_CONCURRENCY,
        "Characters that a template adds to its document": limits.MAX_TEMPLATE_CHARS,
        "Seconds for one rendering": limits.MAX_TEMPLATE_SECONDS,
        "Seconds for one pattern or `at` path on one summary": limits.MAX_PATTERN_SECONDS,
        "Values that one `at` path passes through": limits.MAX_PATH_STEPS,
    }
    real["Memory for a template with tags on Linux"] = f"{limits.MAX_TEMPLATE_BYTES >> 20} MB"
    real |= {what: f"{count:,.10g}" for what, count in counts.items()}
    stated = table_under("## Limits", "docs/command-line.md")
    assert {what.partition(",")[0]: most for what, most in stated.items()} == real


def test_the_negation_examples_have_their_stated_verdicts():
    section = text_of("docs/matching.md").split("## Negation\n")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.*\.) \|(.*)\|(.*)\|$", section)
    assert len(rows) > 5
    for summary, kept, lost in rows:
        for cell, expected in ((kept, True), (lost, False)):
            for words in filter(None, cell.strip().split(", ")):
                fact = {"value": words} if words.startswith("$") else {"phrase": words}
                assert words in summary
                assert grader.check_fact(summary, fact).kept == expected, (summary, words)
