"""Ends a run's programs and removes its copy, even after mustkeep itself was killed.

It runs as a process of its own, without the package. Each line of its input lists the programs
that are running, and the input ends when mustkeep closes it or dies.
"""

import glob
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress


class Sweeper:
    def __init__(self, folder: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def watch(self, programs: Iterable[int]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{' '.join(map(str, programs))}\n".encode())

    def close(self) -> None:
        self._process.communicate()


def kill_with_descendants(leader: int) -> None:
    """Kills a process group, and on Linux also the groups that its living members started."""
    family = [leader]
    for member in family:
        for listing in glob.glob(f"/proc/{member}/task/*/children"):
            with suppress(OSError), open(listing) as children:
                family += map(int, children.read().split())
    if hasattr(os, "killpg"):
        for member in family:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(member, signal.SIGKILL)


if __name__ == "__main__":
    running: list[str] = []
    for line in sys.stdin:
        running = line.split()
    for program in running:
        kill_with_descendants(int(program))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
