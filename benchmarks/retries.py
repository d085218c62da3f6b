"""mustkeep's retries beside those of the openai client and of tenacity, on a loopback server.

    pip install tenacity && python -m benchmarks.retries

Each gets ten attempts a call, and the libraries get the 60 s that mustkeep allows a first answer.
"""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import tenacity
from tabulate import tabulate

from grader.core.settings import Settings
from grader.models.client import Client
from grader.models.meter import Meter
from grader.models.retry import Policy
from tests.support.calls import ask, in_parallel
from tests.support.faults import FAULTS, flaky
from tests.support.provider import Provider

POLICY, LATENCY = Policy(), 0.2
TROUBLES = {
    "a fifth of requests fail": (400, flaky),
    "every request fails": (48, lambda: lambda _: FAULTS["server error"]),
}


def with_mustkeep(server):
    client = Client(Settings(base_url=server.url, api_key=server.key), Meter())
    return lambda text: client.complete(ask(text))[0].text


def with_openai(server, retries=POLICY.attempts - 1):
    client = openai.OpenAI(
        base_url=server.url, api_key=server.key, max_retries=retries, timeout=POLICY.blind_timeout
    )

    def call(text):
        messages = [{"role": "user", "content": text}]
        choice = client.chat.completions.create(model="m", messages=messages).choices[0]
        if choice.finish_reason != "stop" or not choice.message.content:
            raise ValueError("no completion")
        return choice.message.content

    return call


def with_tenacity(server):
    return tenacity.retry(
        stop=tenacity.stop_after_attempt(POLICY.attempts),
        wait=tenacity.wait_random_exponential(POLICY.first_backoff, POLICY.longest_backoff),
    )(with_openai(server, retries=0))


def measure(trouble, connect):
    calls, responder = TROUBLES[trouble]
    with Provider(responder(), LATENCY) as server:
        call = connect(server)

        def is_lost(number):
            with contextlib.suppress(Exception):
                return call(f"Document {number}") != f"Document {number}"
            return True

        started = time.monotonic()
        lost = sum(in_parallel(is_lost, range(calls)))
        seconds = f"{time.monotonic() - started:.0f} s"
        name = connect.__name__.removeprefix("with_")
        return trouble, name, f"{lost} of {calls}", len(server.requests), seconds


def main():
    with ThreadPoolExecutor(6) as pool:  # they mostly wait, so they can run side by side
        rows = [
            pool.submit(measure, trouble, connect)
            for trouble in TROUBLES
            for connect in (with_mustkeep, with_openai, with_tenacity)
        ]
    headers = ["Trouble", "Retries", "Calls lost", "Requests", "Time"]
    print(tabulate([row.result() for row in rows], headers, "github"))


if __name__ == "__main__":
    main()
