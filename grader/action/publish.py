"""The comment and the check run, with the stamp that later runs read in them."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote

from grader.action.github import WORKFLOW_BOT, Comment, GitHub, GitHubError, Resource, Sha
from grader.action.job import Annotation
from grader.core.results import Outcome, Report, Suite
from grader.core.stored import short_digest
from grader.core.text import printable
from grader.report import gfm
from grader.report.rows import code_name

# No address is among them: a preview's changes with each push, and a fork's job lacks a secret one.
_WHAT_IS_TESTED = (
    *("working-directory", "config", "prompt", "fixtures", "document-var", "model"),
    *("temperature", "judge", "gate", "target-command", "merge"),
)
_LONGEST_NAME = 80


class Poster(NamedTuple):
    """The step that posts, as told from other steps of the same pull request."""

    comment_id: str
    leg: str | None = None  # None where the comment-id names the step
    in_matrix: bool = False

    @classmethod
    def of(cls, inputs: Mapping[str, str], hide: Callable[[str], str]) -> "Poster":
        """Names a step with no comment-id by its matrix's values, and by what it tests."""
        if comment_id := inputs.get("comment-id"):
            return cls(comment_id)
        matrix = _matrix_values(inputs.get("matrix", ""))
        tested = filter(None, map(inputs.get, _WHAT_IS_TESTED))
        values = [*matrix, *(value for value in tested if value not in matrix)]
        name = " ".join(hide(", ".join(values)).split())
        if len(name) > _LONGEST_NAME:
            name = f"{name[:_LONGEST_NAME]}… {short_digest(name)[:6]}"
        return cls("", printable(name), bool(matrix))


def _matrix_values(text: str) -> list[str]:
    """Reads `toJSON(matrix)`, which is null outside a matrix."""
    with suppress(ValueError):
        if isinstance(matrix := json.loads(text), dict):
            return [
                value if isinstance(value, str) else json.dumps(value) for value in matrix.values()
            ]
    return []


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
    """The state that a comment or a check run hides at its start, for later runs."""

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


COMMENT_LIMIT = 65_535  # bytes, so it holds whether GitHub counts those or characters


class Posted(NamedTuple):
    comment: Comment
    stamp: Stamp | None


# From the comment that is there, if any, to the text that replaces it; None leaves it alone.
_Rewrite = Callable[[Posted | None], str | None]


def _red_for_older(comments: Iterable[Comment], head: str) -> Iterator[tuple[Comment, Stamp, str]]:
    """Yields each with its stamp and its comment-id."""
    for comment in comments:
        found = re.match(r"<!-- mustkeep:?(\S*) -->", comment.body)
        stamp = found and Stamp.read(comment.body, name := unquote(found[1]))
        if stamp and stamp.head != head and _CONCLUSIONS[stamp.verdict] == "failure":
            yield comment, stamp, name


@dataclass
class Thread:
    """A pull request's comments, in which one step keeps its own."""

    github: GitHub
    number: int
    poster: Poster
    # Whether a comment that another leg, or an earlier release, wrote may become this leg's.
    may_take: Callable[[Stamp | None], bool] = lambda _: True
    _listed: Sequence[Comment] = ()

    def find(self) -> Posted | None:
        return next(iter(self._ours()), None)

    def update(self, write: _Rewrite) -> None:
        """Each attempt looks first, so one that failed after taking effect is not repeated."""
        self.github.retrying(lambda: self._update(write))

    def mark_outdated(self, head: str) -> None:
        """Greys the red comments that other legs left for an older commit, as one may be gone."""
        # They are read anew only where there is one, as its leg may have written since.
        is_any = any(_red_for_older(self._listed, head))
        comments = self.github.comments(self.number) if is_any else ()
        for comment, stamp, name in _red_for_older(comments, head):
            # This run may be the old one.
            if (
                self.github.is_own(comment)
                and self.github.pull_request(self.number).head.sha == head
            ):
                header = stamp.model_copy(update={"verdict": "skipped"}).header(name)
                text = (
                    f"The result of {gfm.prose(code_name(name or _leg_name(stamp)))} was for "
                    f"commit `{stamp.head[:7]}`. If that step still runs, it will replace this."
                )
                self.github.edit_comment(comment.id, header + text)

    def _update(self, write: _Rewrite) -> None:
        posted = self._ours()
        if not posted:
            if (text := write(None)) is None:
                return
            created = self.github.create_comment(self.number, text)
            with suppress(GitHubError):  # two runs can both find nothing and both post
                posted = self._ours(created.id)
            if len(posted) < 2:
                return
        first, *extra = posted
        newest = max(posted, key=lambda found: found.stamp.run if found.stamp else 0)
        text = write(newest) or newest.comment.body
        if text and text != first.comment.body:
            self._edit(first.comment, text)
        for comment, _ in extra:
            with suppress(GitHubError):
                self.github.delete_comment(comment.id)

    def _edit(self, comment: Comment, text: str) -> None:
        try:
            self.github.edit_comment(comment.id, text)
        except GitHubError as error:
            if error.status == 404:  # somebody deleted it just now; the next attempt posts anew
                raise GitHubError(str(error), error.status, wait=0) from None
            raise

    def _ours(self, created: int | None = None) -> list[Posted]:
        posted = self._of_every_leg(created)
        legs = [found.stamp.leg if found.stamp else None for found in posted]
        if self.poster.leg in legs:
            own = {self.poster.leg} if self.poster.in_matrix else {self.poster.leg, None}
            return [found for found, leg in zip(posted, legs, strict=True) if leg in own]
        return posted if len(set(legs)) == 1 and self.may_take(posted[0].stamp) else []

    def _of_every_leg(self, created: int | None) -> list[Posted]:
        """Finds our comments, oldest first. Anyone can paste a marker, so the author must match.

        `created` is the id of a comment that this run posted, which shows who we are.
        """
        comment_id = self.poster.comment_id
        self._listed = self.github.comments(self.number)
        marked = [
            comment for comment in self._listed if comment.body.startswith(marker(comment_id))
        ]
        authors = {comment.id: comment.user.login for comment in marked}
        author = authors.get(created or 0)
        if author is None:
            logins = set(authors.values())
            is_own_token = logins - {WORKFLOW_BOT} and self.github.login in logins
            author = self.github.login if is_own_token else WORKFLOW_BOT
        return [
            Posted(comment, Stamp.read(comment.body, comment_id))
            for comment in marked
            if comment.user.login == author
        ]


