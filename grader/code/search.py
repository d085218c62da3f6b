"""Searches a whole revision for prompts, for the code that uses them, and for their values."""

import functools
import itertools
import posixpath
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from grader.code import likeness
from grader.code.finding import LARGEST_BYTES, JudgedText, texts_in
from grader.code.naming import names_prompt
from grader.code.places import may_hold_prompt
from grader.config.text import text_or_nothing
from grader.core import paths
from grader.core.lists import unique
from grader.core.paths import is_source_file
from grader.core.request import places
from grader.prompts.settings import merged
from grader.prompts.template import words_of
from grader.revisions.git import Git, GitError
from grader.revisions.pair import Revisions

_MODEL_NAME = rb"(?:gpt|o\d|claude|gemini)[\w.-]*"
_MODEL_IN_CODE = rb"""model(?:_?name)?["']?\s*[=:]\s*["'](%s)["']""" % _MODEL_NAME
_ROLE = r"(?i)role\W{1,6}(?:system|user)"  # in code that sends messages
_PROMPT_SIGNS = (b"prompt", b"you are a", b"the following", b'"system"', b"'system'")
_SUMMARY_SIGNS = "summar zusammenfass ésum 总结 要約 요약".encode().split()
_ASCII_SUMMARY_SIGNS = [sign for sign in _SUMMARY_SIGNS if sign.isascii()]
_ORDERS = (b"summarize ", b"summarise ", b"summary of", b"key points", b"concise")
# Work is counted in characters of source code, so that every machine finds the same prompts.
_MOST_WORK = 200_000
_IMPORTS_WORK = 5_000  # for the other files that a source file leads to
_DATA_WORK = 500
_CHEAPER = 40  # times, where a file is only searched for cues, or holds data
_MOST_USERS = 4
_MOST_EXPRESSIONS = 6
_LONGEST_EXPRESSION = 160


def _promise(path: str, content: bytes) -> tuple[int, int]:
    """Ranks a file by how likely it is to hold a summarising prompt, with plain searches only."""
    lower = path.lower()
    summary_signs = _ASCII_SUMMARY_SIGNS if content.isascii() else _SUMMARY_SIGNS
    if not any(sign in content for sign in summary_signs):
        return ("prompt" in lower) + (b"prompt" in content), -len(content)
    signs = sum(sign in content for sign in _PROMPT_SIGNS) + ("prompt" in lower)
    is_ordered = any(order in content for order in _ORDERS)
    is_named = likeness.names_summary(path)
    return 1 + min(signs, 2) + 2 * (bool(signs) + is_named + is_ordered), -len(content)


