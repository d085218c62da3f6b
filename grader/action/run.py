"""One run of the Action. However it ends, it ends in a report that is published."""

import traceback
from dataclasses import replace

from grader.action.assess import assess, read_event
from grader.action.context import JobContext, Result
from grader.action.deliver import to_github, to_job
from grader.action.events import Event, PullEvent
from grader.action.publish.annotations import annotations_of
from grader.core.errors import InputError, MustkeepError
from grader.core.escaping import printable
from grader.core.results import Report


def run(context: JobContext) -> int:
    """Returns the exit code, which is the check."""
    event = None
    try:
        event = read_event(context)
        result = assess(context, event)
        to_job(context, result)
    except (Exception, KeyboardInterrupt) as error:
        result = _could_not_tell(context, event, error)
        to_job(context, result)
    finally:
        context.workspace.hand_over()
    try:
        to_github(context, result)
    except Exception:  # the verdict is out, and stands
        context.job.say(traceback.format_exc())
        context.job.warn("The comment or the check run could not be published.")
    return result.report.exit_code


def _could_not_tell(context: JobContext, event: Event | None, error: BaseException) -> Result:
    problems = list(error.problems) if isinstance(error, InputError) else []
    cancelled = isinstance(error, KeyboardInterrupt)
    if isinstance(error, MustkeepError):
        errors = list(map(str, problems)) or [str(error)]
    elif cancelled:
        errors = ["The run was cancelled before it had a result."]
    else:
        context.job.say(traceback.format_exc())
        errors = [f"mustkeep crashed ({type(error).__name__}: {error}). The job's log says where."]
    head = event.head if isinstance(event, PullEvent) else context.runner.sha
    report = Report(verdict="error", head=head or None, errors=[*map(printable, errors)])
    report = context.job.hidden(report)
    problems = [replace(problem, message=context.job.hide(problem.message)) for problem in problems]
    return Result(report, event, annotations_of(report, problems), news=not cancelled)
