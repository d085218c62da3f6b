"""Pull requests whose own job cannot evaluate them: those from forks and from Dependabot."""

from collections.abc import Iterator
from contextlib import suppress

from grader.action.comparison import Comparison
from grader.publish.check import recorded_stamps
from grader.publish.comment import Thread
from grader.publish.github import GitHub, GitHubError
from grader.publish.resources import PullRequest
from grader.publish.stamp import Stamp, unpack
from grader.report.model import Report

_REFUSED = (
    "target-command is refused for a fork's code, so nothing was evaluated. Once you have read "
    "that code, push it to a branch of this repository and open a pull request from there."
)


def refuse_command(comparison: Comparison) -> Report:
    """An error only where the command would have run, so that a fork can still mend a README."""
    report = comparison.plan()
    report.estimate = None
    due = [suite for suite in report.suites if suite.state in ("changed", "new")]
    for suite in due:
        suite.verdict, suite.documents, suite.prompt = "error", [], "target-command"
    if due:
        report.verdict, report.reproduce = "error", ""
        report.errors.append(_REFUSED)
    return report


def adopt(github: GitHub, comment_id: str, pull: PullRequest) -> tuple[Report, int] | None:
    """The report that a maintainer's run left for this very commit, and that run's id."""
    for stamp in _stamps(github, comment_id, pull):
        same = (stamp.pull, stamp.head) == (pull.number, pull.head.sha)
        if same and (report := unpack(stamp.packed)):
            return report, stamp.run
    return None


def advice(pull: PullRequest, repository: str) -> str | None:
    """What to do about a missing key, where GitHub withholds it."""
    if not pull.is_from(repository):
        cause = "GitHub gives a fork's pull request no secrets"
    elif pull.is_from_dependabot:
        cause = "GitHub gives Dependabot's pull requests only the Dependabot secrets"
    else:
        return None
    return (
        f"{cause}. To evaluate this one, a maintainer runs the workflow by hand "
        f"(`workflow_dispatch`) with `pull-request: {pull.number}`, and then re-runs this job."
    )


def _stamps(github: GitHub, comment_id: str, pull: PullRequest) -> Iterator[Stamp]:
    """Both places need a token that may write, which a fork's job never has."""
    with suppress(GitHubError):
        posted = Thread(github, pull.number, comment_id).find()
        if posted and posted.stamp:
            yield posted.stamp
    with suppress(GitHubError):
        yield from recorded_stamps(github, comment_id, pull.head.sha)
