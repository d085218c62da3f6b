"""Writing users' files, so that a full disk leaves each of them as it was."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from grader.core.errors import InputError
from grader.core.paths import near_path


def write_files(files: Mapping[Path, str | bytes], *, replace: bool = False) -> None:
    """Writes every file under another name, and renames them once all are whole."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if os.path.lexists(path) and not replace:
                raise InputError.at(near_path(path), "is there already, and is left as it is")
            path.parent.mkdir(parents=True, exist_ok=True)
            # A rename would put a file in the place of a link or a device, such as /dev/stdout.
            if not path.is_symlink() and (path.is_file() or not path.exists()):
                drafts[path] = path.with_name(f".{os.urandom(8).hex()}.tmp")
            data = content.encode() if isinstance(content, str) else content
            drafts.get(path, path).write_bytes(data)
        for path, draft in drafts.items():
            with suppress(OSError):  # a new file has no mode to keep
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError.at(near_path(path), f"cannot be written: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
