from decimal import Decimal

import pytest

from grader.core.facts import NumberFact
from grader.matching.match import match_fact
from tests.matching.found import find_numbers

# The text, and every number in it as "value" or "value unit".
ENGLISH = {
    "$4.2B": ["4.2e9 USD"],
    "$4.2 bn and €310m": ["4.2e9 USD", "310e6 EUR"],
    "US$250MM": ["250e6 USD"],
    "U.S.$3 billion": ["3e9 USD"],
    "USD 4.2 billion": ["4.2e9 USD"],
    "usd4.2bn": ["4.2e9 USD"],
    "4.2 billion US dollars": ["4.2e9 USD"],
    "4.2bn U.S. dollars": ["4.2e9 USD"],
    "a $4.2-billion deal": ["4.2e9 USD"],
    "a five-million-dollar fine": ["5e6 USD"],
    "$ 75 million": ["75e6 USD"],
    "£5 m a year": ["5e6 GBP"],
    "5m users": ["5e6"],
    "5 m euros": ["5e6 EUR"],
    "5 m of pipe": ["5 m"],
    "5m of pipe": ["5 m"],
    "a 5m-high wall": ["5 m"],
    "5mm and 20 m²": ["5 mm", "20 m²"],
    "$5 T-shirts": ["5 USD"],
    "12 M&A deals": ["12"],
    "30 MEUR or kUSD 45": ["30e6 EUR", "45e3 USD"],
    "$1.2T": ["1.2e12 USD"],
    "two thousand million": ["2e9"],
    "A$5m, C$6m, HK$7m, NZ$8m, R$9m": ["5e6 AUD", "6e6 CAD", "7e6 HKD", "8e6 NZD", "9e6 BRL"],
    "a $5 fee": ["5 USD"],
    "its Series C $50m round": ["50e6 USD"],
    "Halden's $5m": ["5e6 USD"],
    "$5 million CAD": ["5e6 CAD"],
    "$5 million (AUD)": ["5e6 AUD"],
    "$5 million won at auction": ["5e6 USD"],
    "5 million Canadian dollars": ["5e6 CAD"],
    "9 billion Norwegian kroner": ["9e9 NOK"],
    "3 trillion won": ["3e12 KRW"],
    "40 Kuwaiti dinars": ["40 KWD"],
    "R500 million": ["500e6 ZAR"],
    "₹1.5 lakh": ["150000 INR"],
    "Rs. 2,50,000": ["250000 INR"],
    "₹1.2 lakh crore": ["1.2e12 INR"],
    "2 crore 50 lakh": ["25e6"],
    "in 2027 $5m went": ["2027", "5e6 USD"],
    "in 2027 EUR 5m went": ["2027", "5e6 EUR"],
    "the 2027 real estate slump": ["2027"],
    "5 dollars and 20 cents": ["5.2 USD"],
    "12.5 per cent, 3 pct, 4 %": ["12.5 %", "3 %", "4 %"],
    "2 percentage points": ["2 pp"],
    "25 basis points or 50bps": ["25 bp", "50 bp"],
    "up .5%": ["0.5 %"],
    "half a percentage point": ["0.5 pp"],
    "1 234 567.89": ["1234567.89"],
    "1\u202f250\u00a0000": ["1250000"],
    "1.234.567,89": ["1234567.89"],
    "On June 30 450 staff left": ["450"],
    "4.2e9 and 1.5 × 10^6 and 2 × 10³": ["4.2e9", "1.5e6", "2000"],
    "２５０ units": ["250"],
    "2½ years": ["2.5 years"],
    "3 1/2 million": ["3.5e6"],
    "$4.2bn¹": ["4.2e9 USD"],
    "-$40M, $-3m and −2.5%": ["-40e6 USD", "-3e6 USD", "-2.5 %"],
    "minus 4 percent": ["-4 %"],
    "plus or minus 3%": ["3 %"],
    "+/-3%": ["3 %"],
    "$(40) million and (3.5)%": ["-40e6 USD", "-3.5 %"],
    "Net income: ($40M)": ["-40e6 USD"],
    "Net income was $(40M).": ["-40e6 USD"],
    "the price ($40M) stands": ["40e6 USD"],
    "- 450 jobs": ["450"],
    "-Jobs go\n-450 of them": ["450"],
    "Revenue - $5m": ["5e6 USD"],
    "Revenue—$5m": ["5e6 USD"],
    "$3-5 million": ["3e6 USD", "5e6 USD"],
    "$3–$5bn": ["3e9 USD", "5e9 USD"],
    "$3m-$5m": ["3e6 USD", "5e6 USD"],
    "3 to 5 million euros": ["3e6 EUR", "5e6 EUR"],
    "three to five thousand": ["3000", "5000"],
    "between 10 and 15%": ["10 %", "15 %"],
    "10%-15%": ["10 %", "15 %"],
    "a 3-to-5% rise": ["3 %", "5 %"],
    "from 5.2 to 4.8 million": ["5.2e6", "4.8e6"],
    "from $800 to $1.2 million": ["800 USD", "1.2e6 USD"],
    "rose 5% to $4 million": ["5 %", "4e6 USD"],
    "rose in 2026 to 5%": ["2026", "5 %"],
    "gave $3 million to 5 charities": ["3e6 USD", "5"],
    "between one hundred and two hundred": ["100", "200"],
    "$US5m or $6+ million": ["5e6 USD", "6e6 USD"],
    "one and a quarter million": ["1.25e6"],
    "twenty-five": ["25"],
    "a hundred and five": ["105"],
    "two thousand and five": ["2005"],
    "two million three hundred thousand": ["2.3e6"],
    "one hundred twenty-three thousand, four hundred fifty-six": ["123456"],
    "$5 million two years ago": ["5e6 USD", "2 years"],
    "two point five billion": ["2.5e9"],
    "two point zero five percent": ["2.05 %"],
    "a million": ["1e6"],
    "half a million": ["500000"],
    "a half-million dollars": ["500000 USD"],
    "a quarter of a billion": ["250e6"],
    "three quarters of a million": ["750000"],
    "one and a half billion": ["1.5e9"],
    "a million and a half": ["1.5e6"],
    "two dozen": ["24"],
    "three-quarters of voters": ["0.75"],
    "for three quarters": ["3"],
    "millions of users, several hundred staff and a few thousand more": [],
    "the twenty-first century": [],
    "B2B, 5G, COVID-19, GPT-4, Form 10-K, A320, a 401k, v1.2.3, H2O": [],
    "at 09:30 [1]": [],
    "1. First\n2) Second\n**3.** Third": [],
    "a top-10 bank": ["10"],
    "by 30 September 2027 or 2028-01-31 or Q3 2027": [],
    "9" * 5000: [],
}
GERMAN = {
    "4,2 Mrd. Euro": ["4.2e9 EUR"],
    "4,2 Mio. €": ["4.2e6 EUR"],
    "1,5 Billionen US-Dollar": ["1.5e12 USD"],
    "1.250.000,50 EUR": ["1250000.5 EUR"],
    "4.200 und 4,200": ["4200", "4.2"],
    "4.2 Milliarden": ["4.2e9"],
    "500 TEUR und 20 T€": ["500e3 EUR", "20e3 EUR"],
    "CHF 1'250.50": ["1250.5 CHF"],
    "3 Millionen Schweizer Franken": ["3e6 CHF"],
    "ein 5-Millionen-Euro-Auftrag": ["5e6 EUR"],
    "5.000,- Euro": ["5000 EUR"],
    "zweihunderttausend": ["200000"],
    "eine Million": ["1e6"],
    "eine halbe Milliarde Euro": ["500e6 EUR"],
    "anderthalb Millionen": ["1.5e6"],
    "zweieinhalb Prozent": ["2.5 %"],
    "drei Komma fünf Prozentpunkte": ["3.5 pp"],
    "fünfundzwanzig": ["25"],
    "zwischen 3 und 5 Mio. Euro": ["3e6 EUR", "5e6 EUR"],
    "ein Käufer und eine Bank": [],
    "am 1. März 2027": [],
}
FRENCH = {
    "4,2 milliards d’euros": ["4.2e9 EUR"],
    "4,2 Md€ et 310 M€": ["4.2e9 EUR", "310e6 EUR"],
    "12 k€": ["12000 EUR"],
    "1 250 000,50 €": ["1250000.5 EUR"],
    "5 M$ US": ["5e6 USD"],
    "3 millions de dollars canadiens": ["3e6 CAD"],
    "2 milliards de francs CFA": ["2e9 XOF"],
    "un billion": ["1e12"],
    "douze pour cent": ["12 %"],
    "12,5 %": ["12.5 %"],
    "deux mille trois cent quatre-vingt-dix": ["2390"],
    "vingt et un": ["21"],
    "un demi-million": ["500000"],
    "deux millions et demi": ["2.5e6"],
    "de 3 à 5 millions d'euros": ["3e6 EUR", "5e6 EUR"],
    "au moins 5 sites": ["5"],
    "en mars 300 000 personnes": ["300000"],
    "un acheteur et une banque": [],
}
SPANISH = {
    "4.200 millones de euros": ["4.2e9 EUR"],
    "4,2 mil millones de dólares": ["4.2e9 USD"],
    "1'500.000": ["1.5e6"],
    "mil millones": ["1e9"],
    "un billón": ["1e12"],
    "tres millones mil veinte": ["3001020"],
    "dos mil trescientos millones": ["2.3e9"],
    "un millón doscientos mil": ["1.2e6"],
    "tres millones quinientos mil veinte": ["3500020"],
    "veintiún millones": ["21e6"],
    "dieciseis": ["16"],
    "medio millón": ["500000"],
    "millón y medio": ["1.5e6"],
    "300 M€": ["300e6 EUR"],
    "80 pesos mexicanos": ["80 MXN"],
    "5 dólares de Hong Kong": ["5 HKD"],
    "cien por cien": ["100 %"],
    "entre el 3 y el 5 %": ["3 %", "5 %"],
    "del 3 al 5 por ciento": ["3 %", "5 %"],
    "al menos 5": ["5"],
    "un comprador": [],
}
TABLES = {
    "en": ENGLISH,
    "de": GERMAN,
    "fr": FRENCH,
    "es": SPANISH,
    "es-MX": {"1,250.50 y 4,200": ["1250.5", "4200"]},
    "it": {"4.200 € e 3,5%": ["4200 EUR", "3.5 %"]},
    "ja": {"価格は4,200円です": ["4200 JPY"]},
}


