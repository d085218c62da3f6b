"""What the recorder adds to a call, with 16 in flight.

    python -m benchmarks.recorder

The provider, the recorder and the callers each have a process. The provider takes 200 ms for a
whole answer, and sends a stream as 20 pieces 10 ms apart. Each call has a 1,500-word document of
its own, so every one is forwarded and written to the cache. Direct and recorded rounds take
turns.
"""

import asyncio
import json
import multiprocessing
import os
import statistics
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from tabulate import tabulate

from grader.core.settings import Settings
from grader.recorder.recorder import Recorder
from grader.revisions.pair import open_revisions
from grader.sample.session import Session
from tests.support.vendors import KEYS, Vendors

CALLERS, CALLS_A_ROUND, ROUNDS = 16, 10, 5
SECONDS, PIECES = 0.2, 20
DOCUMENT = "The port authority must agree to the sale of Halden. " * 150


def respond(request):
    def pieces():
        for _ in range(PIECES):
            time.sleep(SECONDS / PIECES)
            delta = {"choices": [{"delta": {"content": "word "}}], "sent": time.monotonic()}
            yield f"data: {json.dumps(delta)}\n\n"
        yield "data: [DONE]\n\n"

    if request.body["stream"]:
        return pieces()
    time.sleep(SECONDS)
    return "word " * 100


def provide(pipe):
    with Vendors(respond) as server:
        pipe.send(server.addresses)
        pipe.recv()


def record(pipe, addresses):
    """Answers each true message with the CPU time that it has used."""
    os.environ.update(addresses | KEYS | {"GITHUB_API_URL": "http://127.0.0.1:9"})
    with tempfile.TemporaryDirectory() as cache:
        settings = Settings.parse({"concurrency": CALLERS, "cache_dir": cache}, os.environ)
        with (
            Session(settings, open_revisions(Path(cache))) as session,
            closing(Recorder(session)) as recorder,
            recorder.record(0) as run,
        ):
            pipe.send((run.environment["OPENAI_BASE_URL"], run.environment["OPENAI_API_KEY"]))
            while pipe.recv():
                pipe.send(time.process_time())


async def caller(number, address, key, is_streamed):
    """Gives the seconds that each call took, and that each piece of a stream was on its way."""
    url, took, delays = urlsplit(address), [], []
    await asyncio.sleep(SECONDS * number / CALLERS)  # programs do not start in the same instant
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    for _ in range(CALLS_A_ROUND):
        messages = [{"role": "user", "content": f"{uuid.uuid4()} {DOCUMENT}"}]
        body = json.dumps({"model": "m", "messages": messages, "stream": is_streamed})
        started = time.monotonic()
        writer.write(
            f"POST {url.path}/chat/completions HTTP/1.1\r\nHost: {url.netloc}\r\n"
            f"Authorization: Bearer {key}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        while size := int(await reader.readline(), 16):
            for line in (await reader.readexactly(size + 2)).splitlines():
                if line.startswith(b"data: {"):
                    delays.append(time.monotonic() - json.loads(line[6:])["sent"])
        await reader.readline()
        took.append(time.monotonic() - started)
    writer.close()
    return took, delays


async def one_round(way, is_streamed):
    return await asyncio.gather(*(caller(n, *way, is_streamed) for n in range(CALLERS)))


def started(function, *arguments):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=function, args=(theirs, *arguments)).start()
    return ours, ours.recv()


def added(direct, recorded):
    """Gives the difference at the median and at the 95th percentile."""
    before, after = (statistics.quantiles(each, n=20) for each in (direct, recorded))
    return [f"{1000 * (after[at] - before[at]):.1f} ms" for at in (9, 18)]


def main():
    provider, addresses = started(provide)
    recorder, recorded = started(record, addresses)
    direct, table = (addresses["OPENAI_BASE_URL"], KEYS["OPENAI_API_KEY"]), []

    def cpu_seconds():
        recorder.send(True)
        return recorder.recv()

    try:
        asyncio.run(one_round(recorded, False))
        for is_streamed in (False, True):
            took, delays, cpu = ([], []), ([], []), cpu_seconds()
            for side, way in [(0, direct), (1, recorded)] * ROUNDS:
                for calls, pieces in asyncio.run(one_round(way, is_streamed)):
                    took[side].extend(calls)
                    delays[side].extend(pieces)
            cpu = f"{1000 * (cpu_seconds() - cpu) / len(took[1]):.1f} ms"
            table.append(["a stream" if is_streamed else "a whole answer", *added(*took), cpu])
        table.append(["each piece of a stream", *added(*delays), ""])
    finally:
        recorder.send(False)
        provider.send(False)
    print(tabulate(table, ["Added to", "Median", "95th percentile", "CPU"], "github"))


if __name__ == "__main__":
    main()
