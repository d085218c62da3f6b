"""A program of the repository, as a source of summaries."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from grader.core import paths
from grader.core.cases import Case
from grader.core.english import listed
from grader.core.errors import InputError
from grader.core.request import Origin, Reply
from grader.core.results import Edit
from grader.inputs.files.declared import Declared
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.sources.source import Baseline, Reach, SourceContext
from grader.sources.target import TargetSource

if TYPE_CHECKING:
    from grader.sample.session import Session
    from grader.sources.process import Program

_LOCK_FILE = (
    r".+\.lockb?|.+[.-]lock\.(?:json|yaml)|npm-shrinkwrap\.json|pylock.*\.toml|go\.sum"
    r"|(?:requirements|constraints).*\.txt"
)
_INSTALLED = r"(?:^|/)(?:\.?venv|node_modules)/"


class ProgramSource(TargetSource):
    """A shell command that reads a document, and prints its summary."""

    kind = "program"
    runs_code = True
    unseen = "the program's model calls are not recorded; set `record: true` or pass --record"

    @classmethod
    def open(cls, suite: Declared, context: SourceContext) -> Self | None:
        return cls(suite, context) if suite.command or context.settings.target_command else None

    @property
    def name(self) -> str:
        return self.suite.command or self.context.settings.target_command or ""

    @property
    def folder(self) -> str:
        return self.suite.folder if self.suite.command else self.context.revisions.folder

    def reach(self, cases: Sequence[Case]) -> Reach:
        script = self.suite.command and script_of(self.name, self.folder, self.context.tree)
        return Reach(patterns=[*super().reach(cases).patterns, *filter(None, [script])])

    def compare(self, baseline: Baseline) -> Edit:
        context, is_configured, warnings = self.context, bool(self.suite.command), []
        changed = context.revisions.changed_paths
        locks = [path for path in changed if re.fullmatch(_LOCK_FILE, posixpath.basename(path))]
        if locks and baseline.base and baseline.base.runs_code:
            warnings.append(
                f"The lock file differs between base and head ({listed(locks[:3])}). Unless the "
                "command installs its own, both ran with the checkout's dependencies, so that "
                "change was not tested."
            )
        fixtures = {
            at for case in baseline.cases for at in (case.fixture.path, case.fixture.source)
        }
        edited = sorted(
            {*self.touched()} - fixtures, key=lambda at: (not paths.source_language(at), at)
        )
        # A suite's id or its script reads better than a shell command.
        title = self.suite.written.id if is_configured else None
        return (
            super()
            .compare(baseline)
            .replace(
                title=title or script_of(self.name, self.folder, context.tree),
                changed_file=next(iter(edited), context.config_file if is_configured else None),
                warnings=warnings,
            )
        )

    def origin(self, session: "Session") -> Origin:
        return Origin("command", self.program(session).identity)

    def ask(self, session: "Session", case: Case, index: int, count: int) -> Sequence[Reply]:
        session.meter.start_request()
        return [self.program(session).summarise(case.fixture.text)]

    def program(self, session: "Session") -> "Program":
        from grader.sources.process import Program

        place = self.name, self.context.tree, self.folder
        return session.resource(place, lambda: Program(*place, session.meter))


def script_of(command: str, folder: str, tree: Tree) -> str | None:
    """Finds the first word of a command that names a file of the revision."""
    for word in re.findall(r"[\w./-]+", command):
        path = paths.join(folder, word)
        with suppress(InputError):  # such as a path that leaves the repository
            if not re.search(_INSTALLED, path) and tree.is_file(path):
                return path
    return None


def is_deleted_program(suite: Declared, revisions: Revisions) -> bool:
    """Tells whether head lacks the script that a command names, or all that its suite watches."""
    if not (suite.command and revisions.base):
        return False
    script = script_of(suite.command, suite.folder, revisions.base)
    patterns = [script] if script else suite.options.watch
    files = {path for pattern in patterns for path in revisions.base.glob(pattern)}
    moved = files & set(revisions.renames.values())
    return bool(files) and not moved and not any(map(revisions.head.glob, patterns))
