"""Regular expressions and phrases, in the text that a reader sees and in its links."""

import html
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from grader.core.facts import RegexFact, Span, Verdict
from grader.core.limits import MAX_PATTERN_SECONDS
from grader.matching.language import Tokens, is_unspaced, without_accents
from grader.matching.reading import plain_characters, read

if TYPE_CHECKING:
    import regex


_LONGEST_PATTERN = 10_000
_MOST_REPEATS = 100_000  # the regex package unrolls counted repeats, at any cost in memory
_UNUSUAL = r"\\u([0-9a-fA-F]{4})|\\[ -~]|\\?(.[\u0300-\u036f]+|[^\x00-\x7f])"
_STRUCTURE = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(\d+)[\d,\s]*\}|."
_FIRST_UNSPACED_SCRIPT = "\u0e00"  # Thai, and after it the scripts of East Asia


def check_pattern(pattern: str) -> None:
    """Raises ValueError where a regular expression cannot serve as a fact."""
    try:
        matches_nothing = _compiled(pattern, False).search("", timeout=MAX_PATTERN_SECONDS)
    except (TimeoutError, MemoryError):
        raise ValueError("the pattern never finishes, even on an empty text") from None
    if matches_nothing:
        raise ValueError(
            "the pattern matches an empty text, so it checks nothing; look for a stray '|', "
            "'?' or '*'"
        )


@lru_cache(maxsize=4096)
def _compiled(pattern: str, literal: bool) -> "regex.Pattern[str]":
    import regex

    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError(f"the pattern is longer than {_LONGEST_PATTERN:,} characters")
    source = _phrase_source(pattern) if literal else re.sub(_UNUSUAL, _plain_source, pattern)
    if not literal and _unrolled_size(source) > _MOST_REPEATS:
        raise ValueError("the pattern's counted repeats, such as {1000}, are too large")
    try:
        return regex.compile(source, regex.IGNORECASE | regex.FULLCASE)
    except (regex.error, ValueError, KeyError, OverflowError) as error:
        raise ValueError(f"the pattern is not a valid regular expression: {error}") from None
    except RecursionError:
        raise ValueError("the pattern is nested too deeply") from None


def _plain_source(found: re.Match[str]) -> str:
    """Gives a pattern's curly quote or special space the form that it has in the reading."""
    characters = chr(int(found[1], 16)) if found[1] else found[2]
    if not characters or (plain := plain_characters(characters)) == characters:
        return found[0]
    is_optional = found.string[found.end() : found.end() + 1] in ("?", "*")
    return re.escape(plain) if plain or not is_optional else found[0]


def _unrolled_size(source: str) -> int:
    sizes, last = [0], 0  # of each open group, and of the item that a count would repeat
    for item in re.finditer(_STRUCTURE, source):
        if item[0] == "(":
            sizes.append(0)
        elif item[1]:
            count = max(1, int(item[1][:12]))
            sizes[-1] += last * (count - 1)
            last *= count
        elif not item[0].isspace():
            last = sizes.pop() if item[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
    return sum(sizes)


def _phrase_source(phrase: str) -> str:
    """Makes a phrase's pattern, which matches whole words and takes a hyphen for a space."""
    text = read(phrase).text.strip() or phrase
    source, previous = "", ""
    for gap, character in re.findall(r"(\s+|(?<=[^\W\d])-(?=[^\W\d]))?(.)", text):
        # Writers differ on spaces in a script that needs none.
        if previous and (is_unspaced(previous) or is_unspaced(character)):
            source += r"\s*+" if gap else " ?"
        elif gap:
            source += r"(?:\s++|-)"
        source, previous = source + re.escape(character), character
    if text[:1].isdecimal():
        source = rf"(?<!\d[.,]){source}"
    if _has_boundary(text[:1]):
        source = rf"(?<![\p{{LC}}\d\u0900-\u0963]){source}"
    if text[-1:].isdecimal():
        source += r"(?![.,]\d)"
    return source + r"(?![\p{LC}\d\u0904-\u0939])" if _has_boundary(text[-1:]) else source


def _has_boundary(character: str) -> bool:
    is_spaced = character < _FIRST_UNSPACED_SCRIPT or character.lower() != character.upper()
    return character.isalnum() and is_spaced


class PatternSearch:
    """Runs one fact's pattern on one text, and raises TimeoutError once its time is spent.

    The regex package counts the whole process's CPU time, so searches keep the GIL.
    """

    def __init__(self, fact: RegexFact, text: str) -> None:
        self._pattern, self._text = _compiled(fact.pattern, fact.literal), text
        self._deadline = time.thread_time() + MAX_PATTERN_SECONDS

    def spans(self) -> Iterator[Span]:
        start = 0
        while start < len(self._text) and (
            found := self._pattern.search(self._text, start, concurrent=False, timeout=self._left())
        ):
            yield found.span()
            start = max(found.end(), found.start() + 1, start + 1)

    def needs(self, match: Span, part: Span) -> bool:
        """Says whether the match depends on the letters of one part, where a wildcard would not."""
        start = max(0, match[0] - 100)
        before, after = self._text[start : part[0]], self._text[part[1] : match[1] + 100]
        masked = before + re.sub(r"\w", "x", self._text[part[0] : part[1]]) + after
        found = self._pattern.match(
            masked, match[0] - start, concurrent=False, timeout=self._left()
        )
        return not found or found.end() + start < match[1]

    def _left(self) -> float:
        left = self._deadline - time.thread_time()
        if left <= 0:
            raise TimeoutError
        return left


def closest_words(fact: RegexFact, tokens: Tokens) -> Span | None:
    """Returns the longest run of a plain phrase's words that the text has, accents aside."""
    if not fact.literal and re.search(r"[\\\[(|*+?{]", fact.pattern):
        return None
    wanted = set(re.findall(r"\w+", without_accents(fact.pattern.lower())))
    best, longest, first, letters = None, 3, 0, 0  # three letters are "the" or "and"
    for index, word in enumerate(tokens.words):
        if without_accents(word) not in wanted:
            first, letters = index + 1, 0
        elif (letters := letters + len(word)) > longest:
            best, longest = tokens.span(first, index + 1), letters
    return best


_ADDRESS = r"""(?xi)(?:(?<=\]\()|(?<=href=["'])|(?<=href=\\")|(?=https?:\\?/))
    (?:[^\s<>()\[\]"'`*\\]|\\[/_]|\([^\s()]{0,200}\))+(?<![.,;:!?])"""
# A scheme, a host, a path or a query.
_SEEKS_ADDRESS = re.compile(
    r"http|www|mailto:|:\\?/|[a-z\d](?:\\?\.|\[\.\])[a-z]{2}|[a-z]\\?/|/[a-z]|[a-z]=", re.IGNORECASE
)


def find_in_links(summary: str, fact: RegexFact) -> Verdict | None:
    """Finds a fact that is written like an address. A name that only an address holds is not
    told to the reader, and a negation beside a citation does not take the citation away.
    """
    if not _SEEKS_ADDRESS.search(fact.pattern):
        return None
    links = list(re.finditer(_ADDRESS, summary))
    addresses = "\n".join(_address(link[0]) for link in links)
    for start, _ in PatternSearch(fact, addresses).spans():
        link = links[addresses.count("\n", 0, start)]
        return Verdict(True, f"found the link {_address(link[0])}", link[0], link.span())
    return None


def _address(written: str) -> str:
    return re.sub(r"&\w+;", lambda entity: html.unescape(entity[0]), written).replace("\\", "")
