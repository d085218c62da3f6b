"""Turns a file's bytes into text, and refuses those that cannot be read."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from grader.core import limits
from grader.core.errors import InputError
from grader.revisions.tree import Tree

if TYPE_CHECKING:
    from zipfile import ZipFile


_NOT_TEXT = {
    b"%PDF-": "is a PDF; save its text as a plain text file",
    b"PK\x03\x04": "is an Office document or a zip archive; save its text as a plain text file",
    b"{\\rtf": "is rich text (RTF); save it as plain text",
}


def decode(data: bytes, path: str) -> str:
    """Returns the text, with no byte order mark and with LF line ends."""
    if b"\0" in data:  # wide characters with no mark would pass for UTF-8
        _refuse_other_formats(data, path)
        text = _guess(data, "utf_16", "utf_16_le", "utf_16_be", "utf_32")
        if text is None or "\0" in text:
            raise InputError.at(path, "is a binary file, not text; save text as UTF-8")
        data = text.encode()
    return decode_with_nuls(data, path)


def decode_with_nuls(data: bytes, path: str) -> str:
    _refuse_other_formats(data, path)
    try:
        text: str | None = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _guess(data, "utf_16", "cp1252")
    if text is None:
        raise InputError.at(path, "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return re.sub(r"\r\r?\n|\r", "\n", text)


def _guess(data: bytes, *encodings: str) -> str | None:
    from charset_normalizer import from_bytes

    # At its usual threshold, a short line with curly quotes and a £ is refused.
    best = from_bytes(data, cp_isolation=list(encodings), threshold=0.5).best()
    return None if best is None else str(best)


def _refuse_other_formats(data: bytes, path: str) -> None:
    refuse_pointer(data, path)
    for start, cause in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError.at(path, cause)


def refuse_pointer(data: bytes, path: str) -> None:
    if data.startswith(b"version https://git-lfs."):
        raise InputError.at(path, "is a Git LFS pointer; commit the file itself, outside LFS")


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


_OLE_MARK = b"\xd0\xcf\x11\xe0"  # Office wraps an encrypted file in its older format


def office_archive(data: bytes, path: str, most_bytes: int) -> "ZipFile":
    """Returns a DOCX or XLSX file, once its directory shows that it is fit to be unpacked."""
    import zipfile

    refuse_pointer(data, path)
    if data.startswith(_OLE_MARK):
        cause = "has a password, or is in Office's older format; save a current copy without one"
        raise InputError.at(path, cause)
    with read_as("an Office file", path):
        archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > most_bytes:
        raise InputError.at(path, f"unpacks to more than the limit of {most_bytes >> 20} MB")
    return archive


def check_text_size(size: int, data: bytes, path: str) -> None:
    """Refuses a file that has yielded too many characters, as a small one can by repeating them."""
    most = max(limits.MAX_TEXT_CHARS, limits.MAX_CHARS_PER_BYTE * len(data))
    if size > most:
        raise InputError.at(path, f"holds more text than the limit of {most:,} characters")


@contextmanager
def read_as(kind: str, path: str) -> Iterator[None]:
    """Turns a library's failure into a message. Damaged files make them raise almost anything."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to be read") from None
    except Exception as error:
        raise InputError.at(path, f"is damaged, or is not {kind}; save it again") from error


def text_or_nothing(tree: Tree | None, path: str) -> str:
    """Reads a file that only one of two revisions may have."""
    try:
        return read_text(tree, path) if tree else ""
    except InputError:
        return ""
