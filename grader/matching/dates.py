"""Every date and time of day in a text, at the precision that it is written in."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from grader.core.facts import Period
from grader.matching.language import NO_YEAR, UNSPACED, Date, Number, Tokens, is_year
from grader.matching.vocabulary import word_file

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
    word = language.clock_words.at(tokens, end) or _led_word(tokens, index, end)
    half, end = word or (_shared_half(tokens, end), end)
    if found.lastgroup in ("bare", "military") and not half:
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


_PARTS_OF_YEAR = {"quarter": 4, "half": 2}
_ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4}
_LAST = -1
_MARKS = frozenset(",-/.'():")
_MARK = re.compile(
    r"""(?P<spaced_dash>(?<=[ ])-[ ]) | (?P<dash>[-/]|(?<![ ])\.\S) | (?P<comma>,)
    | (?P<opening_bracket>\() | (?P<closing_bracket>\))""",
    re.VERBOSE,
)
# "Q3" or "3Q", perhaps with a year, as in "Q3'27", "Q3.2027" and "3Q27".
_LETTERED = re.compile(
    r"""(?: (?:[A-Za-z]|[Qq][ ])([1-4]) | ([1-4])(?:[A-Z]|[a-z](?=\d)) )
    (?:[-/'.,]?((?:19|20)?\d\d)(?!%))? (?![.,']?\d)""",
    re.VERBOSE,
)
_DAY_AND_YEAR = re.compile(r"(\d\d?)[,.]((?:19|20)\d\d)")
_TWO_YEARS = re.compile(r"(?:\d\d)?(\d\d) ?[-/] ?(?:\d\d)?(\d\d)(?![.,']?\d|-\S)")
_ENDS_SENTENCE = re.compile(r"\d\d ?(?:[.)\n|;]|$)")


class DatePart(NamedTuple):
    """A piece of a date. Its kind is one that `date_forms.toml` names."""

    kind: str
    value: int
    first: int
    end: int


def full_year(year: int) -> int:
    """Adds any missing century as POSIX does: 69 is 1969, and 68 is 2068."""
    return year if year > 99 else year + (1900 if year >= 69 else 2000)


def split_fiscal_year(tokens: Tokens, index: int) -> int | None:
    """Returns the year in which "FY2025-26", "Q1 25/26" or "2025-26 fiscal year" ends."""
    years, words, language = tokens.match(_TWO_YEARS, index), tokens.words, tokens.language
    if not years or (int(years[1]) + 1) % 100 != int(years[2]):
        return None
    before = language.date_words.before(tokens, index - (words[index - 1] == "'"))
    beside = filter(None, [before, language.date_words.at(tokens, index + 3)])
    if "fiscal" in dict(beside) or words[index - 2] in language.part_letters:
        return full_year(int(words[index]) + 1)
    return None


class PartReader:
    """Reads the pieces of a text's dates."""

    def __init__(self, tokens: Tokens, numbers: list[Number]) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, tokens.language
        self.numbers = {number.numeral: number for number in numbers}
        spelled = (number for number in numbers if tokens.is_word(number.numeral))
        self._in_numbers = {index for number in spelled for index in number.places}

    def parts(self, taken: set[int]) -> Iterator[DatePart]:
        """Yields the pieces outside the `taken` tokens, with a gap for the words between them.
        Only the tokens around a month, a quarter or a year can be in a date.
        """
        index = done = 0
        for anchor in self.tokens.places_of(self.language.date_anchors):
            while anchor > index and self._may_be_part(anchor - 1):
                anchor -= 1
            index = max(index, anchor)
            while self._may_be_part(index):
                if index >= done and index not in taken and (parts := self._read(index)):
                    if parts[0].first > done:
                        yield DatePart("gap", 0, done, index)
                    yield from parts
                    done = parts[-1].end
                index += 1

    def _may_be_part(self, index: int) -> bool:
        word = self.words[index]
        if word in self.language.date_vocabulary or word in _MARKS or index in self._in_numbers:
            return True
        return self.tokens.is_digits(index) or self.tokens.written[index] in _ROMAN

    def _read(self, index: int) -> list[DatePart]:
        tokens, words, language, end = self.tokens, self.words, self.language, index + 1
        if words[index - 1] in language.months and (both := _DAY_AND_YEAR.fullmatch(words[index])):
            return [
                DatePart("day", int(both[1]), index, end),
                DatePart("year", int(both[2]), index, end),
            ]
        kind = language.part_letters.get(words[index]) or language.part_letters.get(words[end])
        if kind and (found := tokens.match(_LETTERED, index)):
            end = tokens.after(found.end())
            parts = _numbered(kind, int(found[1] or found[2]), index, end)
            if parts and found[3]:
                parts.append(DatePart("year", full_year(int(found[3])), index, end))
            return parts
        if quarter := language.quarters.at(tokens, index):
            return [DatePart("quarter", quarter[0], index, quarter[1])]
        if mark := tokens.match(_MARK, index):
            return [DatePart(str(mark.lastgroup), 0, index, end)]
        if month := self._month(index):
            return [month]
        if parts := self._part_of_year(index):
            return parts
        if part := self._ordinal(index) or self._count(index):
            return [part]
        link, end = self._date_word(index)
        return [] if link in ("", "last", *_PARTS_OF_YEAR) else [DatePart(link, 0, index, end)]

    def _date_word(self, index: int) -> tuple[str, int]:
        return self.language.date_words.at(self.tokens, index) or ("", index)

    def _month(self, index: int) -> DatePart | None:
        word, language, end = self.words[index], self.language, index + 1
        if word not in language.months or (
            index in self.numbers and self.words[end] in language.months
        ):
            return None  # in "sept mai", "sept" is seven
        is_short = len(word) <= 4 and word not in language.doubtful_months
        end += self.words[end] == "." and (is_short or word in language.short_months)
        return DatePart("month", language.months[word], index, end)

    def _count(self, index: int) -> DatePart | None:
        """Reads a day or a year."""
        tokens, language, number = self.tokens, self.language, self.numbers.get(index)
        if not tokens.is_digits(index):
            return self._spelled(number) if number else None
        word, before, end = self.words[index], self.words[index - 1], index + 1
        first = index - (before == "'")
        if year := split_fiscal_year(tokens, index):
            return DatePart("year", year, first, index + 3)
        if tokens.joined(index) and before.islower() and before not in language.date_vocabulary:
            return None  # "A2027" is a code, unlike "FY2027" and "30Sep2027"
        if language.era_offset and re.fullmatch(r"25\d\d", word):
            return DatePart("possible_year", int(word) - language.era_offset, index, end)
        if is_year(word) or re.fullmatch(r"[12]\.\d{3}", word):
            return self._year(index, number)
        if not word.isdecimal() or len(word) > 2 or (number and not number.is_plain):
            return None
        # "Sep '27" and "30 Sep 27.", but not the Italian "l'11 ottobre".
        is_cut = before == "'" and self.words[end] not in language.months
        follows_day = before in language.months and re.fullmatch(r"\d\d?", self.words[index - 2])
        is_last = follows_day and tokens.match(_ENDS_SENTENCE, index)
        if len(word) == 2 and (before in ("fy", "cy", "gj") or is_cut or is_last):
            return DatePart("short_year", full_year(int(word)), first, end)
        return DatePart("day" if 1 <= int(word) <= 31 else "two_digits", int(word), index, end)

    def _year(self, index: int, number: Number | None) -> DatePart | None:
        words, language, end = self.words, self.language, index + 1
        year = int(words[index].replace(".", ""))
        is_decade = words[end] in ("s", "er") and self.tokens.joined(end)
        if is_decade or (
            number and (number.prefixed or abs(number.value) != year or number.unit == "%")
        ):
            return None
        # A mark belongs to a year that opens a date, and not to one that ends it.
        mark = language.year_marks.at(self.tokens, end)
        if (
            mark
            and self._may_be_part(mark[1])
            and not language.months.keys() & words[max(0, index - 2) : index]
        ):
            return DatePart("marked_year", year, index, mark[1])
        stands_alone = words[index].isdecimal() and not (number and number.units)
        return DatePart("year" if stands_alone else "possible_year", year, index, end)

    def _spelled(self, number: Number) -> DatePart | None:
        value, end, following = int(number.value), number.end, self.numbers.get(number.end)
        if number.units or number.value != value:
            return None
        if value in (19, 20) and following and 10 <= following.value <= 99:
            value, end = value * 100 + int(following.value), following.end
        if 1500 < value < 2100 and value != 2000:
            return DatePart("possible_year", value, number.first, end)
        return DatePart("day", value, number.first, end) if 1 <= value <= 31 else None

    def _ordinal(self, index: int) -> DatePart | None:
        tokens, words, language, end = self.tokens, self.words, self.language, index + 1
        if spelled := language.ordinals.at(tokens, index):
            return DatePart("ordinal", spelled[0], index, spelled[1])
        if not words[index].isdecimal() or len(words[index]) > 2:
            return None
        suffix = tokens.skip(end, (".", ":"))  # "1.º", and the Swedish "3:e"
        if words[suffix] in language.ordinal_suffixes and tokens.joined(suffix):
            end = suffix
        elif words[end] != "." or not language.dotted_ordinals:
            return None
        return DatePart("ordinal", int(words[index]), index, end + 1)

    def _part_of_year(self, index: int) -> list[DatePart]:
        """Reads "quarter 3, 2027", "third quarter", and each of "first and second half"."""
        words, language = self.words, self.language
        kind, end = self._period_noun(index)
        if kind and end in self.numbers and is_year(words[self._past_link(end + 1)]):
            return _numbered(kind, int(self.numbers[end].value), index, end + 1)
        rank, after = self._rank(index)
        if not rank:
            return []
        kind, end = self._period_noun(after)
        if not kind and words[after] in language.conjunctions | language.range_words:
            other, end = self._rank(self._past_link(after + 1))
            kind, end = self._period_noun(end)[0] if other else "", after
        return _numbered(kind, rank, index, end) if kind else []

    def _rank(self, index: int) -> tuple[int, int]:
        """Returns the rank that starts at a token, or else 0, and the token after it."""
        if roman := _ROMAN.get(self.tokens.written[index]):
            return roman, self.tokens.skip(index + 1, ["."])
        if ordinal := self._ordinal(index):
            return ordinal.value, ordinal.end
        if self.words[index] in ("1", "2", "3", "4") and not self.words[index + 1].endswith("s"):
            return int(self.words[index]), index + 1  # "4 trimestre", but not "4 quarters"
        kind, end = self._date_word(index)
        return _LAST if kind == "last" else 0, end

    def _period_noun(self, index: int) -> tuple[str, int]:
        kind, end = self._date_word(self.tokens.skip(index, ["-"]))
        if kind == "fiscal":
            kind, end = self._date_word(end)
        return kind if kind in _PARTS_OF_YEAR else "", end

    def _past_link(self, index: int) -> int:
        kind, end = self._date_word(index)
        return end if kind == "of" else self.tokens.skip(index, [","])


