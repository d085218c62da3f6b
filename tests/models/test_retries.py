import os
import threading
import time
from email.utils import formatdate

import pytest

from grader.core.errors import BudgetSpentError, CallError, StopError
from grader.core.settings import Settings, Spending
from grader.models.client import Client
from grader.models.meter import Meter
from grader.models.retry import Policy
from grader.models.transport import Response
from tests.support.calls import ask, in_parallel
from tests.support.faults import FAULTS, echo, first, flaky
from tests.support.provider import api_error

IMPATIENT = {"shortest_timeout": 0.1, "patience": Policy().patience}
INSTANT_FAULTS = [name for name in FAULTS if name != "hang"]


@pytest.fixture
def client_with(retry_by):
    def make(meter=None, **policy):
        retry_by(**policy)
        return Client(Settings.parse({}, os.environ), meter or Meter())

    return make


@pytest.mark.parametrize("fault", INSTANT_FAULTS)
def test_a_fault_is_retried_and_each_attempt_is_counted(provider, client, meter, fault):
    provider.respond = first([FAULTS[fault]] * 2)
    assert client.complete(ask("Sold."))[0].text == "Sold."
    assert meter.calls == len(provider.requests) == 3


def test_nothing_is_lost_when_a_fifth_of_the_requests_fail(provider, client_with):
    provider.respond = flaky()
    client = client_with(**IMPATIENT)
    documents = [f"Document {number}" for number in range(150)]
    assert in_parallel(lambda text: client.complete(ask(text))[0].text, documents) == documents
    assert len(provider.requests) > 155


@pytest.mark.parametrize("fault", INSTANT_FAULTS)
def test_an_endpoint_that_always_fails_stops_the_run(provider, client, fault):
    provider.respond = lambda _: FAULTS[fault]
    for _ in range(3):
        with pytest.raises(StopError, match=r"is not working|keeps refusing"):
            client.complete(ask())
    assert len(provider.requests) == 6


def test_a_closed_port_stops_the_run(monkeypatch, client_with):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-anything-at-all")
    with pytest.raises(StopError, match=r"127\.0\.0\.1:9/v1 is not working \(cannot connect"):
        client_with().complete(ask())


def test_an_endpoint_that_never_answers_stops_the_run(provider, client_with):
    provider.respond = lambda _: FAULTS["hang"]
    with pytest.raises(StopError, match="no answer within"):
        client_with(blind_timeout=0.05).complete(ask())


def test_the_default_policy_gives_up_on_an_outage_before_it_runs_out_of_attempts():
    policy = Policy()
    waits = [policy.first_backoff * 2**step for step in range(policy.attempts - 1)]
    least_waited = sum(min(wait, policy.longest_backoff) for wait in waits) / 2
    assert least_waited >= max(*policy.patience["failed"], *policy.patience["unreachable"])


def test_a_document_that_always_fails_is_its_own_error(provider, client):
    provider.respond = lambda asked: FAULTS["server error"] if "bad" in asked.text else echo(asked)
    client.complete(ask("good"))
    for attempts in (10, 2):
        with pytest.raises(CallError, match=f"failed this request {attempts} times: HTTP 500"):
            client.complete(ask("bad"))
    assert client.complete(ask("good"))[0].text == "good"


def test_an_outage_in_the_middle_of_a_run_stops_it(provider, client):
    client.complete(ask())
    provider.respond, provider.latency = lambda _: FAULTS["bad gateway"], 0.02
    with pytest.raises(StopError, match="HTTP 502: 502 Bad Gateway"):
        in_parallel(client.complete, map(ask, "abcdefgh"))


def test_a_first_call_that_hangs_is_repeated_once_others_prove_quick(provider, client_with):
    provider.respond = first([FAULTS["hang"]])
    client = client_with(Meter(Spending(timeout=30)), blind_timeout=3600, **IMPATIENT)
    assert in_parallel(lambda text: client.complete(ask(text))[0].text, "ab") == ["a", "b"]


def test_a_call_that_was_only_slow_is_not_cut_off(provider, client_with):
    repeated = threading.Event()

    def answer_the_first_after_its_repeat(_):
        if len(provider.requests) > 2:
            repeated.set()
            return FAULTS["hang"]
        return "At last." if repeated.wait(30) else "Never repeated."

    client = client_with(**IMPATIENT)
    client.complete(ask())
    provider.respond = answer_the_first_after_its_repeat
    assert client.complete(ask())[0].text == "At last."


def test_a_slow_model_is_not_timed_by_a_quick_one(provider, client_with):
    client = client_with(**IMPATIENT)
    client.complete(ask())
    provider.latency = 0.3
    client.complete(ask(reasoning_effort="high"))
    assert len(provider.requests) == 2


def test_retry_after_holds_back_every_thread(provider, client):
    arrivals = []

    def respond(request):
        arrivals.append(time.monotonic())
        return api_error(429, "Slow down", retry_after=0.6) if len(arrivals) == 1 else echo(request)

    provider.respond = respond
    throttled = threading.Thread(target=client.complete, args=[ask("a")])
    throttled.start()
    while not client.accounts["openai"].endpoint._retrier._paused_until:
        time.sleep(0.01)
    client.complete(ask("b"))
    throttled.join()
    assert min(arrivals[1:]) - arrivals[0] >= 0.6


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "2"}, 2),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "-1"}, None),
    ],
)
def test_reads_retry_after(headers, seconds):
    assert Response(429, headers, []).retry_after() == seconds


def test_retries_count_against_max_requests(provider, client_with):
    provider.respond = lambda _: FAULTS["server error"]
    with pytest.raises(BudgetSpentError, match="limit of 3 requests"):
        client_with(Meter(Spending(max_requests=3))).complete(ask())
    assert len(provider.requests) == 3


WAITS = [FAULTS["hang"], api_error(429, "Slow down", retry_after=100)]


@pytest.mark.parametrize("reply", WAITS)
def test_the_time_limit_ends_a_wait(provider, reply, client_with):
    provider.respond = lambda _: reply
    with pytest.raises(BudgetSpentError, match="time limit"):
        client_with(Meter(Spending(timeout=0.2))).complete(ask())


@pytest.mark.parametrize("reply", WAITS)
def test_stop_ends_a_wait(provider, meter, client, reply):
    provider.respond = lambda _: reply
    threading.Timer(0.2, meter.end).start()
    with pytest.raises(StopError, match="stopped"):
        client.complete(ask())


def test_a_request_that_still_waits_keeps_its_socket(provider, meter, client):
    provider.respond = lambda _: meter.end() or FAULTS["hang"]
    with pytest.raises(StopError, match="stopped"):
        client.complete(ask())
    client.close()
    assert not client.accounts["openai"].endpoint._client.is_closed
