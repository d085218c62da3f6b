"""The check run that stands beside the job's own check, titled with the result."""

from collections.abc import Sequence

from grader.action.publish.annotations import Annotation
from grader.action.publish.github import WORKFLOW_BOT, GitHub
from grader.action.publish.stamp import Stamp
from grader.report.model import Report
from grader.report.sentences.headline import headline

_MAX_TITLE = 255
# GitHub lets `neutral` pass a required check, so a run that could not tell is a failure.
_CONCLUSIONS = {"pass": "success", "skipped": "skipped", "fail": "failure", "error": "failure"}


def post_check(
    github: GitHub,
    comment_id: str,
    commit: str,
    report: Report,
    *,
    text: str,
    annotations: Sequence[Annotation],
    url: str | None,
) -> None:
    placed = [_annotation(each) for each in annotations if each.path]
    title = headline(report)[:_MAX_TITLE]
    github.create_check_run(
        {
            "name": _name(comment_id),
            "external_id": _external_id(comment_id),
            "head_sha": commit,
            "status": "completed",
            "conclusion": _CONCLUSIONS[report.verdict],
            "output": {"title": title, "summary": text, "annotations": placed},
            **({"details_url": url} if url else {}),
        }
    )


def recorded_stamps(github: GitHub, comment_id: str, commit: str) -> list[Stamp]:
    """Reads the stamps in mustkeep's check runs on a commit, newest first.

    A fork can name a job of its own like this check run, but cannot give it an id or a summary.
    """
    runs = sorted(github.check_runs(commit, _name(comment_id)), key=lambda run: -run.id)
    stamps = (
        Stamp.read(run.output.summary, comment_id)
        for run in runs
        if run.external_id == _external_id(comment_id) and run.output and run.output.summary
        if run.app is None or f"{run.app.slug}[bot]" == WORKFLOW_BOT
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
        "title": annotation.title[:_MAX_TITLE],
        "message": annotation.message,
    }
