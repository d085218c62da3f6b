import pytest

from grader.core.errors import Problem
from grader.core.request import ModelSpec

TUNED = ModelSpec("m", temperature=0.2, max_tokens=300, top_p=0.9)
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}}
JSON_OBJECT = {"type": "json_object"}


def with_header(header, name="p.md"):
    return {name: f"---\n{header}\n---\n{{{{text}}}}"}


def named(schema, **fields):
    return {"type": "json_schema", "json_schema": {"name": "summary", "schema": schema, **fields}}


@pytest.mark.parametrize(
    "header",
    [
        "name: not-the-model\nmodel: m\ntemperature: 0.2\nmax_tokens: 300\ntop_p: 0.9",
        "Model: m\nTemperature: '0.2'\nmax-tokens: '300'\ntopP: .9",
        "model: {name: m, temperature: 0.2, maxTokens: 300, topP: 0.9}",
        "model: m\nmodelParameters: {temperature: 0.2, maxCompletionTokens: 300, topP: 0.9}",
        "model: m\nconfig: {temperature: 0.2, maxOutputTokens: 300, topP: 0.9}",
        "model:\n  configuration: {type: azure_openai, azure_deployment: m}\n"
        "  parameters: {temperature: 0.2, max_tokens: 300, top_p: 0.9}",
        "model:\n  configuration: {type: openai, name: m, base_url: 'http://127.0.0.1:9'}\n"
        "  parameters: {temperature: 0.2, max_tokens: 300, top_p: 0.9}",
        "model: {id: m, options: {temperature: 0.2, maxOutputTokens: 300, topP: 0.9}}",
        "model: m\ncompletion: {temperature: 0.2, max_tokens: 300, top_p: 0.9}",
        "llm: {model_name: m, model_kwargs: {temperature: 0.2, max_tokens: 300, top_p: 0.9}}",
        "execution_settings: {default: {model_id: m, temperature: .2, max_tokens: 300, top_p: .9}}",
    ],
)
def test_model_spellings(prompts, header):
    assert prompts.load(with_header(header)).model == TUNED
    assert prompts.text(with_header(header)) == "DOC"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("title: a", ModelSpec()),
        ("temperature: 0\nseed: 7\nstop: END", ModelSpec(temperature=0, seed=7, stop=("END",))),
        ("stopSequences: [a, b]\nmax_tokens: -1", ModelSpec(stop=("a", "b"))),
        ("reasoning_effort: low", ModelSpec(reasoning_effort="low")),
        ("presencePenalty: -1\ntemperature:", ModelSpec(presence_penalty=-1)),
    ],
)
def test_other_parameters(prompts, header, expected):
    assert prompts.load(with_header(header)).model == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"p.prompt.yml": "model: openai/gpt-4o\nmessages: [{role: system, content: a}]"},
            "gpt-4o",
        ),
        (with_header("model: googleai/gemini-2.5-flash", "p.prompt"), "gemini-2.5-flash"),
        (with_header("model: ollama/org/small\ninput: {schema: {text: string}}"), "org/small"),
        (with_header("model: local:org/small", "p.prompt"), "local:org/small"),
        (with_header("model: org/small"), "org/small"),
    ],
)
def test_the_provider_is_dropped_only_where_the_format_adds_one(prompts, files, expected):
    assert prompts.load(files).model.name == expected


def test_the_environment_is_never_expanded(prompts, monkeypatch):
    monkeypatch.setenv("SECRET", "hidden")
    header = "model: {id: '${env:SECRET}'}\ninputs: {key: '${env:SECRET}'}"
    files = {"p.prompty": f"---\n{header}\n---\n{{{{key}}}} ${{env:SECRET}} {{{{text}}}}"}
    prompt = prompts.load(files)
    assert prompt.model == ModelSpec()
    assert "set it in mustkeep.yml" in prompt.warnings[0].message
    assert prompts.messages(files) == [("system", "${env:SECRET} ${env:SECRET} DOC")]


def test_a_parameter_that_is_not_sent_gets_a_warning(prompts):
    prompt = prompts.load(with_header("config: {topK: 40}"))
    assert prompt.warnings == (Problem("p.md", "its `top_k` is not sent to the model"),)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("name: a", None),
        ("responseFormat: text", None),
        ("output_format: markdown", None),
        ("output: {summary: string}", None),
        ("output: {format: text, schema: {a: string}}", None),
        ("outputs: {summary: {type: string}}", None),
        ("responseFormat: json_object", JSON_OBJECT),
        ("output: {format: json}", JSON_OBJECT),
        ("output: {schema: RegisteredInCode}", JSON_OBJECT),
        ("config: {responseMimeType: application/json}", JSON_OBJECT),
        ("model: {parameters: {response_format: {type: json_object}}}", JSON_OBJECT),
        (f"output: {{schema: {SCHEMA}}}", named(SCHEMA)),
        (f"response_format: {SCHEMA}", named(SCHEMA)),
        (f"response_format: {named(SCHEMA, strict=True)}", named(SCHEMA, strict=True)),
        (
            "responseFormat: json_schema\njsonSchema: |\n  "
            '{"name": "n", "schema": {"type": "object"}}',
            named({"type": "object"}, name="n"),
        ),
        (
            "outputs: [{name: title, kind: string}]",
            named({**SCHEMA, "required": ["title"], "additionalProperties": False}),
        ),
    ],
)
def test_a_declared_json_format_is_passed_on(prompts, header, expected):
    assert prompts.load(with_header(header)).response_format == expected


def test_picoschema_becomes_json_schema(prompts):
    header = """output:
  schema:
    title: string, the headline, in brief
    score?: number
    mood?(enum, the tone): [good, bad]
    points(array, key facts): string
    deal(object):
      price: integer
      (*): any"""
    deal = {"type": "object", "properties": {"price": {"type": "integer"}}, "required": ["price"]}
    assert prompts.load(with_header(header)).response_format == named(
        {
            "type": "object",
            "properties": {
                "title": {"type": "string", "description": "the headline, in brief"},
                "score": {"type": ["number", "null"]},
                "mood": {"enum": ["good", "bad", None], "description": "the tone"},
                "points": {
                    "type": "array",
                    "items": {"type": "string"},
                    "description": "key facts",
                },
                "deal": {**deal, "additionalProperties": {}},
            },
            "required": ["title", "points", "deal"],
            "additionalProperties": False,
        }
    )


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("temperature: hot", "p.md: model: 'temperature' must be a number from 0 to 2, not 'hot'"),
        ("temperature: nan", "'temperature' must be a number"),
        ("temperature: true", "'temperature' must be a number"),
        ("maxTokens: 0", "'maxTokens' must be a whole number from 1"),
        ("top_p: 90", "'topP' must be a number from 0 to 1"),
        ("model: [a, b]", "name must be text"),
        ("responseFormat: json_schema", "no schema is given"),
        ("output: {schema: {a: strnig}}", "'strnig' in the output schema is not one of string"),
        ("output: {schema: {a(list): string}}", "'(list)' in the output schema must be"),
    ],
)
def test_bad_settings_are_refused(prompts, header, expected):
    assert expected in prompts.error(with_header(header))
