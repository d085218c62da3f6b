"""Pull requests whose own job cannot evaluate them: those from forks and from Dependabot."""

from grader.action.comparison import Comparison
from grader.action.publish.check import recorded_stamps
from grader.action.publish.github import GitHub, GitHubError
from grader.action.publish.poster import Poster
from grader.action.publish.resources import PullRequest
from grader.action.publish.stamp import unpack
from grader.core.errors import MustkeepError
from grader.core.results import Report
from grader.run import RunResult, report_of

_REFUSED = (
    "{key} is refused for a fork's code, so nothing was evaluated. Once you have read "
    "that code, push it to a branch of this repository and open a pull request from there."
)


def refuse_command(comparison: Comparison) -> Report | None:
    """None where no command would run, so that a fork can still mend a README."""
    settings = comparison.settings
    if not (settings.target_command or settings.allow_commands):
        return None  # planning refuses any command of the config
    plan = comparison.plan()
    if not any(suite.runs_code for suite in plan.suites):
        return None
    refused = _REFUSED.format(key="target-command" if settings.target_command else "`command`")
    return report_of(
        plan, RunResult(stopped=MustkeepError(refused)), settings, comparison.revisions
    )


def adopt(github: GitHub, poster: Poster, pull: PullRequest, own: Report) -> Report:
    """The report that a maintainer's run left for this very commit, or else `own` with advice.

    It is never taken from a comment: some workflows post text from a fork under the same name.
    """
    advice = _advice(pull, github.repository)
    try:
        stamps = recorded_stamps(github, poster.comment_id, pull.head.sha)
    except GitHubError as error:
        stamps = []
        if advice:
            needs = " That needs `checks: write` in the workflow." if error.refused else ""
            advice += f" Such a run's result could not be looked for: {error}.{needs}"
    if poster.in_matrix or len({stamp.leg for stamp in stamps}) > 1:
        stamps = [stamp for stamp in stamps if stamp.leg == poster.leg]
    for stamp in stamps:
        same = (stamp.pull, stamp.head) == (pull.number, pull.head.sha)
        if same and (report := unpack(stamp.packed)):
            run = f"run {stamp.run}" if stamp.run else "a maintainer's run"
            return report.model_copy(update={"fingerprint": own.fingerprint}).with_warnings(
                f"This job has no key. It adopted the result of {run} for the same commit."
            )
    return own.with_warnings(advice, first=True) if advice else own


def _advice(pull: PullRequest, repository: str) -> str | None:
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
