"""The only place that runs git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from grader.core.errors import MustkeepError


class GitError(MustkeepError):
    """A git command failed."""


class Git:
    """One repository. `config` is passed through the environment, so it stays out of `ps`."""

    def __init__(
        self, root: Path, config: Sequence[tuple[str, str]] = (), git_dir: Path | None = None
    ) -> None:
        """Git uses a `git_dir` whoever owns it."""
        self.root, self.config, self.git_dir = root, config, git_dir
        self.contents: dict[str, bytes] = {}  # of the blobs that its trees have read, by id

    @classmethod
    def find(cls, folder: Path) -> "Git | None":
        """Finds the repository that holds the folder, if any."""
        folder = folder.resolve()
        root = next(
            (above for above in (folder, *folder.parents) if (above / ".git").exists()), None
        )
        return cls(root) if root else None

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        try:
            done = subprocess.run(
                ["git", *args],
                cwd=self.root,
                input=stdin,
                capture_output=True,
                env=self._environment() | dict(env or {}),
            )
        except FileNotFoundError:
            raise GitError("git is not installed, and mustkeep reads revisions with it") from None
        if done.returncode:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise GitError(f"git {args[0]} failed: {cause or f'exit code {done.returncode}'}")
        return done.stdout

    def text(self, *args: str) -> str:
        return self.run(*args).decode(errors="replace").strip()

    def ask(self, *args: str) -> str | None:
        """Gives git's answer, or None where the command fails."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def fields(self, *args: str) -> list[str]:
        """Runs a command that was given `-z`, and splits its output."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        """Finds the commit that a revision names, if this clone has it."""
        return self.ask("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def blobs(self, ids: Sequence[str]) -> list[bytes]:
        """Reads many objects with one process."""
        stream = self.run("cat-file", "--batch", stdin="".join(f"{id}\n" for id in ids).encode())
        contents, position = [], 0
        for id in ids:
            start = stream.index(b"\n", position) + 1
            size = stream[position:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"git object {id} is missing from this clone")
            contents.append(stream[start : start + int(size)])
            position = start + int(size) + 1
        return contents

    def renames(self, base: str, head: str | None) -> dict[str, str]:
        """Maps each renamed file's new path to its old one. No head means the work tree."""
        command = ["diff-tree", "-r", base, head] if head else ["diff-index", base]
        fields = self.fields(*command, "-z", "-M", "--name-status", "--diff-filter=R", "--")
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def changed(self, base: str, head: str | None) -> list[str]:
        """Lists the paths that differ. No head means the work tree, with its untracked files."""
        if head:
            return self.fields("diff-tree", "-r", "-z", "--name-only", base, head, "--")
        # `git diff` would refresh the index, which is part of the checkout.
        status = self.fields("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
        return sorted({*self.changed(base, "HEAD"), *(row[3:] for row in status)})

    def _environment(self) -> dict[str, str]:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        # A hook sets these for its own repository, which need not be this one.
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
            environment.pop(name, None)
        if self.git_dir:
            environment["GIT_DIR"] = str(self.git_dir)
        first = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for index, (key, value) in enumerate(self.config, first):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return environment | {"GIT_CONFIG_COUNT": str(first + len(self.config))}