MAX_TITLE = 255
_MOST_LEGS = 50  # that fit in a summary beside the stamp
# Worst first. GitHub lets `neutral` pass a required check, so an error is a failure.
_CONCLUSIONS = {"fail": "failure", "error": "failure", "pass": "success", "skipped": "skipped"}


def post_check(
    github: GitHub,
    poster: Poster,
    stamp: Stamp,
    text: str,
    annotations: Sequence[Annotation],
    url: str | None,
) -> None:
    """Posts one step's result. Legs with no comment-id share a check run, which shows the worst.

    `text` starts with the stamp.
    """

    def create(name: str, result: Stamp, text: str, marks: Sequence[Annotation] = ()) -> None:
        placed = [_annotation(mark) for mark in marks if mark.path]
        github.create_check_run(
            {
                "name": _name(name),
                "external_id": _external_id(name),
                "head_sha": stamp.head,
                "status": "completed",
                "conclusion": _CONCLUSIONS[result.verdict],
                "output": {
                    "title": result.title[:MAX_TITLE],
                    "summary": text,
                    "annotations": placed,
                },
                **({"details_url": url} if url else {}),
            }
        )

    def post_shared(others: Sequence[Stamp]) -> None:
        if not (others or poster.in_matrix):
            create(poster.comment_id, stamp, text, annotations)
            return
        legs = sorted((stamp, *others), key=lambda leg: list(_CONCLUSIONS).index(leg.verdict))
        lines = (
            f"- {gfm.prose(f'{code_name(_leg_name(leg))}: {leg.title}')}"
            for leg in legs[:_MOST_LEGS]
        )
        worst = legs[0].model_copy(update={"title": f"{_leg_name(legs[0])}: {legs[0].title}"})
        create("", worst, stamp.header("") + "\n".join(lines))

    post_shared(others := _other_legs(github, stamp))
    if (now := _other_legs(github, stamp)) != others:  # a leg has ended at the same moment
        post_shared(now)
    if poster.in_matrix or now:
        create(_leg_name(stamp), stamp, text, annotations)


def _other_legs(github: GitHub, own: Stamp) -> list[Stamp]:
    """Gives the latest result of each leg that has been in a workflow run with this one."""
    stamps: list[Stamp] = []
    if own.leg is not None:
        with suppress(GitHubError):
            stamps = recorded_stamps(github, "", own.head)
    runs = {stamp.run for stamp in (own, *stamps) if stamp.leg == own.leg}
    legs = {stamp.leg for stamp in stamps if stamp.run in runs} - {None, own.leg}
    latest = {stamp.leg: stamp for stamp in reversed(stamps)}
    return [latest[leg] for leg in sorted(legs, key=str)]


def _leg_name(stamp: Stamp) -> str:
    return stamp.leg or "no inputs"


def recorded_stamps(github: GitHub, comment_id: str, commit: str) -> list[Stamp]:
    """Reads the stamps in mustkeep's check runs on a commit, newest first.

    A fork can name a job of its own like this check run, but cannot give it an id or a summary.
    """
    runs = sorted(github.check_runs(commit, _name(comment_id)), key=lambda run: -run.id)
    stamps = (
        Stamp.read(run.output.summary, comment_id)
        for run in runs
        if run.external_id == _external_id(comment_id) and f"{run.app.slug}[bot]" == WORKFLOW_BOT
    )
    return [stamp for stamp in stamps if stamp]


def _name(comment_id: str) -> str:
    return f"mustkeep ({comment_id})" if comment_id else "mustkeep"


def _external_id(comment_id: str) -> str:
    return f"mustkeep:{comment_id}"


def _annotation(annotation: Annotation) -> dict[str, object]:
    return {
        "path": annotation.path,
        "start_line": annotation.line or 1,
        "end_line": annotation.line or 1,
        "annotation_level": "failure" if annotation.level == "error" else annotation.level,
        "title": annotation.title[:MAX_TITLE],
        "message": annotation.message,
    }
