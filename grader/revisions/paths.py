"""Paths as mustkeep holds them: from the repository's root, with forward slashes."""

import functools
import posixpath
import re

_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def join(folder: str, path: str) -> str:
    """A path that a user wrote relative to a folder. The root is the empty string."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return "" if joined == "." else joined


def split_selector(reference: str) -> tuple[str, str | None]:
    """`prompts.py#SUMMARY` as the file and the name within it."""
    selected = re.fullmatch(r"(.+\.(?:py|ya?ml|json[c5]?|toml))#(.+)", reference, re.IGNORECASE)
    return (selected[1], selected[2]) if selected else (reference, None)


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[{")


def fixed_folder(pattern: str) -> str:
    """The folder above everything that a glob can match."""
    while is_glob(pattern):
        pattern = posixpath.dirname(pattern)
    return pattern


def matches(pattern: str, path: str) -> bool:
    """Whether the pattern names the file or a folder above it, literally or as a glob."""
    if pattern in ("", path) or path.startswith(f"{pattern}/"):
        return True
    return is_glob(pattern) and _compile(pattern).fullmatch(path) is not None


@functools.cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{_translate(pattern)}(?:/.*)?", re.DOTALL)


def _translate(pattern: str) -> str:
    def part(found: re.Match[str]) -> str:
        text = found[0]
        if found["choices"]:
            return f"(?:{'|'.join(map(_translate, found['choices'].split(',')))})"
        if found["set"]:
            members = re.sub(r"(\w)\\-(\w)", _range, re.escape(found["set"]))
            return f"[{'^/' if found['not'] else ''}{members}]"
        return _GLOB_PARTS.get(text) or re.escape(text)

    tokens = r"(?:\*\*/)+|\*+|\{(?P<choices>[^{}]+)\}|\[(?P<not>!)?(?P<set>[^\]]+)\]|."
    pattern = re.sub(r"(?:\*\*/)+", "**/", re.sub(r"\*{3,}", "**", pattern))
    return re.sub(tokens, part, pattern, flags=re.DOTALL)


def _range(found: re.Match[str]) -> str:
    return "-".join(sorted(found.groups()))
