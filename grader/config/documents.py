"""Turns a document's file into the text that is summarised."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.config.text import (
    check_text_size,
    decode,
    office_archive,
    read_as,
    read_user_bytes,
    refuse_pointer,
    user_name,
)
from grader.core import limits
from grader.core.errors import InputError
from grader.core.text import listed

if TYPE_CHECKING:
    from email.message import MIMEPart
    from xml.etree.ElementTree import Element
    from zipfile import ZipFile


_UNSEEN = (
    "head > :not(title), script, style, template, noscript, svg, nav, iframe, [hidden], "
    "[style*='display:none' i], [style*='display: none' i]"
)
_ONLY_STYLE = ["a", "img", "video", "b", "strong", "i", "em", "code", "kbd", "samp"]
# Programs write these by default, whichever of them the text is in.
_AS_ANY_FILE = ("utf-8", "cp1252", "unknown-8bit")
_MAIL_HEADERS = ("From", "To", "Cc", "Date", "Subject")
# The parts of an Office file that no reader here takes, by a piece of their names.
_UNREAD_PARTS = {
    "/media/": "pictures",
    "/charts/": "charts",
    "/diagrams/": "diagrams",
    "/embeddings/": "embedded files",
    "/comments": "comments",
    "/header": "headers",
    "/footer": "footers",
}
# How the parts of an equation are written on one line.
_MATHS = {
    "num": "({})/",
    "den": "({})",
    "d": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "rad": "√({})",
    "deg": "[{}]",
    "e": " {}",
}
# A cue's times, with its number or name on the line before.
_CUE_START = r"(?m)(?:^[ \t]*\n.*\n|^ *\d+ *\n)?^ *[\d:.,]+ *--> *\d.*"
# Comments, the tags that captions have, times within a cue, and SRT's {\an8}. Any other < is text.
_CUE_MARKUP = (
    r"\n\nNOTE\b.*(?:\n.+)*|(?i:</?(?:[ibucs]|em|strong|ruby|rt)(?:\.[^\s<>]*)?>"
    r"|</?(?:font|lang|span)\b[^<>]*>|</v>)|<\d+:[\d:.]+>|\{\\[^{}]*\}"
)
_VOICE = r"<v(?:\.[^\s>]*)?\s+([^<>]+)>"


class DocumentText(NamedTuple):
    text: str
    warnings: tuple[str, ...] = ()  # each names the file, and what of it is not in the text


class _Unread(NamedTuple):
    """Content that a reader could not turn into text."""

    what: str


_Pieces = Iterator[str | _Unread]


def read_document(data: bytes, path: str, *, extract: bool = False) -> DocumentText:
    """Chooses the reader by suffix. A file with any other suffix is read as plain text.

    Without `extract`, a format that is itself text keeps its markup.
    """
    readers = READERS | EXTRACTORS if extract else READERS
    if (suffix := PurePath(path).suffix.lower()) not in readers:
        return DocumentText(decode(data, path))
    kind, reader = readers[suffix]
    refuse_pointer(data, path)
    with read_as(kind, path):
        pieces = list(reader(data, path))
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    check_text_size(len(text), data, path)
    text = re.sub("[\0-\x08\xad\u034f\u200b\ufeff\ud800-\udfff]", "", text)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines()))
    unread = listed(dict.fromkeys(piece.what for piece in pieces if isinstance(piece, _Unread)), 10)
    if not any(map(str.isalnum, text)):
        raise InputError.at(path, f"has no text; not read: {unread}" if unread else "has no text")
    return DocumentText(text.strip() + "\n", (f"{path}: not read: {unread}",) if unread else ())


def read_user_document(path: str, *, extract: bool = False) -> DocumentText:
    """Reads a document named on the command line."""
    data = read_user_bytes(path, limits.MAX_FILE_BYTES)
    return read_document(data, user_name(path), extract=extract)


def has_markup(path: str) -> bool:
    """Says whether `extract` changes how this file is read."""
    return PurePath(path).suffix.lower() in EXTRACTORS


def _pdf(data: bytes, path: str) -> _Pieces:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError.at(path, "has a password; save a copy without one") from None
        raise
    with pdf:
        if len(pdf) > limits.MAX_PAGES:
            raise InputError.at(path, f"has more than the limit of {limits.MAX_PAGES:,} pages")
        size = 0
        for page in pdf:
            size += page.get_textpage().count_chars()
            check_text_size(size, data, path)
            page.close()
        pdf.init_forms()
        renamed = None
        for number, page in enumerate(pdf, 1):
            if "\ufffd" in (text := _pdf_page(page)):
                renamed = renamed or pypdfium2.PdfDocument(_with_ligatures_renamed(pdf))
                again = _pdf_page(renamed[number - 1])
                # A new name can also make PDFium drop a character.
                if re.fullmatch(
                    re.escape(text).replace("\ufffd", "(?:\ufffd|ff[il]?|f[il])"), again
                ):
                    text = again
            if not text.strip() and any(page.get_objects()):
                yield _Unread(f"page {number} (a scan needs OCR first)")
            if "\ufffd" in text:
                yield _Unread(f"some characters of page {number}")
            yield from (text, *_form_fields(page), "\n\n")
            page.close()


def _with_ligatures_renamed(pdf: Any) -> bytes:
    """PDFium knows a ligature by the name /ffi, but not as /f_f_i. No byte's place may change."""
    pdf.save(unpacked := io.BytesIO())
    return re.sub(
        rb"/Differences\s*\[[^\]]*",
        lambda names: re.sub(rb"(?<=f)_(?=[fil])", b"", names[0]).ljust(len(names[0])),
        unpacked.getvalue(),
    )


