"""Facts that need no model: numbers, dates and patterns, with a guard against negation."""

from grader.grade.matching.language import language_warning
from grader.grade.matching.match import match_fact
from grader.grade.matching.patterns import check_pattern
from grader.grade.matching.scan import DateMention, NumberMention, find_dates, find_numbers
from grader.grade.matching.unsupported import unsupported_values
from grader.grade.matching.values import normalise_unit, parse_number, parse_period

__all__ = [
    "DateMention",
    "NumberMention",
    "check_pattern",
    "find_dates",
    "find_numbers",
    "language_warning",
    "match_fact",
    "normalise_unit",
    "parse_number",
    "parse_period",
    "unsupported_values",
]
