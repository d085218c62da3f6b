"""A summary as its reader sees it, with the way back to what the model wrote."""

import html
import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from grader.core.verdicts import Passage, Span, Verdict
from grader.matching.json_parts import readable_parts
from grader.matching.latex import latex_edits

_Edit = tuple[int, int, str]  # text[start:end] reads as this
_Placed = TypeVar("_Placed", Verdict, Passage)

_LOOKALIKES = {
    **dict.fromkeys("‘’‚‛ʼ′´‹›", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–−﹣", "-"),
    **dict.fromkeys("\u2028\u2029\x85", "\n"),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff", ""),
    **dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", ""),
    "―": "—",
    "⁄": "/",
    **{"٫": ".", "٬": "'", "،": ",", "٪": "%", "\u061c": ""},
    # Their compatibility forms would run into a neighbour: 2½ is not 21/2, nor 10² 102.
    **{char: char for char in "¼½¾⅓⅔⅕⅛⅜⅝⅞⁰¹²³⁴⁵⁶⁷⁸⁹⁻™℠ºª№"},
}

_ENTITY = re.compile(r"&#?\w{2,8};")
_UNUSUAL = re.compile(r".[\u0300-\u036f\u1160-\u11ff\u3099\u309a]{1,8}|[^\x00-\x7f]")
_MARKUP = re.compile(
    r"""(?=[\\*_`~<!\[\]{])(?:
      (?P<citation>\[\d{1,3}\])\([^()\s]{1,500}\) | (?<=\d)\{(?P<comma>,)\}
    | \\(?:textbf|textit|emph)\{(?P<styled>[^{}\\]{1,300})\}
    | \\(?P<escaped>[!-/:-@\[-`{-~])
    | (?P<product>(?<=\d)\*(?=\d)) | (?P<alone>(?<!\S)\*(?!\S))
    | \*+ | `+ | ~~
    | (?<!\w)_+ | (?<!_)_++(?!\w)
    | (?P<line><(?:br|/p|/li)[ ]?/?>)
    | </?(?:b|i|u|p|em|strong|mark|code|span|cite|a|ul|ol|li)(?:[ ]\w+=[^<>\n]{1,300})?>
    | !?\[(?=[^\[\]\n]{1,300}\]\([^()\s]{1,500}\)) | \]\([^()\s]{1,500}\)
    )""",
    re.VERBOSE,
)
_HTML_TABLE = re.compile(
    r"""(?P<header></th>\s*+</tr>\s*+) | (?P<row></td>\s*+</tr>\s*+)
    | (?P<cell><t[dh]\b[^<>]{0,300}>) | (?P<line></?(?:table|caption)\b[^<>]{0,300}>\s*+)
    | </?t(?:[dhr]|head|body|foot)\b[^<>]{0,300}>\s*+""",
    re.VERBOSE,
)
_TABLE_MARKS = {"header": " |\n|-|\n", "row": " |\n", "cell": " | ", "line": "\n", None: ""}
_SPACING = re.compile(r"\r\n?|[ \t\f\v]{2,}|[\t\f\v]")
# A long line that runs on into the next was only wrapped.
_WRAP = re.compile(
    r"\n(?<=[^\n]{39}[\w,]\n) ?(?=[a-zß-ÿ]\w*+(?![.):] )|\d{4}[ ,.](?!-)|[a-z]{3,}+\.)"
)
_JSON_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.", re.IGNORECASE)


class _Shift(NamedTuple):
    """Records where one edit stands, after and before it was made."""

    start: int
    end: int
    old_start: int
    old_end: int


class MappedText(NamedTuple):
    """A text that is cut from another or rewritten, with the way back to the original."""

    text: str
    passes: tuple[list[_Shift], ...] = ()

    def original_span(self, start: int, end: int) -> Span:
        """Finds where `text[start:end]` stands in the original."""
        empty = end <= start
        for shifts in reversed(self.passes):
            start, end = _source(shifts, start)[0], _source(shifts, end - 1)[1]
        return start, start if empty else end

    def placed(self, found: _Placed) -> _Placed:
        """Gives a verdict or a passage its span in the original."""
        return replace(found, span=self.original_span(*found.span)) if found.span else found

    def only(self, parts: Iterable[tuple[Span, bool]]) -> "MappedText":
        """Keeps these spans, one a line, and undoes the escapes of those marked as JSON values."""
        edits: list[_Edit] = []
        done = 0
        for (start, end), is_value in parts:
            edits.append((done, start, "\n" if edits else ""))
            for escape in _JSON_ESCAPE.finditer(self.text, start, end) if is_value else ():
                character = json.loads(f'"{escape[0]}"').encode(errors="replace").decode()
                edits.append((*escape.span(), character))
            done = end
        return self.edited([*edits, (done, len(self.text), "")])

    def edited(self, edits: Iterable[_Edit]) -> "MappedText":
        parts: list[str] = []
        shifts: list[_Shift] = []
        done = length = 0
        for start, end, new in edits:
            parts += self.text[done:start], new
            length += start - done + len(new)
            if len(new) != 1 or end - start != 1:
                shifts.append(_Shift(length - len(new), length, start, end))
            done = end
        if not parts:
            return self
        return MappedText("".join(parts) + self.text[done:], (*self.passes, shifts))

    def _replaced(
        self, pattern: re.Pattern[str], by: Callable[[re.Match[str]], str]
    ) -> "MappedText":
        found = pattern.finditer(self.text)
        return self.edited((*old.span(), new) for old in found if (new := by(old)) != old[0])


def _source(shifts: list[_Shift], index: int) -> Span:
    """Returns the characters that one character came from."""
    place = bisect_right(shifts, index, key=lambda shift: shift.start)
    if place:
        shift = shifts[place - 1]
        if index < shift.end:
            return shift.old_start, shift.old_end
        index += shift.old_end - shift.end
    return index, index + 1


def read(text: str) -> MappedText:
    """Returns the text as a reader sees it. Of JSON that is its values, one a line."""
    reading = MappedText(text)
    if values := readable_parts(text):
        reading = reading.only(values)
    reading = reading.edited(latex_edits(reading.text))
    if "</t" in reading.text:
        reading = reading._replaced(_HTML_TABLE, lambda tag: _TABLE_MARKS[tag.lastgroup])
    reading = reading._replaced(_ENTITY, lambda entity: html.unescape(entity[0]))
    if not reading.text.isascii():
        reading = reading._replaced(_UNUSUAL, lambda found: plain_characters(found[0]))
    reading = reading._replaced(_MARKUP, _without_markup)
    if any(gap in reading.text for gap in ("  ", *"\r\t\f\v")):
        reading = reading._replaced(_SPACING, lambda gap: "\n" if gap[0][0] == "\r" else " ")
    return reading if values else reading._replaced(_WRAP, lambda _: " ")


@lru_cache(maxsize=4096)
def plain_characters(characters: str) -> str:
    """Returns the everyday form of one character and its combining marks."""
    if characters.isdecimal():
        return str(int(characters))
    return _LOOKALIKES.get(characters, unicodedata.normalize("NFKC", characters))


def _without_markup(found: re.Match[str]) -> str:
    if found["line"]:  # a line break must not end a table's row
        line = found.string[max(0, found.start() - 500) : found.start()].rpartition("\n")[2]
        return "; " if line.lstrip().startswith("|") else "\n"
    return found[found.lastgroup] if found.lastgroup else ""


# A full stop after one of these ends no sentence.
_TITLES = frozenset(
    re.findall(
        r"\w+",
        """mr mrs ms dr prof st mt gen gov sen rep lt col sgt capt rev hon messrs vs approx est cf
        ca bzw ggf inkl zzgl vgl rd sog evtl hr fr mme mlle env sr sra srta dra aprox ee rs""",
    )
)
# After one of these, only where a word that opens sentences follows.
_ABBREVIATIONS = frozenset(
    re.findall(
        r"\w+",
        """inc ltd co corp plc bros jr etc dept mio mrd mill tsd bio md mds uu jan feb mar apr jun
        jul aug sep sept oct nov dec mär mrz okt dez janv févr fév avr juil déc ene abr dic""",
    )
)
_BEFORE_NUMBERS = frozenset({"no", "nos", "nr", "núm", "art", "abs", "fig", "vol", "pp", "ago"})
_OPENERS = re.compile(
    r"""["'(*_]*(?:The|This|That|These|It|Its|He|She|They|We|An?|In|On|But|However|No|There
    |Der|Die|Das|Es|Er|Sie|Eine?|Im|Le|La|Les|Il|Elle|Une?|El|Los|Las|En)\b(?!\.)""",
    re.VERBOSE,
)
_AFTER_ORDINAL = re.compile(
    r"Jan|Feb|Mär|Apr|Mai|Ju[nl]|Aug|Sep|Okt|Nov|Dez|Quartal|Halbjahr|Jahr|Platz|bis\b|und\b|[\d-]"
)
# It opens with a set of characters, which a search skips to many times faster than to a choice.
_STOP = re.compile(
    r"""[\n。！？।؟.!?…](?:(?<![.!?…])|(?<![.!?…]{2})[.!?…]*+["'”’»)\]*_]*+(?:[^\S\n]++|$))"""
)
_LAST_WORD = re.compile(r"(?<![\w'’])(\w+) ?$")
_LEAD = re.compile(r"\s*+(?:(?:[-*+•‣◦▪–>]|#{1,6}|\d{1,2}[.)])[^\S\n]+)*+")


def sentence_ends(text: str) -> Iterator[int]:
    """Yields the offsets at which a sentence or a line of plain text ends."""
    for stop in _STOP.finditer(text):
        if stop[0].rstrip() != "." or _is_full_stop(text, stop.start(), stop.end()):
            yield stop.end()


def _is_full_stop(text: str, dot: int, following: int) -> bool:
    found = _LAST_WORD.search(text, max(0, dot - 12), dot)
    if not found:
        return True
    word, before = found[1].lower(), text[max(0, found.start() - 4) : found.start()]
    if word.isdecimal():
        if len(word) > 2 or before[-1:] in (".", ","):
            return True
        opens_line = not before.rpartition("\n")[2].strip()
        return not (opens_line or _AFTER_ORDINAL.match(text, following))
    if word in _BEFORE_NUMBERS:
        return not text[following : following + 1].isdecimal()
    if word in _ABBREVIATIONS or len(word) == 1:
        return bool(_OPENERS.match(text, following))
    return word not in _TITLES


def sentence_spans(text: str) -> list[Span]:
    """Returns the sentences of a text as it was written. Each bullet, line or JSON value starts
    one.
    """
    spans = []
    for (first, last), is_value in readable_parts(text) or [((0, len(text)), False)]:
        part, start = text[first:last], 0
        if is_value:
            part = _JSON_ESCAPE.sub(lambda escape: " \n" if escape[0] == "\\n" else escape[0], part)
        for end in (*sentence_ends(part), len(part)):
            lead = _LEAD.match(part, start, end)
            start = lead.end() if lead else start
            sentence = part[start:end].rstrip()
            if any(map(str.isalnum, sentence)):
                spans.append((first + start, first + start + len(sentence)))
            start = end
    return spans


def sentence_around(text: str, span: Span) -> str:
    """Returns the sentence, or sentences, that a span touches."""
    start, end = span[0], max(span[1], span[0] + 1)
    touched = [
        sentence for sentence in sentence_spans(text) if sentence[0] < end and start < sentence[1]
    ]
    if not touched:
        return text[span[0] : span[1]]
    return text[min(start, touched[0][0]) : max(end, touched[-1][1])]
