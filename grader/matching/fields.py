"""The scale and unit that a table, a JSON key or a label gives its numbers."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, zip_longest
from math import prod
from typing import NamedTuple

from grader.core.facts import Span
from grader.matching.json_parts import JsonPlace, json_blocks
from grader.matching.language import ONE, Codes, Language, Number, Tokens, is_unspaced, is_year
from grader.matching.reading import MappedText, plain_characters
from grader.matching.units import is_money, is_plural, read_unit, unit_codes

# A line below a table is about that table, unless it is the title of the next.
_TABLE = r"""(?xm)^(?P<header>.*+) \n(?=.*\|)[-|:\ ]*+$ (?P<body>(?:\n(?=.*\|).*+)*+)
    (?=(?:\n(?:.*+\n)??(?!\#|.*:\ ?$)(?P<footnote>\ ?\S.*))?)"""
_CELL = re.compile(r"(?m)(?:^ ?\||\||^)([^|]++|(?=\|))")
_LINE = re.compile(r"(?m)^.*\S")


class Cell(NamedTuple):
    """A cell below a table's header."""

    span: Span
    column: int
    row: list[Span]
    header: list[str]
    notes: list[str]  # the title of its section of rows, the lines above the table, and that below

    @property
    def heading(self) -> str:
        return self.header[self.column] if self.column < len(self.header) else ""


def cell_at(cells: list[Cell], offset: int) -> Cell | None:
    """Returns the cell that holds a character."""
    place = bisect_right(cells, offset, key=lambda cell: cell.span[0])
    return cells[place - 1] if place and offset < cells[place - 1].span[1] else None


def table_cells(text: str) -> list[Cell]:
    cells: list[Cell] = []
    done = 0
    for table in re.finditer(_TABLE, text) if "|" in text else ():
        header = [cell.strip() for cell in _CELL.findall(table["header"].rstrip())]
        above = list(filter(str.strip, text[done : table.start()].split("\n")[-5:]))
        around = notes = [*above[:-3:-1], table["footnote"] or ""]
        for number, line in enumerate(_LINE.finditer(text, *table.span("body"))):
            row = [cell.span(1) for cell in _CELL.finditer(text, *line.span())]
            name, *texts = [text[start:end].strip() for start, end in row] or [""]
            has_units = name.lower() in ("", "unit", "units") and not re.search("[1-9]", line[0])
            if has_units and not number:
                header = list(map(" ".join, zip_longest(header, [name, *texts], fillvalue="")))
            elif texts and not any(texts):
                notes = [name, *around]
            cells += (Cell(span, place, row, header, notes) for place, span in enumerate(row))
        done = table.end()
    return cells


# A field's own headings, and those that it shares with the rest of its table or object, which
# may not apply to it. The nearest come first.
Headings = tuple[list[str], list[str]]


def is_figure(tokens: Tokens, number: Number, field: range, numerals: Container[int]) -> bool:
    """Says whether a field opens with a number, and no word of its own says what that counts."""
    words, language = tokens.words, tokens.language
    small = language.hedges | language.range_words | language.comparisons
    before = range(field.start, number.first)
    is_counting = number.tail in field and tokens.is_word(number.tail)
    if len(before) > 12 or (
        is_counting and words[number.tail] not in small | language.prepositions
    ):
        return False
    return all(
        index in numerals or words[index] in small for index in filter(tokens.is_word, before)
    )


def apply_headings(tokens: Tokens, number: Number, field: range, headings: Headings) -> None:
    """Gives a number that stands alone in its field what the field's headings say."""
    language, (own, shared) = tokens.language, headings
    first_digits = next(filter(tokens.is_digits, field), number.numeral)
    is_dated = is_year(tokens.words[first_digits])
    if is_dated and tokens.words[first_digits + 1] in ("-", "/"):
        return
    number.headings = tuple(own)
    if number.units and not is_money(number.units, language):
        return
    for place, heading in enumerate(own if is_dated else own + shared):
        scale, units, is_rate = _read_heading(heading, language)
        is_measure = units and not is_money(units, language)
        if is_measure and (
            number.units or (number.scale > 1 and units[0] in ("%", "years", "months"))
        ):
            continue
        if number.scale == 1 < scale:
            if place >= len(own):  # a head count in a table of "$ millions" is still a head count
                number.also += ((number.value, None),)
            number.multiply(scale)
        number.units = number.units or units
        if is_measure or is_rate:
            return


@lru_cache(maxsize=1024)
def _read_heading(heading: str, language: Language) -> tuple[Decimal, Codes, bool]:
    """Reads a scale and a unit in the brackets, or else in the whole, but not after "per". It
    also says whether this is a rate, such as one per share, which a table's scale passes over.
    """
    tokens = language.tokens(heading[:200])
    words, rates = tokens.words, tokens.places_of(language.per_words)
    is_rate = rates and language.exceptions.isdisjoint(words)
    marks = []
    for first in [*tokens.places_of(["("])[:1], 0]:
        end = rates[0] if rates and rates[0] > first else tokens.count
        if marks := list(_marks(tokens, range(first, end))):
            break
    units = next((codes for codes, _ in reversed(marks) if codes), ())
    scale = prod({scale for _, scale in marks}, start=ONE)
    return scale, units, bool(is_rate or language.rate_nouns.intersection(words))


def _marks(tokens: Tokens, places: range) -> Iterator[tuple[Codes, Decimal]]:
    """Yields the units and scales of a heading. One after a number is that number's own."""
    words, language, done = tokens.words, tokens.language, 0
    has_money = any(is_money(unit_codes(tokens, index), language) for index in places)
    for index in places:
        word, count = words[index], index - 1 - tokens.is_hyphen(index - 1)
        is_label = is_year(words[count]) or (tokens.joined(count) and tokens.is_word(count - 1))
        if index < done or (tokens.is_digits(count) and not (is_label or _factor(tokens, count))):
            continue
        is_set_off = words[index - 1] in (*"(,[:", *language.heading_leads)
        unit, letter = read_unit(tokens, index), language.scale_letters.get(word)
        scale = language.scales.get(word) or language.scales.get(word.removesuffix("s"))
        scale = scale or language.heading_scales.get(word) or _factor(tokens, index)
        # The letter of "Passengers (m)" is a scale, and that of "Depth (m)" a unit.
        if letter and (
            has_money or (is_set_off and (not unit or is_plural(words[index - 2], language)))
        ):
            yield (), letter
        elif unit and _is_meant(tokens, index, unit.end, is_set_off):
            done = unit.end
            yield unit.codes, unit.scale
        elif word in language.heading_units:
            yield language.heading_units[word], ONE
        elif scale and (is_set_off or has_money or not is_unspaced(word)):
            yield (), scale


def _factor(tokens: Tokens, index: int) -> Decimal | None:
    """Reads the scale of "£'000", "(x € 1.000)" and "in 1,000s"."""
    digits = re.sub("[.,']", "", tokens.words[index])
    if not {"x", "×", "in", "("}.isdisjoint(tokens.words[max(0, index - 2) : index]):
        digits = digits.removeprefix("1")
    return Decimal(f"1{digits}") if digits in ("000", "000000") else None


def _is_meant(tokens: Tokens, first: int, end: int, is_set_off: bool) -> bool:
    """Says whether a unit is not an ordinary word, as in "Day", or part of an amount."""
    word, language = tokens.words[first], tokens.language
    if tokens.is_digits(end) and not _factor(tokens, end):
        return False
    if is_unspaced(word):
        is_weak = (end == first + 1 or word in language.weak_units) and tokens.words[end] != ")"
    else:
        is_weak = (
            word in language.weak_units and tokens.written[first] not in language.currency_codes
        )
    return is_set_off or not is_weak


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
    values = [value for _, values in json_blocks(original) for value in values]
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
