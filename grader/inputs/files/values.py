"""The types of values in files. Each reads a `Node`, and says what it accepts in JSON Schema.

A ValueError here finishes a sentence that starts with the key: "'samples' must be …".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, GetPydanticSchema, TypeAdapter, ValidationInfo, WithJsonSchema
from pydantic_core import core_schema

from grader.core.spelling import fold, suggestion
from grader.inputs.files.nodes import Node, quoted
from grader.inputs.files.record import describe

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
    from grader.matching.json_paths import check_path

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
