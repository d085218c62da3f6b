"""The recorder between an HTTP client in this process and a loopback provider."""

import json
import os
import socket
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import openai
import pytest

from grader.core.errors import BudgetSpentError, MissingKeyError, StopError
from grader.core.settings import Settings
from grader.models.apis import read_output, texts_of
from grader.models.meter import Meter
from grader.models.providers import open_accounts
from grader.models.retry import Policy
from grader.recorder.recorder import Recorder, StandIns
from grader.revisions.pair import open_revisions
from grader.sample.session import Session
from tests.support.provider import Reply, api_error
from tests.support.vendors import KEYS

RULE, TEXT, SAID = "Be brief.", "<text>It costs $5.</text>", "It costs $5."
MESSAGES = [{"role": "system", "content": RULE}, {"role": "user", "content": TEXT}]
CHAT = {"model": "m", "messages": MESSAGES}
CLIENT = httpx2.Client(verify=False)


@pytest.fixture
def open_session(vendors, repo):
    repo.commit({"README": ""})
    revisions = open_revisions(repo.root, "main")
    return lambda **flags: Session(Settings.parse(flags, os.environ), revisions)


@pytest.fixture
def session(open_session):
    with open_session() as opened:
        yield opened


def record(session, index=0):
    return session.resource(Recorder, lambda: Recorder(session)).record(index)


def post(run, body=CHAT, path="/chat/completions", key=None):
    key = key or run.environment["OPENAI_API_KEY"]
    url = run.environment["OPENAI_BASE_URL"] + path
    return CLIENT.post(url, json=body, headers={"authorization": f"Bearer {key}"})


def sdk(env):
    return openai.OpenAI(
        base_url=env["OPENAI_BASE_URL"], api_key=env["OPENAI_API_KEY"], http_client=CLIENT
    )


def chat(client, stream):
    reply = client.chat.completions.create(**CHAT, stream=stream)
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


def responses(env, stream):
    reply = sdk(env).responses.create(model="m", instructions=RULE, input=TEXT, stream=stream)
    return (list(reply)[-1].response if stream else reply).output_text


def azure(env, stream):
    given = {"azure_endpoint": env["AZURE_OPENAI_ENDPOINT"], "api_key": env["AZURE_OPENAI_API_KEY"]}
    return chat(openai.AzureOpenAI(**given, api_version="2024-10-21", http_client=CLIENT), stream)


def anthropic(env, stream):
    body = {"model": "m", "system": [{"text": RULE}], "messages": MESSAGES[1:], "stream": stream}
    url = (
        f"{env['ANTHROPIC_BASE_URL']}{'/v1' if stream else ''}/messages"  # Vercel's SDK has no /v1
    )
    CLIENT.post(url, json=body, headers={"x-api-key": env["ANTHROPIC_API_KEY"]}).raise_for_status()


def gemini(env, stream):
    body = {
        "contents": [{"role": "user", "parts": [{"text": TEXT}]}],
        "systemInstruction": {"role": "user", "parts": [{"text": RULE}]},
    }
    verb = "streamGenerateContent?alt=sse&" if stream else "generateContent?"
    url = f"{env['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/m:{verb}key={env['GEMINI_API_KEY']}"
    CLIENT.post(url, json=body).raise_for_status()


def ollama(env, stream):
    CLIENT.post(f"{env['OLLAMA_HOST']}/api/chat", json=CHAT | {"stream": stream}).raise_for_status()


def interactions(env, stream):
    body = {"model": "m", "system_instruction": RULE, "input": TEXT, "stream": stream}
    url = f"{env['GOOGLE_GEMINI_BASE_URL']}/v1/interactions"
    CLIENT.post(url, json=body, headers={"x-goog-api-key": env["GEMINI_API_KEY"]})


def litellm_gemini(env, stream):
    """LiteLLM has variables of its own, and expects the version in the address."""
    body = {"contents": [{"parts": [{"text": TEXT}]}], "system_instruction": {"text": RULE}}
    url = f"{env['GEMINI_API_BASE']}/models/m:{'streamG' if stream else 'g'}enerateContent"
    CLIENT.post(url, json=body, headers={"x-goog-api-key": env["GEMINI_API_KEY"]})


def bedrock(env, stream):
    body = {"system": [{"text": RULE}], "messages": [{"role": "user", "content": [{"text": TEXT}]}]}
    url = f"{env['AWS_ENDPOINT_URL_BEDROCK_RUNTIME']}/model/m/converse{'-stream' * stream}"
    signature = f"AWS4-HMAC-SHA256 Credential={env['AWS_ACCESS_KEY_ID']}/20270101"
    CLIENT.post(url, json=body, headers={"authorization": signature})


def completions(env, stream):
    return chat(sdk(env), stream)


