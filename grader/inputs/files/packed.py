"""What the readers of PDF and Office files share: refusing those that cannot be read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from grader.core import limits
from grader.core.errors import InputError
from grader.inputs.files.text import refuse_pointer

if TYPE_CHECKING:
    from zipfile import ZipFile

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
