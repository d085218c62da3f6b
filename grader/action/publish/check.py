"""The check run that stands beside the job's own check, titled with the result."""

from collections.abc import Sequence
from contextlib import suppress

from grader.action.publish.annotations import Annotation
from grader.action.publish.github import WORKFLOW_BOT, GitHub, GitHubError
from grader.action.publish.poster import Poster
from grader.action.publish.stamp import Stamp
from grader.report.selection import code_name
from grader.report.views import gfm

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
