"""Bytes as editors save them, turned into text."""

import codecs
import re
import sys

from grader.core import limits
from grader.core.errors import InputError
from grader.inputs.revisions.tree import Tree

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"%PDF-": "is a PDF; save its text as a plain text file",
    b"PK\x03\x04": "is an Office document or a zip archive; save its text as a plain text file",
    b"{\\rtf": "is rich text (RTF); save it as plain text",
    b"version https://git-lfs.": "is a Git LFS pointer; commit the text itself",
}
_UNKNOWN_ENCODING = "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8"


def decode(data: bytes, path: str) -> str:
    """Returns the text, with no byte order mark and with LF line ends."""
    if "\0" in (text := decode_with_nuls(data, path)):
        raise InputError.at(path, "is a binary file, not text")
    return text


def decode_with_nuls(data: bytes, path: str) -> str:
    for start, cause in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError.at(path, cause)
    try:
        text = data.decode(_wide_encoding(data) or "utf-8")
    except UnicodeDecodeError:
        text = _legacy_text(data, path)
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    return re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text


def read_text(tree: Tree, path: str) -> str:
    return decode(tree.read(path), path)


def read_user_file(path: str) -> str:
    """Reads a file named on the command line, anywhere on disk. "-" is standard input."""
    return decode(read_user_bytes(path, limits.MAX_FILE_BYTES), user_name(path))


def user_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_user_bytes(path: str, most: int) -> bytes:
    name = user_name(path)
    try:
        if path == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(most + 1)
    except FileNotFoundError:
        raise InputError.at(name, "no such file") from None
    except OSError as error:
        raise InputError.at(name, f"cannot be read: {error.strerror}") from None
    if len(data) > most:
        raise InputError.at(name, f"larger than the limit of {most >> 20} MB")
    return data


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, Latin text in UTF-16 shows as a zero in every other byte.
    even, odd = data[0:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > max(min(len(data), 2000) / 4, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _legacy_text(data: bytes, path: str) -> str:
    """Decodes as Windows-1252, unless that would only turn some other encoding into nonsense."""
    if b"\0" in data:
        cause = _UNKNOWN_ENCODING if _wide_encoding(data) else "is a binary file, not text"
        raise InputError.at(path, cause)
    runs = re.findall(rb"[\x80-\xff]+", data)
    as_utf8 = sum(len(run.decode(errors="ignore").encode()) for run in runs)
    in_long_runs = sum(len(run) for run in runs if len(run) > 3 and len(set(run)) > 2)
    total = sum(map(len, runs))
    try:
        # Western text has few accents in a row, and they seldom spell valid UTF-8.
        plausible = max(as_utf8, in_long_runs) <= max(total / 2, 4)
        if plausible and not data.startswith(codecs.BOM_UTF8):
            return data.decode("cp1252")
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError.at(path, _UNKNOWN_ENCODING, line) from None
