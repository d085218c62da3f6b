"""Turns a document's file into the text that is summarised."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from grader.core import limits
from grader.core.errors import InputError
from grader.inputs.files.packed import office_archive, read_as, refuse_pointer
from grader.inputs.files.tables import workbook_text
from grader.inputs.files.text import decode

_UNSEEN = (
    "head > :not(title), script, style, template, noscript, svg, nav, iframe, [hidden], "
    "[style*='display:none' i], [style*='display: none' i]"
)
_ONLY_STYLE = ["a", "img", "video", "b", "strong", "i", "em", "code", "kbd", "samp"]
# Programs write these by default, whichever of them the text is in.
_AS_ANY_FILE = ("utf-8", "cp1252", "unknown-8bit")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^<>]+)>")


def document_text(data: bytes, path: str, *, extract: bool = False) -> str:
    """Chooses the reader by suffix. A file with any other suffix is read as plain text.

    Without `extract`, a format that is itself text keeps its markup.
    """
    readers = READERS | EXTRACTORS if extract else READERS
    return readers.get(PurePath(path).suffix.lower(), decode)(data, path)


def has_markup(path: str) -> bool:
    """Says whether `extract` changes how this file is read."""
    return PurePath(path).suffix.lower() in EXTRACTORS


def _pdf(data: bytes, path: str) -> str:
    import pypdfium2

    refuse_pointer(data, path)
    with read_as("a PDF", path):
        try:
            pdf = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise InputError.at(path, "has a password; save a copy without one") from None
            raise
        with pdf:
            if len(pdf) > limits.MAX_PAGES:
                raise InputError.at(path, f"has more than the limit of {limits.MAX_PAGES:,} pages")
            pages = []
            for page in pdf:
                pages.append(page.get_textpage().get_text_range())
                page.close()
    # PDFium puts this mark where a hyphen ends a line, whether or not the word has one of its own.
    text = re.sub("(?<=[a-zß-ÿ])\ufffe(?=[a-zß-ÿ])", "", "\n\n".join(pages)).replace("\ufffe", "-")
    return _tidy(text, path, "; if it is a scan, run text recognition (OCR) on it first")


def _docx(data: bytes, path: str) -> str:
    import mammoth

    archive = office_archive(data, path, limits.MAX_DOCX_BYTES)
    with read_as("a Word document", path):
        html = mammoth.convert_to_html(archive, convert_image=lambda _: []).value
        # Each footnote ends with a link back to its place.
        text = _page_text(re.sub(r'<a href="#\w+note-ref-\d+">↑</a>', "", html))
    return _tidy(text, path, "; text in pictures is not read")


def _html(data: bytes, path: str) -> str:
    from w3lib.encoding import html_body_declared_encoding

    with read_as("HTML", path):
        text = _page_text(_as_declared(data, html_body_declared_encoding(data), path))
    return _tidy(text, path, "; what a script would add is not read")


def _as_declared(data: bytes, charset: str | None, path: str) -> str:
    """Reads a page or a mail in its charset. With none, a library would guess, and take £ for Ł."""
    from w3lib.encoding import read_bom, resolve_encoding, to_unicode

    if not charset or read_bom(data)[0] or (resolve_encoding(charset) or charset) in _AS_ANY_FILE:
        return decode(data, path)
    return to_unicode(data, charset)


def _page_text(html: str) -> str:
    """Returns what a reader sees, with Markdown for headings, lists and tables alone."""
    import warnings

    from bs4 import BeautifulSoup, Declaration, ProcessingInstruction, UnusualUsageWarning
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "html.parser")
    # Such as XHTML's first line, and the <![endif]> of Office.
    marks = [e for e in page.descendants if isinstance(e, Declaration | ProcessingInstruction)]
    for unseen in [*page.select(_UNSEEN), *marks]:
        unseen.extract()
    for table in page("table"):
        # Mail is laid out with tables, which hold no data.
        if table.get("role") == "presentation" or table.table or len(table(["td", "th"])) < 2:
            for part in table(["thead", "tbody", "tfoot", "tr", "td", "th"]):
                if part.find_parent("table") is table:
                    part.name = "div"
            table.name = "div"
    for title in page("title"):
        title.name = "p"
    converter = MarkdownConverter(
        strip=_ONLY_STYLE,
        heading_style="atx",
        bullets="-",
        sup_symbol="^",  # or a footnote's number would become a digit of the figure before it
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return converter.convert_soup(page)


def _email(data: bytes, path: str) -> str:
    import email
    import email.policy

    from w3lib.encoding import html_body_declared_encoding

    refuse_pointer(data, path)
    with read_as("an e-mail", path):
        start = data.removeprefix(b"\xef\xbb\xbf").lstrip()
        message = email.message_from_bytes(start, policy=email.policy.default)
        heading = [f"{key}: {message[key]}" for key in ("From", "To", "Subject") if message[key]]
        text = ""
        if body := message.get_body(("html", "plain")):
            payload = body.get_payload(decode=True)
            assert isinstance(payload, bytes)
            is_page = body.get_content_subtype() == "html"
            in_page = html_body_declared_encoding(payload) if is_page else None
            text = _as_declared(payload, body.get_content_charset(in_page), path)
            text = _page_text(text) if is_page else text
    return "\n".join([*heading, "", _tidy(text, path, "; attachments are not read")]).lstrip()


def _captions(data: bytes, path: str) -> str:
    """Returns a line for each speaker's turn, or for each cue where no speaker is marked."""
    import webvtt

    kind = PurePath(path).suffix.lower()[1:]
    # The library would pass over an SRT cue whose number has a space beside it.
    lines = map(str.strip, decode(data, path).lstrip().split("\n"))
    with read_as(f"a file of {kind.upper()} captions", path):
        cues = webvtt.from_buffer(io.StringIO("\n".join(lines)), format=kind)
    parts: list[str] = []
    last_speaker = ""
    for speaker, words in _speech([cue.lines for cue in cues.captions]):
        goes_on = speaker and speaker == last_speaker
        parts += [" "] if goes_on else ["\n", f"{speaker}: " if speaker else ""]
        parts.append(words)
        last_speaker = speaker
    return _tidy("".join(parts), path)


