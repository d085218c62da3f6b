import datetime
from decimal import Decimal

import pytest

from grader.config.fixtures import load_fixtures, parse_fact
from grader.core.facts import ClaimFact, DateFact, NumberFact, Period, RegexFact


@pytest.fixture
def fact_in_yaml(tree_of):
    def load(written, language="en"):
        tree = tree_of({"a.yml": f"text: A document.\nmustKeep:\n  - {written}\n"})
        return load_fixtures(tree, "a.yml", language=language)[0].must_keep[0]

    return load


@pytest.mark.parametrize(
    ("written", "language", "value", "unit"),
    [
        ("4.2e9", "en", "4200000000", None),
        ("'4.2e9'", "en", "4200000000", None),
        ("$4.2bn", "en", "4200000000", "USD"),
        ("4,200", "en", "4200", None),
        ("4_200", "en", "4200", None),
        ("12.5%", "en", "12.5", "%"),
        ("-0.1", "en", "-0.1", None),
        ("0", "en", "0", None),
        ("12345678901234567.891", "en", "12345678901234567.891", None),
        ("1.234", "de", "1.234", None),
        ("4,2 Mrd. €", "de", "4200000000", "EUR"),
    ],
)
def test_a_number_is_exact_however_it_is_written(fact_in_yaml, written, language, value, unit):
    fact = fact_in_yaml(f"kind: number\n    value: {written}", language)
    assert (fact.value) == (Decimal(value))
    assert (fact.unit) == (unit)


@pytest.mark.parametrize(
    ("written", "margin"),
    [("0.1", "0.1"), ("2%", "4"), ("± 2 %", "4"), ("+/-5", "5"), ("$1k", "1000"), ("~", "0")],
)
def test_a_tolerance_is_absolute_or_relative(fact_in_yaml, written, margin):
    assert fact_in_yaml(
        f"{{value: -200, kind: number, tolerance: {written}}}"
    ).tolerance == Decimal(margin)


@pytest.mark.parametrize(
    ("written", "period"),
    [
        ("2027-09-30", Period(2027, 9, 30)),
        ("30 September 2027", Period(2027, 9, 30)),
        ("2027-09-30T00:00:00Z", Period(2027, 9, 30)),
        ("Q3 2027", Period(2027, quarter=3)),
        ("2027-09", Period(2027, 9)),
        ("2027", Period(2027)),
    ],
)
def test_a_date_has_the_precision_that_was_written(fact_in_yaml, written, period):
    assert fact_in_yaml(f"kind: date\n    value: {written}").value == period


@pytest.mark.parametrize("written", ["no", "1.10", "010", "12:30", "2024-01-02", "True", "1e3"])
def test_yaml_scalars_keep_their_text_as_labels_patterns_and_phrases(fact_in_yaml, written):
    fact = fact_in_yaml(f"label: {written}\n    pattern: {written}")
    assert fact == RegexFact(label=written, pattern=written)
    assert fact_in_yaml(written) == RegexFact(label=written, pattern=written, literal=True)


