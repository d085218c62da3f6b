"""The base of the pydantic models for files: forgiving about spelling, strict about meaning.

A record is read from a `Node`. A bad value is reported with its line and the reading goes on, so
that one pass finds every problem.
"""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault

from grader.core.spelling import closest, fold
from grader.inputs.files.nodes import Builder, Node, duplicate, quoted

# Keys for editors, for remarks and for YAML anchors.
IGNORED_PREFIXES = ("$schema", "$comment", "_", "//", "x-")


@dataclass(frozen=True)
class RecordPlace:
    """Tells a record's validators which file they read, in which language and about what."""

    file: Builder
    language: str = "en"
    subject: str = ""  # such as "fact 'price'"

    def report(self, message: str, line: int | None) -> None:
        self.file.report(f"{self.subject}: {message}" if self.subject else message, line)

    @staticmethod
    def of(info: ValidationInfo, **changes: Any) -> "RecordPlace":
        assert isinstance(info.context, RecordPlace)
        return replace(info.context, **changes)


class KeyHint(NamedTuple):
    """Tells the author of an unknown key what to write in its place."""

    text: str
    meant: tuple[str, ...] = ()  # the known keys that it may stand for


def did_you_mean(*keys: str) -> KeyHint:
    return KeyHint(f"did you mean {' or '.join(map(quoted, keys))}?", keys)


class Record(BaseModel):
    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        alias_generator=to_camel,
        defer_build=True,
        protected_namespaces=(),
    )
    # What to say of a key that is not a misspelling but belongs elsewhere, by a pattern for its
    # folded name. The first that fits counts.
    advice: ClassVar[Mapping[str, str | KeyHint]] = {}

    @classmethod
    def read(cls, node: Node, place: RecordPlace) -> Self | None:
        """Reads a record, or returns None if a required value is missing or bad. A bad optional
        value is left at its default.
        """
        if not isinstance(node.value, dict):
            place.report(f"expected keys and values, found {describe(node)}", node.line)
            return None
        given = cls._given(node.value, place)
        try:
            return cls.model_validate(given, context=place)
        except ValidationError as error:
            for key in (str(problem["loc"][0]) for problem in error.errors()):
                if key not in given and not cls.misspells(node, key):
                    place.report(f"'{key}' is missing", node.line)
            return None

    @classmethod
    def read_whole(cls, node: Node, place: RecordPlace) -> Self:
        """Reads a record that is of no use in part. Raises AlreadyReportedError at any problem."""
        known_problems = len(place.file.problems)
        record = cls.read(node, place)
        if not record or len(place.file.problems) > known_problems:
            raise AlreadyReportedError
        return record

    @classmethod
    @functools.cache
    def known_keys(cls) -> dict[str, str]:
        """Returns the keys as documented, by their folded form."""
        return {fold(name): to_camel(name) for name in cls.model_fields}

    @classmethod
    def unknown_keys(cls, node: Node) -> list[str]:
        keys = (key for key in node.entries if not key.startswith(IGNORED_PREFIXES))
        return [key for key in keys if fold(key) not in cls.known_keys()]

    @classmethod
    def hint(cls, key: str) -> KeyHint | None:
        """Returns what to add to "unknown key", where the key looks like a known mistake."""
        for pattern, advice in cls.advice.items():
            if re.fullmatch(pattern, fold(key)):
                return KeyHint(advice) if isinstance(advice, str) else advice
        if key[:1].isdigit():
            return KeyHint("inside { }, a value with a comma goes in quotes, as '4,200'")
        if ":" in key or key.startswith("-"):
            return KeyHint(f"put a space after the {'colon' if ':' in key else 'dash'}")
        meant = closest(key, cls.known_keys().values())
        return did_you_mean(meant) if meant else None

    @classmethod
    def misspells(cls, node: Node, *keys: str) -> bool:
        """Says whether an unknown key stands for one of these, so that its absence is no news."""
        hints = filter(None, map(cls.hint, cls.unknown_keys(node)[:50]))
        return any(key in hint.meant for hint in hints for key in keys)

    @classmethod
    def _given(cls, entries: dict[str, Node], place: RecordPlace) -> dict[str, Node]:
        known = cls.known_keys()
        given: dict[str, Node] = {}
        for key, child in entries.items():
            if key.startswith(IGNORED_PREFIXES):
                continue
            if (name := known.get(fold(key))) is None:
                hint = cls.hint(key) or KeyHint(f"the keys here are {', '.join(known.values())}")
                shown = re.sub(r":.+", ":…", key, flags=re.DOTALL)  # what follows may be a secret
                place.report(f"unknown key {quoted(shown)}; {hint.text}", child.line)
            elif name in given:
                place.report(duplicate("key", key, given[name].line), child.line)
            else:
                given[name] = child
        return {name: child for name, child in given.items() if child.value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _report_and_go_on(
        cls, node: Node, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        try:
            return validate(node)
        except ValidationError as error:
            name = str(info.field_name)
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error", first["msg"])
            if not isinstance(cause, AlreadyReportedError):
                RecordPlace.of(info).report(f"'{to_camel(name)}' {cause}", node.line)
            if cls.model_fields[name].is_required():
                raise
            raise PydanticUseDefault from None


class AlreadyReportedError(ValueError):
    """A value is unusable for a cause that its own record has reported."""


def entry(node: Node, key: str) -> Node | None:
    """Returns a mapping's value under any spelling of the key, unless it is left blank."""
    given = (child for name, child in node.entries.items() if fold(name) == fold(key))
    return next((child for child in given if child.value is not None), None)


def text_of(node: Node, key: str) -> str:
    """Returns a scalar entry as written, before any validation, or else an empty text."""
    child = entry(node, key)
    return (child.text or "").strip() if child else ""


def line_of(node: Node, key: str) -> int | None:
    return (entry(node, key) or node).line


def describe(node: Node) -> str:
    if isinstance(node.value, list | dict):
        return "a list" if isinstance(node.value, list) else "keys and values"
    return "nothing" if node.text is None else quoted(node.text)
