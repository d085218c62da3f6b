"""Times of day: "14:30", "9 a.m.", "8.45pm", "14h30", "14 Uhr", "午後3時"."""

import re
from collections.abc import Iterator

from grader.matching.tokens import Tokens

_CLOCK = re.compile(
    r"""(?P<hour>[01]?\d|2[0-4]) (?:
      :([0-5]\d)(?::[0-5]\d(?:\.\d+)?)?(?!,?\d)
    | h([0-5]\d)(?!\w)
    | [ ]?(?:時(?!間)|시(?!간)|点(?=[钟半整]|\d\d?分))
      (?:[ ]?([0-5]?\d)[分분]|(?P<half>半|[ ]?반))?
    | (?<=\d\d)(?P<military>[0-5]\d)(?=[ ]?h)
    | (?:\.([0-5]\d))?(?![.,]?\d)(?P<bare>)
    )""",
    re.VERBOSE,
)


def read_clock(tokens: Tokens, index: int) -> tuple[str, int] | None:
    """Returns the time that starts at a token, as "14:30", and the token after it."""
    found, language = tokens.match(_CLOCK, index), tokens.language
    if not found:
        return None
    end = tokens.after(found.end())
    needs_word = found.lastgroup in ("bare", "military")
    if needs_word and language.clock_openers.isdisjoint(tokens.words[max(0, index - 3) : end + 5]):
        return None
    word = language.clock_words.at(tokens, end) or _led_word(tokens, index, end)
    half, end = word or (_shared_half(tokens, end), end)
    if needs_word and not half:
        return None
    hour = int(found["hour"])
    minute = 30 if found["half"] else int("".join(found.groups("")[1:]) or 0)
    if (lead := language.hour_leads.before(tokens, index)) and lead[0] != "hour":
        half = lead[0]
    if half in ("am", "pm") and hour <= 12:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return f"{hour % 24:02}:{minute:02}", end


def _led_word(tokens: Tokens, index: int, end: int) -> tuple[str, int] | None:
    """Reads what is a time only after a word such as "at": "at 4 in the afternoon", "kl. 14"."""
    language, digits = tokens.language, tokens.words[index]
    start = index - (tokens.words[index - 1] == ".")
    word = language.led_clock_words.at(tokens, end)
    lead = language.hour_leads.before(tokens, start)
    if not word:
        is_count = len(digits) < 4 and (tokens.is_word(end) or tokens.words[end] == "%")
        return ("hour", end) if lead and not is_count else None
    if word[0] == "military" and not re.fullmatch(r"\d{4}", digits):
        return None  # "peaks at 2 hours"
    is_led = lead or language.clock_leads.before(tokens, start) or re.fullmatch(r"0\d+", digits)
    return word if is_led else None


def _shared_half(tokens: Tokens, link: int) -> str | None:
    """Gives the first hour of "9-11am" its "am"."""
    words, language = tokens.words, tokens.language
    links = (
        language.conjunctions if words[link - 2] in language.range_openers else language.range_words
    )
    if (
        words[link] not in ("-", *links)
        or not tokens.is_digits(link + 1)
        or words[link - 2] in language.months
    ):
        return None
    word = language.clock_words.at(tokens, link + (4 if words[link + 2] == ":" else 2))
    return word[0] if word else None


def clocks(tokens: Tokens, places: range) -> Iterator[tuple[str, int, int]]:
    """Yields each time among some tokens, with its first token and the one after it."""
    words, done = tokens.words, 0
    for index in places:
        if index < done or words[index - 1] == "+":  # a zone's offset
            continue
        if hour := tokens.language.named_hours.get(words[index]):
            yield f"{hour % 24:02}:00", index, index + 1
        elif clock := read_clock(tokens, index):
            time, done = clock
            yield time, index, done
            if words[index - 1] == "t" and tokens.is_hyphen(done):
                done += 4  # the offset of "T14:00-05:00"
