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
from grader.models.recorder.asking import Asking
from grader.models.recorder.providers import Upstreams
from grader.models.recorder.replies import read_reply

from grader.core.errors import BudgetSpentError, MissingKeyError, StopError
from grader.core.progress import Progress
from grader.core.settings import Settings
from grader.models.retry import Policy
from grader.sample.session import Session
from tests.support.provider import Reply, api_error
from tests.support.vendors import KEYS

RULE, TEXT, SAID = "Be brief.", "<text>It costs $5.</text>", "It costs $5."
MESSAGES = [{"role": "system", "content": RULE}, {"role": "user", "content": TEXT}]
CHAT = {"model": "m", "messages": MESSAGES}
CLIENT = httpx2.Client(verify=False)


def session(**flags):
    return Session(Settings.parse(flags, os.environ), None, Progress())


@pytest.fixture
def run(vendors):
    with session() as opened:
        yield opened


def post(take, body=CHAT, path="/chat/completions", key=None):
    key = key or take.environment["OPENAI_API_KEY"]
    url = take.environment["OPENAI_BASE_URL"] + path
    return CLIENT.post(url, json=body, headers={"authorization": f"Bearer {key}"})


def sdk(env):
    return openai.OpenAI(
        base_url=env["OPENAI_BASE_URL"], api_key=env["OPENAI_API_KEY"], http_client=CLIENT
    )


def chat(client, stream):
    reply = client.chat.completions.create(**CHAT, stream=stream)
    if stream:
        return "".join(each.choices[0].delta.content or "" for each in reply)
    return reply.choices[0].message.content


def responses(env, stream):
    reply = sdk(env).responses.create(model="m", instructions=RULE, input=TEXT, stream=stream)
    return (list(reply)[-1].response if stream else reply).output_text


def azure(env, stream):
    given = {"azure_endpoint": env["AZURE_OPENAI_ENDPOINT"], "api_key": env["AZURE_OPENAI_API_KEY"]}
    return chat(openai.AzureOpenAI(**given, api_version="2024-10-21", http_client=CLIENT), stream)


def anthropic(env, stream):
    body = {"model": "m", "system": [{"text": RULE}], "messages": MESSAGES[1:], "stream": stream}
    url = f"{env['ANTHROPIC_BASE_URL']}{'/v1' * stream}/messages"  # Vercel's SDK has no /v1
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


def completions(env, stream):
    return chat(sdk(env), stream)


@pytest.mark.parametrize("ask", [completions, responses, azure, anthropic, gemini, ollama])
def test_texts_and_usage_are_read_and_a_call_can_be_replayed(run, vendors, ask):
    with run.recorder().take(0) as take:
        assert {ask(take.environment, False), ask(take.environment, True)} in ({SAID}, {None})
    assert [call.answer for call in take.calls] == [SAID, SAID]
    for call in take.calls:
        assert [text[1:] for text in Asking.of(call.sent).texts] == [
            ("system", RULE),
            ("user", TEXT),
        ]
        assert take.token not in repr(call)
    assert (run.meter.tokens.input, run.meter.tokens.output) == ({"m": 200}, {"m": 40})
    assert run.recorder().replay(take.calls[1].sent, 1).answer == SAID
    assert len(vendors.requests) == run.meter.budget.calls == 3


