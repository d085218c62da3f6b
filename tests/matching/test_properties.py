import datetime
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.core.facts import DateFact, NumberFact, Period, RegexFact
from grader.matching.language import load_language
from grader.matching.match import match_fact
from grader.matching.reading import read, sentence_spans
from grader.matching.scan import parse_number, parse_period
from grader.matching.unsupported import unsupported_values
from tests.matching.found import find_numbers

# Group and decimal marks, then the words for 1e6 and 1e9.
STYLES = {
    "en": (",.", ["m", "M", " million", "mn", "MM"], ["bn", "B", " billion"]),
    "de": (".,", [" Mio.", " Millionen"], [" Mrd.", " Milliarden"]),
    "fr": ("\u202f,", [" millions", " M"], [" milliards", " Md"]),
    "es": (".,", [" millones"], [" mil millones"]),
}
MONTHS = {
    "en": "January February March April May June July August September October November December",
    "de": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre nov. dic.",
}
DAY_FORMS = {
    "en": ["{d} {name} {y}", "{name} {d}, {y}", "{name:.3} {d} {y}", "{m}/{d}/{y}"],
    "de": ["{d}. {name} {y}", "{d:02}.{m:02}.{y}"],
    "fr": ["{d} {name} {y}", "{d:02}/{m:02}/{y}"],
    "es": ["{d} de {name} de {y}", "{d}/{m}/{y}"],
}
SMALL = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
PIECES = """
    1 0 12 31 2027 4.2 1,000 000 ½ ² ٣ $ € % ( ) - / . , : ' " * _ \\ [ ] { } e Q H m k bn
    million mil half a and to of one hundred point May first quarter not no ne pas nicht ,
    but \n &amp; ﬁ İ \u0301"""

ODD = "a1 .\n\r\0\x85\u200d\u202e\ufeff\ue200ßǅΣ٣४๓〇一万年月ｅ①⅓⁻ᵗ😀"

languages = st.sampled_from(list(STYLES))
frames = st.sampled_from(["{}", "Halden: {}.", "- **{}**\n- Norrvik", '{{"summary": "{}"}}'])
pieces = st.sampled_from([*PIECES.split(), " ", " ", "\n"])
noise = st.builds(str.join, st.sampled_from(["", " "]), st.lists(pieces, max_size=14))


def keeps_number(summary, value, unit=None, language="en"):
    return match_fact(
        summary, NumberFact(label="n", value=Decimal(value), unit=unit), language
    ).kept


@given(languages, frames, st.integers(1, 10**7), st.integers(0, 2), st.integers(0, 2), st.data())
def test_an_amount_is_found_and_its_neighbours_are_not(language, frame, digits, places, rank, data):
    marks, *scales = STYLES[language]
    figure = Decimal(digits).scaleb(-places)
    written = f"{figure:,}".translate(str.maketrans(",.", marks))
    written += data.draw(st.sampled_from([[""], *scales][rank]))
    money = data.draw(st.sampled_from(["€{}", "EUR {}", "{} €", "{} EUR", "{} euros"]))
    summary, scale = frame.format(money.format(written)), (1, 10**6, 10**9)[rank]
    value, step = figure * scale, Decimal(scale).scaleb(-places)
    assert keeps_number(summary, value, "EUR", language)
    assert not keeps_number(summary, value, "USD", language)
    for other in (value * 10, value * 1000, value / 1000, value + step, value - step, -value):
        assert not keeps_number(summary, other, None, language)


def spelled(number):
    for size, name in (
        (10**9, "billion"),
        (10**6, "million"),
        (1000, "thousand"),
        (100, "hundred"),
    ):
        if number >= size:
            rest = number % size
            link = " and " if rest < 100 else " "
            return f"{spelled(number // size)} {name}" + (link + spelled(rest) if rest else "")
    if number < 20:
        return SMALL.split()[number]
    return TENS.split()[number // 10 - 2] + (f"-{spelled(number % 10)}" if number % 10 else "")


@given(st.integers(0, 10**12 - 1))
def test_a_spelled_number_is_read_whole(number):
    assert [found.value for found in find_numbers(spelled(number), "en")] == [number]


@given(languages, frames, st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 1, 1)), st.data())
def test_a_day_is_found_and_its_neighbours_are_not(language, frame, day, data):
    form = data.draw(st.sampled_from([*DAY_FORMS[language], "{y}-{m:02}-{d:02}"]))
    name = MONTHS[language].split()[day.month - 1]
    summary = frame.format(form.format(d=day.day, m=day.month, y=day.year, name=name))
    for shift in (0, -1, 1, 31, 365):
        other = day + datetime.timedelta(shift)
        fact = DateFact(label="d", value=Period(other.year, other.month, other.day))
        assert match_fact(summary, fact, language).kept is (shift == 0)


@pytest.mark.parametrize("language", list(STYLES))
def test_every_currency_is_found_by_its_code(language):
    codes = load_language(language).currency_codes
    forms = [(form.format(code), code) for code in codes for form in ("{} 250", "250 {}")]
    assert len(codes) > 150
    assert [text for text, code in forms if not keeps_number(text, 250, code, language)] == []


@given(noise | st.text(ODD, max_size=40), languages)
def test_any_text_gets_a_verdict_whose_span_holds_its_evidence(text, language):
    facts = [
        NumberFact(label="n", value=Decimal(12), unit="jobs"),
        DateFact(label="d", value=Period(2027, 5)),
        RegexFact(label="p", pattern=r"\w.*\w"),
    ]
    for fact in facts:
        verdict = match_fact(text, fact, language)
        assert verdict.evidence == text[slice(*verdict.span or (0, 0))]
    for parse in (parse_number, parse_period):
        with suppress(ValueError):
            parse(text, language)
    assert unsupported_values(text, text, language) == []
    assert all(text[start:end].strip() for start, end in sentence_spans(text))


@given(noise, noise)
def test_a_word_is_traced_back_through_any_markup(before, after):
    text = f"{before} Halden {after}"
    reading = read(text)
    start = reading.text.index("Halden")
    assert text[slice(*reading.original_span(start, start + 6))] == "Halden"


def test_threads_agree():
    def kept(number):
        return keeps_number(f"It paid ${number % 7}m, not $9m.", 3 * 10**6)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(kept, range(200))) == [number % 7 == 3 for number in range(200)]
