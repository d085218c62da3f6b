import pytest

from grader.core.facts import RegexFact
from grader.matching import patterns
from grader.matching.match import match_fact
from grader.matching.patterns import check_pattern


@pytest.mark.parametrize(
    ("summary", "pattern", "evidence"),
    [
        ("HALDEN won", "halden|the buyer", "HALDEN"),
        ("**Halden** Freight", "Halden Freight", "Halden** Freight"),
        (
            "[Halden](https://example.com/x) Freight",
            "Halden Fr",
            "Halden](https://example.com/x) Fr",
        ),
        ("Moody’s", "Moody's", "Moody’s"),
        ("Moody's", "Moody’s", "Moody's"),
        ("Moody's", r"Moody\u2019s", "Moody's"),
        ("Moody’s", "Moody['’]s", "Moody’s"),
        ("Halden Freight", "Halden\u00a0Freight", "Halden Freight"),
        ("a 3–5 range", "3[-–]5", "3–5"),
        ("Cafe\u0301 Noir", "café noir", "Cafe\u0301 Noir"),
        ("Café Noir", "cafe\u0301 noir", "Café Noir"),
        ("ﬁnal oﬀer", "final offer", "ﬁnal oﬀer"),
        ("HAUPTSTRASSE", "Hauptstraße", "HAUPTSTRASSE"),
        ("CO₂ output", "CO2", "CO₂"),
        ('{"buyer": "Caf\\u00e9 Noir"}', "café", "Caf\\u00e9"),
        ('{"buyer": "Halden"}', "buyer", None),
        ("[Halden](https://example.com/maersk)", "maersk", None),
    ],
)
def test_a_pattern_sees_what_a_reader_sees(summary, pattern, evidence):
    verdict = match_fact(summary, RegexFact(label="p", pattern=pattern))
    assert verdict.kept == bool(evidence)
    assert verdict.evidence == (evidence or "")


@pytest.mark.parametrize(
    ("summary", "phrase", "kept"),
    [
        ("Halden's bid", "halden", True),
        ("the Haldenberg bid", "Halden", False),
        ("a party", "art", False),
        ("in C++ (v2)", "C++ (v2)", True),
        ("AxB", "A.B", False),
        ("14.2 and 4.25 and 4.2.1", "4.2", False),
        ("up 4.2.", "4.2", True),
        ("the port\nauthority", "port authority", True),
        ("a full time post", "full-time", True),
        ("Moody's said", "Moody’s", True),
        ("買い手は東京電力です", "東京電力", True),
        ("買い手はHaldenです", "Halden", True),
    ],
)
def test_a_phrase_matches_whole_words(summary, phrase, kept):
    assert match_fact(summary, RegexFact(label="p", pattern=phrase, literal=True)).kept is kept


@pytest.mark.parametrize(
    ("summary", "reason"),
    [
        ("Société Maritime won.", "found Société only"),
        ("Societe Generale won.", "found Societe Generale only"),
        ("The bank won.", "not found"),
    ],
)
def test_part_of_a_phrase_is_a_near_miss(summary, reason):
    verdict = match_fact(summary, RegexFact(label="p", pattern="the Société Générale"))
    assert verdict.kept is False
    assert verdict.reason == reason


def test_a_runaway_pattern_is_neither_kept_nor_lost(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_PATTERN_SECONDS", 0.05)
    verdict = match_fact("a" * 60 + "!", RegexFact(label="p", pattern="^(a|aa)+$"))
    assert verdict.kept is None
    assert "simplify" in verdict.reason


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("Halden(", "not a valid regular expression: missing \\)"),
        ("Halden|", "matches an empty text"),
        ("(Halden)?", "matches an empty text"),
        ("((a{1000}){1000}){1000}", "too large"),
        ("(" * 3000 + "a" + ")" * 3000, "nested too deeply"),
        ("a" * 10_001, "longer than 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_cannot_serve_is_refused(pattern, message):
    with pytest.raises(ValueError, match=message):
        check_pattern(pattern)


def test_counted_groups_side_by_side_do_not_multiply():
    pattern = r"(?:\w+\W+){50}|(?:\S+\s+){50}|(?:.*\n){10}"
    assert match_fact("word " * 50, RegexFact(label="long", pattern=pattern)).kept
