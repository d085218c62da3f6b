"""What a model answers or refuses, and what is never sent to it, must not pass unseen."""

import pytest

from tests.support.faults import refusing
from tests.support.provider import Reply, api_error, completion
from tests.support.suites import CONFIG, DOCUMENT, HARMLESS, PROMPT, evaluate, obedient

JSON_MODE = "response_format: {type: json_object}"


def front(header, text=PROMPT):
    return {"prompt.md": f"---\n{header}\n---\n{text}"}


def test_a_services_empty_answer_is_an_error_and_is_not_cached(harbour, provider):
    flags = ("--target-url", provider.url, "--samples", "1")
    provider.respond = lambda _: Reply({"summary": f"<think>{DOCUMENT}</think>"})
    done = evaluate(harbour, *flags, command=("run",))
    assert done.returncode == 2
    assert "the answer is empty" in done.stdout
    provider.respond = lambda _: Reply({"summary": DOCUMENT})
    assert evaluate(harbour, *flags, command=("run",)).returncode == 0


def test_an_answer_to_a_cut_prompt_is_not_cached(harbour, summariser):
    reply = completion(DOCUMENT)
    reply.body["usage"]["prompt_tokens"] = 2051
    summariser.respond = lambda _: reply
    harbour.write({"prompt.md": "Be brief, " * 1500})
    for _ in range(2):
        assert "OLLAMA_CONTEXT_LENGTH" in evaluate(harbour, command=("run",)).stdout


def wants_the_word(request):
    if "response_format" in request.body and "json" not in request.text.lower():
        said = "'messages' must contain the word 'json' to use 'response_format' json_object."
        return api_error(400, said, param="messages")
    return obedient(request)


def knows_no_such_effort(request):
    if request.body.get("reasoning_effort") == "lo":
        return api_error(400, "Invalid value: 'lo'.", param="reasoning_effort")
    return obedient(request)


@pytest.mark.parametrize(
    ("respond", "base", "head", "code"),
    [
        (wants_the_word, front(JSON_MODE, "Write JSON."), front(JSON_MODE), 2),
        (wants_the_word, front(JSON_MODE), front(JSON_MODE, "Write JSON."), 0),
        (wants_the_word, front(JSON_MODE), front(JSON_MODE, HARMLESS), 0),
        (knows_no_such_effort, front("reasoning_effort: low"), front("reasoning_effort: lo"), 2),
        (refusing("seed", respond=obedient), front("top_p: 1"), front("seed: 1"), 2),
        (refusing("seed", respond=obedient), front("seed: 1"), front("seed: 1", HARMLESS), 0),
        (refusing("max_tokens", respond=obedient), front("top_p: 1"), front("max_tokens: 99"), 0),
    ],
)
def test_only_what_both_sides_share_is_repaired(harbour, summariser, respond, base, head, code):
    summariser.respond = respond
    harbour.commit(base)
    harbour.write(head)
    for _ in ("fresh", "cached"):
        done = evaluate(harbour)
        assert done.returncode == code
        assert ("head's own request" in done.stdout) == bool(code)
    assert done.report["usage"]["calls"] == 0


def test_a_mistake_is_not_repaired_where_there_is_no_base(harbour, summariser):
    summariser.respond = wants_the_word
    harbour.write(front(JSON_MODE))
    assert evaluate(harbour, command=("run",)).returncode == 2


@pytest.mark.parametrize(
    "edit",
    [
        front("verbosity: low"),
        {"mustkeep.yml": CONFIG.replace("test-model", "{name: test-model, verbosity: low}")},
    ],
)
def test_verbosity_is_sent(harbour, summariser, edit):
    summariser.respond = lambda r: "Halden buys." if r.body.get("verbosity") else obedient(r)
    harbour.write(edit)
    assert evaluate(harbour).returncode == 1


PYTHON = 'def ask(text):\n    return ai.create(model="m", {}, messages=[{{"role": "user", "content": f"Summarise this text: {{text}}"}}])\n'  # noqa: E501
JAVA = 'class A {{ Object ask(String text) {{ return ChatCompletionParams.builder().model("m").{}.addUserMessage("Summarise this text: " + text).build(); }} }}'  # noqa: E501
FILE = "---\n{}\n---\nSummarise."


@pytest.mark.parametrize(
    ("place", "source", "setting", "named"),
    [
        ("p.md", FILE, "top_k: 11", "top_k 11 → 22"),
        ("p.md", FILE, "config: {thinkingConfig: {thinkingBudget: 11}}", "thinkingBudget 11 → 22"),
        ("p.md", FILE, "parameters: {brand_new: 11}", "brand_new 11 → 22"),
        ("p.md", FILE, "temperature: ${env:T11}", "temperature (value"),
        ("p.md", FILE, "model: model-11", "model model-11 → model-22, but the config"),
        ("p.md", FILE, "version: 11", None),
        ("p.md", FILE, "model: {api_key: key-11, timeout: 11}", None),
    ],
)
def test_a_change_that_no_request_shows_is_named(harbour, place, source, setting, named):
    path, text = place.partition("#")[0], source.format(setting)
    harbour.commit({path: text, "mustkeep.yml": CONFIG.replace("prompt.md", place)})
    harbour.write({path: text.replace("11", "22")})
    done = evaluate(harbour)
    (suite,) = done.report["suites"]
    assert done.returncode == (2 if named else 0)
    assert suite["state"] == "unchanged"
    assert len(suite["untestedSettings"]) == bool(named)
    assert ("Not tested" in done.stdout) == bool(named)
    assert (named or "") in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("place", "source", "setting", "named"),
    [
        ("a.py#ask", PYTHON, "top_k=11", "topk"),
        ("a.py#ask", PYTHON, 'extra_body={"min_p": 0.11}', "extrabody"),
        ("a.py#ask", PYTHON, "timeout=11", None),
        ("A.java#ask", JAVA, "thinking(T.builder().budgetTokens(11).build())", "thinking"),
        ("A.java#ask", JAVA, "reasoningEffort(Effort.E11)", "reasoningeffort"),
    ],
)
def test_what_an_unknown_library_is_given_is_untested(harbour, place, source, setting, named):
    path, text = place.partition("#")[0], source.format(setting)
    harbour.commit({path: text, "mustkeep.yml": CONFIG.replace("prompt.md", place)})
    harbour.write({path: text.replace("11", "22")})
    done = evaluate(harbour)
    assert done.returncode == (2 if named else 0)
    assert (named or "") in " ".join(done.report["suites"][0]["warnings"])


def test_a_parameter_that_moves_into_the_config_is_no_untested_change(harbour):
    harbour.commit(front("temperature: 0.5"))
    config = CONFIG.replace("test-model", "{name: test-model, temperature: 0.5}")
    harbour.write({"prompt.md": PROMPT, "mustkeep.yml": config})
    assert evaluate(harbour).report["suites"][0]["untestedSettings"] == []
