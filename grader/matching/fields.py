"""What heads each number in a table or in JSON: a column, a row, a key or a field beside it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from grader.matching.json_parts import JsonValue, json_blocks, json_values
from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.reading import PlainText, plain_characters
from grader.matching.tables import Cell, Tables
from grader.matching.tokens import Tokens

_BETWEEN_WORDS = re.compile(r"[_-]|(?<=[a-z]{2})(?=[A-Z][A-Za-z])|(?<=[a-z]{3})(?=[A-Z])")
_MOST_PARENTS = 4


class Field(NamedTuple):
    """A cell or value. Its headings are listed with the nearest first."""

    own: tuple[str, ...]
    shared: tuple[str, ...]  # with the rest of the table or object, so they may not apply
    tokens: range


def fields_of(
    original: str, reading: PlainText, tokens: Tokens, numbers: list[Number], language: Language
) -> dict[int, Field]:
    """Returns the field of each number that has one, by the number's first numeral."""
    tables = Tables(reading.text)
    values = [each for block in json_blocks(original) for each in json_values(original, block)]
    fields: dict[int, Field] = {}
    for number in numbers if tables or values else ():
        offset = tokens.starts[number.numeral]
        if cell := tables.cell_at(offset):
            own, shared = _of_cell(cell, reading.text, language)
            fields[number.numeral] = Field(own, shared, tokens.touched(cell.span))
            continue
        written = reading.original_span(offset, offset + 1)[0]
        place = bisect_right(values, written, key=lambda value: value.span[0])
        if place and written < values[place - 1].span[1]:
            own, shared = _of_value(values[place - 1], language)
            fields[number.numeral] = Field(own, shared, _line(tokens, number))
    return fields


def _line(tokens: Tokens, number: Number) -> range:
    """Returns a number's line, or as much of it as shows that it is a sentence."""
    first, end = number.first, number.end
    while number.first - first < 8 and not tokens.opens_line(first):
        first -= 1
    while end - number.end < 8 and tokens.words[end] not in ("", "\n"):
        end += 1
    return range(first, end)


def _of_cell(cell: Cell, text: str, language: Language) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not cell.column or _words(cell.heading)[-1] in language.uncounted:
        return (cell.heading,), ()
    row = [text[start:end].strip() for start, end in cell.row]
    beside = _unit_fields(cell.heading, dict(zip(cell.header, row, strict=False)), language)
    # A caption gives a unit only in brackets, or after "in": its other words are a sentence.
    leads = "|".join(map(re.escape, language.heading_leads))
    caption = re.search(rf"\(.*\)|\b(?:{leads})\b.*", cell.caption[-200:], re.IGNORECASE)
    return (cell.heading, *beside, row[0]), (cell.header[0], caption[0] if caption else "")


def _of_value(value: JsonValue, language: Language) -> tuple[tuple[str, ...], tuple[str, ...]]:
    own, shared = [_key_heading(value.key)], list[str]()
    if _words(value.key)[-1] in language.uncounted:
        return tuple(own), ()
    own += _unit_fields(value.key, value.holder.texts, language)
    own.append(_key_heading(value.holder.key))
    parent = value.holder.parent
    for _ in range(_MOST_PARENTS):
        if parent:
            shared += *_unit_fields(value.key, parent.texts, language), _key_heading(parent.key)
            parent = parent.parent
    return tuple(own), tuple(shared)


def _unit_fields(key: str, others: dict[str, str], language: Language) -> Iterator[str]:
    """Yields the fields that name a unit. "dose_unit" is the unit of "dose" alone."""
    for name, text in others.items() if len(others) < 100 else ():
        words = set(_words(name))
        if words & language.unit_fields and words - language.unit_fields <= set(_words(key)):
            yield f"({''.join(map(plain_characters, text[:80]))})"


def _words(key: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", key).lower().split() or [""]


def _key_heading(key: str) -> str:
    """Writes a key as a table would: "height_m" becomes "height, m"."""
    *first, last = _BETWEEN_WORDS.sub(" ", key[:200]).split() or [""]
    is_letter = len(last) == 1 and bool(first) and first[-1] != "per"
    return " ".join([*first, *"," * is_letter, last])
