import pytest

from grader.core import limits
from grader.core.errors import CallError, RequestRejectedError
from tests.support.calls import ask
from tests.support.provider import completion

PARTS = [
    {"type": "thinking", "text": "Hmm."},
    {"type": "text", "text": "Sold "},
    {"type": "text", "text": "today."},
]


@pytest.mark.parametrize(
    ("reply", "text", "finish"),
    [
        (completion("Sold."), "Sold.", "stop"),
        (completion("Sold for", finish="model_length"), "Sold for", "length"),
        (completion("Sold.", finish="eos"), "Sold.", "stop"),
        (completion("Sold.", finish=None), "Sold.", "stop"),
        (completion("Sold for", finish="length"), "Sold for", "length"),
        (completion(None, finish="length"), "", "length"),
        (completion(PARTS), "Sold today.", "stop"),
        (completion("Sold.", reasoning_content="It cost $5."), "Sold.", "stop"),
        (completion("<think>It cost $5.</think>\n\nSold."), "Sold.", "stop"),
        (completion("It cost $5.\n</think>\n\nSold."), "Sold.", "stop"),
        (completion("<think>It cost $5, and", finish="length"), "", "length"),
        (completion("Use <think>a</think>\ntags."), "Use <think>a</think>\ntags.", "stop"),
        (completion(None, refusal="I cannot."), "I cannot.", "refusal"),
        (completion([{"type": "refusal", "refusal": "I cannot."}]), "I cannot.", "refusal"),
        (completion("Half a pair: \ud83d"), "Half a pair: ?", "stop"),
    ],
)
def test_reads_what_a_user_would_get(provider, client, reply, text, finish):
    provider.respond = lambda _: reply
    [answer] = client.complete(ask())
    assert answer.text == text
    assert answer.finish == finish
    assert answer.snapshot == "test-model-2026-01-01"


def test_several_tool_calls_make_an_array_of_their_arguments(provider, client):
    calls = [{"function": {"arguments": arguments}} for arguments in ('{"a": 1}', {"b": "é"})]
    provider.respond = lambda _: completion(None, tool_calls=calls)
    assert client.complete(ask())[0].text == '[{"a": 1}, {"b": "é"}]'


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (completion("So", finish="content_filter"), RequestRejectedError, "content filter"),
        (completion(None, finish="tool_calls", tool_calls=[{}]), CallError, "tool call"),
        (completion("x" * limits.MAX_REPLY_BYTES), CallError, "larger than 10 MB"),
    ],
)
def test_an_answer_that_is_no_summary_fails_that_call_once(provider, client, reply, error, words):
    provider.respond = lambda _: reply
    with pytest.raises(error, match=words):
        client.complete(ask())
    assert len(provider.requests) == 1


def test_an_answer_spent_on_reasoning_is_explained(provider, client, meter):
    provider.respond = lambda _: completion("", finish="length")
    client.complete(ask(max_tokens=20))
    assert "raise maxTokens" in meter.take_warnings()[0]


@pytest.mark.parametrize(
    ("usage", "read", "written"),
    [
        ({"prompt_tokens": 7, "completion_tokens": 3}, 7, 3),
        ({"prompt_tokens": "7", "completion_tokens": None}, 0, 0),
        (None, 0, 0),
    ],
)
def test_tokens_count_under_the_requested_name(provider, client, meter, usage, read, written):
    reply = completion("Sold.")
    reply.body["usage"] = usage
    provider.respond = lambda _: reply
    client.complete(ask(name="alias"))
    assert dict(meter.tokens.input) == {client.origin("alias"): read}
    assert dict(meter.tokens.output) == {client.origin("alias"): written}


@pytest.mark.parametrize(
    ("words", "tokens", "noted"),
    [
        (9000, 4000, True),
        (3900, 4096, True),
        (3000, 3900, False),
        (9000, 100, False),
        (2500, 2051, True),
        (1600, 2051, False),
    ],
)
def test_a_document_cut_in_silence_is_noted(provider, client, meter, words, tokens, noted):
    reply = completion("Sold.")
    reply.body["usage"]["prompt_tokens"] = tokens
    provider.respond = lambda _: reply
    client.complete(ask("word " * words))
    assert any("OLLAMA_CONTEXT_LENGTH" in note for note in meter.take_warnings()) == noted