def _speech(cues: list[list[str]]) -> Iterator[tuple[str, str]]:
    from html import unescape

    from webvtt import Caption

    def plain(marked: str) -> str:
        unstyled = re.sub(r"\{\\[^{}]*\}", "", marked)  # SRT's {\an8}
        return " ".join(unescape(Caption(text=unstyled).text).split())

    shown = ""
    for cue in cues:
        lines = [line for line in cue if plain(line)]
        # Automatic captions roll: each cue starts with the line that ended the one before.
        rolls = lines and len(cue) > 1 and plain(lines[0]) == shown and not _VOICE.match(lines[0])
        shown = plain(lines[-1]) if lines else shown
        pieces = ["", *_VOICE.split(" ".join(lines[1:] if rolls else lines))]
        for speaker, words in zip(pieces[::2], map(plain, pieces[1::2]), strict=True):
            if words:
                yield plain(speaker), words


def _tidy(text: str, path: str, advice: str = "") -> str:
    """Drops unseen characters and spare white space, and refuses a file that is left empty."""
    text = re.sub("[\0-\x08\xad\u034f\u200b\ufeff\ud800-\udfff]", "", text)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines()))
    if not any(map(str.isalnum, text)):
        raise InputError.at(path, f"has no text{advice}")
    return text.strip() + "\n"


# A reader takes a file's bytes and its name, and raises InputError where it cannot read them.
READERS: dict[str, Callable[[bytes, str], str]] = {
    ".txt": decode,
    ".md": decode,
    ".pdf": _pdf,
    ".docx": _docx,
    ".xlsx": workbook_text,
}
# Formats that some applications send as they are, so that these readers are used only on request.
EXTRACTORS: dict[str, Callable[[bytes, str], str]] = {
    ".html": _html,
    ".htm": _html,
    ".eml": _email,
    ".vtt": _captions,
    ".srt": _captions,
}