class Search:
    """Head's files. Each is read once for a purpose."""

    def __init__(self, revisions: Revisions) -> None:
        self.tree, self.root, self._revisions = revisions.head, revisions.root, revisions
        self.texts = functools.cache(functools.partial(texts_in, self.tree))
        self.mentions = functools.cache(self._mentions)

    def likely_texts(self) -> tuple[list[JudgedText], int]:
        """Gives the texts of the likeliest files, and the number of files that a bound left out."""
        promise = {path: _promise(path, content) for path, content in self._contents()}
        pending = sorted(promise, key=lambda path: (promise[path], path))
        texts, work = list[JudgedText](), 0
        while pending and work < _MOST_WORK:
            path = pending.pop()
            content = text_or_nothing(self.tree, path)
            work += len(content) // _CHEAPER
            if likeness.has_cue(path, content):
                texts += self.texts(path)
                work += len(content) + _IMPORTS_WORK if is_source_file(path) else _DATA_WORK
        return texts, len(pending)

    def only_model(self) -> str | None:
        """Gives the model that the repository's code names, if it names just one."""
        names: set[bytes] = set()
        for path, content in self._contents():
            names.update(re.findall(_MODEL_IN_CODE, content) if is_source_file(path) else ())
            if len(names) > 1:
                return None
        return names.pop().decode() if names else None

    def _contents(self) -> Iterator[tuple[str, bytes]]:
        """Yields each file in lower case, straight from the disk, as there may be very many."""
        git, folder = self._revisions.git, self._revisions.folder
        listed = (
            git.fields("ls-files", "-zco", "--exclude-standard") if git else self.tree.below("")
        )
        for path in listed:
            if paths.matches(folder, path) and may_hold_prompt(path[len(folder) :]):
                with suppress(OSError):
                    status = (file := self.root / path).lstat()
                    if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_BYTES:
                        yield path, file.read_bytes().lower()

    def containing(self, phrases: Collection[str]) -> list[str]:
        """Lists the files of any kind that have one of the phrases, the likeliest first."""
        counts = self._grep([word for phrase in phrases for word in ("-e", phrase)])
        return sorted(counts, key=lambda path: (not may_hold_prompt(path), -counts[path]))

    def _mentions(self, name: str) -> dict[str, int]:
        """Counts the lines of each source file that have this name."""
        counts = self._grep(["-we", name], *(f"*.{suffix}" for suffix in paths.LANGUAGES))
        return {path: count for path, count in counts.items() if may_hold_prompt(path)}

    def _grep(self, patterns: Sequence[str], *globs: str) -> dict[str, int]:
        git, commit = self._revisions.git, self.tree.commit
        where = commit or ("--untracked" if git else "--no-index")
        try:
            found = (git or Git(self.root)).text("grep", "-cIzF", *patterns, where, "--", *globs)
        except GitError:  # its answer where there is none
            return {}
        rows = (row.removeprefix(f"{commit}:").rpartition("\0") for row in found.split("\n"))
        return {path: int(count) for path, _, count in rows if path}

    def _users(self, name: str, beside: str, most: int | None = _MOST_USERS) -> list[str]:
        """Lists the source files that mention a name, the nearest first."""
        files = sorted(self.mentions(name))
        return sorted(files, key=lambda file: -len(posixpath.commonpath([file, beside])))[:most]

    def is_unused(self, text: JudgedText) -> bool:
        """Tells whether no code mentions a constant or a file."""
        if not text.selector:
            return not self.mentions(paths.stem(text.path))
        is_constant = text.is_defined and "." not in text.selector
        return is_constant and sum(self.mentions(text.selector).values()) < 2

    def senders(self, text: JudgedText) -> Iterator[JudgedText]:
        """Yields the texts and requests of other functions that hold a text of source code."""
        for path in self._users(text.known_as, text.path) if text.known_as.isidentifier() else ():
            others = self.texts(path, text.known_as)
            yield from (other for other in others if text.wording <= other.wording)

    def loaders(self, text: JudgedText) -> Iterator[tuple[JudgedText, str]]:
        """Yields the requests that may send a text which is read while the application runs.

        Each comes with the expression that would give the text: one that names its key or its
        file, or else a prompt. A key as common as `prompt` counts only where one file has it.
        """
        key = text.selector.removesuffix(".message").rpartition(".")[2] or paths.stem(text.path)
        files = [path for path in self._users(key, text.path, None) if path != text.path]
        naming_file = self._users(posixpath.basename(text.path), text.path, None)
        both = [path for path in naming_file if path in files]
        if re.fullmatch("(?i)prompt|template|text|content|system|user", key):
            files = [path for path in files if re.search(_ROLE, text_or_nothing(self.tree, path))]
            files = both or (files if len(files) == 1 else [])
        for path in unique([*both, *files, *naming_file])[:_MOST_USERS]:
            expressions = _expressions(text_or_nothing(self.tree, path), path, key)
            own = (expression for expression in expressions if self._fits(expression, text))
            for expression in itertools.islice(own, _MOST_EXPRESSIONS):
                found = texts_in(self.tree, path, expression, {expression: text.reference})
                yield from ((other, expression) for other in found if other.is_request)

    def _fits(self, expression: str, text: JudgedText) -> bool:
        """Tells whether it names no other text of the file better than this one."""
        words = set(words_of(expression).split())

        def fit(other: JudgedText) -> float:
            own = set(words_of(other.selector).split())
            return len(words & own) / len(words | own)

        return fit(text) >= max(map(fit, self.texts(text.path)), default=0)

    def arguments(self, reference: str, holes: Collection[str]) -> dict[str, object]:
        """Finds the literal values that the code which uses a prompt gives to these holes."""
        from grader.code.callers import literal_arguments

        return merged(
            literal_arguments(self.tree, at, holes, self._users) for at in places(reference)
        )


def _expressions(source: str, path: str, name: str) -> list[str]:
    """Lists a file's expressions with the name, and then those that name a prompt."""
    from grader.code.syntax import parse_source

    pending = [parse_source(source, path)] if len(source) <= LARGEST_BYTES else []
    pattern = rf"\b{re.escape(name)}\b"
    naming, likely = set(), set()
    while pending:
        node = pending.pop()
        has_name = re.search(pattern, node.text)
        if has_name or names_prompt(node.text):
            pending += node.children
            if node.kind in ("name", "member", "index", "call"):
                if has_name and len(node.written) <= _LONGEST_EXPRESSION:
                    naming.add(node.written)
                elif node.kind != "call":
                    likely.add(node.written)
    shortest = sorted(naming, key=lambda text: (len(text), text))[: _MOST_EXPRESSIONS - 2]
    return [*shortest, *sorted(likely, key=lambda text: (len(text), text))]
