"""The interface of every source. Nothing outside the sources asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from grader.config.suites import Declared
from grader.core.request import ModelSpec, Origin, Reply, Request, Route, is_local
from grader.core.results import Case, Document, Edit, EditPart, ModelInfo, Sample, Suite, Untested
from grader.core.settings import RunScope
from grader.prompts.template import Lines
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree

if TYPE_CHECKING:
    from grader.sample.session import Session

MAX_PARTS = 200  # of an edit in which a cause is sought


class SourceContext(NamedTuple):
    """What a source is opened in: one revision of a run."""

    tree: Tree
    settings: RunScope
    revisions: Revisions
    config_file: str  # to name in an error about a setting


class Reach(NamedTuple):
    """The code and text that can change a source's summaries."""

    files: Sequence[str] = ()  # that its requests are read from
    lines: Lines = Lines()  # of those files, where they are source code
    patterns: Sequence[str] = ()  # of the files that it runs among; "" stands for all


class Baseline(NamedTuple):
    """What head's source is compared with."""

    base: "Source | None"
    cases: Sequence[Case]
    shared: Sequence[Case] = ()  # those that base can take too
    differs: bool = False  # whether some request does


class Preview(NamedTuple):
    """One request, as `show` prints it."""

    request: Request
    edit: Edit
    call: int | None = None  # its number, where a program makes several


class Undoable(ABC):
    """An edit, cut into parts that can be undone."""

    parts: dict[object, EditPart]  # by the change that each stands for

    @property
    def needs_trials(self) -> bool:
        """Tells whether undoing all of it may give something other than base."""
        return True

    @abstractmethod
    def undoing(self, changes: Collection[object]) -> "Source | None":
        """Gives the source with these changes undone, or None where that could not run."""

    @abstractmethod
    def patch(self, changes: Collection[object]) -> str:
        """Gives the diff that undoes these changes in head's files, if there is one."""


class Suspect(NamedTuple):
    """The edit that may have cost some rows, or the reason why none can be tried."""

    positions: list[int]  # of the rows
    case: Case  # that grades those rows alone
    edit: Undoable | str


class Source(ABC):
    """One side's way from a document to its summary. Making one calls no model."""

    model = ModelSpec()  # with its parameters, as far as they are known
    route = Route()  # of its requests, as far as that is known
    needs_model = False  # it cannot run until one is named
    runs_code = False  # of the repository, so it needs leave, and its crash is its own fault
    batch_size = 1  # the answers that one request can bring

    def __init__(self, suite: Declared, context: SourceContext) -> None:
        self.suite, self.context = suite, context

    @classmethod
    @abstractmethod
    def open(cls, suite: Declared, context: SourceContext) -> Self | None:
        """Gives the suite's source if it is of this kind. Raises InputError for bad input."""

    @abstractmethod
    def question(self, case: Case) -> str:
        """Hashes all that changes a summary. Raises InputError if the document has no place."""

    @abstractmethod
    def stored_hash(self, case: Case) -> str:
        """Names what is sent for a document, for the history."""

    @abstractmethod
    def reach(self, cases: Sequence[Case]) -> Reach: ...

    @abstractmethod
    def compare(self, baseline: Baseline) -> Edit:
        """Describes it, and says why it must run. With no reason, it need not."""

    @abstractmethod
    def fingerprint(self, cases: Sequence[Case]) -> str:
        """Names what it has under test, whatever else the commit holds."""

    @abstractmethod
    def origin(self, session: "Session") -> Origin: ...

    @abstractmethod
    def ask(self, session: "Session", case: Case, index: int, count: int) -> Sequence[Reply]:
        """Gives the summary at this index, with up to `count` in all where that costs less."""

    @abstractmethod
    def info(self, session: "Session", samples: Sequence[Sample]) -> ModelInfo:
        """Says what wrote these samples."""

    @abstractmethod
    def preview(self, session: "Session", case: Case) -> Sequence[Preview]:
        """Gives its requests, and sends none. Raises CallError where they cannot be seen."""

    @abstractmethod
    def suspects(self, base: "Source", case: Case, document: Document) -> Iterator[Suspect]:
        """Gives the edits to try undoing, for the rows of the document that got worse."""

    def beside(self, model: str) -> str:
        """Names another model on this source's API, unless its name says where it runs."""
        api = self.route.name.partition("-")[0].replace("interactions", "gemini")
        is_placed = is_local(model) or ModelSpec.named(model).api
        return model if is_placed or api == "chat" else f"{api}:{model}"

    def following(self, base: "Source") -> "Source":
        """Gives the source with each change of a setting that its suite only repeated."""
        return self

    def branches(self, base: "Source", cases: Sequence[Case]) -> list[Case]:
        """Gives the documents again for each edited branch that they do not take."""
        return []

    def remains(self, cases: Sequence[Case]) -> Untested | None:
        """Finds what head keeps of a summariser that it seems to delete."""
        return None

    def request(self, case: Case) -> Request | None:
        """Gives the request for a document, where that is known without running anything."""
        return None

    def trace(self, suite: Suite, cases: Sequence[Case], session: "Session", whole: bool) -> Suite:
        """Adds to a decided suite what the source saw while it ran."""
        return suite


def open_source(
    kinds: Sequence[type[Source]], suite: Declared, context: SourceContext
) -> Source | None:
    """Gives the source of the first kind that takes the suite."""
    return next(filter(None, (kind.open(suite, context) for kind in kinds)), None)


def worse_rows(document: Document) -> list[int]:
    return [position for position, row in enumerate(document.facts) if row.is_worse]
