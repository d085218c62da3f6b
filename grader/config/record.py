"""The base of the models that read files, and the types of their values.

A record is read from a `Node`. A bad value is reported with its line and the reading goes on, so
that one pass finds every problem.

A ValueError here finishes a sentence that starts with the key: "'samples' must be …".
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault, core_schema

from grader.config.nodes import Builder, Node, duplicate, quoted
from grader.core.text import closest, fold, suggestion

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


SCALAR = {"type": ["string", "number", "boolean"]}
SHARE = {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": r"^[0-9.,]+ ?%?$"}

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})((?:-[a-z0-9]{2,8})*)")
_LANGUAGE_NAMES = {
    "en": ("english", "eng"),
    "de": ("german", "deutsch", "deu", "ger"),
    "fr": ("french", "français", "francais", "fra", "fre"),
    "es": ("spanish", "español", "espanol", "spa"),
}


def checked(read: Any, schema: dict[str, Any]) -> GetPydanticSchema:
    """Makes an annotation in which `read` turns the node into a value and `schema`
    tells editors.
    """
    steps = BeforeValidator(read), WithJsonSchema(schema)
    return GetPydanticSchema(lambda source, handler: handler(Annotated[source, *steps]))


def nested(read: Callable[[Node, ValidationInfo], object], written: Any) -> GetPydanticSchema:
    """Makes an annotation for a field that holds records, of the type `written` in the file.

    That type's schema is built only for editors: building it on every run would slow the start.
    """
    return GetPydanticSchema(
        lambda *_: core_schema.with_info_plain_validator_function(read),
        lambda _, handler: handler(TypeAdapter(written).core_schema),
    )


def any_text(node: Node) -> str:
    if node.text is None:
        advice = "; put text that holds ': ' or starts with [ or { in quotes"
        raise ValueError(
            f"must be text, not {describe(node)}{'' if node.value is None else advice}"
        )
    if node.cut_at_hash:
        raise ValueError(f"ends at {quoted(node.text)}, as ' #' starts a comment; put it in quotes")
    return node.text


def text(node: Node) -> str:
    if not (written := any_text(node).strip()):
        raise ValueError("is empty")
    return written


def one_line(node: Node) -> str:
    return unicodedata.normalize("NFC", " ".join(text(node).split()))


def as_switch(node: Node) -> bool | None:
    return _SWITCHES.get((node.text or "").strip().lower())


def switch(node: Node) -> bool:
    if (value := as_switch(node)) is None:
        raise ValueError(f"must be true or false, not {describe(node)}")
    return value


def plain_decimal(written: str) -> Decimal | None:
    """Reads exactly a number as programs write it."""
    return Decimal(written) if _DECIMAL.fullmatch(written) else None


def setting(written: str | None) -> Decimal | None:
    """Reads a small number, where `0,7` is a decimal and `4,000` or `4_000` is thousands."""
    written = (written or "").strip()
    if re.fullmatch(r"[1-9][0-9]{0,2}(?:[,_ ][0-9]{3})+", written):
        return Decimal(re.sub(r"[,_ ]", "", written))
    return plain_decimal(written.replace(",", "."))


def share(node: Node) -> float:
    """Reads a part of the whole, such as 0.8 or "80%"."""
    written = (node.text or "").strip()
    value = setting(written.removesuffix("%"))
    if value is not None and written.endswith("%"):
        value /= 100
    if value is None or not 0 <= value <= 1:
        raise ValueError(f"must be from 0 to 1, as 0.8 or '80%', not {describe(node)}")
    return float(value)


def number(low: int, high: int, kind: type[int | float] = float) -> GetPydanticSchema:
    def read(node: Node) -> float:
        value = setting(node.text)
        if value is None or not low <= value <= high or (kind is int and value % 1):
            name = "a whole number" if kind is int else "a number"
            raise ValueError(f"must be {name} from {low:,} to {high:,}, not {describe(node)}")
        return kind(value)

    name = "integer" if kind is int else "number"
    return checked(read, {"type": name, "minimum": low, "maximum": high})


def choose(node: Node, choices: Iterable[str]) -> str:
    by_fold = {fold(choice): choice for choice in choices}
    if (word := fold(node.text or "")) not in by_fold:
        *others, last = by_fold.values()
        hint = suggestion(word, by_fold.values())
        raise ValueError(f"must be {', '.join(others)} or {last}, not {describe(node)}{hint}")
    return by_fold[word]


def one_of(*choices: str) -> GetPydanticSchema:
    return checked(lambda node: choose(node, choices), {"enum": list(choices)})


def items(node: Node, most: int, plural: str) -> list[Node]:
    if not isinstance(node.value, list):
        advice = "write [ ] around it, or in YAML start each item with '- '"
        raise ValueError(f"must be a list, not {describe(node)}; {advice}")
    if len(node.value) > most:
        raise ValueError(f"has more than the limit of {most} {plural}")
    return node.value


def entries(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise ValueError(f"must be keys and values, not {describe(node)}")
    return node.value


def one_or_more(node: Node) -> list[Node]:
    return node.value if isinstance(node.value, list) else [node]


def language_tag(node: Node) -> str:
    """Reads any well-formed tag, even one that no matcher knows; the run says what it lacks."""
    written = one_line(node).lower().replace("_", "-")
    written = next((tag for tag, names in _LANGUAGE_NAMES.items() if written in names), written)
    if not (tag := _LANGUAGE_TAG.fullmatch(written)):
        raise ValueError(f"must be a language code such as en, de or pt-BR, not {describe(node)}")
    return tag[1] + re.sub(r"-[a-z]{2}\b", lambda region: region[0].upper(), tag[2])


def _json_path(node: Node) -> str:
    from grader.matching.json_parts import check_path

    check_path(path := text(node))
    return path


def _variables(node: Node) -> dict[str, object]:
    return {name: _variable(child) for name, child in entries(node).items()}


def _variable(node: Node) -> object:
    """A number stays one only if a template would print it as written: 3 does, 1.10 does not."""
    if isinstance(node.value, dict):
        return _variables(node)
    if isinstance(node.value, list):
        return [_variable(child) for child in node.value]
    if node.value is None or isinstance(node.value, bool) or str(node.value) == node.written:
        return node.value
    return any_text(node)


Text = Annotated[str, checked(text, SCALAR)]
AnyText = Annotated[str, checked(any_text, SCALAR)]
Line = Annotated[str, checked(one_line, SCALAR)]
Switch = Annotated[bool, checked(switch, {"enum": [True, False, *_SWITCHES]})]
Share = Annotated[float, checked(share, SHARE)]
LanguageTag = Annotated[str, checked(language_tag, {"type": "string", "examples": ["en", "de-CH"]})]
Variables = Annotated[dict[str, object], checked(_variables, {"type": "object"})]


JsonPath = Annotated[str, checked(_json_path, {"type": "string", "pattern": r"^\$"})]
