"""Runs the user's program on a copy of one revision, and says why it failed."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from grader.core import limits
from grader.core.errors import CallError, StopError, UnusableModelError
from grader.core.request import Reply
from grader.core.text import redact
from grader.models.meter import Meter
from grader.models.transport import excerpt
from grader.revisions.tree import CommitTree, Tree, WorkTree
from grader.sources.checkout import Checkout, copy_tree, keeping_the_probe
from grader.sources.sweeper import Sweeper, kill_with_descendants

_SCRIPT_BANNERS = r"\A(?:> .*\n> .*(?:\n\n+|\Z))+"


def without_npx(command: str, folder: Path) -> str:
    """Starts an installed tool as npx would, and spares each sample the start of npm."""
    tool = re.match(r"npx +(\w[\w.-]*)(?= |$)", command)
    if tool and (folder / "node_modules/.bin" / tool[1]).exists():
        return f'PATH="$PWD/node_modules/.bin:$PATH" {command[tool.start(1) :]}'
    return command


def launcher_variables(command: str) -> dict[str, str]:
    quiet = {"YARN_SILENT": "1", "DOTENV_CONFIG_QUIET": "true"}  # both talk on standard output
    if "--no-sync" in command or os.environ.get("UV_NO_SYNC"):
        return quiet
    # `uv run` would install the copy into the checkout's own .venv, which both sides share.
    return quiet | {"UV_PROJECT_ENVIRONMENT": ".venv-mustkeep"}


def without_banners(output: str, command: str) -> str:
    """Drops the two lines with which npm and pnpm announce each script."""
    return re.sub(_SCRIPT_BANNERS, "", output) if re.search(r"\bp?npm ", command) else output


_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_LIKE_A_KEY = r"(?<=Bearer )[\w.~+/=-]{8,}|\b(?:sk-|AIza)[\w-]{16,}"
_NOISE = (
    r"\s|$|[\]})]|Node\.js v\d|Bun v\d|npm (?:notice|warn|ERR!|error)|exit status \d"
    r"|goroutine \d|note: run with|Stack trace:|#\d+ |make(?:\[\d+\])?: \*"
)
_CAUSE = (
    r"""(?:Uncaught |Caused by: |Exception in thread ".*" |Unhandled exception\. )?"""
    r"[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::|$)"
    r"|\s*ERR_PNPM_"
    r"|panic: |fatal error: |PHP Fatal error|thread '.*panicked|\S+:\d+:in .*\([\w:]+\)$"
)
_MOST_LINES = 3
_QUOTED_LETTERS = 12


def cause_of(errors: str, root: str, secrets: Sequence[str], document: str) -> str:
    """Gives the error with its place in the program, whose folder is `root`, or the last words."""
    text = re.sub(_LIKE_A_KEY, "***", redact(re.sub(_COLOUR, "", errors), secrets))
    lines = text.replace(f"file://{root}/", "").replace(f"{root}/", "").splitlines()
    causes = [n for n, line in enumerate(lines) if re.match(_CAUSE, line[:200])]
    if not causes:
        said = [line for line in lines if not re.match(_NOISE, line)] or lines[:1]
        return _without(document, excerpt(" ".join(said[-1:]), secrets))
    said = [lines[causes[-1]]]
    for line in lines[causes[-1] + 1 :][: _MOST_LINES - 1]:
        if re.match(_NOISE, line):
            break
        said.append(line)
    return _without(document, excerpt(" ".join(said), secrets)) + _place(text, root)


def _without(document: str, message: str) -> str:
    """Ends a message where it starts to quote the document, in whatever case or escapes."""

    def letters(text: str) -> str:
        return re.sub(r"\\[nrt]|[\W_]", "", text).casefold()

    whole = letters(document)
    length = min(_QUOTED_LETTERS, len(whole))
    for word in re.finditer(r"\b\w|[^\x00-\x7f]", message):
        rest = letters(message[word.start() :])[:length]
        if len(rest) == length > 0 and rest in whole:
            return f"{message[: word.start()]}‹the document›"
    return message


def _place(text: str, root: str) -> str:
    frames = re.findall(rf'{re.escape(root)}/([^\s:"]+)(:|", line )(\d+)', text)
    own = [frame for frame in frames if not re.search("node_modules|site-packages", frame[0])]
    if not own:
        return ""
    path, _, line = own[0] if own[0][1] == ":" else own[-1]  # Python lists the innermost last
    return f" (at {path}:{line})"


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


class Program:
    """A shell command that reads a document on standard input and prints its summary."""

    def __init__(
        self,
        command: str,
        tree: Tree,
        folder: str,
        meter: Meter,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        assert isinstance(tree, CommitTree | WorkTree)
        self._command = command
        self._tree = tree
        self._folder = folder
        self._meter = meter
        self._timeout = timeout
        self._secrets = [
            secret for secret in _secrets_in(os.environ) if len(secret) >= _SHORTEST_KEY
        ]
        self.identity = redact(command, self._secrets) + (f" (in {folder})" if folder else "")
        self._lock = threading.Lock()
        self._cleanup = contextlib.ExitStack()
        self._root: Path | None = None
        self._running: set[subprocess.Popen[bytes]] = set()

    def summarise(self, document: str, environment: AddedEnvironment | None = None) -> Reply:
        """Runs the program once. `environment` is laid over that run's variables."""
        try:
            return self._run(document, self._copy(), environment or {})
        except (OSError, ValueError) as error:
            raise StopError(f"the command could not be run: {error}") from None

    def close(self) -> None:
        """Kills what is still running and removes the copy. End the meter first."""
        with self._lock:
            running = list(self._running)
        for process in running:
            self._kill(process)
        self._cleanup.close()

    def _copy(self) -> Path:
        with self._lock, contextlib.ExitStack() as made:
            self._meter.check_running()
            if self._root is None:
                scratch = made.enter_context(
                    tempfile.TemporaryDirectory(prefix="mustkeep-", ignore_cleanup_errors=True)
                )
                self._sweeper = made.enter_context(contextlib.closing(Sweeper(scratch)))
                root = Path(scratch).resolve() / "copy"
                root.mkdir()
                copy_tree(self._tree, root)
                self._checkout = Checkout(self._tree)
                self._checkout.lend_dependencies(root)
                self._root, self._cleanup = root, made.pop_all()
            return self._root

    def _run(self, document: str, root: Path, added: AddedEnvironment) -> Reply:
        if not (root / self._folder).is_dir():
            raise UnusableModelError(f"the command has no folder {self._folder} to run in")
        command = without_npx(self._command, root / self._folder)
        variables = _environment(root, self._folder, {**launcher_variables(command), **added})
        # Files, not pipes: nothing blocks on a program that ignores its input or leaves a child.
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
            tempfile.NamedTemporaryFile(dir=root.parent) as reads,
        ):
            if self._tree.commit:
                variables |= self._checkout.watching(variables, reads.name)
                command = keeping_the_probe(command)
            stdin.write(document.encode(errors="replace"))
            stdin.seek(0)
            with self._lock:
                self._meter.check_running()
                process = subprocess.Popen(
                    command,
                    shell=True,
                    cwd=root / self._folder,
                    env=variables,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
                self._running.add(process)
                self._tell_sweeper()
            try:
                self._wait(process, stdout, stderr)
            finally:
                self._kill(process)
            if not shutil.disk_usage(root).free:  # its output may be cut short, with no error
                raise StopError(f"the disk of {tempfile.gettempdir()} is full; set TMPDIR")
            self._refuse_the_checkouts_code(root, os.fsdecode(reads.read()).split("\0"))
            output = without_banners(_read(stdout), self._command)
            if output and not process.returncode:
                return Reply(text=redact(output, self._secrets))
            # A secret may have any name. A path is none, and tells where the program failed.
            values = (value for value in variables.values() if not value.startswith("/"))
            secrets = [*_secrets_in(os.environ), *_secrets_in(variables), *values]
            raise _failure(
                process.returncode, cause_of(_read(stderr) or output, str(root), secrets, document)
            )

    def _wait(self, process: "subprocess.Popen[bytes]", *outputs: IO[bytes]) -> None:
        deadline = time.monotonic() + self._timeout
        has_ended = False
        while not has_ended:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                has_ended = True
            if any(
                os.fstat(output.fileno()).st_size > limits.MAX_REPLY_BYTES for output in outputs
            ):
                raise CallError(f"the command printed over {limits.MAX_REPLY_BYTES >> 20} MB")
            self._meter.check_running()
            if not has_ended and time.monotonic() > deadline:
                raise CallError(f"the command did not end within {self._timeout:g} s")

    def _kill(self, process: "subprocess.Popen[bytes]") -> None:
        """Ends the process and all that it started."""
        with self._lock:
            if process not in self._running:
                return
            kill_with_descendants(process.pid)
            self._running.remove(process)
            self._tell_sweeper()
        process.kill()
        process.wait()

    def _tell_sweeper(self) -> None:
        self._sweeper.watch(process.pid for process in self._running)

    def _refuse_the_checkouts_code(self, root: Path, read: list[str]) -> None:
        """Stops the whole run, since a base that merely failed would let head pass alone."""
        if not self._tree.commit:
            return
        if path := self._checkout.unlike(root, [*read, *self._checkout.named_in(self._command)]):
            raise StopError(
                f"the command loads {path} from the checkout, not from its copy of "
                f"{self._tree.commit[:7]}, so both sides would run the same code. Installing the "
                "project or a full path does that: use relative paths, as in PYTHONPATH=src"
            )


def _failure(code: int, cause: str) -> Exception:
    said = f": {cause}" if cause else ""
    if code in _CANNOT_RUN:
        return UnusableModelError(f"the command cannot run in a copy of the revision{said}")
    if code:
        return CallError(f"the command failed with exit code {code}{said}")
    return CallError(f"the command printed no summary on standard output{said}")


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


def _secrets_in(environment: Mapping[str, str]) -> list[str]:
    """The program has keys of its own, which it may print when it fails."""
    private = r"(^|[_-])(KEY|TOKEN(_BEDROCK)?|SECRET|PASSWORD)$"
    passwords = re.findall(r"://[^:/@\s]*:([^/@\s]+)@", "\n".join(environment.values()))
    return [*(value for name, value in environment.items() if re.search(private, name)), *passwords]
