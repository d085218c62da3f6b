"""A summary as its reader sees it, with the way back to what the model wrote."""

import html
import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from grader.core.facts import Passage, Span, Verdict
from grader.matching.json_parts import readable_parts
from grader.matching.vocabulary import word_file, word_set

# As in Pandoc, no space stands inside a dollar sign that is a delimiter, and no digit follows.
_FORMULA = r"""(?x)
    (?<![\\$])(\$\$)((?:\\.|[^$\\]){1,400}+)\$\$
  | (?<![\\$])(\$)(?!\s)((?:\\.|[^$\\\n]){1,200}+)(?<![\s(/-])\$(?!\d)
  | (\\\()((?:(?!\\[()]).){1,400}+)\\\)
  | (\\\[)((?s:(?!\\[][]).){1,400}+)\\\]"""
_IS_MATHS = r"[\\^{=<>]"
_PLAIN_FIGURE = r"[-+]?\d[\d.,]*"
_COMMAND = (
    r"""(?x) \^\{?\\circ\}?[ ]? | \\mu[ ]? | \\[A-Za-z]+ | \\[^$%&\#] | \}\{(?=\d) | [{}~] | --"""
)


def latex_edits(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields each delimiter and command of a formula, with what a reader sees for it."""
    if "\\" not in text and not re.search(r"\$(?<=\S\$)(?!\d)", text):
        return
    for formula in re.finditer(_FORMULA, text):
        body = formula.lastindex or 0
        is_figure = "$" in formula[body - 1] and re.fullmatch(_PLAIN_FIGURE, formula[body].strip())
        is_dollars = formula[body - 1] == "$" and _has_words(formula[body])
        if is_dollars or not (is_figure or re.search(_IS_MATHS, formula[body]) or formula[5]):
            continue
        yield formula.start(), formula.start(body), ""
        for command in re.compile(_COMMAND).finditer(text, *formula.span(body)):
            yield *command.span(), word_file("text")["latex"].get(command[0].rstrip(), "")
        yield formula.end(body), formula.end(), ""


def _has_words(body: str) -> bool:
    return bool(re.search(r" [a-z]{2,} ", re.sub(r"\{[^{}]*\}", "", body)))


_Edit = tuple[int, int, str]  # text[start:end] reads as this
_Shift = tuple[int, int, int, int]  # an edit's start and end after it was made, and before
_Placed = TypeVar("_Placed", Verdict, Passage)

_LOOKALIKES: dict[str, str] = {
    character: plain
    for plain, characters in word_file("text")["lookalikes"].items()
    for character in characters
} | {character: character for character in word_file("text")["kept_characters"]}

_ENTITY = r"&#?\w{2,8};"
_UNUSUAL = r".[\u0300-\u036f\u1160-\u11ff\u3099\u309a]{1,8}|[^\x00-\x7f]"
_MARKUP = r"""(?x)(?=[\\*_`~<!\[\]{])(?:
      (?P<citation>\[\d{1,3}\])\([^()\s]{1,500}\) | (?<=\d)\{(?P<comma>,)\}
    | \\(?:textbf|textit|emph)\{(?P<styled>[^{}\\]{1,300})\}
    | \\(?P<escaped>[!-/:-@\[-`{-~])
    | (?P<product>(?<=\d)\*(?=\d)) | (?P<alone>(?<!\S)\*(?!\S))
    | \*+ | `+ | ~~
    | (?<!\w)_+ | (?<!_)_++(?!\w)
    | (?P<line><(?:br|/p|/li)[ ]?/?>)
    | </?(?:b|i|u|p|em|strong|mark|code|span|cite|a|ul|ol|li)(?:[ ]\w+=[^<>\n]{1,300})?>
    | !?\[(?=[^\[\]\n]{1,300}\]\([^()\s]{1,500}\)) | \]\([^()\s]{1,500}\)
    )"""
_HTML_TABLE = r"""(?x)(?P<header></th>\s*+</tr>\s*+) | (?P<row></td>\s*+</tr>\s*+)
    | (?P<cell><t[dh]\b[^<>]{0,300}>) | (?P<line></?(?:table|caption)\b[^<>]{0,300}>\s*+)
    | </?t(?:[dhr]|head|body|foot)\b[^<>]{0,300}>\s*+"""
_TABLE_MARKS = {"header": " |\n|-|\n", "row": " |\n", "cell": " | ", "line": "\n", None: ""}
_SPACING = r"\r\n?|[ \t\f\v]{2,}|[\t\f\v]"
# A long line that runs on into the next was only wrapped.
_WRAP = r"\n(?<=[^\n]{39}[\w,]\n) ?(?=[a-zß-ÿ]\w*+(?![.):] )|\d{4}[ ,.](?!-)|[a-z]{3,}+\.)"
_JSON_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.", re.IGNORECASE)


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
                shifts.append((length - len(new), length, start, end))
            done = end
        if not parts:
            return self
        return MappedText("".join(parts) + self.text[done:], (*self.passes, shifts))

    def replaced(self, pattern: str, by: Callable[[re.Match[str]], str]) -> "MappedText":
        found = re.finditer(pattern, self.text)
        return self.edited((*old.span(), new) for old in found if (new := by(old)) != old[0])

    def in_plain_characters(self) -> "MappedText":
        if self.text.isascii():
            return self
        return self.replaced(_UNUSUAL, lambda found: plain_characters(found[0]))


def _source(shifts: list[_Shift], index: int) -> Span:
    """Returns the characters that one character came from."""
    if place := bisect_left(shifts, (index + 1,)):
        _, end, old_start, old_end = shifts[place - 1]
        if index < end:
            return old_start, old_end
        index += old_end - end
    return index, index + 1


def read(text: str) -> MappedText:
    """Returns the text as a reader sees it. Of JSON that is its values, one a line."""
    reading = MappedText(text)
    if values := readable_parts(text):
        reading = reading.only(values)
    reading = reading.edited(latex_edits(reading.text))
    if "</t" in reading.text:
        reading = reading.replaced(_HTML_TABLE, lambda tag: _TABLE_MARKS[tag.lastgroup])
    reading = reading.replaced(_ENTITY, lambda entity: html.unescape(entity[0]))
    reading = reading.in_plain_characters()
    if any(mark in reading.text for mark in "\\*_`~<[]{"):
        reading = reading.replaced(_MARKUP, _without_markup)
    if any(gap in reading.text for gap in ("  ", *"\r\t\f\v")):
        reading = reading.replaced(_SPACING, lambda gap: "\n" if gap[0][0] == "\r" else " ")
    return reading if values else reading.replaced(_WRAP, lambda _: " ")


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


_NEXT_WORD = re.compile(r"""["'(*_]*([^\W_]++)(?![._])""")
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
    if word in word_set("before_numbers"):
        return not text[following : following + 1].isdecimal()
    if word in word_set("abbreviations") or len(word) == 1:
        after = _NEXT_WORD.match(text, following)
        return after is not None and after[1] in word_set("openers")
    return word not in word_set("titles")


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
    first, last = (touched[0][0], touched[-1][1]) if touched else span
    return text[min(span[0], first) : max(span[1], last)]
