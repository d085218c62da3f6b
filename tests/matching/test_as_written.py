"""After each summary stand the facts that it keeps (+) and those that it does not (-)."""

import re
from decimal import Decimal

import pytest

from grader.core.facts import DateFact, NumberFact, RegexFact
from grader.matching.match import match_fact
from grader.matching.scan import normalise_unit, parse_period
from grader.matching.unsupported import unsupported_values

TABLES = r"""
    Site | Sales ($m) ; Oslo | 4.2               => +4.2e6 USD, -4.2, -4.2e6 EUR
    Site | Sales (€ billions) ; Oslo | **1.5**   => +1.5e9 EUR
    Site | Cost, £'000 ; Oslo | (250)            => +-250000 GBP, -250 GBP
    Site | Sales (in thousands) ; Oslo | $12     => +12000 USD, -12 USD
    Site | Sales (USD m) ; Oslo | 4.2bn          => +4.2e9 USD
    Site | Sales ($m) ; Oslo | 3-5               => +3e6 USD, +5e6 USD
    Site | Sales ($m) | Growth ; Oslo | 4 | 12%  => +12 %, -12e6
    Site | Margin (%) | Depth (m) ; Oslo | 8 | 14 => +8 %, +14 m, -14e6, -14 %
    Site | Jobs cut | Ships ; Oslo | 220 | 3     => +220 jobs, -3 jobs
    Site | Cost per kg ($) ; Oslo | 7            => +7 USD, -7 kg
    Site | Cases per million ; Oslo | 7          => +7, -7e6
    Site | Sales, last 12 months ; Oslo | 7      => -7 months
    Site | Sales (₹ crore) ; Pune | 45           => +4.5e8 INR
    Drug | Dose (mg/kg) ; Heparin | 2            => +2 mg/kg, -2 mg
    Item | 2026 | 2027 ; Sales ($bn) | 3 | 4     => +3e9 USD, +4e9 USD, +2027
    $ millions | 2027 ; Sales | 310 ; Staff | 90 ; EPS | 1.2 => +3.1e8 USD, +90 staff, -1.2e6
    Item | Amount | Currency ; Fee | 300 | CHF   => +300 CHF, -300 USD
    Item | Year | Sum ; Sales ($m) | 2027 | 5    => +5e6 USD, -2.027e9
    Site | Note ($m) ; Oslo | up in 3 regions    => +3, -3e6
    site | revenue_usd_m ; Oslo | 4.2            => +4.2e6 USD, -4.2
    Item | 2027 ; Net loss | $40m                => +-4e7 USD
    Carrier | Claims | Fines ; Halden | None | No => +"Halden"
    Carrier | Outlook ; Halden | Negative        => +"Halden"
    Sign | Since | Present? ; Fever | May | No   => -"fever"
    Field | Details ; Allergies | None           => -"allergies"
"""
TEXTS = r"""
    Figures in $ millions:\n\nSite | Sales\n--- | ---\nOslo | 4.2 => +4.2e6 USD
    {"revenue_usd_millions": 4.2, "growthPct": 12}      => +4.2e6 USD, -4.2, +12 %, -12 USD
    {"price_usd_m": "310", "height_m": 40}              => +3.1e8 USD, +40 m, -4e7
    {"value": 4.2, "unit": "billion EUR", "year": 2027} => +4.2e9 EUR, -4.2, -2.027e12
    {"dose": 5, "dose_unit": "mg", "weight": 70}        => +5 mg, -70 mg
    {"currency": "GBP", "lines": [{"total": 90, "qty": 3}]} => +90 GBP, -3 GBP
    [{"sum": 1, "currency": "USD"}, {"sum": 2, "currency": "EUR"}] => +2 EUR, -2 USD
    {"sales_eur_bn": {"q1": 2, "q2": [3]}}              => +2e9 EUR, +3e9 EUR
    {"newHires": 35, "note_usd": "about 9 ships"}       => +35 hires, -35 jobs, -9 USD
    Sure:\n{"sites": [120,340], "buyer": "Caf\u00e9"}\nDone. => +340, -120340, +"Café", -"buyer"
    Here it is: {"fee_eur": 5} Halden pays.             => +5 EUR, +"Halden"
    It sets `{"timeout": 30}` by default.               => +"timeout"
    [1] Halden wins 3 ships.                            => -1, +3
    Sales rose [2, 5][14] and fell[^3] [7-9].           => -2, -5, -14, -3, -9
    It rose【4:0†report 12.pdf】 by 8 [6](https://x.org). => -4, -12, -6, +8
    It rose<sup>2</sup> (Source 3) [doc4] (p. 17).      => -2, -3, -4, -17
    It sold [450 ships](https://x.org) (12 in May).     => +450, +12
    Open 9-11am, from 2 to 4 p.m. and at 6 o'clock.     => -9, -11, -2, -4, -6
    By 10.30 PM, 12 amps and 5 PMs were left.           => -10.3, +12, +5
    It rose by $12\%$ to $\$4.2\text{ billion}$.        => +12 %, -12 USD, +4.2e9 USD
    About \(3.1 \times 10^{6}\) cells, or $1{,}250$.    => +3.1e6, +1250, -1250 USD
    Give $5\,\mu\text{g}$ at $37^\circ C$ to $\frac{3}{4}$. => +5 mcg, +37 °C, +0.75
    It costs $5-$10, or $7 and 8\% more in US$ terms.   => +5 USD, +10 USD, +7 USD
    Pay is ₹7.5L, INR 12 L or ₹2Cr for a 40L tank.      => +750000 INR, +1.2e6 INR, +2e7 INR, +40 l, -4e6
    Rates rose 0.25%p to 3% p.a. (5% p < 0.05).         => +0.25 pp, -0.25 %, +3 %, +5 %, +25 bp
    The net loss widened to $40m.                       => +-4e7 USD, +4e7 USD
    It had €3m in losses and a deficit of -€2m.         => +-3e6 EUR, +2e6 EUR, +-2e6 EUR
    Net income: ($40M). Sales fell to $9m.              => -4e7 USD, --9e6 USD
    She gained 12 pounds. He paid 30 pounds.            => +12 lb, -12 GBP, +30 GBP, -30 lb
    A 200-pound fine for 50 pounds of fish.             => +200 GBP, -200 lb, -50 GBP
    Give 20 mg/day, or 3 mg per kg daily.               => +20 mg, +20 mg/day, -20 mg/week, -3 mg, +3 mg/kg
    Take 40 mg, with glucose under 110 mg/dL.           => -40 mg/day, -110 mg, +110 mg/dl
    It does 5 m/s or 60 km an hour, on 9 cm².           => -5 m, +5 m/s, +60 km/h, -60 km, -9 cm
    A 5 mW laser, a 7 MW plant and a 9 mw one.          => +5 mW, -5 MW, +7 MW, -7 mW, +9 MW
    Links of 100 Mbps move 12 MB/s, or 8 Gb.            => +100 Mb/s, -100 MB/s, -12 Mbps, -8 GB
    Use 25 μg, 50 micrograms or 75mcg.                  => +25 ug, +50 µg, +75 micrograms, -25 mg
    Closing 4 plants puts jobs at risk: 450 sales jobs. => -4 jobs, +4 plants, +450 jobs
    A 14-day workers strike by 20 foot soldiers.        => -14 workers, +20 soldiers
    Guidance for FY2025-26 holds.                       => +@FY26, +@FY2025-26, -@2025, -26
    In H1 FY25/26 and the 2027–28 financial year.       => +@2026-H1, +@2028, -@2027
    In Q3 2011-12 and fiscal 2029-2030.                 => +@2012-Q3, -@2011-12, +@2030
    It starts on 1 June 2027 at 2 p.m.                  => +@2027-06-01T14:00, -@2027-06-01T02:00, +@2027-06-01
    From 09:30 on 1 June 2027 to 2 June 2027 at noon.   => +@1 June 2027 at 9.30am, -@2027-06-01 12:00, +@2027-06-02 12:00
    It starts on 1 June 2027. We meet at 14:00.         => -@2027-06-01T14:00
    Due 2027-06-01T14:00:00-05:00.                      => +@2027-06-01T14:00:00-05:00, -@2027-06-01T05:00
    Gout without tophi, eczema, and a hip repair.       => -"tophi", +"eczema", +"hip repair"
    A cough with no fever, chills or rash.              => -"fever", -"chills", -"rash"
    He presented with no fever, chills and rash.        => -"chills"
    Halden has no debt (see the note on Norrvik         => -"debt", +"Norrvik"
    No recurrence, appendectomy in 2015.                => -"recurrence", +"appendectomy"
    No jobs will go as Halden Freight expands abroad.   => +"Halden"
    The resolution of the claim took $2m.               => +2e6 USD, +"claim"
    Halden was excluded from the index.                 => +"Halden"
"""