def measure(text):
    value, _, unit = text.partition(" ")
    return Decimal(value), unit or None


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [(language, *row) for language, table in TABLES.items() for row in table.items()],
    ids=lambda value: str(value)[:40],
)
def test_numbers_are_read(language, text, expected):
    found = [(number.value, number.unit) for number in find_numbers(text, language)]
    assert found == list(map(measure, expected))


@pytest.mark.parametrize(
    ("summary", "sought", "kept", "reason"),
    [
        ("It cost $4.2B.", "4.2e9 USD", True, "found $4.2B"),
        ("It cost $4.2B.", "4.2e9", True, "found $4.2B"),
        ("For $9bn, or $4.2 million.", "4.2e9 USD", False, "found $4.2 million"),
        ("It cost €4.2bn.", "4.2e9 USD", False, "found €4.2bn"),
        ("It cost $4.2bn.", "4.2e9 CAD", False, "found $4.2bn"),
        ("It cost about $4bn.", "4.2e9 USD", False, "found $4bn"),
        ("It cost 4.2 billion.", "4.2e9 USD", False, "found 4.2 billion, but not in USD"),
        ("It has 12 sites.", "4.2e9 USD", False, "not found"),
        ("It cost 80 pesos.", "80 CLP", True, "found 80 pesos"),
        ("It cost ¥80.", "80 CNY", True, "found ¥80"),
        ("A dividend of 45 cents.", "0.45 USD", True, "found 45 cents"),
        ("Up 3 percentage points.", "3 %", False, "found 3 percentage points"),
        ("Up 25 basis points.", "0.25 pp", True, "found 25 basis points"),
        ("Cash flow was -$40M.", "40e6 USD", False, "found -$40M"),
        ("A profit of $40M.", "-40e6 USD", False, "found $40M"),
        ("A net loss of $40M.", "-40e6 USD", True, "found $40M"),
        ("A net loss of $40M.", "40e6 USD", True, "found $40M"),
        ("Sales fell by about 3%.", "-3 %", True, "found 3%"),
        ("Sales fell to 3%.", "-3 %", False, "found 3%"),
        ("Sales saw a 3% decline.", "-3 %", True, "found 3%"),
        ("It has 3/4 of the votes.", "0.75", True, "found 3"),
        ("A 12-kilometre tunnel.", "12 km", True, "found 12-kilometre"),
        ("A 12-mile tunnel.", "12 km", False, "found 12-mile"),
        ("A 5m drop.", "5 m", True, "found 5m"),
        ("For 5 consecutive years.", "5 years", True, "found 5"),
        ("It adds 450 new full-time jobs.", "450 jobs", True, "found 450"),
        ("It plans 450 job cuts.", "450 jobs", True, "found 450"),
        ("It adds 400-450 jobs.", "400 jobs", True, "found 400"),
        ("Jobs affected: 450", "450 jobs", True, "found 450"),
        ("It adds 450 roles.", "450 jobs|roles", True, "found 450"),
        ("It adds 450 trucks and jobs.", "450 jobs", False, "found 450, but not in jobs"),
        ("Jobs pay $450.", "450 jobs", False, "found $450"),
        ('{"price": 4200000000}', "4.2e9", True, "found 4200000000"),
    ],
)
def test_a_number_fact_is_judged_with_a_reason(summary, sought, kept, reason):
    value, unit = measure(sought)
    verdict = match_fact(summary, NumberFact(label="n", value=value, unit=unit))
    assert verdict.kept == kept
    assert verdict.reason == reason


@pytest.mark.parametrize(
    ("written", "kept"), [("$4.1bn", True), ("$4.3bn", True), ("$4.31bn", False)]
)
def test_a_tolerance_includes_its_ends(written, kept):
    fact = NumberFact(label="n", value=Decimal("4.2e9"), tolerance=Decimal("1e8"))
    assert match_fact(written, fact).kept is kept


@pytest.mark.parametrize(
    ("language", "summary", "unit"),
    [
        ("en-AU", "$5", "AUD"),
        ("es", "$5", "MXN"),
        ("de", "5 %", "Prozent"),
        ("fr", "5 emplois", "emploi"),
    ],
)
def test_the_language_says_what_a_unit_means(language, summary, unit):
    assert match_fact(summary, NumberFact(label="n", value=Decimal(5), unit=unit), language).kept


def test_evidence_is_in_the_summary_as_written():
    summary = "Pays&nbsp;**$4.2**\u00a0billion now."
    verdict = match_fact(summary, NumberFact(label="n", value=Decimal("4.2e9")))
    assert verdict.evidence == summary[slice(*verdict.span)] == "$4.2**\u00a0billion"