def _pdf_page(page: Any) -> str:
    """Returns the text on a page, with U+FFFD for a character that its font does not name."""
    from pypdfium2 import raw

    left, bottom, right, top = page.get_bbox()
    for drawn in page.get_objects([raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_FORM], max_depth=1):
        x1, y1, x2, y2 = drawn.get_bounds()
        raw.FPDFPageObj_SetIsActive(drawn, x1 < right and x2 > left and y1 < top and y2 > bottom)
    # Of PDFium's own texts, one drops such characters, and one joins a footnote to its figure.
    found = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(found.raw, at) for at in range(found.count_chars()))
    text = re.sub(
        "[\0-\x08\x0b\x0c\x0e-\x1f]",
        lambda mark: "\2" if raw.FPDFText_IsHyphen(found, mark.start()) else "\ufffd",
        "".join(map(chr, codes)),
    )
    # The mark stands where a hyphen ends a line, whether or not the word has one of its own.
    text = re.sub("(?<=[a-zß-ÿ])\2(?=[a-zß-ÿ])", "", text).replace("\2", "-")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _form_fields(page: Any) -> Iterator[str]:
    """Yields a line for each field that is filled in, and for each text typed onto the page."""
    import ctypes

    from pypdfium2 import raw

    def string(getter: Any, *arguments: object) -> str:
        units = (ctypes.c_ushort * getter(*arguments, None, 0))()
        getter(*arguments, units, len(units))
        return bytes(units).decode("utf-16-le", "replace").rstrip("\0")

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        field = page.pdf.formenv, note
        is_shown = not raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_shown and raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
            yield "\n" + string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif is_shown and (value := string(raw.FPDFAnnot_GetFormFieldValue, *field)):
            label = string(raw.FPDFAnnot_GetFormFieldAlternateName, *field)
            yield f"\n{label or string(raw.FPDFAnnot_GetFormFieldName, *field)}: {value}"
        raw.FPDFPage_CloseAnnot(note)


def _xlsx(data: bytes, path: str) -> _Pieces:
    """Gives each sheet's name, and a line for each row, with bars between its cells."""
    from grader.config.tables import NO_VALUE, as_shown, worksheets

    yield from _unread_parts(office_archive(data, path, limits.MAX_XLSX_BYTES))
    for title, rows in worksheets(data, path, as_shown).items():
        yield f"\n# {title}\n\n"
        for _, cells in rows:
            texts = (cells[at].text if at in cells else "" for at in range(max(cells) + 1))
            yield " | ".join(" ".join(text.split()) for text in texts) + "\n"
            for cell in cells.values():
                if cell.turned_into == NO_VALUE:
                    yield _Unread(f"{cell.name} ({NO_VALUE})")


def _docx(data: bytes, path: str) -> _Pieces:
    import zipfile
    from xml.etree import ElementTree

    import mammoth

    archive = office_archive(data, path, limits.MAX_DOCX_BYTES)
    yield from _unread_parts(archive)
    parts = {name: archive.read(name) for name in archive.namelist()}
    styles = ElementTree.fromstring(parts.get("word/styles.xml", "<none/>"))
    hidden_styles = {_attribute(style, "styleId") for style in styles if _is_hidden(style)}
    with zipfile.ZipFile(plain := io.BytesIO(), "w") as copy:
        for name, content in parts.items():
            if re.fullmatch(r"word/(?:document\d*|\w+notes)\.xml", name):
                root = ElementTree.fromstring(content)
                _simplify(root, hidden_styles)
                content = ElementTree.tostring(root)
            copy.writestr(name, content)
    html = mammoth.convert_to_html(plain, convert_image=lambda _: []).value
    # Each footnote ends with a link back to its place.
    yield _page_text(re.sub(r'<a href="#\w+note-ref-\d+">↑</a>', "", html))


def _simplify(root: "Element", hidden_styles: set[str]) -> None:
    """Empties hidden text, and makes plain text of the fields and equations that mammoth drops."""
    word = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        name = element.tag.rpartition("}")[2]
        styles = set(map(_attribute, element.iterfind(f"{{*}}{name}Pr/{{*}}{name}Style")))
        if _is_hidden(element, by_style=bool(styles & hidden_styles)):
            element.clear()
        elif name == "fldSimple":
            element.tag = f"{word}smartTag"  # whose content is read
        elif name in ("oMath", "oMathPara"):
            element.tag, element.text = f"{word}t", _equation(element)
            del element[:]


