"""A temporary repository that borrows the checkout's objects and fetches whatever else is needed.

Fetching into the checkout itself would make a full clone shallow and leave files that belong to
root, which break the next job on a self-hosted runner.
"""

import base64
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from grader.action.runner import Runner
from grader.inputs.revisions.git import Git, GitError

_WHOLE_HISTORY = 2**31 - 1  # git's own way to say "no limit"
_SHA256_DIGITS = 64
_DEPTHS = (32, 512, _WHOLE_HISTORY)
_SETTINGS = (
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("http.lowSpeedLimit", "1"),  # so that a stalled fetch ends
    ("http.lowSpeedTime", "120"),
    ("user.name", "mustkeep"),
    ("user.email", "mustkeep@users.noreply.invalid"),
)


class _Detached(Git):
    """A repository named outright, which git uses whoever owns it."""

    def __init__(self, root: Path, git_dir: Path, config: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(root, config)
        self.git_dir = git_dir

    def ask(self, *args: str) -> str | None:
        """Returns git's answer, or None where the command fails."""
        with suppress(GitError):
            return self.text(*args)
        return None

    def _environment(self) -> dict[str, str]:
        return super()._environment() | {"GIT_DIR": str(self.git_dir)}


class Store(_Detached):
    checked_out: str | None = None  # the checkout's commit

    @classmethod
    def create(cls, folder: Path, root: Path, runner: Runner, token: str) -> "Store":
        """Sets up an empty folder to borrow from the checkout at `root`, if there is one."""
        checkout = _Detached(root, root / ".git")
        store = cls(root, folder, (*_SETTINGS, *_credentials(checkout, runner.server_url, token)))
        store.checked_out = checkout.commit("HEAD")
        hashing = (
            "sha256" if len(runner.sha or store.checked_out or "") == _SHA256_DIGITS else "sha1"
        )
        store.run("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        store.run("config", "remote.origin.url", _origin(checkout, runner))
        # A partial clone has commits without their files, so nothing in it can be relied on.
        if store.checked_out and not checkout.ask("config", "--get-regexp", r"\.promisor$"):
            found = checkout.text("rev-parse", "--git-path", "objects", "--git-path", "shallow")
            objects, shallow = (root / line for line in found.splitlines())
            (folder / "objects/info/alternates").write_text(f"{objects}\n")
            if shallow.exists():
                shutil.copyfile(shallow, folder / "shallow")
        return store

    def track_checkout(self, head: str) -> None:
        """Fills the index, by which the cache tells that a commit put files into its folder."""
        checked_out = self.find_commit(self.checked_out) if self.checked_out else None
        self.run("read-tree", checked_out or head)

    def require(self, sha: str) -> str:
        """Returns the commit, after fetching it if it is not here."""
        if (commit := self.commit(sha)) is None:
            self._fetch(1, sha)
        return commit or self.text("rev-parse", "--verify", f"{sha}^{{commit}}")

    def find_commit(self, sha: str) -> str | None:
        """Returns the commit, or None if it is gone or cannot be fetched."""
        with suppress(GitError):
            return self.require(sha)
        return None

    def tip(self, ref: str) -> str | None:
        """Asks origin which commit a ref points to, and fetches it."""
        listed = self.ask("ls-remote", "origin", ref) or ""
        tips = dict(line.split("\t")[::-1] for line in listed.splitlines())
        return self.find_commit(tips[ref]) if ref in tips else None

    def default_branch(self) -> str | None:
        listed = self.ask("ls-remote", "--symref", "origin", "HEAD") or ""
        named = re.match(r"ref: refs/heads/(\S+)", listed)
        return named[1] if named else None

    def parents(self, commit: str) -> list[str]:
        """Reads the commit itself, as git otherwise says that a shallow one has no parents."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def merge_base(self, first: str, second: str) -> str | None:
        """Fetches history until the two meet. None if they never do."""
        for depth in _DEPTHS:
            if base := self.ask("merge-base", first, second):
                return base
            if not (self.git_dir / "shallow").exists():
                return None
            self._fetch(depth, first, second)
        return self.ask("merge-base", first, second)

    def merge(self, into: str, commit: str) -> str | None:
        """Merges two commits whose history is here, or returns None if they conflict."""
        tree = self.ask("merge-tree", "--write-tree", into, commit)
        return tree and self.text("commit-tree", "-p", into, "-p", commit, "-m", "Merge", tree)

    def _fetch(self, depth: int, *commits: str) -> None:
        command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", f"--depth={depth}")
        with suppress(GitError):
            self.run(*command, "origin", *commits)
            return
        try:  # once more, as a dropped connection should not fail the check
            self.run(*command, "origin", *commits)
        except GitError as error:
            cause = f"`github-token` needs `contents: read` ({error})"
            raise GitError(f"commit {commits[0][:7]} cannot be fetched; {cause}") from None


def _origin(checkout: _Detached, runner: Runner) -> str:
    """Returns this repository's URL, even where actions/checkout took a fork or used SSH."""
    url = checkout.ask("remote", "get-url", "origin")
    server = re.escape(runner.server_url)
    host = re.escape(urlsplit(runner.server_url).hostname or "")
    if url is None or re.fullmatch(rf"{server}/[^/]+/[^/]+(?<!\.git)|[\w-]+@{host}:.*", url):
        return f"{runner.server_url}/{runner.repository}"
    return url if ":" in url else str(checkout.root / url)


def _credentials(checkout: _Detached, server_url: str, token: str) -> list[tuple[str, str]]:
    """Returns the checkout's stored headers, with the token in place of GitHub's own."""
    stored = checkout.ask("config", "--get-regexp", r"^http\..*extraheader$") or ""
    headers = [line.partition(" ")[::2] for line in stored.splitlines()]
    if token:
        key = f"http.{server_url}/.extraheader"
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # The empty value clears a stored header; GitHub refuses a request with two.
        headers += [(key, ""), (key, f"AUTHORIZATION: basic {basic}")]
    return headers