@pytest.mark.parametrize(
    "ask",
    [
        completions,
        responses,
        azure,
        anthropic,
        gemini,
        interactions,
        litellm_gemini,
        ollama,
        bedrock,
    ],
)
def test_texts_and_usage_are_read_and_a_call_can_be_replayed(session, vendors, ask):
    with record(session) as run:
        assert {ask(run.environment, False), ask(run.environment, True)} in ({SAID}, {None})
    assert [call.answer for call in run.calls] == [SAID, SAID]
    for call in run.calls:
        assert [text[1:] for text in texts_of(call.request)] == [
            ("system", RULE),
            ("user", TEXT),
        ]
        assert "sk-mustkeep" not in repr(call)
    assert session.meter.tokens.input.total() == 200
    assert session.meter.tokens.output.total() == 40
    assert session.client.complete(run.calls[1].request)[0].text == SAID
    assert len(vendors.requests) == session.meter.calls == 3


@pytest.mark.parametrize(
    ("api", "reply", "text"),
    [
        ("chat", {"choices": [{"text": "old"}, {"index": 1, "text": "other"}]}, "old"),
        (
            "chat",
            {"choices": [{"message": {"tool_calls": [{"function": {"arguments": "{}"}}]}}]},
            "{}",
        ),
        ("anthropic", {"content": [{"thinking": "hm"}, {"input": {"a": "é"}}]}, '{"a": "é"}'),
        (
            "gemini",
            [
                {
                    "candidates": [
                        {"content": {"parts": [{"text": "hm", "thought": True}, {"text": "a"}]}}
                    ]
                }
            ],
            "a",
        ),
        ("responses", {"output": [{"type": "reasoning", "content": [{"text": "hm"}]}]}, ""),
        ("ollama", {"response": "a", "thinking": "hm"}, "a"),
        ("chat", {"choices": 5}, ""),
    ],
)
def test_thoughts_are_no_answer_and_a_tools_arguments_are(api, reply, text):
    first = read_output(api, json.dumps(reply)).choices[:1]
    assert "".join(choice.content + choice.arguments for choice in first) == text


def test_equal_calls_are_two_within_a_run_and_one_across_runs(session, open_session, vendors):
    answers = iter("abcd")
    vendors.respond = lambda _: next(answers)

    def twice(opened, index):
        with record(opened, index) as run:
            post(run), post(run)
        return [call.answer for call in run.calls]

    assert [twice(session, 0), twice(session, 0), twice(session, 1)] == [
        ["a", "b"],
        ["a", "b"],
        ["c", "d"],
    ]
    with open_session() as later:
        assert twice(later, 0) == ["a", "b"]
        assert later.meter.calls == 0


def test_what_is_not_understood_is_forwarded_untouched(session, vendors):
    vendors.respond = lambda _: Reply({"id": "file-1"})
    with record(session) as run:
        vector = post(run, {"model": "e", "input": "a"}, "/embeddings").json()["data"][0]
        url, key = run.environment["OPENAI_BASE_URL"], run.environment["OPENAI_API_KEY"]
        CLIENT.post(f"{url}/files?a=%2F", content=b"\xff\x00", headers={"api-key": key})
    assert vector["embedding"] == [0.5, 0.25]
    assert run.calls == ()
    assert vendors.requests[1].path == "/openai/v1/files?a=%2F"
    assert vendors.requests[1].body == b"\xff\x00"
    with record(session) as run:
        post(run, {"model": "e", "input": "a"}, "/embeddings")
        post(run, {}, "/threads")
    with record(session) as run:
        post(run, {}, "/threads")
    assert [r.path.rpartition("/")[2] for r in vendors.requests[2:]] == ["threads", "threads"]


def test_a_stream_is_passed_on_as_it_arrives(session, vendors):
    has_arrived, waited = threading.Event(), []

    def slowly(_):
        yield 'data: {"choices": [{"delta": {"content": "first"}}]}\n\n'
        waited.append(has_arrived.wait(10))
        yield "data: [DONE]\n\n"

    vendors.respond = slowly
    with record(session) as run:
        for _ in sdk(run.environment).chat.completions.create(**CHAT, stream=True):
            has_arrived.set()
    assert waited == [True]
    assert run.calls[0].answer == "first"
    assert "reported no usage" in session.meter.take_warnings()[0]


def test_a_stand_in_key_works_for_its_own_run_and_provider_alone(session, vendors):
    with record(session) as earlier:
        assert post(earlier).status_code == 200
    with record(session, 1) as run:
        assert post(earlier).status_code == 401
        for key in (earlier.environment["OPENAI_API_KEY"], run.environment["ANTHROPIC_API_KEY"]):
            assert "must take its key from OPENAI_API_KEY" in post(run, key=key).text
        assert post(run, path="/%2e%2e/%2e%2e/ollama/api/chat").status_code == 401
    assert len(vendors.requests) == 1


