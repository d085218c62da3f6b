"""An HTTP service, as a source of summaries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from grader.core.cases import Case
from grader.core.request import Origin, Reply
from grader.inputs.files.declared import Declared
from grader.sources.source import SourceContext
from grader.sources.target import TargetSource

if TYPE_CHECKING:
    from grader.sample.session import Session
    from grader.sources.service_client import ServiceClient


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
