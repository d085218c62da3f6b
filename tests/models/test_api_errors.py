import pytest

from grader.core.errors import (
    MustkeepError,
    RequestRejectedError,
    StopError,
    TooLongError,
    UnusableModelError,
)
from tests.support.calls import ask
from tests.support.faults import first
from tests.support.provider import Reply, api_error

QUOTA = "You exceeded your current quota, please check your plan and billing details."


def gemini(status, message):
    return Reply([{"error": {"code": status, "message": message}}], status)


BAD_KEY = StopError, "check api-key"
NO_QUOTA = StopError, "no quota left"
BAD_MODEL = UnusableModelError, "does not offer the model 'm'"
TOO_LONG = TooLongError, "too long for m"
FILTERED = RequestRejectedError, "content filter"
BAD_VALUE = UnusableModelError, "refuses the value of"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (api_error(401, "Incorrect API key provided", "invalid_api_key"), BAD_KEY),
        (gemini(400, "API key not valid. Please pass a valid API key."), BAD_KEY),
        (Reply({"error": {"message": "No auth credentials found", "code": 401}}), BAD_KEY),
        (
            api_error(403, "Country, region, or territory not supported"),
            (StopError, "key's rights"),
        ),
        (api_error(429, QUOTA, "insufficient_quota", retry_after=1), NO_QUOTA),
        (gemini(429, QUOTA), NO_QUOTA),
        (api_error(400, "Your credit balance is too low to access the API."), NO_QUOTA),
        (api_error(402, "This request requires more credits, or fewer max_tokens."), NO_QUOTA),
        (api_error(404, "The model `m` does not exist", "model_not_found"), BAD_MODEL),
        (api_error(404, "No such deployment.", "DeploymentNotFound"), BAD_MODEL),
        (api_error(404, "model: m", "not_found_error"), BAD_MODEL),
        (api_error(404, "No endpoints found for m."), BAD_MODEL),
        (api_error(400, "m is not a valid model ID"), BAD_MODEL),
        (api_error(400, "The model `m` has been decommissioned"), BAD_MODEL),
        (api_error(403, "Project does not have access to model `m`"), BAD_MODEL),
        (Reply({"error": "model 'm' not found, try pulling it first"}, 404), BAD_MODEL),
        (Reply("404 page not found", 404), (StopError, "usually ends in /v1")),
        (Reply("Gone", 410), (StopError, "has no such API")),
        (api_error(400, "Too much.", "context_length_exceeded", "messages"), TOO_LONG),
        (api_error(400, "'max_tokens' is too large: maximum context length is 4096"), TOO_LONG),
        (api_error(400, "prompt is too long: 250000 tokens > 200000 maximum"), TOO_LONG),
        (api_error(400, "the request exceeds the available context size"), TOO_LONG),
        (gemini(400, "The input token count (9) exceeds the maximum allowed (8)."), TOO_LONG),
        (api_error(429, "Request too large for m on tokens per min (TPM)"), TOO_LONG),
        (Reply("<h1>Request Entity Too Large</h1>", 413), TOO_LONG),
        (api_error(400, "The response was filtered", "content_filter", "prompt"), FILTERED),
        (api_error(403, "m requires moderation. Your input was flagged."), FILTERED),
        (api_error(400, "max_tokens is too large: at most 16384", param="max_tokens"), BAD_VALUE),
        (api_error(400, "temperature: range: 0..1"), BAD_VALUE),
        (api_error(400, "Something else."), (RequestRejectedError, "HTTP 400: Something else.")),
        (api_error(429, "Slow down", retry_after=3600), (StopError, "a wait of 3600 s")),
    ],
)
def test_an_error_that_will_not_pass_is_explained_at_once(provider, client, reply, expected):
    provider.respond = lambda _: reply
    with pytest.raises(MustkeepError) as raised:
        client.complete(ask(temperature=1.5, max_tokens=100))
    assert type(raised.value) is expected[0]
    assert expected[1] in str(raised.value)
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        gemini(429, f"{QUOTA} Please retry in 0.01s."),
        api_error(429, "Rate limit for max_tokens; reduce the length or try again in 5ms."),
        api_error(503, "The model is overloaded."),
        api_error(408, "Request timed out."),
    ],
)
def test_an_error_that_only_sounds_final_is_retried(provider, client, reply):
    provider.respond = first([reply])
    assert client.complete(ask("Sold.", max_tokens=9))[0].text == "Sold."
    assert provider.requests[1].body["max_tokens"] == 9


def test_a_bad_key_is_tried_once(provider, client, meter):
    provider.respond = lambda _: api_error(401, "No.")
    for _ in range(3):
        with pytest.raises(StopError, match="refused the key"), meter.slot():
            client.complete(ask())
    assert len(provider.requests) == 1


def test_a_retired_model_leaves_the_others_usable(provider, client):
    provider.respond = first([api_error(404, "No.", "model_not_found")])
    with pytest.raises(UnusableModelError):
        client.complete(ask(name="old"))
    assert client.complete(ask(name="new"))[0].snapshot == "new"


@pytest.mark.parametrize("status", [200, 400, 401, 404, 429, 500])
@pytest.mark.parametrize("padding", [0, 285])
def test_an_echoed_key_is_in_no_message(provider, client, status, padding):
    provider.respond = lambda _: api_error(status, f"{'x' * padding} {provider.key} is wrong")
    with pytest.raises(MustkeepError) as raised:
        client.complete(ask())
    assert provider.key[:12] not in str(raised.value)
