"""Ways in which real providers fail, as `respond` functions for the loopback Provider."""

import random
import threading

from tests.support.provider import Reply, api_error, completion

HANG_SECONDS = 3600
FAULTS = {
    "rate limit": api_error(429, "Rate limit reached", "rate_limit_exceeded", retry_after_ms=5),
    "server error": api_error(500, "The server had an error while processing your request."),
    "bad gateway": Reply("<html><h1>502 Bad Gateway</h1></html>", 502),
    "overloaded": api_error(529, "Overloaded"),
    "reset": Reply(drop=True),
    "hang": Reply(drop=True, delay=HANG_SECONDS),
    "page": Reply("<html>Checking your browser</html>"),
    "broken JSON": Reply('{"choices": [{"mess', headers={"Content-Type": "application/json"}),
    "error in a 200": Reply({"error": {"message": "Provider returned error", "code": 502}}),
    "null choices": Reply({"choices": None}),
    "no choices": Reply({"choices": []}),
    "null content": completion(None),
    "finished by an error": completion("The sale", finish="error"),
}


def echo(request):
    return request.body["messages"][-1]["content"]


def flaky(respond=echo, rate=0.2, faults=tuple(FAULTS), seed=0):
    """Answers that share of the requests with one of the named faults, at random."""
    chance = random.Random(seed)

    def answer(request):
        return FAULTS[chance.choice(faults)] if chance.random() < rate else respond(request)

    return answer


def first(replies, then=echo):
    """Gives these replies in turn, and afterwards answers as `then` does."""
    left = list(replies)
    lock = threading.Lock()

    def answer(request):
        with lock:
            reply = left.pop(0) if left else None
        return then(request) if reply is None else reply

    return answer


def refusing(*parameters, respond=echo):
    """A model that refuses these parameters, one at a time, in OpenAI's words."""

    def answer(request):
        for name in parameters:
            if name in request.body:
                message = f"Unsupported parameter: '{name}' is not supported with this model."
                return api_error(400, message, "unsupported_parameter", name)
        return respond(request)

    return answer
