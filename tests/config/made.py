"""Small PDF, Word and Excel files, made from scratch."""

import io
import re
import zipfile

import openpyxl


def workbook(**sheets):
    """Each sheet is a list of rows. A cell given as a pair is a value with its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, given in enumerate(row, 1):
                cell = sheet.cell(number, column, given[0] if isinstance(given, tuple) else given)
                if isinstance(given, tuple):
                    cell.number_format = given[1]
    book.save(file := io.BytesIO())
    return file.getvalue()


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def changed(data, pattern, replacement, added=()):
    """An Office file with a pattern replaced in every part."""
    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        parts = {name: packed.read(name).decode() for name in packed.namelist()}
    parts = {name: re.sub(pattern, replacement, text) for name, text in parts.items()}
    return archive(parts | dict(added))


def docx(*blocks, styles="", parts=()):
    """Each block is a paragraph's text or XML, or a table as a list of rows."""

    def paragraph(text):
        if text.startswith("<"):
            return text
        return f"<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>{text}</w:t></w:r></w:p>"

    def row(cells):
        return "<w:tr>" + "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in cells) + "</w:tr>"

    body = "".join(
        paragraph(block) if isinstance(block, str) else f"<w:tbl>{''.join(map(row, block))}</w:tbl>"
        for block in blocks
    )
    spaces = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    )
    document = f"<w:document {spaces}><w:body>{body}</w:body></w:document>"
    styles = f"<w:styles {spaces}>{styles}</w:styles>"
    return archive({"word/document.xml": document, "word/styles.xml": styles, **dict(parts)})


def pdf(*lines, locked=False):
    drawn = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
    return drawn_pdf(drawn, locked=locked)


def drawn_pdf(*pages, font="", annotations=(), locked=False):
    """Each page is its drawing commands. Pages that are alike share them."""
    streams = list(dict.fromkeys(pages))
    objects = [
        None,
        None,
        f"<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>",
        *(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream" for drawn in streams),
    ]

    def added(contents):
        first = len(objects) + 1
        objects.extend(f"<<{content}>>" for content in contents)
        return " ".join(f"{number} 0 R" for number in range(first, len(objects) + 1))

    notes = added(f"/Type/Annot/Rect[9 9 99 29]{entries}" for entries in annotations)
    kids = added(
        f"/Type/Page/Parent 2 0 R/Contents {streams.index(drawn) + 4} 0 R/Annots[{notes}]"
        for drawn in pages
    )
    typeface = added([f"/Type/Font/Subtype/Type1/BaseFont/Helvetica{font}"])
    objects[:2] = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{notes}]>>>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 612 792]"
        f"/Resources<</Font<</F {typeface}>>>>>>",
    ]
    text, places, size = "%PDF-1.4\n", "0000000000 65535 f \n", len(objects) + 1
    for number, content in enumerate(objects, 1):
        places += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    lock = "/Encrypt 3 0 R/ID[<00><00>]" if locked else ""
    trailer = f"trailer\n<</Size {size}/Root 1 0 R{lock}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{places}{trailer}".encode()
