"""One run of the Action. However it ends, it ends in a report that is published."""

import traceback

from grader.action.assess import assess, read_event
from grader.action.context import Context, Result
from grader.action.deliver import Delivery
from grader.action.events import Event
from grader.errors import InputError, MustkeepError
from grader.report.model import Report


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
    delivery.to_github()
    return result.report.exit_code


def _could_not_tell(context: Context, event: Event | None, error: BaseException) -> Result:
    result = Result(Report(verdict="error"), event)
    if isinstance(error, InputError):
        result.problems = error.problems
        result.report.errors += map(str, error.problems)
    elif isinstance(error, MustkeepError):
        result.report.errors.append(str(error))
    elif isinstance(error, KeyboardInterrupt):
        result.report.errors.append("The run was cancelled before it had a result.")
        result.news = False
    else:
        context.job.say("".join(traceback.format_exception(error)))
        cause = f"{type(error).__name__}: {error}"
        result.report.errors.append(f"mustkeep crashed ({cause}). The job's log says where.")
    return result
