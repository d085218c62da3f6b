"""The files that the Action leaves behind. It runs as root, and the next step does not."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from grader.core.errors import MustkeepError
from grader.core.results import Report
from grader.report.views.files import write_reports


class Workspace:
    def __init__(self, root: Path, working_directory: str) -> None:
        self.root = root
        self.folder = root / working_directory
        self._made: list[Path] = []

    def check(self, files: Mapping[str, str]) -> None:
        """Refuses bad places before any money is spent."""
        if not self.folder.resolve().is_relative_to(self.root):
            raise MustkeepError("working-directory: must be a folder inside the workspace")
        for name, path in files.items():
            self._destination(name, path)

    def repository_root(self) -> Path:
        """Finds the checkout that holds the working directory, or else returns the workspace."""
        for folder in (self.folder, *self.folder.parents):
            if folder.is_relative_to(self.root) and (folder / ".git").exists():
                return folder
        return self.root

    def write(self, report: Report, name: str, path: str) -> Path:
        file = self._destination(name, path)
        self.will_make(file)
        write_reports(report, **{name: file})
        return file

    def write_unnamed(self, report: Report) -> Path:
        """Writes the JSON into the workspace, whose path both the container and the host know."""
        folder = Path(tempfile.mkdtemp(prefix="mustkeep-report-", dir=self.root))
        folder.chmod(0o755)
        self._made.append(folder)
        (folder / ".gitignore").write_text("*\n")
        write_reports(report, json=folder / "report.json")
        return folder / "report.json"

    def will_make(self, path: Path) -> None:
        """Notes a file or folder, with any folders above it that do not exist yet."""
        new = [folder for folder in path.parents if not folder.exists()]
        self._made.append(new[-1] if new else path)

    def hand_over(self) -> None:
        """Gives what was made to the workspace's owner, who has to read it and clean it up."""
        with suppress(OSError):
            owner = self.root.stat()
            if os.geteuid() != 0 or owner.st_uid == 0:
                return
            for path in chain(*map(_everything_in, self._made)):
                with suppress(OSError):
                    if os.lstat(path).st_uid == 0:
                        os.lchown(path, owner.st_uid, owner.st_gid)

    def _destination(self, name: str, path: str) -> Path:
        file = Path(os.path.normpath(self.folder / path))
        # The pull request's files are checked out here, and may be symlinks to anywhere.
        if file.is_relative_to(self.root) and Path(os.path.realpath(file)) != file:
            raise MustkeepError(f"{name}: '{path}' is behind a symlink, which is never written")
        if file.is_dir():
            raise MustkeepError(f"{name}: '{path}' is a folder; name a file")
        return file


def _everything_in(top: Path) -> Iterator[str]:
    yield str(top)
    if not top.is_symlink():
        for parent, folders, files in os.walk(top):
            yield from (os.path.join(parent, name) for name in folders + files)
