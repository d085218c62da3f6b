"""Requests, and a retry policy with its times cut down to a test's."""

from concurrent.futures import ThreadPoolExecutor

from grader.core.request import Message, ModelSpec, chat_request
from grader.models.retry import Policy

QUICK = Policy(
    first_backoff=0.002,
    longest_backoff=0.01,
    shortest_timeout=5,
    patience=dict.fromkeys(Policy().patience, (0.0, 0.0)),
)


def ask(text="The price is $5.", name="m", response_format=None, provider="openai", **parameters):
    options = {"response_format": response_format} if response_format else {}
    return chat_request(ModelSpec(name, **parameters), [Message("user", text)], options, provider)


def in_parallel(function, values, threads=16):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, values))
