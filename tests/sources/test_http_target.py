import json
from contextlib import closing

import pytest

from grader.core.errors import MustkeepError, RequestRejectedError, StopError
from grader.core.settings import Settings
from grader.models.meter import Meter
from grader.sources.service_client import ServiceClient
from tests.support.faults import FAULTS, first
from tests.support.provider import Provider, Reply

DOCUMENT = 'He said "5 €\\1",\nand {{document}}.'
TOKEN = "tok-0123456789abcdef"


@pytest.fixture
def service(provider, retry_by):
    provider.respond = lambda _: Reply({"summary": "Sold."})
    return provider


def summarise(service, path="/summarize", **settings):
    with closing(ServiceClient(service.origin + path, Settings(**settings), Meter())) as target:
        return target.summarise(DOCUMENT).text


@pytest.mark.parametrize(
    ("template", "body"),
    [
        (None, {"text": DOCUMENT}),
        ('"{{document}}"', DOCUMENT),
        ("{{document}}", DOCUMENT),
        ('{"in": [{{ document }}], "n": 1}', {"in": [DOCUMENT], "n": 1}),
        ('{"prompt": "Say \\"it\\": {{document}}"}', {"prompt": f'Say "it": {DOCUMENT}'}),
    ],
)
def test_the_document_is_placed_in_the_body(service, template, body):
    assert summarise(service, target_body=template) == "Sold."
    assert service.requests[0].body == body


def test_posts_a_bare_string_with_a_query_and_a_header(service):
    summarise(
        service,
        "/summarize/text?format_type=paragraph",
        target_body='"{{document}}"',
        target_query="style=concise",
        target_header=f"Authorization: Bearer {TOKEN}",
        api_key="sk-for-the-judge",
    )
    (request,) = service.requests
    assert request.path == "/summarize/text?format_type=paragraph&style=concise"
    assert request.headers["authorization"] == f"Bearer {TOKEN}"
    assert request.headers["content-type"] == "application/json"
    assert "sk-for-the-judge" not in str(request)


@pytest.mark.parametrize(
    ("field", "answer", "summary"),
    [
        ("data.0.text", {"data": [{"text": "Sold."}]}, "Sold."),
        ("[0].text", [{"text": "Sold."}], "Sold."),
        ("points", {"points": ["Sold.", "For $5."]}, "- Sold.\n- For $5."),
        ("result", {"result": {"price": "5 €"}}, '{"price": "5 €"}'),
        (".", "Sold.", "Sold."),
        (".", '"Sold."', "Sold."),
    ],
)
def test_the_summary_is_read_from_its_field(service, field, answer, summary):
    service.respond = lambda _: Reply(answer)
    assert summarise(service, target_field=field) == summary


@pytest.mark.parametrize("fault", ["rate limit", "bad gateway", "reset", "page", "broken JSON"])
def test_faults_are_retried(service, fault):
    service.respond = first([FAULTS[fault]], then=service.respond)
    assert summarise(service) == "Sold."


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (Reply({"output": "a", "id": 1}), StopError, "'summary'; the answer has output, id"),
        (Reply({"detail": f"{TOKEN} has expired"}, 401), StopError, "check target-header"),
        (Reply({"detail": "Not Found"}, 404), StopError, "check the address"),
        (Reply({"detail": "Field required"}, 422), RequestRejectedError, "check target-body"),
        (Reply("", 413), RequestRejectedError, r"\(HTTP 413\)$"),
    ],
)
def test_a_failure_says_what_to_change(service, reply, error, words):
    service.respond = lambda _: reply
    with pytest.raises(error, match=words) as raised:
        summarise(service, target_header=f"Authorization: Bearer {TOKEN}")
    assert TOKEN not in str(raised.value)


