"""The kinds of piece that a date in words is made of, and the grammar that joins them."""

import re
from enum import StrEnum


class Piece(StrEnum):
    """Each kind is one letter, so that a regular expression can search a row of pieces."""

    YEAR = "a"  # 2027
    SHORT_YEAR = "b"  # the 27 of "FY27" or "Sep '27"
    POSSIBLE_YEAR = "c"  # a year only beside a month: "2.027", "twenty twenty-seven"
    MONTH = "d"
    QUARTER = "e"  # "Q3", "third quarter"
    HALF = "f"  # "H1", "first half"
    DAY = "g"  # 1 to 31
    ORDINAL = "h"  # "3rd", "third"
    TWO_DIGITS = "i"  # 0, or 32 to 99
    WEEKDAY = "j"
    FISCAL = "k"
    SAME_YEAR = "l"  # "that year"
    LAST = "m"
    OF = "n"  # also "the"
    TO = "o"  # also "and"
    IN = "p"
    DASH = "q"  # also a slash, or a dot with no space beside it
    SPACED_DASH = "r"
    COMMA = "s"
    OPENING_BRACKET = "t"
    CLOSING_BRACKET = "u"
    MARKED_YEAR = "w"  # with the word or dot that follows it where it opens a date
    GAP = "v"  # any other words


# Regular expressions whose symbols are pieces and other rules.
_RULES = {
    "ANY_DAY": "DAY | ORDINAL",
    "ANY_YEAR": "YEAR | SHORT_YEAR | POSSIBLE_YEAR",
    "PART_OF_YEAR": "MONTH | QUARTER | HALF",
    "MARK": "DASH | SPACED_DASH | COMMA",
    "ASIDE": "OPENING_BRACKET (WEEKDAY | QUARTER | HALF) CLOSING_BRACKET",
    # ", 2027", "of fiscal 2027", "of that year"
    "THEN_YEAR": "ASIDE? (MARK? OF{0,3} | IN) FISCAL? OF? ANY_YEAR | COMMA? OF? SAME_YEAR",
    "THEN_MONTH": "DASH? OF{0,2} MONTH",
    "LISTED_DAYS": "(COMMA ANY_DAY){0,5}",
    "UNTIL": "(DASH | SPACED_DASH | TO) OF? WEEKDAY? COMMA?",  # "to Friday,"
    "EARLIER_DAYS": "ANY_DAY LISTED_DAYS UNTIL OF?",  # the "3, 4 and" of "3, 4 and 5 May"
    "LATER_DAYS": "LISTED_DAYS COMMA? UNTIL ANY_DAY (?!THEN_MONTH)",  # the "to 5" of "May 3 to 5"
    "DASHED_DAY": "(DASH | SPACED_DASH) ANY_DAY (?!THEN_MONTH)",  # the "-5" of "May 3-5"
    "DAY_MONTH_SHORT_YEAR": "ANY_DAY DASH MONTH DASH (DAY | TWO_DIGITS)",  # "30-Sep-27"
    "MONTH_DAY_SHORT_YEAR": "MONTH DASH ANY_DAY DASH (DAY | TWO_DIGITS)",  # "Sep-30-27"
    "PART_SHORT_YEAR": "PART_OF_YEAR DASH TWO_DIGITS",  # "Sep-99"
}
# The first form that fits is taken.
_FORMS = (
    "YEAR DASH MONTH DASH ANY_DAY",  # "2027-Sep-30"
    "MARKED_YEAR COMMA? ANY_DAY OF? MONTH",  # "2027. gada 30. septembris"
    "MARKED_YEAR COMMA? (MONTH ANY_DAY? | QUARTER | HALF)?",  # "2027. szeptember 30."
    "YEAR COMMA? MONTH ANY_DAY (?!THEN_YEAR)",  # "2027, September 30"
    "DAY_MONTH_SHORT_YEAR",
    "MONTH_DAY_SHORT_YEAR (?!THEN_YEAR)",
    "EARLIER_DAYS? ANY_DAY DASH? OF{0,3} MONTH (?!ANY_DAY THEN_YEAR) THEN_YEAR?",  # "3rd of May"
    "MONTH COMMA ANY_DAY THEN_YEAR",  # "May, 3 2027"
    "MONTH DASH? OF? ANY_DAY (LATER_DAYS? THEN_YEAR | DASHED_DAY)?",  # "May 3, 2027"
    "PART_OF_YEAR THEN_YEAR",  # "Q3 2027"
    "PART_SHORT_YEAR",
    "FISCAL? (YEAR | SHORT_YEAR) MARK? OF? FISCAL? (QUARTER | HALF) (?!THEN_YEAR)",  # "FY27 Q3"
    "YEAR DASH? MONTH (?!DASH? ANY_DAY | THEN_YEAR)",  # "2027 May"
    "PART_OF_YEAR",
    "FISCAL? YEAR",
    "FISCAL SHORT_YEAR",
)


def _expanded(rule: str) -> str:
    def symbol(name: re.Match[str]) -> str:
        return f"({_expanded(_RULES[name[0]])})" if name[0] in _RULES else Piece[name[0]]

    return re.sub(r"[A-Z_]+", symbol, rule)


def _pattern(*rules: str) -> str:
    """Returns a regular expression as text, so that only a run that reads dates compiles it."""
    source = _expanded("|".join(rules)).replace(" ", "")
    return re.sub(r"\((?!\?)", "(?:", source)


WORDED_DATE = _pattern(*_FORMS)
DATE_WITH_SHORT_YEAR = _pattern("DAY_MONTH_SHORT_YEAR", "MONTH_DAY_SHORT_YEAR", "PART_SHORT_YEAR")
LINK_BETWEEN_DATES = _pattern("(COMMA? TO | MARK) OF? WEEKDAY? COMMA? OF?")  # "March to June"
