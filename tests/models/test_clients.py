import subprocess
import sys

import pytest
from grader.models.clients import Clients

from grader.core.errors import MissingKeyError, StopError
from grader.core.settings import Settings
from tests.models.calls import ask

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
    clients = Clients(Settings(api_key=MAIN, judge_base_url=provider.url, **settings), meter)
    judge = clients.judge
    for name in summarisers:
        clients.summariser(name)
    if key:
        judge.complete(ask())
    else:
        with pytest.raises(MissingKeyError, match=r"not sent to another host.*judge-api-key"):
            judge.complete(ask())
    sent = [request.headers["authorization"] for request in provider.requests]
    assert sent == ([f"Bearer {key}"] if key else [])


def test_a_missing_key_is_found_at_the_first_request(provider, meter):
    chat = Clients(Settings(base_url=provider.url), meter).summariser("m")
    for _ in range(2):
        with pytest.raises(MissingKeyError, match="OPENAI_API_KEY"):
            chat.complete(ask())
    assert meter.budget.calls == 0


@pytest.mark.parametrize("key", ["sk-one\nsk-two", "“sk-quoted”"])
def test_a_mangled_key_is_explained(provider, meter, key):
    with pytest.raises(StopError, match="copy it again"):
        Clients(Settings(base_url=provider.url, api_key=key), meter).summariser("m").complete(ask())


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/deployments/a?api-version=1", "/deployments/a/chat/completions?api-version=1"),
    ],
)
def test_takes_an_address_as_providers_print_it(provider, meter, given, asked):
    clients = Clients(Settings(base_url=provider.origin + given, api_key=MAIN), meter)
    clients.summariser("m").complete(ask())
    assert provider.requests[0].path == asked


def test_an_endpoint_tells_addresses_apart_without_their_secrets(meter):
    urls = [f"http://user:hunter22@127.0.0.1:9/v1?key={key}" for key in ("abcdefgh", "ijklmnop")]
    clients = Clients(Settings(base_url=urls[0], judge_base_url=urls[1]), meter)
    names = {clients.summariser_endpoint("m"), clients.judge.address}
    assert [name[:-10] for name in names] == ["http://127.0.0.1:9/v1 "] * 2


def test_the_local_summariser_and_judge_are_not_taken_for_one_model(clients):
    assert clients.summariser_endpoint("local").startswith("local (HuggingFaceTB/")


def test_making_clients_imports_nothing_heavy():
    code = """
import sys
from grader.models import clients
from grader.models import summarisers
made = clients.Clients(clients.Access(), clients.Meter())
made.summariser("m"), made.summariser("local"), made.judge
print(sorted({"openai", "httpx2", "torch", "transformers"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
