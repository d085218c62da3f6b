"""Runs the user's own program on a temporary copy of one revision."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from grader.core import limits
from grader.core.chat import Completion
from grader.core.errors import CallError, StopError, UnusableModelError
from grader.core.redaction import redact
from grader.inputs.revisions.tree import Tree
from grader.models.budget import RunBudget
from grader.models.tree_copy import copy_tree
from grader.models.web import excerpt

AddedEnvironment = Mapping[str, str | None]  # None takes a variable away

TIMEOUT_SECONDS = 300.0
_POLL_SECONDS = 0.02
_SHORTEST_KEY = 16  # a shorter value, as in SORT_KEY=customer, could be a word of a summary
_CANNOT_RUN = (126, 127)  # the shell's codes for "not executable" and "not found"
# The Action's inputs and tokens, the files that steer a job, and what points to the checkout.
_WITHHELD = (
    r"INPUT_.*|ACTIONS_.*|MUSTKEEP_.*|(GITHUB|GH)_(ENTERPRISE_)?TOKEN"
    r"|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)|GIT_(DIR|WORK_TREE|INDEX_FILE|CONFIG_.*)"
)


class CommandTarget:
    """The shell command reads a document on standard input and prints its summary."""

    def __init__(
        self,
        command: str,
        tree: Tree,
        folder: str,
        budget: RunBudget,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        self._command = command
        self._tree = tree
        self._folder = folder
        self._budget = budget
        self._timeout = timeout
        self._secrets = _secrets_in_environment()
        self.identity = redact(command, self._secrets) + (f" (in {folder})" if folder else "")
        self._lock = threading.Lock()
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        self._running: set[subprocess.Popen[bytes]] = set()

    def summarise(self, document: str, environment: AddedEnvironment | None = None) -> Completion:
        """Runs the program once. `environment` is laid over that run's variables."""
        self._budget.start_request()
        # Files, not pipes: nothing blocks on a program that ignores its input or leaves a child.
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(document.encode(errors="replace"))
            stdin.seek(0)
            process = self._start(stdin, stdout, stderr, environment or {})
            try:
                self._wait(process, stdout, stderr)
            finally:
                self._kill(process)
            return self._result(process.returncode, _read(stdout), _read(stderr))

    def close(self) -> None:
        """Kills what is still running and removes the copy. End the budget first."""
        with self._lock:
            running = list(self._running)
        for process in running:
            self._kill(process)
        if self._copy:
            self._copy.cleanup()

    def _start(
        self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], added: AddedEnvironment
    ) -> "subprocess.Popen[bytes]":
        with self._lock:
            self._budget.check_not_ended()
            try:
                root = self._root()
                if not (root / self._folder).is_dir():
                    raise UnusableModelError(
                        f"target-command has no folder {self._folder} to run in"
                    )
                process = subprocess.Popen(
                    self._command,
                    shell=True,
                    cwd=root / self._folder,
                    env=_environment(root, self._folder, added),
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise StopError(f"target-command could not be started: {error}") from None
            self._running.add(process)
        return process

    def _root(self) -> Path:
        if self._copy is None:
            copy = tempfile.TemporaryDirectory(prefix="mustkeep-", ignore_cleanup_errors=True)
            copy_tree(self._tree, Path(copy.name))
            self._copy = copy
        return Path(self._copy.name)

    def _wait(self, process: "subprocess.Popen[bytes]", *outputs: IO[bytes]) -> None:
        deadline = time.monotonic() + self._timeout
        has_ended = False
        while not has_ended:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                has_ended = True
            self._budget.check_not_ended()
            if any(os.fstat(each.fileno()).st_size > limits.MAX_REPLY_BYTES for each in outputs):
                raise CallError(f"target-command printed over {limits.MAX_REPLY_BYTES >> 20} MB")
            if not has_ended:
                self._budget.check_running()
                if time.monotonic() > deadline:
                    raise CallError(f"target-command did not end within {self._timeout:g} s")

    def _kill(self, process: "subprocess.Popen[bytes]") -> None:
        """Ends the process and all that it started."""
        with self._lock:
            if process not in self._running:
                return
            self._running.remove(process)
        if hasattr(os, "killpg"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()

    def _result(self, code: int, output: str, errors: str) -> Completion:
        last_line = excerpt(errors.rpartition("\n")[2], self._secrets)
        said = f": {last_line}" if last_line else ""
        if code in _CANNOT_RUN:
            raise UnusableModelError(f"target-command cannot run in a copy of the revision{said}")
        if code:
            raise CallError(f"target-command failed with exit code {code}{said}")
        if not output:
            raise CallError(f"target-command printed no summary on standard output{said}")
        return Completion(redact(output, self._secrets))


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    text = file.read(limits.MAX_REPLY_BYTES).decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").strip()


def _environment(root: Path, folder: str, added: AddedEnvironment) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not re.fullmatch(_WITHHELD, name)}
    if "GITHUB_WORKSPACE" in kept:
        kept["GITHUB_WORKSPACE"] = str(root)
    merged = {**kept, "PWD": str(root / folder), **added}
    return {name: value for name, value in merged.items() if value is not None}


def _secrets_in_environment() -> list[str]:
    """The program has keys of its own, which it may print when it fails."""
    private = r"(^|[_-])(KEY|TOKEN|SECRET|PASSWORD)$"
    values = (value for name, value in os.environ.items() if re.search(private, name))
    return [value for value in values if len(value) >= _SHORTEST_KEY]
