import pytest

from grader.core.request import Message, ModelSpec, chat_request
from grader.models.repairs import repaired
from tests.support.calls import ask, in_parallel
from tests.support.faults import echo, first, refusing
from tests.support.provider import Reply, api_error

EVERYTHING = {
    "temperature": 0,
    "max_tokens": 50,
    "top_p": 0.9,
    "seed": 1,
    "frequency_penalty": 0.1,
    "presence_penalty": 0.2,
    "stop": ["END"],
    "reasoning_effort": "low",
}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"required": ["quote"]}}}


def parameters(request):
    return {
        name: value for name, value in request.body.items() if name not in ("model", "messages")
    }


@pytest.mark.parametrize("given", [{}, EVERYTHING])
def test_sends_what_is_set_and_nothing_else(provider, client, given):
    client.complete(ask(**given))
    assert parameters(provider.requests[0]) == given


def test_the_token_limit_can_go_first_under_its_newer_name():
    body = repaired(ask(max_tokens=5).body, set(), "max_completion_tokens")
    assert body["max_completion_tokens"] == 5
    assert "max_tokens" not in body


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        (
            api_error(400, "Only the default (1) value is supported.", param="temperature"),
            "temperature",
        ),
        (api_error(400, "`temperature` is deprecated for this model."), "temperature"),
        (api_error(400, "`temperature` and `top_p` cannot both be specified."), "top_p"),
        (Reply([{"error": {"message": 'Unknown name "seed": Cannot find field.'}}], 400), "seed"),
        (Reply({"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs"}]}, 422), "seed"),
        (
            api_error(400, "Unrecognized request argument supplied: reasoning_effort"),
            "reasoning_effort",
        ),
        (
            api_error(400, "This model does not support parameter presencePenalty."),
            "presence_penalty",
        ),
        (api_error(500, "stop_sequences is not supported"), "stop"),
    ],
)
def test_only_the_refused_parameter_is_left_out(provider, client, meter, reply, name):
    provider.respond = first([reply])
    [answer] = client.complete(ask(**EVERYTHING))
    assert set(EVERYTHING) - set(provider.requests[1].body) == {name}
    assert [repair.name for repair in answer.repairs] == [name]
    assert meter.take_warnings() == [f"m refused {name}, so it was left out."]


def test_a_reasoning_model_is_adapted_to_once(provider, client, meter):
    provider.respond = refusing("max_tokens", "temperature", "seed")
    request = ask(temperature=0, seed=1, max_tokens=50)
    in_parallel(client.complete, [request] * 16)
    provider.requests.clear()
    client.complete(request)
    assert list(map(parameters, provider.requests)) == [{"max_completion_tokens": 50}]
    assert sorted(meter.take_warnings()) == [
        "m refused max_tokens, so max_completion_tokens was sent instead.",
        "m refused seed, so it was left out.",
        "m refused temperature, so it was left out.",
    ]


def test_n_is_dropped_where_it_makes_a_request_too_large(provider, client):
    said = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."
    provider.respond = lambda r: api_error(429, said) if "n" in r.body else echo(r)
    client.complete(ask(max_tokens=8000), 5)
    assert [request.body.get("n") for request in provider.requests] == [5, None]


def test_a_model_may_refuse_every_token_limit(provider, client):
    provider.respond = refusing("max_tokens", "max_completion_tokens")
    client.complete(ask(max_tokens=50))
    assert parameters(provider.requests[-1]) == {}


@pytest.mark.parametrize("other", [{"name": "other"}, {"reasoning_effort": "none"}])
def test_a_refusal_binds_only_that_model_at_that_effort(provider, client, other):
    provider.respond = first([api_error(400, "Unsupported.", param="temperature")])
    client.complete(ask(temperature=0))
    client.complete(ask(temperature=0, **other))
    assert provider.requests[-1].body["temperature"] == 0


@pytest.mark.parametrize(
    ("refused", "sent"),
    [({"json_schema"}, {"type": "json_object"}), ({"json_schema", "json_object"}, None)],
)
def test_the_response_format_steps_down_only_as_far_as_it_must(provider, client, refused, sent):
    def respond(request):
        kind = request.body.get("response_format", {}).get("type")
        unavailable = api_error(400, "This response_format type is unavailable now")
        return unavailable if kind in refused else echo(request)

    provider.respond, provider.latency = respond, 0.02
    in_parallel(client.complete, [ask(response_format=SCHEMA)] * 8)
    provider.requests.clear()
    [answer] = client.complete(ask(response_format=SCHEMA))
    (request,) = provider.requests
    assert request.body.get("response_format") == sent
    assert 'JSON object that follows this schema: {"required": ["quote"]}' in request.text
    assert {repair.name for repair in answer.repairs} == refused


def test_instructions_move_to_a_role_that_the_model_takes(provider, client):
    def respond(request):
        role = request.body["messages"][0]["role"]
        refusal = (
            f"Unsupported value: 'messages[0].role' does not support '{role}' with this model."
        )
        return echo(request) if role == "user" else api_error(400, refusal)

    provider.respond = respond
    client.complete(
        chat_request(ModelSpec("m"), (Message("developer", "Be brief."), Message("user", "Sold.")))
    )
    roles = [request.body["messages"][0]["role"] for request in provider.requests]
    assert roles == ["developer", "system", "user"]
    assert provider.requests[-1].body["messages"] == [
        {"role": "user", "content": "Be brief.\n\nSold."}
    ]
