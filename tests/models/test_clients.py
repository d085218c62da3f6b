import subprocess
import sys

import pytest

from grader.core.errors import MissingKeyError, StopError
from grader.core.settings import Settings
from grader.models.client import Client
from tests.support.calls import ask

MAIN, JUDGE = "sk-main-0123456789", "sk-judge-0123456789"
SAME_HOST, OTHER_HOST = "http://127.0.0.1:9/v1", "http://localhost:9/v1"


@pytest.mark.parametrize(
    ("settings", "summarisers", "key"),
    [
        ({"base_url": SAME_HOST}, ["m"], MAIN),
        ({"base_url": SAME_HOST, "judge_api_key": JUDGE}, ["m"], JUDGE),
        ({"base_url": OTHER_HOST, "judge_api_key": JUDGE}, ["m"], JUDGE),
        ({"base_url": OTHER_HOST}, ["local"], MAIN),
        ({"base_url": OTHER_HOST, "target_command": "cat"}, [], MAIN),
        ({"base_url": OTHER_HOST}, ["m"], None),
        ({"base_url": OTHER_HOST}, ["local", "m"], None),
        ({"base_url": OTHER_HOST}, [], None),
    ],
)
def test_the_judge_gets_only_a_key_meant_for_it(provider, meter, settings, summarisers, key):
    client = Client(Settings(api_key=MAIN, judge_base_url=provider.url, **settings), meter)
    client.origin("judge", "judge")  # a run names its judge before it knows every summariser
    for name in summarisers:
        client.origin(name)
    if key:
        client.complete(ask(provider="judge"))
    else:
        with pytest.raises(MissingKeyError, match=r"judge-api-key.*not sent to another host"):
            client.complete(ask(provider="judge"))

    sent = [request.headers["authorization"] for request in provider.requests]
    assert sent == ([f"Bearer {key}"] if key else [])


def test_a_missing_key_is_found_at_the_first_request(provider, meter, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    client = Client(Settings(base_url=provider.url), meter)
    for _ in range(2):
        with pytest.raises(MissingKeyError, match="OPENAI_API_KEY"):
            client.complete(ask())
    assert meter.calls == 0


@pytest.mark.parametrize("key", ["sk-one\nsk-two", "“sk-quoted”"])
def test_a_mangled_key_is_explained(provider, meter, key):
    with pytest.raises(StopError, match="copy it again"):
        Client(Settings(base_url=provider.url, api_key=key), meter).complete(ask())


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/deployments/a?api-version=1", "/deployments/a/chat/completions?api-version=1"),
    ],
)
def test_takes_an_address_as_providers_print_it(provider, meter, given, asked):
    client = Client(Settings(base_url=provider.origin + given, api_key=MAIN), meter)
    client.complete(ask())
    assert provider.requests[0].path == asked


def test_an_endpoint_tells_addresses_apart_without_their_secrets(meter):
    urls = [f"http://user:hunter22@127.0.0.1:9/v1?key={key}" for key in ("abcdefgh", "ijklmnop")]
    client = Client(Settings(base_url=urls[0], judge_base_url=urls[1]), meter)
    names = {client.origin("m").endpoint, client.origin("m", "judge").endpoint}
    assert [name[:-10] for name in names] == ["http://127.0.0.1:9/v1 "] * 2


def test_the_local_summariser_and_judge_are_not_taken_for_one_model(client):
    assert client.origin("local").endpoint.startswith("local (HuggingFaceTB/")


def test_making_clients_imports_nothing_heavy():
    code = """
import sys
from grader.models.client import Access, Client, Meter
client = Client(Access(), Meter())
client.origin("m"), client.origin("local"), client.origin("m", "judge")
print(sorted({"openai", "httpx2", "torch", "transformers"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("localhost", "http://localhost:11434"),
        (":9", "http://127.0.0.1:9"),
        ("127.0.0.1:9/ollama", "http://127.0.0.1:9/ollama"),
        ("[::1]", "http://[::1]:11434"),
        ("https://localhost", "https://localhost"),
    ],
)
def test_ollamas_host_is_read_as_its_own_client_reads_it(meter, monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert Client(Settings(), meter).origin("m", "ollama").endpoint == address