def _numbered(kind: str, rank: int, first: int, end: int) -> list[DatePart]:
    count = _PARTS_OF_YEAR[kind]
    rank = count if rank == _LAST else rank
    return [DatePart(kind, rank, first, end)] if 1 <= rank <= count else []


# The long patterns are kept as text, so that only a run that meets such a date compiles them.
_NUMERIC = r"""(?x)(?=\d)(?<![.$€£])(?<!\d,)(?<!WORD)(?:(?<!/)|(?=\d{4}-))(?:
      # 2027-09-30, perhaps with a time
      (?P<iso_year>[12]\d{3}) [ ]?(?P<iso_mark>[-/.]|[ ](?=\d\d[ ]\d\d))[ ]?
      (?P<iso_month>\d\d?) [ ]?(?P=iso_mark)[ ]?
      (?P<iso_day>\d\d?) (?:T[\d:.]+Z?)?
      # 30/9/2027, 9/30/27 or 28.-30.9.2027
    | (?:(?P<from_day>\d\d?)\.[ ]?(?:-|bis|und)[ ]?(?:zum[ ])?)?
      (?P<first>\d\d?) [ ]?(?P<mark>[-/.])[ ]? (?P<second>\d\d?) [ ]?(?P=mark)
      (?:[ ]?(?P<year>[12]\d{3})|(?P<short_year>\d\d))
      # 2027-09 or 2026/27
    | (?P<two_years>(?:1[5-9]|2[01])\d\d [-/] \d\d?)
      # 9/2027
    | (?:\d\d?/|\d\d[-.]) (?:19|20)\d\d
    )(?!WORD|%|[.,]\d|/(?!\d{4}-)\d)""".replace("WORD", rf"[^\W{UNSPACED}]")
