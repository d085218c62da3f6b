"""What services and programs have in common: they take the document alone, and are run whole."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from grader.core import paths
from grader.core.cases import Case
from grader.core.errors import CallError, InputError
from grader.core.results import Document, Edit, ModelInfo, Sample
from grader.core.stored import digest, stored_digest
from grader.sources.source import Baseline, Preview, Reach, Source, Suspect, worse_rows

if TYPE_CHECKING:
    from grader.sample.session import Session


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
        return [
            path for path in changed if any(paths.matches(watched, path) for watched in patterns)
        ]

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
