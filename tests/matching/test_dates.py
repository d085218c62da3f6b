import pytest

from grader.core.facts import DateFact
from grader.matching.match import match_fact
from grader.matching.scan import parse_period
from tests.matching.found import find_dates

SAME_DAY = {
    "en": """
        30 September 2027 | September 30, 2027 | Sept. 30, 2027 | sep 30 2027
        | September 30,2027 | 30th of September, 2027 | September the 30th, 2027
        | the 30th day of September 2027 | Thursday, 30 Sep. 2027 | 30-Sep-2027 | 30-Sep-27
        | Sep-30-27 | 30Sep2027 | 30/Sep/2027 | 30.Sep.2027 | Sep/30/2027 | 2027-Sep-30
        | 2027 September 30 | 30 Sep '27 | 2027-09-30 | 2027/9/30 | 2027.09.30
        | 2027-09-30T12:00:00Z | 9/30/2027 | 30/09/2027 | 9/30/27 | 30.09.2027 | 09-30-2027
        | 2027‑09‑30 | **30 September** 2027 | the thirtieth of September 2027
        | September thirtieth, twenty twenty-seven
        | September thirty, two thousand and twenty-seven | September 30 of 2027
        | 30ᵗʰ September 2027 | September 30 (Thursday), 2027 | 2027, September 30th
        | 30 September in 2027 | 2027 09 30""",
    "de": """
        30. September 2027 | 30. Sept. 2027 | 30.9.2027 | 30. 9. 2027 | 30.9.27
        | 30.September 2027 | dreißigsten September 2027 | 30. September des Jahres 2027
        | 30. September zweitausendsiebenundzwanzig""",
    "fr": "30 septembre 2027 | 30 sept. 2027 | trente septembre deux mille vingt-sept | 30/09/2027",
    "es": """
        30 de septiembre de 2027 | 30 de setiembre del 2027 | 30 sept. 2027
        | septiembre 30, 2027 | treinta de septiembre de dos mil veintisiete
        | 30 de septiembre del año 2027 | 30 de septiembre de 2.027""",
}
DATES = {
    "en": {
        "the end of September 2027": "2027-09",
        "mid-Sept. 2027, 10/2027 and 2027-11": "2027-09 2027-10 2027-11",
        "Sep '27": "2027-09",
        "Due 30 Sep 27.": "2027-09-30",
        "2027 Sep": "2027-09",
        "Q3 2027, 2027-Q4, 1Q28, Q2'28, Q3/28": "2027-Q3 2027-Q4 2028-Q1 2028-Q2 2028-Q3",
        "2027Q3": "2027-Q3",
        "3Q 2027": "2027-Q3",
        "Q3 FY27": "2027-Q3",
        "Q3FY2027": "2027-Q3",
        "FY2027 Q3": "2027-Q3",
        "third-quarter 2027 results": "2027-Q3",
        "the 3rd quarter of fiscal year 2027": "2027-Q3",
        "the third fiscal quarter of 2027": "2027-Q3",
        "the third quarter (Q3) of 2027": "2027-Q3",
        "2027's third quarter": "2027-Q3",
        "quarter one 2027": "2027-Q1",
        "2027-01-05/2027-02-06": "2027-01-05 2027-02-06",
        "Step 1 - March 2027": "2027-03",
        "June, 14 2027": "2027-06-14",
        "quarter 3, 2027": "2027-Q3",
        "the final quarter of 2027": "2027-Q4",
        "the first and second quarters of 2027": "2027-Q1 2027-Q2",
        "Q3-Q4 2027": "2027-Q3 2027-Q4",
        "H1 2027 and 2H27": "2027-H1 2027-H2",
        "the second half of 2027": "2027-H2",
        "the second half of March 2027": "2027-03",
        "by mid-2027, in FY28": "2027 2028",
        "2026/27": "2026 2027",
        "2026-2028": "2026 2028",
        "14–16 June 2027": "2027-06-14 2027-06-16",
        "June 14 to 16, 2027": "2027-06-14 2027-06-16",
        "June 1, 8 and 15, 2027": "2027-06-01 2027-06-08 2027-06-15",
        "between the 3rd and the 5th of May 2027": "2027-05-03 2027-05-05",
        "June 28 - July 2, 2027": "2027-06-28 2027-07-02",
        "from 28 June to 2 July 2027": "2027-06-28 2027-07-02",
        "from 28 June 2027 until 2 July": "2027-06-28 2027-07-02",
        "March, April and May 2027": "2027-03 2027-04 2027-05",
        "December to February 2027": "2026-12 2027-02",
        "In 2027 it closes, on 3 May of that year": "2027 2027-05-03",
        "In 2026, March 2027 seemed far": "2026 2027-03",
        "May twenty-first, 2027": "2027-05-21",
        "03/04/2027": "2027-03-04",
        "on 30 September": "",
        "It fell in May. 2027 was better": "2027",
        "It rose to 12. March 2027 was calm": "2027-03",
        "In March 2027 12 people left": "2027-03",
        "in March 2000 million were sold": "",
        "$2027, 2027%, 2,027, 2027 km, A2027, the 1990s, version 1.2.27": "",
        "29 February 2027": "2027-02",
    },
    "en-GB": {"03/04/2027": "2027-04-03"},
    "de": {
        "03.04.2027": "2027-04-03",
        "vom 3. bis zum 5. Mai 2027": "2027-05-03 2027-05-05",
        "14.–16.06.2027": "2027-06-14 2027-06-16",
        "im dritten Quartal 2027": "2027-Q3",
        "im 3. Quartal des Geschäftsjahres 2027": "2027-Q3",
        "III. Quartal 2027": "2027-Q3",
        "in der zweiten Jahreshälfte 2027": "2027-H2",
        "1. Hj. 2027": "2027-H1",
        "Ende Jänner 2027": "2027-01",
    },
    "fr": {
        "le 1er août 2027": "2027-08-01",
        "le premier fevrier 2027": "2027-02-01",
        "le sept mai 2027": "2027-05-07",
        "le dix-sept mai 2027": "2027-05-17",
        "le vingt et un mai 2027": "2027-05-21",
        "4 trimestre 2027": "2027-Q4",
        "du 3 au 5 mai 2027": "2027-05-03 2027-05-05",
        "au 3e trimestre 2027, au T4 2027": "2027-Q3 2027-Q4",
        "au second semestre de l'année 2027": "2027-H2",
    },
    "es": {
        "el 1.º de mayo de 2027": "2027-05-01",
        "el primero de mayo de 2027": "2027-05-01",
        "del 3 al 5 de mayo de 2027": "2027-05-03 2027-05-05",
        "entre el 3 y el 5 de mayo de 2027": "2027-05-03 2027-05-05",
        "el tercer trimestre de 2027": "2027-Q3",
        "3T 2027, 2028-T1": "2027-Q3 2028-Q1",
        "el primer semestre del 2027": "2027-H1",
    },
    "pl": {"30.09.2027": "2027-09-30", "30 września 2027": "2027-09-30"},
}


