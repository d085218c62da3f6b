"""Times of day: "14:30", "9 a.m.", "8.45pm", "14h30", "14 Uhr", "午後3時"."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.matching.language import Language
from grader.matching.tokens import Tokens

_CLOCK = re.compile(
    r"""(?P<hour>[01]?\d|2[0-4]) (?:
      :(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?(?!,?\d)
    | h(?P<french>[0-5]\d)(?!\w)
    | [ ]?(?:時(?!間)|시(?!간)|点(?=[钟半整]|\d\d?分))
      (?:[ ]?(?P<marked>[0-5]?\d)[分분]|(?P<half>半|[ ]?반))?
    | (?<=\d\d)(?P<military>[0-5]\d)(?=[ ]?h)
    | (?P<bare>(?:\.(?P<dotted>[0-5]\d))?(?![.,]?\d))
    )""",
    re.VERBOSE,
)


class Clock(NamedTuple):
    time: datetime.time
    first: int
    end: int


def read_clock(tokens: Tokens, index: int, language: Language) -> Clock | None:
    """Returns the time that starts at a token. In "9-11am", the first hour shares the "am"."""
    found = _CLOCK.match(tokens.text, tokens.starts[index])
    if not found:
        return None
    end = index + 1 if found.end() == tokens.ends[index] else tokens.touched(found.span()).stop
    is_near_word = not language.clock_openers.isdisjoint(tokens.words[max(0, index - 3) : end + 5])
    if found["bare"] is not None and not is_near_word:
        return None
    word = language.clock_words.at(tokens, end) or _led_word(tokens, index, end, language)
    half, end = word or (_shared_half(tokens, end, language), end)
    if (found["bare"] is not None or found["military"]) and not half:
        return None
    hour = int(found["hour"])
    minute = 30 if found["half"] else int(_minute(found))
    if (lead := language.hour_leads.before(tokens, index)) and lead[0] != "hour":
        half = lead[0]
    if half in ("am", "pm") and hour <= 12:
        hour = hour % 12 + 12 * (half == "pm")
    return Clock(datetime.time(hour % 24, minute), index, end)


def _led_word(tokens: Tokens, index: int, end: int, language: Language) -> tuple[str, int] | None:
    """Reads what is a time only after a word such as "at": "at 4 in the afternoon", "kl. 14"."""
    start = index - (tokens.words[index - 1] == ".")
    word = language.led_clock_words.at(tokens, end)
    lead = language.hour_leads.before(tokens, start)
    if not word:
        is_count = tokens.is_word(end) or tokens.words[end] == "%"
        is_time = lead and (not is_count or len(tokens.words[index]) > 3)
        return ("hour", end) if is_time else None
    digits = tokens.words[index]
    is_led = lead or language.clock_leads.before(tokens, start) or re.fullmatch(r"0\d+", digits)
    if word[0] == "military" and not re.fullmatch(r"\d{4}", digits):
        return None  # "peaks at 2 hours"
    return word if is_led else None


def _minute(found: re.Match[str]) -> str:
    return next(filter(None, found.group("minute", "french", "marked", "dotted", "military")), "0")


def _shared_half(tokens: Tokens, link: int, language: Language) -> str | None:
    words = tokens.words
    is_between = words[link] in language.conjunctions and words[link - 2] in language.range_openers
    if not (words[link] == "-" or words[link] in language.range_words or is_between):
        return None
    if not tokens.is_digits(link + 1) or words[link - 2] in language.months:
        return None
    word = language.clock_words.at(tokens, link + 2 + 2 * (words[link + 2] == ":"))
    return word[0] if word else None


def clocks(tokens: Tokens, places: range, language: Language) -> Iterator[Clock]:
    done = 0
    for index in places:
        if index < done or tokens.words[index - 1] == "+":  # a zone's offset
            continue
        if hour := language.named_hours.get(tokens.words[index]):
            yield Clock(datetime.time(hour % 24), index, index + 1)
        elif tokens.is_digits(index) and (clock := read_clock(tokens, index, language)):
            done = clock.end + (tokens.is_hyphen(clock.end) and tokens.words[index - 1] == "t") * 4
            yield clock
