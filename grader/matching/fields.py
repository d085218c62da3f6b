"""What heads each number that stands in a table, in JSON or after a label."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from grader.matching.json_parts import JsonPlace, json_blocks, json_places
from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.reading import MappedText, plain_characters
from grader.matching.tables import Cell, Tables
from grader.matching.tokens import Tokens

_BETWEEN_WORDS = re.compile(r"[_-]|(?<=[a-z]{2})(?=[A-Z][A-Za-z])|(?<=[a-z]{3})(?=[A-Z])")
_LABEL = re.compile(
    r"(?:^|[|;]) ?(?:[-*+•] ?|\d\d?\. )?([^\n:|;]{1,80}+):(?!\d\d) ?([^\n|;]*)", re.MULTILINE
)
_MOST_PARENTS = 4
_LONGEST_LIST = 2_000  # characters from a list's title to its last item

_Headings = tuple[tuple[str, ...], tuple[str, ...]]  # a field's own, and those that it shares


class Field(NamedTuple):
    """A cell or value. Its headings are listed with the nearest first."""

    own: tuple[str, ...]
    shared: tuple[str, ...]  # with the rest of the table or object, so they may not apply
    tokens: range


def fields_of(
    original: str, reading: MappedText, tokens: Tokens, numbers: list[Number], language: Language
) -> dict[int, Field]:
    """Returns the field of each number that has one, by the number's first numeral."""
    text, tables = reading.text, Tables(reading.text)
    values = [
        place
        for block in json_blocks(original)
        for place in json_places(original, *block.inner)
        if place.content
    ]
    labels = list(_LABEL.finditer(text)) if ":" in text else []
    fields: dict[int, Field] = {}
    for number in numbers if tables or values or labels else ():
        offset = tokens.starts[number.numeral]
        if cell := tables.cell_at(offset):
            own, shared = _of_cell(cell, text, language)
            fields[number.numeral] = Field(own, shared, tokens.touched(cell.span))
            continue
        written = reading.original_span(offset, offset + 1)[0] if values else 0
        place = bisect_right(values, written, key=lambda value: value.start)
        if place and written < values[place - 1].end:
            own, shared = _of_value(values[place - 1], original, language)
            fields[number.numeral] = Field(own, shared, _line(tokens, number))
            continue
        place = bisect_right(labels, offset, key=lambda label: label.start(2))
        if place and offset < min(labels[place - 1].end(), labels[place - 1].start(2) + 40):
            own, shared = _of_label(labels, place - 1, language)
            fields[number.numeral] = Field(own, shared, tokens.touched(labels[place - 1].span(2)))
    return fields


def _line(tokens: Tokens, number: Number) -> range:
    """Returns a number's line, or as much of it as shows that it is a sentence."""
    first, end = number.first, number.end
    while number.first - first < 8 and not tokens.opens_line(first):
        first -= 1
    while end - number.end < 8 and tokens.words[end] not in ("", "\n"):
        end += 1
    return range(first, end)


def _of_cell(cell: Cell, text: str, language: Language) -> _Headings:
    if _is_uncounted(cell.heading, language):
        return (cell.heading,), ()
    row = [text[start:end].strip() for start, end in cell.row[:40]]
    beside = _unit_fields(cell.heading, dict(zip(cell.header, row, strict=False)), language)
    names = [each for each in row[: cell.column] if any(map(str.isalpha, each))][:2]
    # The first heading is the whole table's only above the rows' names.
    corner = cell.header[:1] if names and names[0] == row[0] else []
    notes = (_unit_note(note, language) for note in cell.notes)
    return (cell.heading, *beside, *names), (*corner, *notes)


def _of_value(value: JsonPlace, text: str, language: Language) -> _Headings:
    key, holder = _key_and_object(value, text)
    if _is_uncounted(key, language):
        return (_key_heading(key),), ()
    levels: list[tuple[str, ...]] = []
    while holder and len(levels) <= _MOST_PARENTS:
        units = _unit_fields(key, _texts(holder, text), language)
        outer_key, holder = _key_and_object(holder, text)
        levels.append((*units, _key_heading(outer_key)))
    return (_key_heading(key), *chain(*levels[:1])), tuple(chain(*levels[1:]))