def test_no_header_and_no_redirect_chooses_where_a_call_goes(open_session, vendors, provider):
    vendors.respond = lambda _: Reply({}, 307, {"Location": f"{provider.url}/chat/completions"})
    with (
        open_session(
            base_url=vendors.addresses["OPENAI_BASE_URL"], api_key=KEYS["OPENAI_API_KEY"]
        ) as own,
        record(own) as run,
    ):
        other = provider.origin.removeprefix("http://")
        headers = {"host": other, "api-key": run.environment["OPENAI_API_KEY"]}
        reply = CLIENT.post(
            f"{run.environment['OPENAI_BASE_URL']}//{other}/x", json={}, headers=headers
        )
    assert reply.status_code == 307
    assert reply.headers.get("location") is None
    assert provider.requests == []
    assert vendors.requests[0].headers["host"] == vendors.origin.removeprefix("http://")


def test_an_echoed_key_reaches_neither_the_program_nor_the_cache(session, vendors):
    key = KEYS["OPENAI_API_KEY"]
    pieces = [
        'data: {"choices": [{"delta": {"content": "' + key[:9],
        key[9:] + '"}}]}\n\n',
        "data: [DONE]\n\n",
    ]
    vendors.respond = lambda request: iter(pieces) if request.body["stream"] else key
    with record(session) as run:
        assert [completions(run.environment, stream) for stream in (False, True)] == ["***"] * 2
    folders = os.walk(os.environ["MUSTKEEP_CACHE_DIR"])
    stored = [Path(folder, name).read_text() for folder, _, names in folders for name in names]
    assert len(stored) == 2
    assert key not in "".join(stored)


def test_faults_are_retried_and_a_refusal_goes_to_the_program(session, vendors):
    replies = iter(
        [api_error(500, "down"), Reply({"error": "busy"}), "fine", api_error(400, "too long")]
    )
    vendors.respond = lambda _: next(replies)
    with record(session) as run:
        assert [post(run).status_code, post(run).status_code] == [200, 400]
    assert [call.answer for call in run.calls] == ["fine"]
    assert run.faults == []
    assert session.meter.calls == 4


@pytest.mark.parametrize(
    ("flags", "key", "kind", "said"),
    [
        ({"max_requests": 0}, KEYS["OPENAI_API_KEY"], BudgetSpentError, "raise max-requests"),
        ({}, "sk-wrong-0123456789", StopError, "refused the key"),
        ({}, "", MissingKeyError, "or OPENAI_API_KEY"),
    ],
)
def test_what_ends_a_run_is_kept_and_the_port_is_closed(
    open_session, monkeypatch, flags, key, kind, said
):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    with open_session(**flags) as own, record(own) as run:
        replies = [post(run, key=run.environment.get("OPENAI_API_KEY", "none")) for _ in range(2)]
    assert type(run.faults[0]) is kind
    assert isinstance(run.faults[1], StopError)
    assert said in replies[0].text
    assert "sk-wrong" not in replies[0].text
    address = urlsplit(run.environment["OPENAI_BASE_URL"])
    assert address.hostname == "127.0.0.1"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


def variables(**environment):
    accounts = open_accounts(Settings.parse({}, environment), environment, Meter())
    return StandIns(accounts, "t").variables("http://127.0.0.1:9", environment)


def test_a_real_key_is_replaced_under_any_name_and_none_is_made_up():
    key = KEYS["OPENAI_API_KEY"]
    found = variables(
        OPENAI_API_KEY=key, LLM=f'{{"key": "{key}"}}', OPENAI_ADMIN_KEY="a", no_proxy="b"
    )
    assert found["LLM"] == f'{{"key": "{found["OPENAI_API_KEY"]}"}}'
    assert key not in str(found)
    assert found["OPENAI_ADMIN_KEY"] is None
    assert found["NO_PROXY"] == "b,127.0.0.1"
    assert "ANTHROPIC_API_KEY" not in found
    assert variables()["ANTHROPIC_API_KEY"]


def test_azure_alone_leaves_openais_address_unset():
    found = variables(AZURE_OPENAI_ENDPOINT="http://127.0.0.1:9", AZURE_OPENAI_API_KEY="k")
    assert found["OPENAI_BASE_URL"] is None
    assert found["OPENAI_API_BASE"] is None


def test_a_slow_step_beside_quick_ones_is_paid_for_once(open_session, vendors, monkeypatch):
    monkeypatch.setattr("grader.models.retry.POLICY", Policy(shortest_timeout=0))
    monkeypatch.setattr("grader.models.retry._LATENCY_FACTOR", 0)

    def respond(request):
        time.sleep(0.3 * ("Merge" in request.text))
        return "Done."

    vendors.respond = respond
    with open_session() as own, record(own) as run:
        post(run)
        post(run, {"model": "m", "messages": [{"role": "user", "content": "Merge them."}]})
    assert len(run.calls) == 2
    assert len(vendors.requests) == 2


def test_a_model_on_ollama_has_no_list_price(session):
    assert session.price(session.client.origin("gpt-4o", "openai"))
    assert session.price(session.client.origin("gpt-4o", "ollama")) is None
