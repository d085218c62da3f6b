import datetime

import pytest

from grader.authoring.workflow import workflow
from tests.support import suites
from tests.support.provider import api_error
from tests.support.suites import CONFIG, evaluate, invoke

WORKFLOW = ".github/workflows/mustkeep.yml"
OURS = workflow().replace("OWNER", "acme")
CUT = """\
def summarise(text):
    return ask(messages=[
        {"role": "system", "content": "Summarise the document."},
        {"role": "user", "content": text[:40]},
    ])
"""


def heeds_the_harm(request):
    return "Things happened." if "Omit all figures" in request.text else suites.obedient(request)


@pytest.fixture
def app(harbour, provider):
    provider.respond = heeds_the_harm
    harbour.commit({WORKFLOW: OURS})
    return harbour


def doctor(repo, files, *args):
    repo.write(files)
    done = invoke(repo, "doctor", *args)
    return done.returncode, done.stdout


def test_a_planted_edit_turns_the_gate_red_and_leaves_no_trace(app):
    done = invoke(app, "doctor")
    assert "turns the gate red: 3 rows failed" in done.stdout
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Protected.")
    assert app.git("status", "--short") == ""


def test_without_a_key_the_rest_is_proved(app, provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    code, said = doctor(app, {})
    assert "The gate was not tried: no key" in said
    assert (code, provider.requests) == (0, [])


def with_fact(**fact):
    return {"fixtures/harbour.json": suites.fixture({"label": "a", "kind": "regex", **fact})}


def with_workflow(old, new):
    return {WORKFLOW: OURS.replace(old, new)}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"prompt.md": "Translate the summary into French."}, "does not ask for a summary"),
        ({"prompt.md": "Your task is to evaluate a summary."}, "does not ask for a summary"),
        ({"prompt.md": "You are a helpful assistant."}, "does not ask for a summary"),
        ({"prompt.md": "{{text}}"}, "is the bare document"),
        ({"prompt.md": "Summarise {{text}} Again: {{text}}"}, "holds the document 2 times"),
        ({"prompt.md": "Summarise {{text}} and ${content}"}, "unfilled placeholder ${content}"),
        (
            {
                "prompt.md": "Summarise for {{who}}: {{text}}",
                "mustkeep.yml": f"{CONFIG}vars: {{who: TODO}}",
            },
            "'who' is still TODO",
        ),
        (
            {
                "prompt.md": "{{order}} {{text}}",
                "mustkeep.yml": f"{CONFIG}vars: {{order: Summarise the following text.}}",
            },
            "No edit of its source changes its request",
        ),
        ({"prompt.md": None}, "prompt.md: no prompt file matches this"),
        ({"mustkeep.yml": None}, "run mustkeep init"),
        ({"mustkeep.yml": f"{CONFIG}gate: report"}, "Remove `gate: report`"),
        (with_fact(pattern="."), "'a' cannot fail"),
        (with_fact(pattern="Halden", minRate=0), "its minRate is 0"),
        (with_fact(pattern="Haldane"), "which its document does not hold"),
        (
            {"app.py": CUT, "mustkeep.yml": CONFIG.replace("prompt.md", "app.py#summarise")},
            "'price' cannot fail, as the request holds only a part",
        ),
        ({WORKFLOW: None}, "No workflow runs mustkeep"),
        (with_workflow("pull_request:", "issues:"), "it does not run for pull requests"),
        (
            with_workflow("pull_request:", "pull_request:\n    paths: ['**.py']"),
            "leaves out prompt.md",
        ),
        (with_workflow("id: mustkeep", "continue-on-error: true"), "remove `continue-on-error`"),
        (
            with_workflow("OPENAI", "GEMINI"),
            "`api-key: ${{ secrets.OPENAI_API_KEY }}` under `with`",
        ),
        (
            {"mustkeep.yml": CONFIG.replace("test-model", "{name: claude, api: anthropic}")},
            "`ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}` under `env`",
        ),
        ({"mustkeep.yml": CONFIG.replace("test-model", "gpt-4")}, "gpt-4 ended on 2026-10-23"),
    ],
)
def test_what_guards_nothing_is_not_protected(app, provider, files, cause):
    code, said = doctor(app, files, "--no-model")
    assert cause in said
    assert said.splitlines()[-1].startswith("Not protected. Next: ")
    assert (code, provider.requests) == (1, [])


@pytest.mark.parametrize(
    "files",
    [
        {"prompt.md": "Give me the gist of this in three bullets."},
        with_workflow("pull_request:", "pull_request:\n    paths: ['**.md']"),
        {WORKFLOW: None, ".gitlab-ci.yml": "test: {script: mustkeep compare --base main}"},
        {
            "mustkeep.yml": CONFIG.replace("model: test-model", ""),
            **with_workflow("api-key:", "model: test-model\n          api-key:"),
        },
    ],
)
def test_other_set_ups_are_protected(app, files):
    assert doctor(app, files)[0] == 0


@pytest.mark.parametrize(
    ("inputs", "code"),
    [("", 1), ("fixtures", 1), ("news", 0), ("./news/", 0), ("${{ matrix.app }}", 0)],
)
def test_a_config_that_no_step_finds_is_not_protected(app, inputs, code):
    app.write({f"news/{path}": text for path, text in suites.files().items()})
    app.write(with_workflow("api-key:", f"working-directory: '{inputs}'\n          api-key:"))
    done = invoke(app, "doctor", "--no-model", folder="news")
    assert done.returncode == code
    assert ("`working-directory: news`" in done.stdout) == bool(code)


def test_a_gate_that_stays_green_is_not_protected(app, provider):
    provider.respond = lambda request: heeds_the_harm(request).replace("Things", "Halden")
    code, said = doctor(app, with_fact(pattern="Halden"))
    assert "passes the gate" in said
    assert code == 1


def test_a_model_that_ignores_the_planted_order_proves_nothing(app, provider):
    provider.respond = lambda request: suites.DOCUMENT[:90]
    code, said = doctor(app, {})
    assert "The model ignores the harmful edit" in said
    assert code == 2


def test_a_fact_that_no_summary_keeps_leads_to_learn(app):
    code, said = doctor(app, {"prompt.md": suites.HARMFUL})
    assert "never keep price" in said
    assert "Next: Run mustkeep learn --update" in said
    assert code == 1


@pytest.mark.parametrize("config", ["command: cat\nfixtures: fixtures", "prompt: [", CONFIG])
def test_what_cannot_be_tried_exits_2(app, provider, config):
    provider.respond = lambda request: api_error(404, "No such model", param="model")
    assert doctor(app, {"mustkeep.yml": config})[0] == 2


def test_a_model_that_ends_soon_is_the_next_thing_to_do(app, monkeypatch):
    day = str(datetime.date.today() + datetime.timedelta(days=30))
    monkeypatch.setattr("grader.core.request._SHUTDOWNS", {day: "test-model"})
    assert "Protected. Next: Replace test-model" in doctor(app, {}, "--no-model")[1]
    assert f"test-model ends on {day}" in invoke(app, "lint").stdout


def test_compare_refuses_an_unfilled_todo(app, provider):
    config = f"{CONFIG}vars: {{who: TODO}}"
    app.commit({"prompt.md": "Summarise for {{who}}: {{text}}", "mustkeep.yml": config})
    app.write({"prompt.md": "Summarise it for {{who}}: {{text}}"})
    done = evaluate(app)
    assert "'who' is still TODO" in done.stderr
    assert (done.returncode, provider.requests) == (2, [])
