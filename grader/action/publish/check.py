"""The check run that stands beside the job's own check, titled with the result."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.action.publish.annotations import Annotation
from grader.action.publish.github import WORKFLOW_BOT, GitHub, GitHubError
from grader.action.publish.poster import Poster
from grader.action.publish.stamp import Stamp
from grader.report.views import gfm

MAX_TITLE = 255
_MOST_LEGS = 50  # that fit in a summary beside the stamp
_WORST_FIRST = ("fail", "error", "pass", "skipped")
# GitHub lets `neutral` pass a required check, so a run that could not tell is a failure.
_CONCLUSIONS = {"pass": "success", "skipped": "skipped", "fail": "failure", "error": "failure"}


@dataclass(frozen=True)
class Check:
    """One step's result. Legs with no comment-id share a check run, which shows the worst."""

    github: GitHub
    poster: Poster
    stamp: Stamp
    text: str  # which starts with the stamp
    annotations: Sequence[Annotation]
    url: str | None

    def post(self) -> None:
        others = self._other_legs()
        self._post_shared(others)
        if (now := self._other_legs()) != others:  # a leg has ended at the same moment
            self._post_shared(now)
        if self.poster.in_matrix or now:
            self._create(self._leg_name(self.stamp), self.stamp, self.text, self.annotations)

    def _other_legs(self) -> list[Stamp]:
        """Gives the latest result of each leg that has been in a workflow run with this one."""
        stamps: list[Stamp] = []
        if self.poster.leg is not None:
            with suppress(GitHubError):
                stamps = recorded_stamps(self.github, "", self.stamp.head)
        runs = {each.run for each in (self.stamp, *stamps) if each.leg == self.poster.leg}
        legs = {each.leg for each in stamps if each.run in runs} - {None, self.poster.leg}
        return [next(e for e in stamps if e.leg == leg) for leg in sorted(legs, key=str)]

    def _post_shared(self, others: Sequence[Stamp]) -> None:
        if not (others or self.poster.in_matrix):
            self._create(self.poster.comment_id, self.stamp, self.text, self.annotations)
            return
        legs = sorted((self.stamp, *others), key=lambda each: _WORST_FIRST.index(each.verdict))
        lines = (f"- {gfm.code(self._leg_name(each))}: {gfm.prose(each.title)}" for each in legs)
        title = f"{self._leg_name(legs[0])}: {legs[0].title}"
        text = self.stamp.header("") + "\n".join(itertools.islice(lines, _MOST_LEGS))
        self._create("", legs[0].model_copy(update={"title": title}), text, [])

    @staticmethod
    def _leg_name(stamp: Stamp) -> str:
        return stamp.leg or "no inputs"

    def _create(
        self, name: str, result: Stamp, text: str, annotations: Sequence[Annotation]
    ) -> None:
        placed = [_annotation(each) for each in annotations if each.path]
        title = result.title[:MAX_TITLE]
        self.github.create_check_run(
            {
                "name": _name(name),
                "external_id": _external_id(name),
                "head_sha": self.stamp.head,
                "status": "completed",
                "conclusion": _CONCLUSIONS[result.verdict],
                "output": {"title": title, "summary": text, "annotations": placed},
                **({"details_url": self.url} if self.url else {}),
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
        "title": annotation.title[:MAX_TITLE],
        "message": annotation.message,
    }
