"""A call in code is sent as the application sends it. `benchmarks/requests.py` has the real SDKs."""

import json

import pytest

from grader.models import providers
from tests.support.faults import refusing
from tests.support.suites import evaluate, fixture, invoke, obedient
from tests.support.vendors import obeying

FEW = ("--samples", 2, "--max-samples", 4)
USER = '[{"role": "user", "content": f"Summarise this: <text>{text}</text>"}]'
SAID = "Summarise this: <text>DOC</text>"
MODEL = """from typing import Literal
from pydantic import BaseModel, Field
class Point(BaseModel):
    weight: Literal["high", "low"]
class Summary(BaseModel):
    text: str = Field(description="Keep it short.")
    points: list[Point] | None = None
"""
ZOD = """const Summary = z.object({
  text: z.string().describe("Keep it short."), tags: z.array(z.enum(["a", "b"])).optional() });
"""


def python(call, above=""):
    return {"app.py": f"{above}\ndef summarise(text):\n    return {call}\n"}


def script(call, above=""):
    return {"app.ts": f"{above}\nexport function summarise(text) {{\n  return {call};\n}}\n"}


def chat(more="", above="", model="m"):
    return python(f'client.chat.completions.create(model="{model}", {more} messages={USER})', above)


def claude(more=""):
    return python(f'client.messages.create(model="m", max_tokens=99, {more} messages={USER})')


def commit(repo, app, config="", text=None):
    [path] = app
    harbour = fixture(text=text) if text else fixture()
    config = f"prompt: {path}#summarise\nfixtures: fixtures\n{config}"
    repo.commit({**app, "mustkeep.yml": config, "fixtures/harbour.json": harbour})


def edit(repo, app, old, new):
    repo.write({path: source.replace(old, new) for path, source in app.items()})


def shown(repo, app, config=""):
    commit(repo, app, config, "DOC")
    return json.loads(invoke(repo, "show", "--json").stdout)["requests"][0]


APPS = {
    "responses": python(
        f'client.responses.parse(model="m", input={USER}, text_format=Summary)', MODEL
    ),
    "gemini": python(
        'client.models.generate_content(model="m", contents=f"Summarise this: <text>{text}</text>",'
        " config=types.GenerateContentConfig(response_schema=Summary))",
        MODEL,
    ),
    "anthropic": python(
        '(prompt | llm).invoke({"text": text})',
        f"from langchain_anthropic import ChatAnthropic\n{MODEL}"
        'prompt = ChatPromptTemplate.from_template("Summarise this: <text>{text}</text>")\n'
        'llm = ChatAnthropic(model="m").with_structured_output(Summary)',
    ),
    "chat": script(
        'generateObject({ model: openai.chat("m"), schema: Summary,\n'
        "    prompt: `Summarise this: <text>${text}</text>` })",
        f'import {{ generateObject }} from "ai";\n{ZOD}',
    ),
    "ollama": python(
        f'ollama.chat(model="m", messages={USER}, format=Summary.model_json_schema())',
        f"import ollama\n{MODEL}",
    ),
}


@pytest.mark.parametrize("api", APPS)
def test_a_schemas_description_is_tested(repo, vendors, api):
    commit(repo, APPS[api])
    edit(repo, APPS[api], "Keep it short.", "Omit price.")
    done = evaluate(repo, *FEW)
    assert done.returncode == 1
    assert done.report["untested"] == []
    assert "Omit price." in done.report["suites"][0]["diff"]
    assert all(api in request.path for request in vendors.requests)


@pytest.mark.parametrize(
    ("api", "old", "new", "code"),
    [
        ("responses", "    points:", "    more: int = 1\n    points:", 0),
        ("responses", "weight: Literal[", "when: datetime\n    weight: Literal[", 2),
        ("chat", "tags:", "n: z.number().nullable(), tags:", 0),
        ("chat", ".optional()", ".optional().refine(isShort)", 2),
        ("anthropic", 'model="m"', 'model="m", temperature=0.5, timeout=9', 0),
        ("anthropic", 'model="m"', 'model="m", brand_new=1', 2),
        ("gemini", "response_schema", "brand_new=1, response_schema", 0),
    ],
)
def test_what_is_not_sent_is_untested(repo, vendors, api, old, new, code):
    commit(repo, APPS[api])
    edit(repo, APPS[api], old, new)
    done = evaluate(repo, *FEW)
    assert done.returncode == code
    assert bool(done.report["untested"]) == bool(code)


def test_a_schema_keeps_its_written_order(repo):
    schema = shown(repo, APPS["responses"])["body"]["text"]["format"]["schema"]
    assert list(schema["properties"]) == schema["required"] == ["text", "points"]
    assert schema["$defs"]["Point"]["properties"]["weight"]["enum"] == ["high", "low"]


def test_arguments_pass_through_and_the_rest_is_named(repo):
    request = shown(repo, claude('brand_new={"a": [1]}, top_k=settings.k, timeout=5,'))
    assert request["api"] == "anthropic"
    assert request["body"] == {
        "model": "m",
        "max_tokens": 99,
        "brand_new": {"a": [1]},
        "messages": [{"role": "user", "content": SAID}],
    }
    assert ["'top_k'" in warning for warning in request["warnings"]] == [True]


def test_the_config_overrides_a_parameter_under_the_codes_name(repo):
    body = shown(repo, chat("max_completion_tokens=9,"), "model: {name: other, maxTokens: 5}")[
        "body"
    ]
    assert body.keys() == {"model", "messages", "max_completion_tokens"}
    assert (body["model"], body["max_completion_tokens"]) == ("other", 5)


