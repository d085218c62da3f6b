"""What heads each number that stands in a table, in JSON or after a label."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from grader.matching.headings import Headings, apply_headings, is_figure
from grader.matching.json_parts import JsonPlace, json_blocks, json_places
from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.reading import MappedText, plain_characters
from grader.matching.tables import Cell, cell_at, table_cells
from grader.matching.tokens import Tokens

_BETWEEN_WORDS = r"[_-]|(?<=[a-z]{2})(?=[A-Z][A-Za-z])|(?<=[a-z]{3})(?=[A-Z])"
_LABEL = r"(?m)(?:^|[|;]) ?(?:[-*+•] ?|\d\d?\. )?([^\n:|;]{1,80}+):(?!\d\d) ?([^\n|;]*)"
_ITEM = r" *(?:$|[-•] )|[^:]{1,80}:(?!\d\d)[^|;]*\d"  # an empty line, a bullet or a labelled figure
_MOST_PARENTS = 4
_LONGEST_LIST = 2_000  # characters from a list's title to its last item


def complete_from_fields(
    numbers: list[Number], tokens: Tokens, reading: MappedText, original: str
) -> None:
    """Gives each number that stands alone in a field the scale and unit of its headings."""
    text, language, cells = tokens.text, tokens.language, table_cells(tokens.text)
    blocks = (json_places(original, *block.inner) for block in json_blocks(original))
    values = [place for places in blocks for place in places if place.content]
    labels = list(re.finditer(_LABEL, text)) if ":" in text else []
    if not (cells or values or labels):
        return
    numerals = {index for number in numbers for index in number.places}
    for number in numbers:
        offset = tokens.starts[number.numeral]
        written, _ = reading.original_span(offset, offset + 1)
        value = bisect_right(values, written, key=lambda value: value.start) - 1
        label = bisect_right(labels, offset, key=lambda label: label.start(2)) - 1
        if cell := cell_at(cells, offset):
            key, field = cell.heading, tokens.touched(cell.span)
            own, shared = _of_cell(cell, text, language)
        elif value >= 0 and written < values[value].end:
            key, field = _key_and_object(values[value], original)[0], tokens.sentence(number.first)
            own, shared = _of_value(key, values[value], original, language)
        elif label >= 0 and offset < min(labels[label].end(), labels[label].start(2) + 40):
            key, field = labels[label][1], tokens.touched(labels[label].span(2))
            own, shared = _of_label(labels, label, language)
        else:
            continue
        words = _words(key)
        if words[-1] in language.uncounted or words[0] in language.counting_leads:
            own = shared = []
        if is_figure(tokens, number, field, numerals):
            apply_headings(tokens, number, field, ([_key_heading(key), *own], shared))


def _of_cell(cell: Cell, text: str, language: Language) -> Headings:
    row = [text[start:end].strip() for start, end in cell.row[:40]]
    beside = _unit_fields(cell.heading, dict(zip(cell.header, row, strict=False)), language)
    names = [name for name in row[: cell.column] if any(map(str.isalpha, name))][:2]
    # The first heading is the whole table's only above the rows' names.
    corner = cell.header[:1] if names[:1] == row[:1] else []
    return [*beside, *names], corner + [_unit_note(note, language) for note in cell.notes]


def _of_value(key: str, value: JsonPlace, text: str, language: Language) -> Headings:
    """Reads the fields beside a value and its object's key, and then those further out."""
    _, holder = _key_and_object(value, text)
    levels: list[list[str]] = []
    while holder and len(levels) <= _MOST_PARENTS:
        units = _unit_fields(key, _strings(holder, text), language)
        outer_key, holder = _key_and_object(holder, text)
        levels.append([*units, _key_heading(outer_key)])
    own, *outer = levels or [[]]
    return own, list(chain(*outer))


def _key_and_object(place: JsonPlace, text: str) -> tuple[str, JsonPlace | None]:
    """Gives a value's key and the object that has it. An array's items have the array's key."""
    while place.parent and text[place.parent.start] == "[":
        place = place.parent
    return text[slice(*place.key)][1:-1] if place.key else "", place.parent


@lru_cache(maxsize=32)
def _strings(holder: JsonPlace, text: str) -> dict[str, str]:
    """Gives an object's strings, by key."""
    strings = (child for child in holder.children if text[child.start] == '"')
    return {
        _key_and_object(child, text)[0]: text[child.start + 1 : child.end - 1] for child in strings
    }


def _of_label(labels: list[re.Match[str]], place: int, language: Language) -> Headings:
    """Reads the lines beside one such as "- Revenue ($m): 412", and its list's title."""
    label, near = labels[place], labels[max(0, place - 1) : place + 3]
    beside = _unit_fields(label[1], {other[1]: other[2] for other in near}, language)
    above = label.string[max(0, label.start() - _LONGEST_LIST) : label.start()].split("\n")
    titles = (line for line in reversed(above) if not re.match(_ITEM, line))
    return list(beside), [_unit_note(next(titles, ""), language)]


@lru_cache(maxsize=256)
def _unit_note(note: str, language: Language) -> str:
    """Returns the part of a title or footnote that may give a unit. Its other words are prose."""
    note = note.strip(" .:#")[-200:]
    if found := re.search(r"[(\[].*[)\]]", note):
        return found[0]
    name, _, rest = note.partition(":")
    if name.strip().lower() in language.unit_fields:
        return f"({rest})"
    tokens = language.tokens(note)
    is_scale = [
        word.removesuffix("s") in language.scales
        or word in language.heading_scales
        or (word in language.scale_letters and language.symbols.before(tokens, index))
        for index, word in enumerate(tokens.words[: tokens.count])
    ]
    for index in tokens.places_of(language.heading_leads):
        if any(is_scale[index + 1 : index + 4]) or tokens.count - index <= 4:
            return note[tokens.starts[index] :]
    return note if any(is_scale[-2:]) else ""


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
    return re.sub(_BETWEEN_WORDS, " ", key).lower().split() or [""]


def _key_heading(key: str) -> str:
    """Writes a key as a table would: "height_m" becomes "height, m"."""
    if " " in key.strip():
        return key[:200]
    return re.sub(r"(?<!\bper) (?=\S$)", " , ", re.sub(_BETWEEN_WORDS, " ", key[:200].strip()))
