"""Services and programs as sources: they take the document alone, and are run whole."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from grader import addons
from grader.config.suites import Declared
from grader.core import paths
from grader.core.errors import CallError, InputError
from grader.core.request import Origin, Reply
from grader.core.results import Case, Document, Edit, ModelInfo, Sample
from grader.core.stored import digest, stored_digest
from grader.core.text import listed
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree
from grader.sources.source import (
    Baseline,
    Preview,
    Reach,
    Source,
    SourceContext,
    Suspect,
    worse_rows,
)

if TYPE_CHECKING:
    from grader.sample.session import Session
    from grader.sources.process import Program
    from grader.sources.service_client import ServiceClient


class TargetSource(Source):
    """A service or a program. Its summaries are tied to its revision."""

    kind: Literal["program", "service"]
    unseen: str  # why its model calls cannot be seen

    @property
    @abstractmethod
    def name(self) -> str:
        """Gives its address or its command, without any secret."""

    @property
    def revision(self) -> str:
        return self.context.tree.commit or self.context.revisions.head_identity

    def question(self, case: Case) -> str:
        return digest(self.revision, case.fixture.text)

    def stored_hash(self, case: Case) -> str:
        return stored_digest(self.name)

    def reach(self, cases: Sequence[Case]) -> Reach:
        return Reach(patterns=self.suite.options.watch or ("",))

    def fingerprint(self, cases: Sequence[Case]) -> str:
        return digest(self.suite.command, self.context.revisions.content_hash(self.touched()))

    def touched(self) -> list[str]:
        """Lists the changed files that it watches."""
        patterns, changed = self.reach([]).patterns, self.context.revisions.changed_paths
        return [path for path in changed if paths.matches_any(patterns, path)]

    def compare(self, baseline: Baseline) -> Edit:
        revisions, watch = self.context.revisions, self.suite.options.watch
        for pattern in watch:
            if not any(tree and tree.glob(pattern) for tree in (revisions.head, revisions.base)):
                raise InputError.at(pattern, "this watch path matches no file at base or at head")
        reasons = ["a target with no watch paths always runs"]
        if watch and revisions.base:
            reasons = [f"{path} changed" for path in self.touched()[:1]]
        version = stored_digest(self.name, self.revision)
        return Edit(prompt=self.name, reasons=reasons, prompt_hash=version)

    def info(self, session: "Session", samples: Sequence[Sample]) -> ModelInfo:
        return ModelInfo(name=self.origin(session).name, kind=self.kind)

    def preview(self, session: "Session", case: Case) -> Sequence[Preview]:
        raise CallError(self.unseen)

    def suspects(self, base: Source, case: Case, document: Document) -> Iterator[Suspect]:
        if worse := worse_rows(document):
            yield Suspect(worse, case, self.unseen)


class ServiceSource(TargetSource):
    """An HTTP service that takes a document, and answers with its summary."""

    kind = "service"
    unseen = "a service's model calls cannot be seen; a command with `record: true` shows them"

    @classmethod
    def open(cls, suite: Declared, context: SourceContext) -> Self | None:
        return cls(suite, context) if _url(context) else None

    @property
    def name(self) -> str:
        from grader.models.transport import public_address

        return public_address(_url(self.context))

    def origin(self, session: "Session") -> Origin:
        return Origin("url", self._client(session).identity)

    def ask(self, session: "Session", case: Case, index: int, count: int) -> Sequence[Reply]:
        return [self._client(session).summarise(case.fixture.text)]

    def _client(self, session: "Session") -> "ServiceClient":
        from grader.sources.service_client import ServiceClient

        url = _url(self.context)
        return session.resource(url, lambda: ServiceClient(url, session.settings, session.meter))


def _url(context: SourceContext) -> str:
    is_head = context.tree is context.revisions.head
    return (context.settings.target_url if is_head else context.settings.base_target_url) or ""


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
        return Reach(self._files, patterns=[*super().reach(cases).patterns, *self._files])

    @cached_property
    def _files(self) -> list[str]:
        """Lists its script, and the changed files that this or a watched file imports or names."""
        tree, watch = self.context.tree, self.suite.options.watch
        scripts = [*filter(None, [script_of(self.name, self.folder, tree)])]
        changed = [
            *filter(addons.code_places().may_hold_prompt, self.context.revisions.changed_paths)
        ]
        if not changed:
            return scripts
        starts = [path for pattern in (*scripts, *watch) for path in tree.glob(pattern)]
        return sorted({*scripts, *addons.code_reach().used_by(tree, starts, changed)})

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
