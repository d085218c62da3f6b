"""What the job leaves behind: annotations, the log, outputs, the step summary and files."""

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal, TextIO

from pydantic import ValidationError

from grader.core.errors import MustkeepError, Problem
from grader.core.paths import split_selector
from grader.core.results import Report, Suite
from grader.core.text import for_log, redact
from grader.report.files import write_reports

Level = Literal["error", "warning"]

_SHOWN = 10  # the runner drops any more of one level; a check run would take 50
_MAX_MESSAGE = 4000
_UNGUARDED = "This edits text that reads like a prompt, and no suite in mustkeep.yml reads it."


@dataclass(frozen=True)
class Annotation:
    level: Level
    message: str
    path: str | None = None
    line: int | None = None
    title: str = "mustkeep"


def annotations_of(report: Report, problems: Sequence[Problem] = ()) -> list[Annotation]:
    """Lists the most important first. `problems` are the report's errors with their places."""
    level: Level = "error" if report.exit_code else "warning"
    found = [Annotation(level, problem.message, problem.path, problem.line) for problem in problems]
    found += (mark for suite in report.suites for mark in _failures(suite, level))
    if not problems:
        found += (Annotation(level, error) for error in report.errors)
    for suite in report.suites:
        if suite.errors:
            found.append(Annotation(level, "\n".join(suite.errors), *_place(suite)))
    if not report.shard:  # the merge reports these
        own: Level = level if report.untested_blocks else "warning"
        found += (
            Annotation(own, f"Not tested. {at.reason}", at.path, at.line) for at in report.untested
        )
        own = level if report.unguarded_blocks else "warning"
        found += (Annotation(own, _UNGUARDED, at.path, at.line) for at in report.unguarded)
    if len(found) > _SHOWN:
        rest = f"{len(found) - _SHOWN + 1} more are in the step summary."
        found[_SHOWN - 1 :] = [Annotation(level, rest)]
    return [replace(mark, message=mark.message[:_MAX_MESSAGE]) for mark in found]


def _failures(suite: Suite, level: Level) -> Iterator[Annotation]:
    """Gives one annotation for each line, however many facts that line costs."""
    blames = {
        (document.id, row.label): row.blame
        for document in suite.documents
        for row in document.facts
        if row.blame
    }
    messages = defaultdict(list)
    usual = _place(suite)
    for failure in suite.failures:
        text = f"Accepted: {failure.message}" if failure.accepted else failure.message
        places = []
        if blame := blames.get((failure.document or "", failure.label or "")):
            text = f"{text.rstrip('.')}. {blame.message}"
            places = [(part.path or usual[0], part.line) for part in blame.parts if part.line]
        for place in dict.fromkeys(places or [usual]):
            messages[place].append(text)
    for (path, line), texts in messages.items():
        yield Annotation(level, "\n".join(texts), path, line, f"mustkeep: {suite.id}")


def _place(suite: Suite) -> tuple[str, int]:
    return suite.changed_file or split_selector(suite.prompt)[0], suite.changed_line or 1


SUMMARY_LIMIT = 1_000_000  # bytes; the runner drops a step summary above 1 MiB whole


@dataclass(frozen=True)
class RunnerJob:
    """The job's log, outputs and step summary, in all of which secrets are hidden."""

    log: TextIO
    secrets: Sequence[str]
    output_file: Path | None
    summary_file: Path | None

    def hide(self, text: str) -> str:
        return redact(text, self.secrets)

    def hidden(self, report: Report) -> Report:
        """Gives the report without secrets, which the runner masks in the log alone."""
        text = report.to_json().decode()
        hidden = redact(
            text, [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self.secrets]
        )
        with suppress(ValidationError):  # a stand-in key that is one of the format's own words
            return report if hidden == text else Report.model_validate_json(hidden)
        return report

    def say(self, text: str) -> None:
        print(for_log(self.hide(text)), file=self.log, flush=True)

    def warn(self, message: str) -> None:
        self.annotate(Annotation("warning", message))

    def annotate(self, annotation: Annotation) -> None:
        given = {"file": annotation.path, "line": annotation.line, "title": annotation.title}
        properties = ",".join(
            f"{name}={self._escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in given.items()
            if value
        )
        command = f"::{annotation.level} {properties}::{self._escape(annotation.message)}"
        print(command, file=self.log, flush=True)

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        # No value has two lines, so none can end itself and start another output.
        lines = (f"{name}={' '.join(str(value).splitlines())}\n" for name, value in outputs.items())
        self._append(self.output_file, "".join(lines), "outputs")

    def summarise(self, markdown: str) -> None:
        self._append(self.summary_file, self.hide(markdown), "step summary")

    def _escape(self, text: str) -> str:
        text = for_log(self.hide(text))
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def _append(self, file: Path | None, text: str, what: str) -> None:
        if file is None:
            return
        try:
            with file.open("a", encoding="utf-8", errors="replace") as stream:
                stream.write(text)
        except OSError as error:
            self.warn(f"The {what} could not be written: {error.strerror}.")


class Workspace:
    """The job's folder, with what the run makes in it."""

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
