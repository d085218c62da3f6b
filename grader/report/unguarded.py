"""What the views say about edits to prompts that no suite reads. All of it is plain text."""

from grader.core.english import counted, listed
from grader.report.model import Report

TITLE = "Prompt edits that were not tested"
ANNOTATION = "This edits text that reads like a prompt, and no suite in mustkeep.yml reads it."


def finding(report: Report) -> str:
    """For the headline."""
    if report.unguarded:
        return f"no suite reads {counted(len(report.unguarded), 'edit')} to a prompt"
    if report.unsearched:
        return f"{counted(len(report.unsearched), 'changed file')} went unsearched for prompts"
    return ""


def messages(report: Report) -> list[str]:
    lines: dict[str, list[str]] = {}
    for place in report.unguarded:
        lines.setdefault(place.path, []).append(str(place.line))
    found = [
        f"`{path}`, line{'s' * (len(numbers) > 1)} {listed(numbers, most=10)}: no suite reads this."
        for path, numbers in lines.items()
    ]
    if report.unsearched:
        names = listed((f"`{path}`" for path in report.unsearched), most=3)
        found.insert(0, f"The change is too large to search whole. Not searched: {names}.")
    return found


def advice(report: Report) -> str:
    """It introduces `report.unguarded_config`, where there is any."""
    if not report.unguarded:
        return ""
    setting = (
        "`unguarded: fail` in mustkeep.yml makes this fail the check."
        if report.unguarded_blocks
        else "`unguarded: ignore` in mustkeep.yml turns this notice off."
    )
    if report.unguarded_config:
        return f"{setting} To test such edits, add this there:"
    return f"{setting} To test such edits, a suite's `prompt` and `vars` must send this text."