def test_a_redirect_is_followed_only_on_the_same_server(service):
    service.respond = first([Reply("", 307, {"Location": "/summarize/"})], then=service.respond)
    assert summarise(service) == "Sold."
    with Provider() as other:
        service.respond = lambda _: Reply("", 307, {"Location": other.url})
        with pytest.raises(StopError, match="give the final address"):
            summarise(service, target_header=f"X-Key: {TOKEN}")
        assert other.requests == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"target_body": '{"text": "fixed"}'}, "target-body: must hold {{document}}"),
        ({"target_body": '{text: "{{document}}"}'}, "target-body: is not JSON"),
        ({"target_query": "concise"}, "target-query: must be like"),
        ({"target_header": TOKEN}, "target-header: must be 'Name: value'"),
    ],
)
def test_bad_settings_are_refused_before_any_request(service, settings, words):
    with pytest.raises(MustkeepError, match=words) as raised:
        summarise(service, **settings)
    assert TOKEN not in str(raised.value)
    assert service.requests == []


def test_the_identity_follows_what_changes_answers_and_holds_no_secret():
    def identity(**settings):
        return ServiceClient("http://127.0.0.1:9/a", Settings(**settings), Meter()).identity

    changed = [
        identity(),
        identity(target_query=f"key={TOKEN}"),
        identity(target_body="{{document}}"),
        identity(target_field="text"),
    ]
    assert len(set(changed)) == 4
    assert TOKEN not in str(changed)
    assert identity(target_header=f"X-Key: {TOKEN}") == identity()


def stream(*events):
    """Each event is its data, or its name and data. What is not text is sent as JSON."""
    named = (event if isinstance(event, tuple) else ("message", event) for event in events)
    body = "".join(
        f"event: {name}\r\ndata: {data if isinstance(data, str) else json.dumps(data)}\r\n\r\n"
        for name, data in named
    )
    return lambda _: Reply(f": hello\n\n{body}", headers={"content-type": "text/event-stream"})


PIECES = ["Sold for", " $", "1", "1", ".8 billion."]
WHOLE = "".join(PIECES)


@pytest.mark.parametrize(
    ("events", "field"),
    [
        ([*PIECES, "[DONE]"], None),
        ([*map(json.dumps, PIECES)], "."),
        ([("sources", "Halden"), *(("token", piece) for piece in PIECES), ("end", "bye")], None),
        ([*({"choices": [{"delta": {"content": piece}}]} for piece in PIECES), "[DONE]"], "."),
        ([("content_block_delta", {"delta": {"text": piece}}) for piece in PIECES], None),
        (
            [
                {"type": "reasoning-delta", "delta": "Halden"},
                *({"type": "text-delta", "delta": piece} for piece in PIECES),
            ],
            None,
        ),
        ([{"text": WHOLE[:end]} for end in (4, 9, 99)], None),
        ([*({"token": piece} for piece in PIECES), {"summary": WHOLE}], None),
        ([{"text": "Halden", "out": {"bit": piece}} for piece in PIECES], "out.bit"),
        ([("metadata", {"run": 1}), *(("data", json.dumps(piece)) for piece in PIECES)], None),
        ([{"event": "Reasoning", "text": "Halden"}, *({"text": piece} for piece in PIECES)], None),
        (
            [
                {"candidates": [{"content": {"parts": [{"text": piece, "thought": not number}]}}]}
                for number, piece in enumerate(["Halden", *PIECES])
            ],
            None,
        ),
    ],
)
def test_a_stream_of_events_is_read_as_the_text_that_it_carries(service, events, field):
    service.respond = stream(*events)
    assert summarise(service, target_field=field) == WHOLE


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([{"bit": "Sold."}], "no text; set target-field"),
        ([("one", "Halden"), ("other", "Sold.")], "several texts"),
        ([{"status": "working", "text": "Halden"}, {"token": "Sold."}], "several texts"),
        (["Sold", ("error", "overloaded")], "overloaded"),
        ([{"text": "Sold"}, {"error": {"message": "overloaded"}}], "overloaded"),
    ],
)
def test_a_stream_that_cannot_be_read_is_never_graded(service, events, words):
    service.respond = stream(*events)
    with pytest.raises(MustkeepError, match=words):
        summarise(service, target_field=".")
