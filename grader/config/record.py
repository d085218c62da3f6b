"""Records, which are the mappings that people write, and the types of their values.

A record is read from a `Node`. A bad value is reported with its line and the reading goes on, so
that one pass finds every problem.

A ValueError here finishes a sentence that starts with the key: "'samples' must be …".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from grader.config.nodes import Builder, Node, duplicate, quoted
from grader.core.text import closest, fold, suggestion
from grader.matching.json_parts import compiled_path
from grader.matching.vocabulary import word_file

# Keys for editors, for remarks and for YAML anchors.
IGNORED_PREFIXES = ("$schema", "$comment", "_", "//", "x-")
_SLIPS = {
    r"\d.*": "inside { }, a value with a comma goes in quotes, as '4,200'",
    ".*:.*": "put a space after the colon",
    "-.*": "put a space after the dash",
}

Values = dict[str, Any]  # of a record's keys that are set, by their names in snake case


class RecordPlace(NamedTuple):
    """Tells a key's reader which file it reads, in which language and about what."""

    file: Builder
    language: str = "en"
    subject: str = ""  # such as "fact 'price'"
    earlier: Values = {}  # the keys of its record that have been read

    def report(self, message: str, line: int | None) -> None:
        self.file.report(f"{self.subject}: {message}" if self.subject else message, line)

    def about(self, subject: str) -> "RecordPlace":
        return self._replace(subject=subject)


class Key(NamedTuple):
    """How a key's value is read, and what editors are told of it."""

    read: Callable[[Node, RecordPlace], Any]
    schema: object  # JSON Schema, in which a `Record` stands for its own
    description: str = ""

    def about(self, description: str) -> "Key":
        return self._replace(description=description)


def plain(read: Callable[[Node], Any], schema: object, description: str = "") -> Key:
    """Makes a key whose value alone says what it is."""
    return Key(lambda node, _: read(node), schema, description)


class AlreadyReportedError(ValueError):
    """A value is unusable for a cause that its own record has reported."""


@dataclass(frozen=True, eq=False)
class Record:
    """One kind of mapping. Its keys are read in their order here."""

    title: str
    description: str
    keys: Mapping[str, Key]
    required: tuple[str, ...] = ()
    # By a pattern for an unknown key's folded name: the key that was meant, or what else to say.
    aliases: Mapping[str, str] = field(default_factory=dict)
    advice: Mapping[str, str] = field(default_factory=dict)
    otherwise: str = "the keys here are"

    @cached_property
    def names(self) -> dict[str, str]:
        """Gives each key's name by its folded form."""
        return {fold(name): name for name in self.keys}

    def read(self, node: Node, place: RecordPlace) -> Values:
        """Reads the keys that are set. One with a bad value is reported and left out."""
        if not isinstance(node.value, dict):
            place.report(f"expected keys and values, found {describe(node)}", node.line)
            return {}
        for key in self.unknown_keys(node):
            shown = re.sub(r"(?s):.+", ":…", key)  # what follows may be a secret
            place.report(f"unknown key {quoted(shown)}; {self._hint(key)}", node.value[key].line)
        given: dict[str | None, Node] = {}
        for key, child in node.value.items():
            name = self.names.get(fold(key))
            if given.setdefault(name, child) is not child and name:
                place.report(duplicate("key", key, given[name].line), child.line)
        values: Values = {}
        for name, known in self.keys.items():
            if name in given and given[name].value is not None:
                language = values.get("language", place.language)
                try:
                    values[name] = known.read(
                        given[name], place._replace(language=language, earlier=values)
                    )
                except AlreadyReportedError:
                    pass
                except ValueError as error:
                    place.report(f"'{to_camel(name)}' {error}", given[name].line)
            elif name in self.required and not self.unknown_keys(node):
                place.report(f"'{name}' is missing", node.line)
        return values

    def read_whole(self, node: Node, place: RecordPlace) -> Values:
        """Reads a record that is of no use in part. Raises AlreadyReportedError at any problem."""
        known_problems = len(place.file.problems)
        values = self.read(node, place)
        if len(place.file.problems) > known_problems:
            raise AlreadyReportedError
        return values

    def unknown_keys(self, node: Node) -> list[str]:
        keys = (key for key in node.entries if not key.startswith(IGNORED_PREFIXES))
        return [key for key in keys if fold(key) not in self.names]

    def meant(self, key: str) -> str | None:
        """Gives the key that another word or a misspelling may stand for."""
        return _fitting(self.aliases, key) or closest(key, map(to_camel, self.keys))

    def _hint(self, key: str) -> str:
        if advice := _fitting({**self.advice, **_SLIPS}, key):
            return advice
        if meant := self.meant(key):
            return f"did you mean '{meant}'?"
        return f"{self.otherwise} {', '.join(map(to_camel, self.keys))}"


def _fitting(by_pattern: Mapping[str, str], key: str) -> str | None:
    return next((by_pattern[own] for own in by_pattern if re.fullmatch(own, fold(key))), None)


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


def any_of(*schemas: object) -> dict[str, object]:
    return {"anyOf": schemas}


def list_of(*schemas: object) -> object:
    return {"type": "array", "items": any_of(*schemas)}


STRING = {"type": "string"}
SCALAR = {"type": ["string", "number", "boolean"]}
SCALARS = any_of(SCALAR, list_of(SCALAR))

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")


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


def number(low: int, high: int, kind: type[int | float] = float) -> Key:
    def read(node: Node) -> float:
        value = setting(node.text)
        if value is None or not low <= value <= high or (kind is int and value % 1):
            name = "a whole number" if kind is int else "a number"
            raise ValueError(f"must be {name} from {low:,} to {high:,}, not {describe(node)}")
        return kind(value)

    name = "integer" if kind is int else "number"
    return plain(read, {"type": name, "minimum": low, "maximum": high})


def choose(node: Node, choices: Iterable[str]) -> str:
    by_fold = {fold(choice): choice for choice in choices}
    if (word := fold(node.text or "")) not in by_fold:
        *others, last = by_fold.values()
        hint = suggestion(word, by_fold.values())
        raise ValueError(f"must be {', '.join(others)} or {last}, not {describe(node)}{hint}")
    return by_fold[word]


def one_of(choices: Iterable[str]) -> Key:
    return plain(lambda node: choose(node, choices), {"enum": choices})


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
    if len(written) > 2:
        written = word_file("common")["language_names"].get(written, written)
    if not re.fullmatch(r"[a-z]{2,3}(?:-[a-z0-9]{2,8})*", written):
        raise ValueError(f"must be a language code such as en, de or pt-BR, not {describe(node)}")
    return re.sub(r"-[a-z]{2}\b", lambda region: region[0].upper(), written)


def _json_path(node: Node) -> str:
    compiled_path(path := text(node))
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


TEXT = plain(text, SCALAR)
ANY_TEXT = plain(any_text, SCALAR)
LINE = plain(one_line, SCALAR)
REMARK = TEXT.about("A remark for readers of this file.")
SWITCH = plain(switch, {"enum": [True, False, *_SWITCHES]})
SHARE = plain(
    share, {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": r"^[0-9.,]+ ?%?$"}
)
LANGUAGE = plain(language_tag, STRING)
VARIABLES = plain(_variables, {"type": "object"})
JSON_PATH = plain(_json_path, {"type": "string", "pattern": r"^\$"})
