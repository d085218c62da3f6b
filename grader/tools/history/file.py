"""A history in a local file."""

from collections.abc import Sequence
from pathlib import Path

from grader.core.errors import InputError
from grader.tools.history.records import Parsed, RunRecord, addition, parse

FILE_NAME = "history.jsonl"


class HistoryFile:
    def __init__(self, path: Path) -> None:
        self.path = path / FILE_NAME if path.is_dir() else path

    def read(self) -> Parsed:
        return parse(self._content(), str(self.path))

    def append(self, records: Sequence[RunRecord]) -> None:
        if not (lines := addition(self._content(), str(self.path), records)):
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # One append, so that racing runs cannot mix or overwrite their lines. Unbuffered, it
            # would stop short on a full disk with no error.
            with self.path.open("ab") as file:
                file.write(lines)
        except OSError as error:
            raise InputError.at(str(self.path), f"cannot be written: {error.strerror}") from None

    def _content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError.at(str(self.path), f"cannot be read: {error.strerror}") from None
