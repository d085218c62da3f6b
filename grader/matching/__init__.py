"""Facts that need no model: numbers, dates and patterns, with a guard against negation."""

from grader.matching.language import language_warning
from grader.matching.match import SourceDocument, match_fact
from grader.matching.patterns import check_pattern
from grader.matching.scan import DateMention, NumberMention, find_dates, find_numbers
from grader.matching.unsupported import unsupported_values
from grader.matching.values import normalise_unit, parse_number, parse_period

__all__ = [
    "DateMention",
    "NumberMention",
    "SourceDocument",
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