@pytest.mark.parametrize(
    ("data", "fact"),
    [
        (" C++  (v2) ", RegexFact(label="C++ (v2)", pattern="C++ (v2)", literal=True)),
        ({"label": "a", "phrase": "b."}, RegexFact(label="a", pattern="b.", literal=True)),
        ({"kind": "regex", "phrase": "b."}, RegexFact(label="b.", pattern="b.", literal=True)),
        ({"pattern": "a|b\n"}, RegexFact(label="a|b", pattern="a|b")),
        ({"text": "It\nrains."}, ClaimFact(label="It rains.", text="It rains.")),
        ({"value": 0.1}, NumberFact(label="0.1", value=Decimal("0.1"))),
        (
            {"value": Decimal(2027), "unit": "$"},
            NumberFact(label="2,027 USD", value=Decimal(2027), unit="USD"),
        ),
        (
            {"value": "5 jobs", "unit": "job"},
            NumberFact(label="5 job", value=Decimal(5), unit="job"),
        ),
        ({"value": "Q3 2027"}, DateFact(label="2027-Q3", value=Period(2027, quarter=3))),
        (
            {"kind": "date", "value": datetime.date(2027, 9, 30)},
            DateFact(label="2027-09-30", value=Period(2027, 9, 30)),
        ),
        (
            {"Label": "a", "KIND": "Regex", "pattern": "b", "Negation": "no", "min_rate": "80%"},
            RegexFact(label="a", pattern="b", negation=False, min_rate=0.8),
        ),
    ],
)
def test_a_label_and_an_evident_kind_may_be_left_out(data, fact):
    assert parse_fact(data) == parse_fact(fact) == fact


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"value": 2027}, "'value' could be a number or a date; add 'kind"),
        ({"pattern": "a", "text": "b"}, "needs exactly one of 'pattern', 'phrase',"),
        ({"label": "a"}, "fact 'a': needs exactly one of"),
        ({"kind": "regexp"}, "not 'regexp'; did you mean 'regex'?"),
        ({"kind": "regex"}, "needs exactly one of"),
        ({"kind": "regex", "patern": "a"}, "unknown key 'patern'; did you mean 'pattern'?"),
        ({"patern": "a"}, "unknown key 'patern'; did you mean 'pattern'?"),
        ({"Revenue": "up 5%"}, "put a phrase that holds ': ' in quotes"),
        ({"pattern": "(a"}, "'pattern' cannot be read: "),
        ({"pattern": "\bcat\b"}, 'the control character that "\\b" means inside quotes'),
        ({"pattern": "/cat/i"}, "'pattern' is written without slashes or flags"),
        ({"pattern": ["0-9"]}, "'pattern' must be text, not a list"),
        ({"pattern": " "}, "'pattern' is empty"),
        ({"pattern": "a", "minRate": 80}, "'minRate' must be from 0 to 1, as 0.8 or '80%'"),
        ({"pattern": "a", "negation": "maybe"}, "'negation' must be true or false, not 'maybe'"),
        ({"pattern": "a", "minRate": 1, "min_rate": 1}, "duplicate key 'min_rate'"),
        ({"kind": "number", "value": True}, "'value' cannot be read: 'True' is not a number"),
        ({"kind": "number", "value": float("nan")}, "'value' cannot be read: "),
        ({"kind": "number", "value": "lots"}, "'value' cannot be read: "),
        ({"kind": "number", "value": "1e999"}, "'value' has more than 100 digits"),
        ({"kind": "number", "value": "$5", "unit": "EUR"}, "'value' is in USD, but 'unit' is EUR"),
        ({"kind": "number", "value": 5, "tolerance": -1}, "'tolerance' must be zero or more"),
        ({"kind": "date", "value": "2027-02-30"}, "'value' cannot be read: "),
        ({"kind": "date", "value": "03/04/2027"}, "'value' cannot be read: "),
        ({"kind": "date", "value": "2027", "unit": "USD"}, "only a number has a 'unit'"),
        ({"kind": "claim", "pattern": "a"}, "a fact of the kind claim has no 'pattern'"),
        ({"kind": "date", "text": "a"}, "a fact of the kind date has no 'text'"),
        ({"value": "lots"}, "'value' is not plainly a number or a date"),
        ("", "the phrase is empty"),
        (None, "the phrase must be text, not nothing"),
    ],
)
def test_a_wrong_or_ambiguous_fact_gets_one_problem(data, cause, refusal):
    message = refusal(parse_fact, data)
    assert cause in message
    assert "\n" not in message


@pytest.mark.parametrize(
    ("written", "language", "cause"),
    [
        ("{kind: number, value: 4,200}", "en", "a value with a comma goes in quotes"),
        ("{kind: number, value: 4.200}", "de", "'4.200' is ambiguous; write 4200 or 4.2"),
        ("Café invoice #42", "en", "ends at 'Café invoice', as ' #' starts a comment"),
    ],
)
def test_yaml_that_silently_means_something_else_is_refused(
    fact_in_yaml, refusal, written, language, cause
):
    message = refusal(fact_in_yaml, written, language)
    assert message.startswith("a.yml:3: ")
    assert cause in message