def table(rows):
    header, *body = (f"| {row.strip()} |" for row in rows.split(";"))
    return "\n".join([header, "|---" * (header.count("|") - 1) + "|", *body])


def fact_of(written):
    if written[0] == '"':
        return RegexFact(label="f", pattern=written.strip('"'), literal=True)
    if written[0] == "@":
        return DateFact(label="f", value=parse_period(written[1:]))
    value, _, unit = written.partition(" ")
    return NumberFact(label="f", value=Decimal(value), unit=normalise_unit(unit) if unit else None)


def rows(lines, written_as):
    for line in lines.strip().splitlines():
        text, facts = map(str.strip, line.split("=>"))
        yield written_as(text), facts.split(", ")


@pytest.mark.parametrize(
    ("summary", "facts"),
    [*rows(TABLES, table), *rows(TEXTS, lambda text: re.sub(r"\\n", "\n", text))],
)
def test_a_summary_is_read_as_it_is_meant(summary, facts):
    found = [f"{'-+'[match_fact(summary, fact_of(fact[1:])).kept]}{fact[1:]}" for fact in facts]
    assert found == facts


@pytest.mark.parametrize(
    ("language", "summary", "fact", "kept"),
    [
        ("de", table("Werk | Umsatz (Mio. €) ; Kiel | 4,2"), "4.2e6 EUR", True),
        ("fr", table("Site | Ventes en millions d'euros ; Lyon | 4,2"), "4.2e6 EUR", True),
        ("ja", table("拠点 | 売上(億円) ; 東京 | 45"), "4.5e9 JPY", True),
        ("ja", table("拠点 | 売上(百万円) ; 千葉 | 45"), "4.5e7 JPY", True),
        ("de", "Es waren 5 am Montag um 14 Uhr.", "5", True),
        ("de", "Es waren 5 am Montag um 14 Uhr.", "14", False),
        ("fr", "Le 1er juin 2027 à 14h30.", "@2027-06-01T14:30", True),
        ("ja", "2027年6月1日午後2時30分に開始。", "@2027-06-01T14:30", True),
        ("ja", "百万円を払う。", "1e6 JPY", True),
        ("ko", "기준금리를 0.25%p 올렸다.", "0.25 pp", True),
    ],
)
def test_so_is_one_in_another_language(language, summary, fact, kept):
    assert match_fact(summary, fact_of(fact), language).kept == kept