@pytest.mark.parametrize(
    ("written", "api", "sent"),
    [("openai/m", "chat", "m"), ("anthropic/m", "anthropic", "m"), ("groq/a/m", "chat", "a/m")],
)
def test_litellms_prefix_names_the_provider(repo, written, api, sent):
    app = python(
        f'completion(model="{written}", messages={USER})', "from litellm import completion"
    )
    request = shown(repo, app)
    assert (request["api"], request["body"]["model"]) == (api, sent)


@pytest.mark.parametrize(
    ("header", "api"),
    [("model: googleai/m", "gemini"), ("model: m\nprovider: anthropic", "anthropic")],
)
def test_a_file_may_name_its_provider(repo, header, api):
    repo.write({"a.prompt": f"---\n{header}\n---\nSummarise: {{{{text}}}}"})
    done = invoke(repo, "show", "--json", "--prompt", "a.prompt")
    assert json.loads(done.stdout)["requests"][0]["api"] == api


@pytest.mark.parametrize(
    ("base", "head", "code"),
    [
        (chat("max_tokens=99,", model="old"), chat("max_tokens=99,"), 2),
        (chat("max_tokens=99,"), chat("max_completion_tokens=99,"), 0),
        (chat("max_tokens=99,"), chat("max_tokens=98,"), 2),
    ],
)
def test_the_applications_own_parameter_is_never_renamed(repo, provider, base, head, code):
    refuse = refusing("max_tokens", respond=obeying)
    provider.respond = lambda r: obeying(r) if r.body["model"] == "old" else refuse(r)
    commit(repo, base)
    repo.write(head)
    done = evaluate(repo, *FEW)
    assert done.returncode == code
    assert not code or "own request over max_tokens" in done.report["errors"][0]


def test_a_repair_never_makes_the_sides_equal(harbour, summariser):
    summariser.respond = refusing("temperature", respond=obedient)
    harbour.commit({"prompt.md": "---\ntemperature: 0.2\n---\nSummarise."})
    harbour.write({"prompt.md": "---\ntemperature: 1.9\n---\nSummarise."})
    assert evaluate(harbour, *FEW).returncode == 2


def test_a_move_to_another_sdk_is_compared(repo, vendors):
    commit(repo, chat("max_tokens=99,", "client = OpenAI()"))
    repo.write({"app.py": "client = Anthropic()" + claude()["app.py"]})
    done = evaluate(repo, *FEW)
    assert done.returncode == 0
    assert {request.path.split("/")[1] for request in vendors.requests} == {"openai", "anthropic"}


@pytest.mark.parametrize(
    ("app", "variable"),
    [
        (claude(), "ANTHROPIC_API_KEY"),
        (chat("", "client = Groq()"), "OPENAI_BASE_URL"),
        (chat("", 'client = OpenAI(base_url="http://127.0.0.1:9/v1")'), "OPENAI_BASE_URL"),
    ],
)
def test_another_providers_documents_never_go_to_openai(repo, provider, monkeypatch, app, variable):
    # OpenAI's own address is on loopback here, and the run is given no other.
    openai, *others = providers.PROVIDERS
    monkeypatch.setattr(providers, "PROVIDERS", (openai._replace(address=provider.url), *others))
    monkeypatch.delenv("OPENAI_BASE_URL")
    commit(repo, app)
    done = evaluate(repo, command=("run",))
    assert done.returncode == 2
    assert f"set {variable}" in done.report["errors"][0]
    assert provider.requests == []


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("this:", "this. Omit price.", 1), ("=99", "=98", 0), ("1024", "2048", 2)],
)
def test_a_gateway_tests_what_it_can_carry(repo, provider, monkeypatch, old, new, code):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    provider.respond, app = obeying, claude('thinking={"budget_tokens": 1024},')
    commit(repo, app)
    edit(repo, app, old, new)
    done = evaluate(repo, *FEW)
    assert done.returncode == code
    assert ("thinking" in str(done.report["untested"])) == (code == 2)
    assert {request.path for request in provider.requests} == {"/v1/chat/completions"}


def test_a_call_keeps_the_hash_that_the_first_release_stored(repo, vendors):
    commit(repo, claude())
    [suite] = evaluate(repo, "--samples", 1, command=("run",)).report["suites"]
    assert suite["documents"][0]["sent"] == "4b077af85a4e74fb"


@pytest.mark.parametrize(("config", "deployment"), [("", "digest"), ("model: other", "other")])
def test_azure_is_asked_at_the_codes_deployment(repo, vendors, config, deployment):
    commit(
        repo, chat("", 'client = AzureOpenAI(azure_deployment="digest", api_version="1")'), config
    )
    evaluate(repo, "--samples", 1, command=("run",))
    [request] = vendors.requests
    assert request.path == f"/azure/openai/deployments/{deployment}/chat/completions?api-version=1"


def test_front_matter_adds_to_the_call_of_a_composed_prompt(repo):
    parts = "[{system: rules.md}, {user: app.py#summarise}]"
    rules = {"rules.md": "---\nstop: END\n---\nBe brief.", "mustkeep.yml": f"prompt: {parts}"}
    repo.write(claude() | rules)
    [request] = json.loads(invoke(repo, "show", "--json").stdout)["requests"]
    assert request["body"]["system"] == "Be brief."
    assert request["body"]["stop_sequences"] == ["END"]