def _is_hidden(element: "Element", *, by_style: bool = False) -> bool:
    switch = element.find("{*}rPr/{*}vanish")
    return by_style if switch is None else _attribute(switch) not in ("0", "false", "off")


def _attribute(element: "Element", name: str = "val") -> str:
    """Reads an attribute of the element's own namespace, which differs in strict files."""
    return element.get(f"{element.tag.rpartition('}')[0]}}}{name}", "")


def _equation(part: "Element") -> str:
    name = part.tag.rpartition("}")[2]
    if name in ("t", "chr"):  # the latter holds a sign such as ∑
        return part.text or _attribute(part)
    inner = "".join(map(_equation, part))
    return _MATHS[name].format(inner.strip()) if inner and name in _MATHS else inner


def _unread_parts(archive: "ZipFile") -> _Pieces:
    names = " ".join(archive.namelist())
    return (_Unread(what) for piece, what in _UNREAD_PARTS.items() if piece in names)


def _html(data: bytes, path: str) -> _Pieces:
    from w3lib.encoding import html_body_declared_encoding

    yield _page_text(_as_declared(data, html_body_declared_encoding(data), path))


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
    marks = [
        node for node in page.descendants if isinstance(node, Declaration | ProcessingInstruction)
    ]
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


def _email(data: bytes, path: str) -> _Pieces:
    import email
    import email.policy

    start = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    return _mail_part(email.message_from_bytes(start, policy=email.policy.default), path)


def _mail_part(part: "MIMEPart[Any, Any]", path: str) -> _Pieces:
    """Gives what a mail program shows: every part that is not attached, forwarded mail too."""
    from w3lib.encoding import html_body_declared_encoding

    yield from (f"{key}: {part[key]}\n" for key in _MAIL_HEADERS if part[key])
    yield "\n"
    kind, payload = part.get_content_type(), part.get_payload(decode=True)
    if part.is_attachment() or not (part.is_multipart() or kind in ("text/plain", "text/html")):
        yield _Unread(part.get_filename(kind))
    elif isinstance(payload, bytes):
        in_page = html_body_declared_encoding(payload) if kind == "text/html" else None
        text = _as_declared(payload, part.get_content_charset(in_page), path)
        yield (_page_text(text) if kind == "text/html" else text) + "\n"
    else:
        inner = list(part.iter_parts())
        if kind == "multipart/alternative":
            body = part.get_body(("html", "plain"))
            inner = [choice for choice in inner if body and body in choice.walk()]
        for child in inner:
            yield from _mail_part(child, path)


def _captions(data: bytes, path: str) -> _Pieces:
    """Gives a line for each speaker's turn, or for each cue where no speaker is marked."""
    from html import unescape

    _, *payloads = re.split(_CUE_START, decode(data, path))
    if not payloads:
        raise InputError.at(path, "has no cue, so is not a file of captions")
    texts = (re.sub(_CUE_MARKUP, "", payload) for payload in payloads)
    cues = [re.findall(r"\S.*\S|\S", text) for text in texts if text.strip()]
    # Automatic captions roll: a cue starts with the lines that ended the one before.
    news = [cue[_overlap(before, cue) :] for before, cue in pairwise([[], *cues])]
    rolls = any(new and new != cue for new, cue in zip(news, cues, strict=True))
    last_speaker = ""
    for lines in news if rolls else cues:
        pieces = ["", *map(unescape, re.split(_VOICE, " ".join(lines)))]
        for speaker, words in zip(pieces[::2], map(str.split, pieces[1::2]), strict=True):
            if words:
                opening = f"\n{speaker}: " if speaker else "\n"
                yield (" " if speaker and speaker == last_speaker else opening) + " ".join(words)
                last_speaker = speaker


def _overlap(before: list[str], cue: list[str]) -> int:
    """Counts the lines with which one cue ends and the next starts. At most four are on screen."""
    return next((count for count in (4, 3, 2, 1) if before[-count:] == cue[:count]), 0)


# Each format's name, and a reader that turns a file's bytes and name into pieces of text.
_Formats = dict[str, tuple[str, Callable[[bytes, str], _Pieces]]]
READERS: _Formats = {
    ".pdf": ("a PDF", _pdf),
    ".docx": ("a Word document", _docx),
    ".xlsx": ("an Excel workbook", _xlsx),
}
# Formats that some applications send as they are, so that these readers are used only on request.
EXTRACTORS: _Formats = {
    ".html": ("HTML", _html),
    ".htm": ("HTML", _html),
    ".eml": ("an e-mail", _email),
    ".vtt": ("captions", _captions),
    ".srt": ("captions", _captions),
}
