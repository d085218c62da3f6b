import re
import ssl
from pathlib import Path

import httpx2
import pytest

from grader.core.errors import RequestRejectedError, StopError, UnusableModelError
from grader.core.request import EXAMPLE_MODEL, could_be_pinned, shutdown_date
from grader.core.settings import Settings
from grader.core.text import redact
from grader.models.client import Client
from grader.models.transport import _network_fault
from tests.support.calls import ask
from tests.support.faults import first
from tests.support.provider import Provider, Reply, api_error, completion

EXAMPLE_JUDGE = "gpt-5.4-mini-2026-03-17"

ROOT = Path(__file__).parents[2]
MAIN, JUDGE = "main-0123456789", "judge-0123456789"


@pytest.mark.parametrize(
    "reply",
    [
        completion(""),
        completion(" \n"),
        completion("<think>Hmm.</think>"),
        completion("The sale", finish="abort"),
        completion("The sale", finish="insufficient_system_resource"),
        api_error(400, "Failed to generate JSON for response_format.", "json_validate_failed"),
        api_error(429, "Limit 5000, Used 4000, Requested 2000", retry_after_ms=1),
    ],
)
def test_a_passing_fault_is_asked_again_unchanged(provider, client, reply):
    provider.respond = first([reply])
    assert client.complete(ask("Sold.", response_format={"type": "json_object"}))[0].text == "Sold."
    assert provider.requests[0].body == provider.requests[1].body


@pytest.mark.parametrize(
    "counts", ["Limit 5000, Requested 9100", "Limit 5,000, Used 0, Requested ~9,100"]
)
def test_a_request_above_the_whole_rate_limit_fails_at_once(provider, client, counts):
    provider.respond = lambda _: api_error(429, f"Rate limit reached (TPM): {counts}.")
    with pytest.raises(RequestRejectedError, match="above the account's rate limit"):
        client.complete(ask())
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("name", "said", "advice"),
    [
        ("gpt-4o-mini", "does not exist", f"retired as of 2027-01-14.*{EXAMPLE_MODEL}"),
        ("m", "has been decommissioned", "it has been retired, so name a current model"),
        ("m", "does not exist", "check its name"),
    ],
)
def test_a_retired_model_is_explained(provider, client, name, said, advice):
    provider.respond = lambda _: api_error(404, f"The model `{name}` {said}.")
    with pytest.raises(UnusableModelError, match=advice):
        client.complete(ask(name=name))


def test_examples_name_only_current_models():
    files = [ROOT / "README.md", ROOT / "mustkeep.yml", *ROOT.glob("docs/*.md")]
    files += ROOT.glob("examples/**/*.yml")
    names = {name for file in files for name in re.findall(r"gpt-\d[\w.-]*\w", file.read_text())}
    assert names == {EXAMPLE_MODEL, EXAMPLE_JUDGE}
    assert [shutdown_date(name) for name in names] == [None, None]


def test_a_snapshot_is_advised_only_where_openai_lists_one():
    assert could_be_pinned(EXAMPLE_MODEL)
    assert not any(map(could_be_pinned, [EXAMPLE_JUDGE, "gpt-5.4", "gpt-5.6-luna", "gpt-6-sol"]))


@pytest.mark.parametrize("judge_header", [None, f"X-Judge: {JUDGE}"])
def test_each_endpoint_gets_only_its_own_headers(provider, meter, monkeypatch, judge_header):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Old: {MAIN}\nAuthorization: Bearer {MAIN}")
    monkeypatch.setenv("OPENAI_ORG_ID", MAIN)
    with Provider() as other:
        settings = Settings(
            base_url=provider.url,
            api_key=MAIN,
            api_header=f"X-Gateway: {MAIN}",
            judge_base_url=other.url,
            judge_api_key=JUDGE,
            judge_api_header=judge_header,
        )
        client = Client(settings, meter)
        client.complete(ask())
        client.complete(ask(provider="judge"))
    own, judged = provider.requests[0].headers, other.requests[0].headers
    assert own["x-gateway"] == MAIN
    assert own["x-old"] == MAIN
    assert JUDGE not in str(own)
    assert judged["authorization"] == f"Bearer {JUDGE}"
    assert MAIN not in str(judged)
    assert judged.get("x-judge") == (judge_header and JUDGE)


def test_a_judge_on_the_same_gateway_shares_its_header(provider, meter):
    given = {"api_key": MAIN, "judge_api_key": JUDGE, "api_header": f"X-Gateway: {MAIN}"}
    Client(Settings(base_url=provider.url, **given), meter).complete(ask(provider="judge"))
    assert provider.requests[0].headers["x-gateway"] == MAIN


@pytest.mark.usefixtures("retry_by")
def test_a_header_does_not_follow_a_redirect(provider, meter):
    with Provider() as other:
        provider.respond = lambda _: Reply("", 307, {"Location": f"{other.url}/chat/completions"})
        settings = Settings(base_url=provider.url, api_key=MAIN, api_header=f"X-Key: {MAIN}")
        with pytest.raises(StopError, match="307"):
            Client(settings, meter).complete(ask())
    assert other.requests == []


def test_each_secret_of_several_headers_is_hidden_but_no_plain_word():
    headers = f"X-Gateway:{MAIN}\nX-Api-Key: plainletters\nX-Stage: production"
    assert redact(f"{MAIN} plainletters production", [headers]) == "*** *** production"


def test_a_key_echoed_as_the_model_is_hidden(provider, client):
    provider.respond = lambda _: completion("Sold.", model=f"m for {provider.key}")
    assert client.complete(ask())[0].snapshot == "m for ***"


def test_a_socks_proxy_is_no_obstacle_to_a_host_that_is_exempt(provider, client, monkeypatch):
    for spell in (str.upper, str.lower):
        monkeypatch.setenv(spell("all_proxy"), "socks5://127.0.0.1:9")
        monkeypatch.setenv(spell("no_proxy"), "127.0.0.1")
    assert client.complete(ask("Sold."))[0].text == "Sold."


def test_only_an_untrusted_certificate_brings_advice_on_it():
    error = httpx2.ConnectError("failed")
    assert "SSL_CERT_FILE" not in str(_network_fault(error, []))
    error.__cause__ = ssl.SSLCertVerificationError()
    assert "SSL_CERT_FILE" in str(_network_fault(error, []))
