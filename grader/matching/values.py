"""Values as people write them in fixture files. Each function raises ValueError with advice."""

import re
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches

from grader.core.facts import Period
from grader.matching.amounts import is_unread_scale
from grader.matching.clock import clocks
from grader.matching.date_pieces import Piece
from grader.matching.language import Language, load_language
from grader.matching.reading import read
from grader.matching.scan import Scan
from grader.matching.units import named_unit

_SCIENTIFIC = re.compile(r"[-+]?\d{1,28}(?:\.\d{0,28})?[eE][-+]?\d\d?")
_ZONE = r"\.? ?(?:Z|UTC|GMT)?(?:[-+]\d\d?(?::?\d\d)?)?"
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def parse_number(text: str, language: str = "en") -> tuple[Decimal, str | None]:
    """Returns the value and unit of "$4.2bn", "4,200", "12.5%" or "450 jobs"."""
    text = text.strip()
    if _SCIENTIFIC.fullmatch(text):
        return Decimal(text), None
    words = load_language(language)
    if words.decimal_mark == "," and _THREE_DECIMALS.fullmatch(text):
        raise ValueError(
            f"'{text}' is ambiguous in {words.name}; write {text.replace(',', '')} or "
            f"{text.rstrip('0').rstrip(',') if text.endswith('0') else text + '0'}"
        )
    # After a colon, brackets make an amount negative and "1." opens no list.
    written = re.sub(r"(?<=\d)_(?=\d{3})", "", text.removeprefix("+"))
    written = re.sub(r"^[-−–] +", "-", written)
    for each in (words, load_language("en")):
        scanned = Scan(f": {written}", each)
        if len(scanned.numbers) > 1:
            raise ValueError(
                f"'{text}' holds more than one number; give each its own fact, or use a tolerance"
            )
        if not scanned.numbers and is_unread_scale(scanned.tokens, 2, each):
            raise ValueError(
                f"'{text}' holds a word that is no scale in {words.name}; write the digits"
            )
        if scanned.numbers and (parsed := _whole_number(scanned, text)):
            return parsed
        if re.search(r"\d[.,]\d{3}", written):
            break  # English would read the separator otherwise
    raise ValueError(f"'{text}' is not a number; write one like 4200, 4.2e9, '$4.2bn' or '12.5%'")


def _whole_number(scanned: Scan, text: str) -> tuple[Decimal, str | None] | None:
    number, tokens, language = scanned.numbers[0], scanned.tokens, scanned.language
    rest = tokens.text[tokens.ends[number.end - 1] :].lstrip(".").strip()
    if number.first != 1:
        return None
    may_be_metres = any(unit == "m" for _, unit in number.also)
    if may_be_metres or rest.lower() in language.scale_letters:
        raise ValueError(f"'{text}' is ambiguous; write the scale or the unit in full")
    if not rest:
        return number.value, _one_unit(number.units, text, language) if number.units else None
    is_noun = re.fullmatch(r"[^\W\d_]{2,}(?:[ -][^\W\d_]+){0,2}", rest)
    is_spaced = tokens.words[number.end] == "." or not tokens.joined(number.end)
    if number.units or not is_noun or not is_spaced:
        return None
    _refuse_misspelt_scale(rest, text, language)
    return number.value, rest


def _refuse_misspelt_scale(noun: str, text: str, language: Language) -> None:
    scales = {*language.scales, *load_language("en").scales}
    long_scales = sorted(scale for scale in scales if len(scale) > 5)
    word = noun.split()[0].lower()
    if word in scales or get_close_matches(word, long_scales, cutoff=0.85):
        raise ValueError(f"'{word}' in '{text}' is no scale in {language.name}; write the digits")


def _one_unit(codes: tuple[str, ...], text: str, language: Language) -> str:
    currencies = [code for code in codes if code in language.currency_codes]
    if len(currencies) > 1 and "USD" not in currencies:
        raise ValueError(
            f"'{text}' could mean {', '.join(currencies[:-1])} or {currencies[-1]}; use the code"
        )
    return codes[0]


def normalise_unit(text: str) -> str:
    """Gives a unit its code: "€" and "euros" become EUR. An unknown noun stays as it is."""
    name = read(text).text.strip()
    if "|" in name:
        return "|".join(map(normalise_unit, name.split("|")))
    english = load_language("en")
    if name.upper() in english.currency_codes:
        return name.upper()
    if codes := named_unit(name, english):
        return _one_unit(codes, name, english)
    if not any(map(str.isalpha, name)) or name[0].isdecimal():
        raise ValueError(f"'{text}' is not a unit; write one like USD, % or km")
    words = re.findall(r"\w+", name.lower())
    is_money = re.search(r"[$€£¥]", name) or english.currency_codes & set(name.split())
    if any(
        word in english.scales or (is_money and word in english.scale_letters) for word in words
    ):
        raise ValueError(f"the unit '{text}' holds a scale; put that in the value, as in 4.2e9")
    return name


def parse_period(text: str, language: str = "en") -> Period:
    """Returns the period of "2027-09-30", "30 September 2027", "Q3 2027" or "2027"."""
    text, words = text.strip(), load_language(language)
    for each in (words, load_language("en")):
        day, time = _day_and_time(text, each)
        scanned = Scan(day, each)
        dates, tokens = scanned.dates, scanned.tokens
        if not dates:
            continue
        if len(dates) > 1 and re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", text):
            return dates[0].period  # "2011-12" is December here
        if len(dates) > 1 and not any(date.is_year for date in dates[1:]):
            raise ValueError(f"'{text}' holds more than one date; give each its own fact")
        date = dates[0]
        outside = [*range(date.first), *range(date.end, tokens.count)]
        if len(dates) > 1 or not all(_is_padding(scanned, index) for index in outside):
            continue
        if date.ambiguous and each.month_first:
            other = Period(date.period.year, date.period.day, date.period.month)
            raise ValueError(f"'{text}' is ambiguous; write {date.period} or {other}")
        if date.impossible or (time and not date.period.day):
            break
        return replace(date.period, time=time)
    raise ValueError(
        f"'{text}' is not a date; write one like 2027-09-30, 2027-09, 2027-Q3, 2027-H1 or 2027"
    )


def _day_and_time(text: str, language: Language) -> tuple[str, str | None]:
    """Parts "1 June 2027 at 2 pm" into the day and "14:00". A zone's offset is dropped."""
    tokens = language.tokens(read(text).text)
    clock = next(clocks(tokens, range(tokens.count), language), None)
    if not clock or not re.fullmatch(_ZONE, tokens.text[tokens.ends[clock.end - 1] :]):
        return text, None
    lead = language.clock_leads.before(tokens, clock.first)
    return tokens.text[: tokens.starts[lead[1] if lead else clock.first]], f"{clock.time:%H:%M}"


def _is_padding(scanned: Scan, index: int) -> bool:
    """Says whether a token beside a date is only a weekday, "the" or a comma."""
    word = scanned.language.date_words.at(scanned.tokens, index)
    is_small = word is not None and word[0] in (Piece.OF, Piece.FISCAL, Piece.WEEKDAY)
    return is_small or scanned.tokens.words[index] in (",", ".")