# What each of those holds. It is far quicker to seek, and most texts have none.
_NUMERIC_HINT = re.compile(r"[0-9](?:\d{3} ?[-/. ] ?\d| ?[-/.] ?(?:\d{4}|\d\d? ?[-/.] ?\d))")
# 3/14, but not "3/4 of"; and 14.3. in a language that puts a dot after an ordinal.
_SLASHED_DAY = r"(?<![\w.,/$€£])(\d\d?)/(\d\d?)(?![\w/%]|[.,]\d| (?:of|de|des|der|du)\b)"
_DOTTED_DAY = r"(?<![\w.,/$€£])(\d\d?)\.(\d\d?)\.(?!\d)"

# Chinese, Japanese and Korean put a mark after each number.
_DIGITS = "〇一二三四五六七八九"
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_SMALL = rf"(?:\d\d?|[{_DIGITS}十]{{1,3}})"
_MARKED = rf"""(?x)(?=[\d{_DIGITS}十令平昭民第제])(?<![\d{_DIGITS}十])(?<!\d[.,])
  (?: (?P<era>{"|".join(_ERAS)})?
      (?P<year>(?(era)(?:\d{{3}}|{_SMALL}|元)|(?:[12]\d{{3}}|[{_DIGITS}零]{{4}})))
      [ ]?(?:[财財]|会計|회계)?[年년](?![代대間间간])[度도]? )?
  (?: [ 的の]?
    (?: (?P<month>{_SMALL})[ ]?[月월]份?
        (?: [ 的の]?(?P<day>{_SMALL})[ ]?[日일号號]
            (?:[ ]?(?:[-~〜至到]|から|부터)[ ]?(?P<last_day>{_SMALL})[ ]?[日일号號])? )?
      | [第제]?[ ]?(?P<quarter>[1-4一二三四])(?:/4)?[ ]?(?:四半期|季度?|[ ]?(?:사)?분기)
      | Q(?P<lettered>[1-4])(?!\d)
      | (?P<half>[上下상하])(?:半[期年]|期|반기) ) )?"""
