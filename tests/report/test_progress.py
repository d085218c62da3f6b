import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.core.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_no_work_prints_nothing(stream):
    progress = Progress(output := stream())
    progress.add(0)
    progress.close()
    assert output.getvalue() == ""


def test_a_log_gets_an_occasional_line_with_time_left():
    now = 0
    progress = Progress(output := io.StringIO(), clock=lambda: now)
    progress.add(20)
    for step in range(1, 26):
        now = step
        if step == 15:
            progress.add(80)
        progress.advance()
    progress.say("::error::x")
    progress.close()
    progress.close()
    assert output.getvalue().splitlines() == [
        "10/20 done, about 10 s left",
        "20/100 done, about 1 min 20 s left",
        ": :error::x",
        "25/100 done in 25 s",
    ]


def test_a_terminal_gets_one_line_that_is_written_anew():
    now = 0
    progress = Progress(output := Terminal(), clock=lambda: now)
    progress.add(4)
    now = 1
    progress.advance()
    progress.close()
    lines = ["", "0/4 done", "1/4 done, about 3.0 s left", "1/4 done in 1.0 s\n"]
    assert output.getvalue().split("\r\x1b[K") == lines


def test_threads_lose_no_count():
    progress = Progress(output := io.StringIO(), clock=lambda: 0)
    progress.add(2000)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: progress.advance(), range(2000)))
    progress.close()
    assert output.getvalue() == "2000/2000 done in 0.0 s\n"


def test_work_that_is_found_bit_by_bit_is_reckoned_whole_and_at_its_own_pace():
    now = 0
    progress = Progress(output := io.StringIO(), clock=lambda: now)
    progress.add(100)
    for _ in range(100):
        progress.advance()
    progress.stage("Finding the cause", 60)
    progress.add(3)
    progress.advance()
    progress.advance()
    now = 15
    progress.advance()
    assert output.getvalue() == "Finding the cause: 103/160 done, at most 4 min 45 s left\n"
