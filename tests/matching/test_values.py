from decimal import Decimal

import pytest

from grader.matching.language import language_warning
from grader.matching.scan import normalise_unit, parse_number, parse_period
from grader.matching.unsupported import unsupported_values


@pytest.mark.parametrize(
    ("text", "language", "value", "unit"),
    [
        ("4.2e9", "de", "4.2e9", None),
        ("1.234e3", "de", "1234", None),
        ("$4.2bn", "en", "4.2e9", "USD"),
        (" 4,200 ", "en", "4200", None),
        ("4_200", "en", "4200", None),
        ("2027", "en", "2027", None),
        ("0", "en", "0", None),
        ("+.5", "en", "0.5", None),
        ("−12.5 %", "en", "-12.5", "%"),
        ("($40M)", "en", "-40e6", "USD"),
        ("450 jobs", "en", "450", "jobs"),
        ("12 kilometres", "en", "12", "km"),
        ("half a million", "en", "5e5", None),
        ("4,2 Mrd. €", "de", "4.2e9", "EUR"),
        ("4,2 Mrd.", "de", "4.2e9", None),
        ("4.200", "de", "4200", None),
        ("4.2", "fr", "4.2", None),
        ("$4.2 billion", "es", "4.2e9", "USD"),
    ],
)
def test_a_number_is_parsed(text, language, value, unit):
    assert parse_number(text, language) == (Decimal(value), unit)


@pytest.mark.parametrize(
    ("text", "language", "message"),
    [
        ("", "en", "not a number"),
        ("lots", "en", "not a number"),
        ("NaN", "en", "not a number"),
        ("1e999999", "en", "not a number"),
        ("1,2,3", "en", "not a number"),
        ("about 5", "en", "not a number"),
        ("3-5 million", "en", "more than one number"),
        ("4.2 bilion", "en", "no scale"),
        ("5m", "en", "ambiguous"),
        ("4,200", "de", "ambiguous in German; write 4200 or 4,2"),
        ("80 pesos", "en", "could mean MXN"),
    ],
)
def test_a_doubtful_number_is_refused(text, language, message):
    with pytest.raises(ValueError, match=message):
        parse_number(text, language)


@pytest.mark.parametrize(
    ("text", "language", "period"),
    [
        ("2027-09-30", "en", "2027-09-30"),
        ("Thursday, 30 September 2027", "en", "2027-09-30"),
        ("30 September 2027", "fr", "2027-09-30"),
        ("30/09/2027", "en", "2027-09-30"),
        ("03/04/2027", "en-GB", "2027-04-03"),
        ("3. April 2027", "de", "2027-04-03"),
        ("2011-12", "en", "2011-12"),
        ("2027-9", "en", "2027-09"),
        ("1848-03", "en", "1848-03"),
        ("q3 2027", "en", "2027-Q3"),
        ("2027-Q3", "es", "2027-Q3"),
        ("2027-H1", "de", "2027-H1"),
        ("2027", "en", "2027"),
    ],
)
def test_a_period_is_parsed(text, language, period):
    assert str(parse_period(text, language)) == period


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("03/04/2027", "ambiguous; write 2027-03-04 or 2027-04-03"),
        ("14-16 June 2027", "more than one date"),
        *[
            (text, "not a date")
            for text in (
                "",
                "soon",
                "2027-02-30",
                "31 June 2027",
                "2027-13",
                "2027-Q5",
                "late 2027",
            )
        ],
    ],
)
def test_a_doubtful_period_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_period(text, "en")


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        *[(text, "USD") for text in ("$", "usd", "US dollars", "US$")],
        *[(text, "%") for text in ("%", "Percent", "per cent")],
        ("€", "EUR"),
        ("rub", "RUB"),
        ("TRY", "TRY"),
        ("percentage points", "pp"),
        ("Kilometers", "km"),
        ("m", "m"),
        ("jobs | roles", "jobs|roles"),
    ],
)
def test_a_unit_is_normalised(text, unit):
    assert normalise_unit(text) == unit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a unit"),
        ("5", "not a unit"),
        ("kr", "could mean"),
        ("USD million", "a scale"),
        ("$m", "a scale"),
    ],
)
def test_a_doubtful_unit_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        normalise_unit(text)


@pytest.mark.parametrize("language", ["en", "EN", "de-CH", "fr_CA", "es-419", "German"])
def test_a_supported_language_has_no_warning(language):
    assert language_warning(language) is None


@pytest.mark.parametrize("language", ["xx", "Klingon", "common"])
def test_another_language_is_told_what_it_lacks(language):
    assert "not number words, scale words, month names or negation" in language_warning(language)


DOCUMENT = """On 14 March 2027 Halden agreed to pay $4,237 million for 44 cranes and 1,480 trucks.
Sales fell 12.4%. The vote is on May 12. It came third, with a loss of -€3m."""


@pytest.mark.parametrize(
    ("summary", "flagged"),
    [
        ("It pays $4.237bn, or $4.2 billion, or $4bn, for forty-four cranes.", []),
        ("Nearly 1,500 trucks, more than 40 cranes, down 12%, a €3 million loss.", []),
        ("Agreed in March 2027, in Q1 2027, on March 14; a vote on 12 May 2027.", []),
        ("In 20 words: the two sides agreed.", []),
        ("It has five cranes.", ["five"]),
        ("1. One of them came 3rd.", []),
        ("It pays $4.2 million, $4.3bn or €4.2bn.", ["$4.2 million", "$4.3bn", "€4.2bn"]),
        ("It has 40 cranes, down 13%.", ["40", "13%"]),
        (
            "Agreed on 15 March 2027, for 2028; a vote on May 13.",
            ["15 March 2027", "2028", "May 13"],
        ),
    ],
)
def test_values_that_the_document_lacks_are_flagged(summary, flagged):
    passages = unsupported_values(DOCUMENT, summary, "en")
    assert [passage.text for passage in passages] == flagged
    assert [summary[slice(*passage.span)] for passage in passages] == flagged
