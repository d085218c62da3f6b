"""What the scanners find in a text."""

from grader.matching.scan import scan


def find_numbers(text, language="en"):
    return scan(text, language).numbers


def find_dates(text, language="en"):
    """Returns the dates that have a year."""
    return [date for date in scan(text, language).dates if date.period.year]
