"""One run of the Action. However it ends, it ends in a report that is published."""

import traceback

from grader.action.assess import assess, read_event
from grader.action.context import Context, Result
from grader.action.deliver import Delivery
from grader.action.events import Event, PullEvent
from grader.core.errors import InputError, MustkeepError
from grader.core.escaping import printable
from grader.core.results import Report


def run(context: Context) -> int:
    """Returns the exit code, which is the check."""
    event = None
    try:
        event = read_event(context)
        result = assess(context, event)
        delivery = Delivery(context, result)
        delivery.to_job()
    except (Exception, KeyboardInterrupt) as error:
        result = _could_not_tell(context, event, error)
        delivery = Delivery(context, result)
        delivery.to_job()
    finally:
        context.workspace.hand_over()
    try:
        delivery.to_github()
    except Exception as error:  # the verdict is out, and stands
        context.job.say("".join(traceback.format_exception(error)))
        context.job.warn("The comment or the check run could not be published.")
    return result.report.exit_code


def _could_not_tell(context: Context, event: Event | None, error: BaseException) -> Result:
    problems = error.problems if isinstance(error, InputError) else ()
    cancelled = isinstance(error, KeyboardInterrupt)
    if isinstance(error, MustkeepError):
        errors = [str(each) for each in problems or [error]]
    elif cancelled:
        errors = ["The run was cancelled before it had a result."]
    else:
        context.job.say("".join(traceback.format_exception(error)))
        errors = [f"mustkeep crashed ({type(error).__name__}: {error}). The job's log says where."]
    head = event.head if isinstance(event, PullEvent) else context.runner.sha
    report = Report(verdict="error", head=head or None, errors=[*map(printable, errors)])
    return Result(report, event, problems, news=not cancelled)
