"""The one comment that mustkeep keeps on a pull request, for each comment-id or leg."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from grader.action.publish.github import WORKFLOW_BOT, GitHub, GitHubError
from grader.action.publish.poster import Poster
from grader.action.publish.resources import Comment
from grader.action.publish.stamp import Stamp, marker

COMMENT_LIMIT = 65_535  # bytes, so it holds whether GitHub counts those or characters


class Posted(NamedTuple):
    comment: Comment
    stamp: Stamp | None


# From the comment that is there, if any, to the text that replaces it; None leaves it alone.
_Rewrite = Callable[[Posted | None], str | None]


@dataclass(frozen=True)
class Thread:
    github: GitHub
    number: int
    poster: Poster
    # Whether a comment that another leg, or an earlier release, wrote may become this leg's.
    may_take: Callable[[Stamp | None], bool] = lambda _: True

    def find(self) -> Posted | None:
        return next(iter(self._ours()), None)

    def update(self, write: _Rewrite) -> None:
        """Each attempt looks first, so one that failed after taking effect is not repeated."""
        self.github.retrying(lambda: self._update(write))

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
        comments = self.github.comments(self.number)
        marked = [comment for comment in comments if comment.body.startswith(marker(comment_id))]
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