_MARKED_RANGE = r" ?(?:[-~〜至到、和と]|から|부터) ?"
_AS_DIGITS = str.maketrans(f"{_DIGITS}零元上下상하", "0123456789011212")


def within(period: Period, wider: Period) -> bool:
    """Says whether a period is another, or a part of it."""
    if period.year != wider.year or wider.day not in (None, period.day):
        return False
    return set(_months(period)).issubset(_months(wider))


def _months(period: Period) -> range:
    for rank, length in ((period.month, 1), (period.quarter, 3), (period.half, 6)):
        if rank:
            return range((rank - 1) * length + 1, rank * length + 1)
    return range(1, 13)


def scan_dates(tokens: Tokens, numbers: list[Number]) -> list[Date]:
    """Finds the dates, in the order of the text."""
    numeric = [*_numeric_dates(tokens, numbers), *_marked_dates(tokens)]
    taken = {index for date in numeric for index in date.places}
    parts = list(PartReader(tokens, numbers).parts(taken))
    return sorted([*numeric, *_worded_dates(parts, tokens)], key=lambda date: date.first)


def _days(*candidates: Iterable[int | str]) -> list[Period]:
    """Returns those that the calendar has. Without a year, 29 February is a day."""
    return [
        Period(year, month, day)
        for year, month, day in dict.fromkeys(tuple(map(int, day)) for day in candidates)
        if 1 <= month <= 12 and 1 <= day <= monthrange(year, month)[1]
    ]


def _dates(first: int, end: int, year: int, named: dict[str, int], days: list[int]) -> list[Date]:
    """Makes a date of each day, or else one of the month, quarter, half or year that is named."""
    exact = _days(*((year, named.get("month", 0), day) for day in days))
    period = (
        Period(year, named["month"])
        if "month" in named
        else Period(year, quarter=named.get("quarter"), half=named.get("half"))
    )
    return [Date(first, end, day) for day in exact] or [
        Date(first, end, period, impossible=bool(days))
    ]


def _marked_dates(tokens: Tokens) -> Iterator[Date]:
    text, last = tokens.text, None
    for found in re.finditer(_MARKED, text) if any(map(text.__contains__, "年月년월")) else ():
        groups = found.groupdict()
        era = _ERAS.get(groups.pop("era"), 0)
        named = {
            name.replace("lettered", "quarter"): _marked_value(written)
            for name, written in groups.items()
            if written
        }
        if not named or named.get("month", 0) > 12:
            continue
        place, days = (
            tokens.touched(found.span()),
            [named[day] for day in ("day", "last_day") if day in named],
        )
        dates = _dates(place.start, place.stop, era + named.get("year", NO_YEAR), named, days)
        if last and re.fullmatch(_MARKED_RANGE, tokens.between(last.end, place.start)):
            _share_year(dates, Period(last.period.year, last.period.month or 1), 1)
        yield from dates
        last = dates[-1]


def _marked_value(written: str) -> int:
    tens, ten, ones = written.translate(_AS_DIGITS).rpartition("十")
    return int(tens.replace("十", "") or 1) * 10 + int(ones or 0) if ten else int(ones)