def _key_and_object(place: JsonPlace, text: str) -> tuple[str, JsonPlace | None]:
    """Gives a value's key and the object that has it. An array's items have the array's key."""
    while place.parent and text[place.parent.start] == "[":
        place = place.parent
    return text[slice(*place.key)][1:-1] if place.key else "", place.parent


@lru_cache(maxsize=32)
def _texts(holder: JsonPlace, text: str) -> dict[str, str]:
    """Gives an object's strings, by key."""
    strings = (child for child in holder.children if text[child.start] == '"')
    return {
        _key_and_object(child, text)[0]: text[child.start + 1 : child.end - 1] for child in strings
    }


def _of_label(labels: list[re.Match[str]], place: int, language: Language) -> _Headings:
    """Reads a line such as "- Revenue ($m): 412", with the lines beside it and its list's title."""
    label = labels[place]
    own = _key_heading(label[1])
    if _is_uncounted(label[1], language):
        return (own,), ()
    near = labels[max(0, place - 1) : place + 3]
    beside = _unit_fields(label[1], {each[1]: each[2] for each in near}, language)
    above = label.string[max(0, label.start() - _LONGEST_LIST) : label.start()].split("\n")
    titles = (line for line in reversed(above) if line.strip() and not _is_item(line))
    return (own, *beside), (_unit_note(next(titles, ""), language),)


def _is_item(line: str) -> bool:
    label = _LABEL.match(line)
    return bool(label and any(map(str.isdecimal, label[2]))) or line.lstrip()[:2] in ("- ", "• ")


def _unit_note(note: str, language: Language) -> str:
    """Returns the part of a title or footnote that may give a unit. Its other words are prose."""
    note = note.strip(" .:#")[-200:]
    if found := re.search(r"[(\[].*[)\]]", note):
        return found[0]
    name, colon, rest = note.partition(":")
    if colon and name.strip().lower() in language.unit_fields:
        return f"({rest})"
    tokens = language.tokens(note)
    is_scale = [
        word.removesuffix("s") in language.scales
        or word in language.heading_scales
        or (word in language.scale_letters and language.symbols.before(tokens, index))
        for index, word in enumerate(tokens.words[: tokens.count])
    ]
    for index, word in enumerate(tokens.words[: tokens.count]):
        is_unit = any(is_scale[index + 1 : index + 4]) or tokens.count - index <= 4
        if word in language.heading_leads and is_unit:
            return note[tokens.starts[index] :]
    return note if any(is_scale[-2:]) else ""


def _is_uncounted(key: str, language: Language) -> bool:
    words = _words(key)
    return words[-1] in language.uncounted or words[0] in language.counting_leads


def _unit_fields(key: str, others: dict[str, str], language: Language) -> Iterator[str]:
    """Yields the fields that name a unit, or say what a bare "value" is of. "dose_unit" is the
    unit of "dose" alone.
    """
    own = set(_words(key))
    for name, text in others.items() if len(others) < 100 else ():
        words = set(_words(name)) - {"code", "symbol"} or {""}
        text = "".join(map(plain_characters, text[:80]))
        if words & language.unit_fields and words - language.unit_fields <= own:
            if own.isdisjoint(language.quantity_fields) or words & {"unit", "units", "uom"}:
                yield f"({text})"
        elif words <= language.name_fields and own <= language.value_fields:
            yield _key_heading(text)


def _words(key: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", key).lower().split() or [""]


def _key_heading(key: str) -> str:
    """Writes a key as a table would: "height_m" becomes "height, m"."""
    if " " in key.strip():
        return key[:200]
    *first, last = _BETWEEN_WORDS.sub(" ", key[:200]).split() or [""]
    is_letter = len(last) == 1 and bool(first) and first[-1] != "per"
    return " ".join([*first, *"," * is_letter, last])
