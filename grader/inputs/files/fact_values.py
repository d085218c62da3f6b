"""The numbers, dates and patterns of facts, read as the matchers would read them in a summary."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import ValidationInfo

from grader import matching
from grader.core.facts import NumberFact, Period
from grader.inputs.files import values
from grader.inputs.files.nodes import Node, quoted
from grader.inputs.files.record import RecordPlace, WholeSentenceError, describe
from grader.matching.json_paths import check_path

_MOST_DIGITS = 100
_MOST_CHARS = 200
# What JSON and YAML make of a regex escape with one backslash.
_SWALLOWED_ESCAPES = {"\b": ("b", "a backspace"), "\f": ("f", "a form feed"), "\a": ("a", "a bell")}


@dataclass(frozen=True)
class WrittenAmount:
    value: Decimal
    unit: str | None = None
    written: str = ""
    language: str = "en"

    def may_be_in(self, unit: str) -> bool:
        """Says whether the unit agrees with what was written: "$5" may be in CAD, but
        not in EUR.
        """
        if self.unit in (None, unit):
            return True
        fact = NumberFact(label="", value=self.value, unit=unit)
        return bool(matching.match_fact(self.written, fact, self.language).kept)


def amount(node: Node, info: ValidationInfo) -> WrittenAmount:
    return read_amount(node, RecordPlace.of(info).language)


def read_amount(node: Node, language: str) -> WrittenAmount:
    written = _short_text(node, "a number")
    exact = values.plain_decimal(re.sub(r"(?<=\d)_(?=\d{3})", "", written))
    if exact is not None and (node.written or re.search("[eE_]", written)):
        _refuse_disguised_thousands(written, exact, language)
        found = WrittenAmount(exact)
    else:
        with _as_whole_sentence():
            found = WrittenAmount(*matching.parse_number(written, language), written, language)
    if abs(found.value.adjusted()) > _MOST_DIGITS:
        raise ValueError(f"has more than {_MOST_DIGITS} digits")
    return found


def tolerance(node: Node, info: ValidationInfo) -> WrittenAmount:
    """Reads a margin, which is relative where its unit is `%`."""
    written = _short_text(node, "a number or a percentage")
    bare = re.sub(r"^(?:±|\+/?-)\s*", "", written)
    language = RecordPlace.of(info).language
    if bare.endswith("%") and (percent := values.setting(bare[:-1])) is not None:
        margin = WrittenAmount(percent, "%")
    else:
        margin = read_amount(node if bare == written else Node(bare, node.line), language)
        if margin.unit == matching.normalise_unit("%"):
            margin = WrittenAmount(margin.value, "%")
    if margin.value < 0 or abs(margin.value.adjusted()) > _MOST_DIGITS:
        raise ValueError(f"must be zero or more, not {describe(node)}")
    return margin


def unit(node: Node) -> str:
    written = _short_text(node, "a unit")
    with _as_whole_sentence():
        return matching.normalise_unit(written)


def period(node: Node, info: ValidationInfo) -> Period:
    return read_period(node, RecordPlace.of(info).language)


def read_period(node: Node, language: str) -> Period:
    written = _short_text(node, "a date")
    # Programs that write YAML or JSON give a plain date the time of midnight.
    written = re.sub(r"(?<=^\d{4}-\d\d-\d\d)[Tt ]00:00:00[\d:. +Z-]*$", "", written)
    with _as_whole_sentence():
        return matching.parse_period(written, language)


def pattern(node: Node) -> str:
    written = values.any_text(node).strip("\n")
    _refuse_swallowed_escapes(written)
    if not written.strip():
        raise ValueError("is empty")
    if re.fullmatch(r"/[^/]+/[gimsu]*", written):
        raise ValueError("is written without slashes or flags; for a real slash, write [/]")
    with _as_whole_sentence():
        matching.check_pattern(written)
    return written


def phrase(node: Node) -> str:
    _refuse_swallowed_escapes(values.any_text(node).strip())
    return values.one_line(node)


def _json_path(node: Node) -> str:
    check_path(path := values.text(node))
    return path


JsonPath = Annotated[str, values.checked(_json_path, {"type": "string", "pattern": r"^\$"})]


def _short_text(node: Node, expected: str) -> str:
    if node.text is None or isinstance(node.value, bool) or len(node.text) > _MOST_CHARS:
        raise ValueError(f"must be {expected}, not {describe(node)}")
    return values.text(Node(node.text, node.line))


def _refuse_swallowed_escapes(written: str) -> None:
    for character, (letter, name) in _SWALLOWED_ESCAPES.items():
        if character in written:
            raise ValueError(
                f'holds {name}, which is what "\\{letter}" means inside quotes; '
                f"double the backslash, as \\\\{letter}"
            )


def _refuse_disguised_thousands(written: str, exact: Decimal, language: str) -> None:
    """Refuses `4.200` in a language where that may mean 4200 as well as 4.2."""
    if not re.fullmatch(r"-?[1-9]\d{0,2}\.\d\d0", written):
        return
    local = exact
    with suppress(ValueError):
        local = matching.parse_number(written, language)[0]
    if local != exact:
        raise ValueError(
            f"{quoted(written)} is ambiguous; write {local:f} or {exact.normalize():f}"
        )


@contextmanager
def _as_whole_sentence() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise WholeSentenceError(error) from None