@pytest.mark.parametrize(
    ("dialect", "reply", "text"),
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
def test_thoughts_are_no_answer_and_a_tools_arguments_are(dialect, reply, text):
    assert read_reply(json.dumps(reply), dialect).text == text


def test_equal_calls_are_two_within_a_run_and_one_across_runs(run, vendors, tmp_path):
    answers = iter("abcd")
    vendors.respond = lambda _: next(answers)

    def twice(opened, index):
        with opened.recorder().take(index) as take:
            post(take), post(take)
        return [call.answer for call in take.calls]

    assert [twice(run, 0), twice(run, 0), twice(run, 1)] == [["a", "b"], ["a", "b"], ["c", "d"]]
    with session() as later:
        assert (twice(later, 0), later.meter.budget.calls) == (["a", "b"], 0)


def test_what_is_not_understood_is_forwarded_untouched(run, vendors):
    vendors.respond = lambda _: Reply({"id": "file-1"})
    with run.recorder().take(0) as take:
        vector = post(take, {"model": "e", "input": "a"}, "/embeddings").json()["data"][0]
        url, key = take.environment["OPENAI_BASE_URL"], take.environment["OPENAI_API_KEY"]
        CLIENT.post(f"{url}/files?a=%2F", content=b"\xff\x00", headers={"api-key": key})
    assert (vector["embedding"], take.calls) == ([0.5, 0.25], ())
    assert (vendors.requests[1].path, vendors.requests[1].body) == (
        "/openai/v1/files?a=%2F",
        b"\xff\x00",
    )
    with run.recorder().take(0) as take:
        post(take, {"model": "e", "input": "a"}, "/embeddings")
        post(take, {}, "/threads")
    with run.recorder().take(0) as take:
        post(take, {}, "/threads")
    assert [r.path.rpartition("/")[2] for r in vendors.requests[2:]] == ["threads", "threads"]


def test_a_stream_is_passed_on_as_it_arrives(run, vendors):
    has_arrived, waited = threading.Event(), []

    def slowly(_):
        yield 'data: {"choices": [{"delta": {"content": "first"}}]}\n\n'
        waited.append(has_arrived.wait(10))
        yield "data: [DONE]\n\n"

    vendors.respond = slowly
    with run.recorder().take(0) as take:
        for _ in sdk(take.environment).chat.completions.create(**CHAT, stream=True):
            has_arrived.set()
    assert (waited, take.calls[0].answer) == ([True], "first")
    assert [type(note).__name__ for note in run.meter.notes.take()] == ["UsageUnreported"]


def test_a_stand_in_key_works_for_its_own_run_and_provider_alone(run, vendors):
    with run.recorder().take(0) as earlier:
        assert post(earlier).status_code == 200
    with run.recorder().take(1) as take:
        assert post(earlier).status_code == 401
        for key in (earlier.environment["OPENAI_API_KEY"], take.environment["ANTHROPIC_API_KEY"]):
            assert "must take its key from OPENAI_API_KEY" in post(take, key=key).text
        assert post(take, path="/%2e%2e/%2e%2e/ollama/api/chat").status_code == 401
    assert len(vendors.requests) == 1


def test_no_header_and_no_redirect_chooses_where_a_call_goes(run, vendors, provider):
    vendors.respond = lambda _: Reply({}, 307, {"Location": f"{provider.url}/chat/completions"})
    with (
        session(
            base_url=vendors.addresses["OPENAI_BASE_URL"], api_key=KEYS["OPENAI_API_KEY"]
        ) as own,
        own.recorder().take(0) as take,
    ):
        other = provider.origin.removeprefix("http://")
        headers = {"host": other, "api-key": take.environment["OPENAI_API_KEY"]}
        reply = CLIENT.post(
            f"{take.environment['OPENAI_BASE_URL']}//{other}/x", json={}, headers=headers
        )
    assert (reply.status_code, reply.headers.get("location"), provider.requests) == (307, None, [])
    assert vendors.requests[0].headers["host"] == vendors.origin.removeprefix("http://")


def test_an_echoed_key_reaches_neither_the_program_nor_the_cache(run, vendors):
    key = KEYS["OPENAI_API_KEY"]
    pieces = [
        'data: {"choices": [{"delta": {"content": "' + key[:9],
        key[9:] + '"}}]}\n\n',
        "data: [DONE]\n\n",
    ]
    vendors.respond = lambda request: iter(pieces) if request.body["stream"] else key
    with run.recorder().take(0) as take:
        assert [completions(take.environment, stream) for stream in (False, True)] == ["***"] * 2
    folders = os.walk(os.environ["MUSTKEEP_CACHE_DIR"])
    stored = [Path(folder, name).read_text() for folder, _, names in folders for name in names]
    assert len(stored) == 2
    assert key not in "".join(stored)


def test_faults_are_retried_and_a_refusal_goes_to_the_program(run, vendors):
    replies = iter(
        [api_error(500, "down"), Reply({"error": "busy"}), "fine", api_error(400, "too long")]
    )
    vendors.respond = lambda _: next(replies)
    with run.recorder().take(0) as take:
        assert [post(take).status_code, post(take).status_code] == [200, 400]
    assert ([call.answer for call in take.calls], take.faults, run.meter.budget.calls) == (
        ["fine"],
        [],
        4,
    )


@pytest.mark.parametrize(
    ("flags", "key", "kind", "said"),
    [
        ({"max_requests": 0}, KEYS["OPENAI_API_KEY"], BudgetSpentError, "raise max-requests"),
        ({}, "sk-wrong-0123456789", StopError, "refused the key"),
        ({}, "", MissingKeyError, "set OPENAI_API_KEY"),
    ],
)
def test_what_ends_a_run_is_kept_and_the_port_is_closed(
    vendors, monkeypatch, flags, key, kind, said
):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    with session(**flags) as own, own.recorder().take(0) as take:
        replies = [post(take, key=take.environment.get("OPENAI_API_KEY", "none")) for _ in range(2)]
    assert [type(each) for each in take.faults] == [kind, kind]
    assert said in replies[0].text
    assert "sk-wrong" not in replies[0].text
    address = urlsplit(take.environment["OPENAI_BASE_URL"])
    assert address.hostname == "127.0.0.1"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


def variables(**environment):
    return Upstreams(Settings.parse({}, environment), environment).variables(
        "http://127.0.0.1:9", "t"
    )


def test_a_real_key_is_replaced_under_any_name_and_none_is_made_up():
    key = KEYS["OPENAI_API_KEY"]
    found = variables(
        OPENAI_API_KEY=key, LLM=f'{{"key": "{key}"}}', OPENAI_ADMIN_KEY="a", no_proxy="b"
    )
    assert found["LLM"] == f'{{"key": "{found["OPENAI_API_KEY"]}"}}'
    assert key not in str(found)
    assert (found["OPENAI_ADMIN_KEY"], found["NO_PROXY"]) == (None, "b,127.0.0.1")
    assert "ANTHROPIC_API_KEY" not in found
    assert variables()["ANTHROPIC_API_KEY"]


def test_azure_alone_leaves_openais_address_unset():
    found = variables(AZURE_OPENAI_ENDPOINT="http://127.0.0.1:9", AZURE_OPENAI_API_KEY="k")
    assert (found["OPENAI_BASE_URL"], found["OPENAI_API_BASE"]) == (None, None)


def test_a_slow_step_beside_quick_ones_is_paid_for_once(vendors, monkeypatch):
    monkeypatch.setattr("grader.models.retry.Policy", lambda: Policy(shortest_timeout=0))
    monkeypatch.setattr("grader.models.retry._LATENCY_FACTOR", 0)

    def respond(request):
        time.sleep(0.3 * ("Merge" in request.text))
        return "Done."

    vendors.respond = respond
    with session() as own, own.recorder().take(0) as take:
        post(take)
        post(take, {"model": "m", "messages": [{"role": "user", "content": "Merge them."}]})
    assert (len(take.calls), len(vendors.requests)) == (2, 2)