def periods(text, language):
    return " ".join(str(date.period) for date in find_dates(text, language))


@pytest.mark.parametrize(
    ("language", "text"),
    [(language, form.strip()) for language, forms in SAME_DAY.items() for form in forms.split("|")],
)
def test_a_day_is_read_in_any_spelling(language, text):
    assert periods(f"({text}).", language) == "2027-09-30"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [(language, *row) for language, table in DATES.items() for row in table.items()],
)
def test_dates_are_read_at_their_precision(language, text, expected):
    assert periods(text, language) == expected


@pytest.mark.parametrize(
    ("summary", "sought", "kept", "reason"),
    [
        ("On 30 September 2027.", "2027-09", True, "found 30 September 2027"),
        ("On 30 September 2027.", "2027-Q3", True, "found 30 September 2027"),
        ("In Q3 2027.", "2027-H2", True, "found Q3 2027"),
        ("In H2 2027.", "2027", True, "found H2 2027"),
        ("In H2 2027.", "2027-Q3", False, "found H2 2027, which is less exact"),
        ("In Q3 2027.", "2027-09", False, "found Q3 2027, which is less exact"),
        ("By the end of Sep 2027.", "2027-09-30", False, "found Sep 2027, which is less exact"),
        ("In 2027, or 1 October 2027.", "2027-09-30", False, "found 2027, which is less exact"),
        ("On 30 September.", "2027-09-30", False, "found 30 September, with no year"),
        ("On 30 September 2028.", "2027-09-30", False, "found 30 September 2028"),
        ("On 03/04/2027.", "2027-04-03", False, "found 03/04/2027, which reads as 2027-03-04"),
        ("It may close.", "2027-05", False, "not found"),
        ("Founded in 1984.", "2027-05", False, "not found"),
    ],
)
def test_a_date_fact_is_judged_with_a_reason(summary, sought, kept, reason):
    verdict = match_fact(summary, DateFact(label="d", value=parse_period(sought)))
    assert verdict.kept == kept
    assert verdict.reason == reason
