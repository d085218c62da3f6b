"""Paths and globs as mustkeep holds them, and the safe writing of users' files."""

import functools
import itertools
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from grader.core.errors import InputError

_MOST_ALTERNATIVES = 256
# Each language has a table of that name in code/languages/.
LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "python": "py",
        "typescript": "ts mts cts",
        "tsx": "tsx",
        "javascript": "js jsx mjs cjs",
        "go": "go",
        "rust": "rs",
        "ruby": "rb",
        "java": "java",
        "kotlin": "kt kts",
        "csharp": "cs",
        "php": "php",
        "swift": "swift",
    }.items()
    for suffix in suffixes.split()
}
OTHER_CODE = "c|cc|cpp|h|hpp|m|mm|lua|dart|scala|clj|ex|exs|pl|r|sh|ps1|vue|svelte|groovy|ipynb"
SQL = "sql|psql|surql|surrealql|cql"
_RESOURCES = rf"{SQL}|xml|resx|strings|properties|ini|env(?:\.\w+)?"
_SELECTABLE = "|".join([*LANGUAGES, OTHER_CODE, _RESOURCES, "ya?ml|json[c5]?|toml|(?:go)?tmpl|tpl"])


def join(folder: str, path: str) -> str:
    """Resolves a path that a user wrote relative to a folder. The root is the empty string."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return "" if joined == "." else joined


def folders_above(path: str) -> Iterator[str]:
    """Yields a file's folder, and each one above it up to the root."""
    while path := path.strip("/"):
        yield (path := posixpath.dirname(path))


def from_folder(reference: str, folder: str) -> str:
    """Writes a path as a file in the folder would name it. `join` reads it back."""
    return posixpath.relpath(f"/{reference}", f"/{folder}")


def stem(path: str) -> str:
    """Gives a file's name without any of its suffixes."""
    return posixpath.basename(path).partition(".")[0]


def near_path(path: Path) -> str:
    """Writes a path from the current folder if it lies below it, and else in full."""
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def split_selector(reference: str) -> tuple[str, str | None]:
    """Splits `prompts.py#SUMMARY` into the file and the name within it."""
    selected = re.fullmatch(rf"(.*?\.(?:{_SELECTABLE}))#(.+)", reference, re.IGNORECASE)
    return (selected[1], selected[2]) if selected else (reference, None)


def source_language(path: str) -> str | None:
    """Names the language of a file of source code, if prompts can be read from it."""
    return LANGUAGES.get(posixpath.splitext(path)[1][1:].lower())


def is_source_file(path: str) -> bool:
    return source_language(path) is not None


def is_resource_file(path: str) -> bool:
    """Tells whether it is a file of settings, strings or SQL, whose texts have names."""
    return re.search(rf"\.(?:{_RESOURCES})$", path, re.IGNORECASE) is not None


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[{")


def fixed_folder(pattern: str) -> str:
    """Gives the folder above everything that a glob can match."""
    while is_glob(pattern):
        pattern = posixpath.dirname(pattern)
    return pattern


def matches(pattern: str, path: str) -> bool:
    """Tells whether the pattern names the file or a folder above it, literally or as a glob."""
    if pattern in ("", path) or path.startswith(f"{pattern}/"):
        return True
    names = path.split("/")
    return is_glob(pattern) and any(_fits(parts, names) for parts in _alternatives(pattern))


def matches_any(patterns: Iterable[str], path: str) -> bool:
    return any(matches(pattern, path) for pattern in patterns)


def may_match_below(pattern: str, folder: str) -> bool:
    """Tells whether the pattern can name a file in this folder or further down."""
    names = folder.split("/")
    return matches(pattern, folder) or any(
        ("**" in parts[: len(names)] and _fits(parts[: parts.index("**")], names))
        or _fits(parts[: len(names)], names)
        for parts in _alternatives(pattern)
    )


@functools.cache
def _alternatives(pattern: str) -> list[list[str]]:
    """Expands `*.{md,txt}` into its plain globs, each cut at its slashes."""
    pieces = re.split(r"\{([^{}]+)\}", pattern)
    choices = [piece.split(",") if n % 2 else [piece] for n, piece in enumerate(pieces)]
    globs = itertools.islice(itertools.product(*choices), _MOST_ALTERNATIVES)
    return ["".join(pattern_parts).split("/") for pattern_parts in globs]


def _fits(parts: list[str], names: list[str]) -> bool:
    """Follows every way to match at once: one regex for the whole could backtrack for ever."""
    depths = {0}
    for part in parts:
        if part == "**" and depths:
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {n + 1 for n in depths if n < len(names) and fnmatchcase(names[n], part)}
    return bool(depths)


def write_files(files: Mapping[Path, str | bytes], *, replace: bool = False) -> None:
    """Writes every file under another name, and renames them once all are whole."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if os.path.lexists(path) and not replace:
                raise InputError.at(near_path(path), "is there already, and is left as it is")
            path.parent.mkdir(parents=True, exist_ok=True)
            # A rename would put a file in the place of a link or a device, such as /dev/stdout.
            if not path.is_symlink() and (path.is_file() or not path.exists()):
                drafts[path] = path.with_name(f".{os.urandom(8).hex()}.tmp")
            data = content.encode() if isinstance(content, str) else content
            drafts.get(path, path).write_bytes(data)
        for path, draft in drafts.items():
            with suppress(OSError):  # a new file has no mode to keep
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError.at(near_path(path), f"cannot be written: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
