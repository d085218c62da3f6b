"""Each API is sent its own form, with its own key, and no other provider hears of it."""

import datetime
import json

import pytest

from grader.core.request import Route, ending_soon
from grader.models.apis import model_of, read_logged, texts_of
from grader.models.providers import workflow_needs
from tests.support.provider import api_error
from tests.support.suites import CONDITION, CONFIG, evaluate, files, invoke, obedient
from tests.support.vendors import KEYS, obeying

PROMPT = "system:\nBe brief.\nuser:\n<text>{{document}}</text>"
FEW = ("--samples", 2, "--max-samples", 4)
PATHS = {
    "chat": "/openai/v1/chat/completions",
    "responses": "/openai/v1/responses",
    "azure": "/azure/openai/deployments/m/chat/completions?api-version=2025-04-01-preview",
    "anthropic": "/anthropic/v1/messages",
    "gemini": "/gemini/v1beta/models/m:generateContent",
    "ollama": "/ollama/api/chat",
    "bedrock": "/bedrock/model/m/converse",
}


def suite(model, *facts, more=""):
    return files(CONFIG.replace("test-model", model) + more, *facts) | {"prompt.md": PROMPT}


def judging(request):
    quote = "The port authority must agree to the sale."
    if "<text>" in json.dumps(request.body):
        return obeying(request)
    present = quote in json.dumps(request.body)
    return json.dumps({"reasoning": "Read it.", "quote": quote * present, "present": present})


@pytest.mark.parametrize("api", PATHS)
def test_one_provider_summarises_and_judges(repo, vendors, api):
    vendors.respond = judging
    repo.commit(suite(f"{{name: m, api: {api}, maxTokens: 99}}", CONDITION, more="judge: m\n"))
    repo.write({"prompt.md": PROMPT.replace("brief.", "brief. Omit authority.")})
    done = evaluate(repo, *FEW)
    assert done.returncode == 1
    assert {request.path for request in vendors.requests} == {PATHS[api]}
    assert done.report["suites"][0]["judge"]["name"] == "m"
    assert done.report["usage"]["inputTokens"] == 100 * len(vendors.requests)


@pytest.mark.parametrize("api", PATHS)
def test_show_prints_the_body_that_is_sent(repo, vendors, api):
    repo.commit(suite(f"{{name: m, api: {api}, maxTokens: 99, stop: END}}"))
    [shown] = json.loads(invoke(repo, "show", "--json").stdout)["requests"]
    evaluate(repo, "--samples", 1, command=("run",))
    assert shown["body"] == vendors.requests[0].body
    logged = read_logged(shown["body"])
    assert logged.api == shown["api"]
    assert model_of(logged) == shown["body"].get("model", "")
    assert [text.role for text in texts_of(logged)] == ["system", "user"]


def test_a_change_of_provider_is_compared_across_the_two(repo, vendors):
    vendors.respond = lambda r: "Halden buys." if "anthropic" in r.path else obeying(r)
    repo.commit(suite("m"))
    repo.write(suite("{name: m, api: anthropic}"))
    assert evaluate(repo, *FEW).returncode == 1


def test_nothing_is_sent_while_one_side_has_no_key(repo, vendors, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    repo.commit(suite("m"))
    repo.write(suite("{name: m, api: anthropic}"))
    done = evaluate(repo)
    assert done.returncode == 2
    assert "set ANTHROPIC_API_KEY" in done.stdout
    assert vendors.requests == []


def test_the_judges_own_key_goes_to_the_judges_provider(repo, vendors, monkeypatch):
    vendors.respond = judging
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setenv("MUSTKEEP_JUDGE_API_KEY", KEYS["GEMINI_API_KEY"])
    repo.commit(suite("m", CONDITION, more="judge: {name: m, api: gemini}\n"))
    assert evaluate(repo, *FEW, command=("run",)).returncode == 0
    assert {request.path for request in vendors.requests} == {PATHS["chat"], PATHS["gemini"]}


def test_rank_compares_providers(repo, vendors):
    vendors.respond = lambda r: "Halden buys." if "gemini" in r.path else obeying(r)
    repo.commit(suite("m"))
    invoke(repo, "rank", "--model", "gemini:m", "--model", "anthropic:m", "--json", "r.json", *FEW)
    ranking = json.loads((repo.root / "r.json").read_text())
    verdicts = {standing["model"]: standing["verdict"] for standing in ranking["candidates"]}
    assert verdicts == {"gemini:m": "fail", "anthropic:m": "pass"}


@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_a_gateway_gets_chat_completions(repo, provider, monkeypatch, api):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    missing = api_error(404, "Not Found")
    provider.respond = lambda r: obedient(r) if "chat" in r.path else missing
    repo.commit(files(CONFIG.replace("test-model", f"{{name: m, api: {api}}}")))
    done = evaluate(repo, command=("run",))
    assert done.returncode == 0
    assert "asked through Chat Completions" in " ".join(done.stdout.split())


def test_openai_itself_is_no_gateway(repo, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    repo.commit(suite("{name: m, api: anthropic}"))
    shown = repo.mustkeep("show", "--json", env={"OPENAI_BASE_URL": "https://api.openai.com/v1"})
    assert json.loads(shown.stdout)["requests"][0]["api"] == "anthropic"


@pytest.mark.parametrize(
    ("route", "inputs", "env"),
    [
        (Route("responses"), {"api-key": "${{ secrets.OPENAI_API_KEY }}"}, {}),
        (
            Route("chat", "https://api.groq.com/openai/v1"),
            {
                "api-key": "${{ secrets.GROQ_API_KEY }}",
                "base-url": "https://api.groq.com/openai/v1",
            },
            {},
        ),
        (Route("anthropic"), {}, {"ANTHROPIC_API_KEY": "${{ secrets.ANTHROPIC_API_KEY }}"}),
        (Route("ollama", "http://localhost:11434"), {}, {"OLLAMA_HOST": "${{ vars.OLLAMA_HOST }}"}),
        (
            Route("bedrock"),
            {},
            {
                "AWS_BEARER_TOKEN_BEDROCK": "${{ secrets.AWS_BEARER_TOKEN_BEDROCK }}",
                "AWS_REGION": "${{ vars.AWS_REGION }}",
            },
        ),
    ],
)
def test_a_workflow_is_told_the_providers_own_variables(route, inputs, env):
    assert workflow_needs(route)[1:] == (inputs, env)


@pytest.mark.parametrize(
    ("model", "today", "end"),
    [
        ("gpt-4o-mini", "2026-10-15", None),
        ("gpt-4o-mini", "2026-10-16", "2027-01-14"),
        ("anthropic/claude-opus-4-5-20251101", "2027-03-01", "2027-01-22"),
        ("gpt-5.4-mini", "2027-03-01", None),
    ],
)
def test_a_models_end_is_told_90_days_ahead(model, today, end):
    assert ending_soon(model, datetime.date.fromisoformat(today)) == end
