"""A promptfoo config with the files that it names, and a record of what is left behind."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files.nodes import quoted
from grader.inputs.files.structured import JSON_SUFFIXES, YAML_SUFFIXES, parse_json, parse_yaml
from grader.inputs.files.text import read_text
from grader.inputs.prompts.template import MISSING, look_up
from grader.inputs.revisions.tree import Tree

FILE = "file://"
DATA_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)
_CODE = r"^(?:exec|python|golang|ruby|package):|\.(?:[cm]?[jt]s|py|go|rb|sh)(?::[\w.]+)?$"


class NotCarriedError(Exception):
    """One part of the config has no equal in mustkeep. The message says which, and why."""


class PromptfooConfig:
    """Reads the files of one config, and lists what of them is not carried over."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree, self.path = tree, path
        self.omitted: dict[str, list[str]] = defaultdict(list)  # the places, by cause
        self._parsed: dict[str, object] = {}
        self._values_left = limits.MAX_NODES

    def omit(self, place: str, cause: str) -> None:
        self.omitted[cause].append(place)

    def omit_keys(self, place: str, found: Mapping[str, object], known: Iterable[str]) -> None:
        """Records each key that is set and not known. No value is quoted, as one may be secret."""
        for key in sorted(found.keys() - set(known)):
            if found[key] not in (None, "", [], {}):
                self.omit(place, f"{quoted(key)} has no equal here")

    @contextmanager
    def carrying(self, place: str) -> Iterator[None]:
        """Records a failure to carry one part over, and goes on with the others."""
        try:
            yield
        except (NotCarriedError, InputError) as error:
            self.omit(place, str(error).partition("\n")[0])

    def files(self, reference: str, beside: str = "") -> list[str]:
        """Finds what a path or glob names, from the config or else from the file `beside`."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise NotCarriedError("what is kept at an address is not fetched")
        if is_code(name):
            raise NotCarriedError(f"{quoted(name)} is code, which is not run")
        starts = filter(None, (self.path, beside))
        patterns = [paths.join(posixpath.dirname(start), name) for start in starts]
        # One that leaves the repository is refused, so it is tried last.
        for pattern in sorted(patterns, key=lambda path: path.startswith("../")):
            if found := self.tree.glob(pattern):
                return found
        raise NotCarriedError(f"no file matches {quoted(name)}")

    def data(self, path: str) -> object:
        """Reads a YAML or JSON file, with each `$ref` replaced by what it points to."""
        return self._resolved(self._parse(path), path, 0)

    def _parse(self, path: str) -> object:
        if path not in self._parsed:
            parse = parse_json if path.lower().endswith(JSON_SUFFIXES) else parse_yaml
            self._parsed[path] = parse(read_text(self.tree, path), path)
        return self._parsed[path]

    def _resolved(self, value: object, path: str, depth: int) -> object:
        self._values_left -= 1
        if depth > 2 * limits.MAX_NESTING or self._values_left < 0:
            raise InputError.at(path, "its `$ref`s go round in a circle, or expand too far")
        if isinstance(value, list):
            return [self._resolved(item, path, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._resolved(item, path, depth + 1) for key, item in value.items()}
        if not isinstance(pointer := own.get("$ref"), str):
            return own
        name, _, keys = pointer.removeprefix(FILE).partition("#")
        holder = paths.join(posixpath.dirname(path), name) if name else path
        is_there = "://" not in name and self.tree.is_file(holder)
        found = look_up(self._parse(holder), re.findall("[^/]+", keys)) if is_there else MISSING
        if found is MISSING:
            return own  # whatever reads it will list the `$ref` as left behind
        del own["$ref"]
        found = self._resolved(found, holder, depth + 1)
        return found | own if isinstance(found, dict) else found


def is_code(name: str) -> bool:
    return re.search(_CODE, name) is not None


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_mapping(value: object, name: str = "it") -> dict[str, object]:
    if value is not None and not isinstance(value, dict):
        raise NotCarriedError(f"{name} must be keys and values")
    return value or {}


def substituted(text: str, variables: Mapping[str, object]) -> str:
    """Fills each plain `{{name}}` that has a value, and leaves any other tag as it is."""

    def value(tag: re.Match[str]) -> str:
        found = look_up(variables, tag[1].split("."))
        return tag[0] if found is MISSING or isinstance(found, dict | list) else str(found)

    return re.sub(r"\{\{\s*([\w.]+)\s*\}\}", value, text)