@pytest.mark.parametrize(
    ("summary", "fact", "reason", "evidence"),
    [
        ("It rose by $12\\%$.", "12 %", "found 12%", "12\\%"),
        ('Done:\n{"fee_eur": 75}', "75 EUR", "found 75", "75"),
        (
            "On 1 June 2027 at 2am.",
            "@2027-06-01T14:00",
            "found 1 June 2027, but at 02:00",
            "1 June 2027",
        ),
        (
            "On 1 June 2027.",
            "@2027-06-01T14:00",
            "found 1 June 2027, with no time of day",
            "1 June 2027",
        ),
    ],
)
def test_the_evidence_is_what_the_model_wrote(summary, fact, reason, evidence):
    verdict = match_fact(summary, fact_of(fact))
    assert verdict.reason == reason
    assert summary[slice(*verdict.span)] == evidence


def test_a_table_supports_the_prose_that_says_the_same():
    document = table("Site | Sales ($m) ; Oslo | 4.2")
    summary = "Oslo sold $4.2 million [3] by 9am, and not $4.2 billion."
    assert [passage.text for passage in unsupported_values(document, summary)] == ["$4.2 billion"]
    assert unsupported_values("Oslo sold $4.2 million.", document) == []


def test_a_time_needs_a_day():
    with pytest.raises(ValueError, match="is not a date"):
        parse_period("June 2027 at 2 pm")


def test_a_day_in_digits_and_one_in_words_support_each_other():
    assert unsupported_values("Due on March 14.", '{"due": "03/14"}') == []
    assert unsupported_values("Due 3/14.", "It is due on March 14.") == []
    assert [passage.text for passage in unsupported_values("Due on March 14.", "Due 3/15.")] == [
        "3",
        "15",
    ]