def _numeric_dates(tokens: Tokens, numbers: list[Number]) -> Iterator[Date]:
    amounts = {number.numeral for number in numbers if not number.is_plain}
    language = tokens.language
    for found in re.finditer(_NUMERIC, tokens.text) if _NUMERIC_HINT.search(tokens.text) else ():
        place = tokens.touched(found.span())
        is_amount = not (found["iso_year"] or found["year"]) and amounts.intersection(place)
        if is_amount or split_fiscal_year(tokens, place.start):
            continue  # "10-2000 km"
        readings: list[Period] = []
        if found["iso_year"]:
            periods = _days(found.group("iso_year", "iso_month", "iso_day"))
        elif found["first"]:
            is_padded = len(found["first"] + found["second"]) == 4
            is_usual = found["mark"] == "/" or (found["mark"] == "." and language.dotted_ordinals)
            if not (found["year"] or is_padded or is_usual):
                continue  # a version or a score
            year = full_year(int(found["year"] or found["short_year"]))
            readings = _either_order(tokens, year, found["first"], found["second"])
            periods = _days((year, found["second"], found["from_day"] or 0)) + readings[:1]
        else:
            month, year = sorted(map(int, re.split("[-/.]", found[0])))
            periods = [Period(year, month)] if 1 <= month <= 12 else []
            if (
                found["two_years"]
                and month > year % 100
                and (month > 12 or month == year % 100 + 1)
            ):
                near = tokens.words[max(0, place.start - 2) : place.stop + 2]
                spans = language.year_spans
                if spans and ("/" in found[0] or spans.intersection(near)):
                    periods = []  # "the 2010-11 season" is no November
                periods += Period(year), Period(year - year % 100 + month)
        yield from (Date(place.start, place.stop, period, len(readings) > 1) for period in periods)


def _either_order(tokens: Tokens, year: int, first: str, second: str) -> list[Period]:
    """Returns the days that two numbers may mean, with the language's own order first."""
    days = _days((year, first, second), (year, second, first))
    return days if tokens.language.month_first else days[::-1]


def days_in_digits(tokens: Tokens) -> Iterator[Date]:
    """Yields what may be a day with no year, such as "3/14"."""
    for pattern, applies in (
        (_SLASHED_DAY, "/" in tokens.text),
        (_DOTTED_DAY, tokens.language.dotted_ordinals),
    ):
        for found in re.finditer(pattern, tokens.text) if applies else ():
            place = tokens.touched(found.span())
            for period in _either_order(tokens, NO_YEAR, *found.groups())[:1]:
                yield Date(place.start, place.stop, period)


def _expanded(rule: str) -> str:
    rules = word_file("date_forms")["rules"]
    return re.sub("[a-z_]+", lambda name: f"({_expanded(rules[name[0]])})", rule)


@cache
def _rule(name: str = "") -> re.Pattern[str]:
    """Compiles a rule of the grammar, or else all its forms of a date."""
    source = _expanded(name or "|".join(word_file("date_forms")["forms"]))
    return re.compile(re.sub(r"\((?!\?)", "(?:", source), re.VERBOSE)


def _worded_dates(parts: list[DatePart], tokens: Tokens) -> Iterator[Date]:
    letters = word_file("date_forms")["rules"]
    shape = "".join(letters[part.kind] for part in parts)
    groups: list[tuple[re.Match[str], list[Date]]] = []
    last_year = NO_YEAR
    for found in _rule().finditer(shape):
        own = parts[found.start() : found.end()]
        first, last = own[0], own[-1]
        if _rule("ends_in_short_year").fullmatch(found[0]):
            own[-1] = last._replace(kind="year", value=full_year(last.value))
        named = {part.kind: part.value for part in own}
        years = (part.value for part in own if part.kind.endswith("year"))
        year = last_year if "same_year" in named else next(years, NO_YEAR)
        last_year = year or last_year
        # The month may be an ordinary word, as in "12 may leave".
        if year or tokens.written[last.first] not in tokens.language.doubtful_months:
            days = [part.value for part in own if part.kind in ("day", "ordinal")]
            if days != sorted(days):  # not a range: keep the day beside the month
                days = days[:1] if first.kind == "month" else days[-1:]
            groups.append((found, _dates(first.first, last.end, year, named, days)))
    linked = [
        (left, right)
        for (before, left), (after, right) in pairwise(groups)
        if _rule("between_dates").fullmatch(shape, before.end(), after.start())
    ]
    for left, right in reversed(linked):
        _share_year(left, right[0].period, -1)
    for left, right in linked:
        if right[0].period.day:
            _share_year(right, left[-1].period, 1)
    return (date for _, dates in groups for date in dates)


def _share_year(dates: list[Date], other: Period, direction: int) -> None:
    """Gives the March of "March to June 2027" its year, and December the year before."""
    for date in dates:
        if not date.period.year and other.year and other != Period(other.year):
            wraps = (_months(date.period)[0] - _months(other)[0]) * direction < 0
            date.period = replace(date.period, year=other.year + (direction if wraps else 0))
