"""A stamp is what a run leaves for later ones, hidden at the top of its comment and check run."""

import base64
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from grader.action.publish.resources import Resource, Sha
from grader.core.results import Outcome, Report, Suite

_PACKED_LIMIT = 16_000  # characters; the rest of a check run's 65,535 is for readers
_FEW_FAILURES = 100
_SAMPLES = {"__all__": {"base_samples", "head_samples"}}


class Grant(Resource):
    """One giving of the accept label, and what it was given for."""

    by: str
    head: Sha
    fingerprint: str = ""  # empty where only the commit is known
    event: int | None = None  # the id of the issue event


class Stamp(Resource):
    pull: int | None = None
    head: Sha
    run: int = 0
    leg: str | None = None  # of the step that wrote it, if that has no comment-id
    verdict: Outcome = "skipped"  # with `title`, that leg's own result in a shared check run
    title: str = ""
    grant: Grant | None = None
    packed: str = ""  # a report, for a job without a key to adopt

    def header(self, comment_id: str) -> str:
        state = base64.b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode()
        return f"{marker(comment_id)}\n<!-- state {state} -->\n\n"

    @classmethod
    def read(cls, text: str, comment_id: str) -> "Stamp | None":
        """Only the very start counts, so text that the report quotes cannot pass for a stamp."""
        found = re.match(rf"{re.escape(marker(comment_id))}\s+<!-- state (\S+) -->", text)
        with suppress(ValueError):
            return cls.model_validate_json(base64.b64decode(found[1])) if found else None
        return None


def marker(comment_id: str) -> str:
    name = quote(comment_id, safe="", errors="replace").replace("--", "%2D%2D")
    return f"<!-- mustkeep:{name} -->" if name else "<!-- mustkeep -->"


def pack(report: Report) -> str:
    """Compresses as much of the report as fits in a stamp, and at least its verdict."""
    smaller = (base64.b64encode(zlib.compress(text.encode(), 9)) for text in _ever_smaller(report))
    return next(packed for packed in smaller if len(packed) <= _PACKED_LIMIT).decode()


def unpack(packed: str) -> Report | None:
    with suppress(ValueError, zlib.error):
        return Report.from_json(zlib.decompress(base64.b64decode(packed)))
    return None


def _ever_smaller(report: Report) -> Iterator[str]:
    # These hold the Python field names, not the JSON keys, so those names are a stored format too.
    yield report.model_dump_json(exclude={"suites": {"__all__": {"documents": _SAMPLES}}})
    yield report.model_dump_json(exclude={"suites": {"__all__": {"documents", "diff"}}})
    failing = [
        Suite(id=suite.id, prompt=suite.prompt, verdict=suite.verdict, failures=failures)
        for suite in report.suites
        if (failures := suite.failures[:_FEW_FAILURES])
    ]
    for suites in (failing, []):
        yield Report(verdict=report.verdict, suites=suites).model_dump_json()
