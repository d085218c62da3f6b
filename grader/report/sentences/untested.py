"""The words for prompt text that was not tested, whether or not a suite reads its file."""

from collections.abc import Iterator, Sequence

from grader.core.english import counted, listed
from grader.core.request import setting_name
from grader.core.results import Place, Report, Suite, Uncovered
from grader.report.selection import code_name, untested_edits

_WHY = "only running the code would show when and how that text is sent"


def finding(report: Report) -> str:
    """Says which edits went untested, for the headline."""
    names = dict.fromkeys(name for suite in report.suites for name in suite.untested_settings)
    changed = listed((code_name(setting_name(name)) for name in names), most=3)
    settings = f"no request shows the change of {changed}" if names else ""
    configs = listed(map(code_name, report.untested_configs), most=3)
    left_out = f"the edit reaches {configs}, which this run leaves out" if configs else ""
    return "; ".join(filter(None, [_unread(report), settings, left_out]))


def _unread(report: Report) -> str:
    if report.unguarded:
        return f"no suite reads {counted(len(report.unguarded), 'edit')} to a prompt"
    if report.unsearched:
        return f"{counted(len(report.unsearched), 'changed file')} went unsearched for prompts"
    return ""


def messages(report: Report) -> list[str]:
    """Names each edit once. For one in a suite's own uncovered lines, it gives that reason."""
    edits = (edit for suite in report.suites for edit in untested_edits(suite))
    own = [edit for edit in edits if is_among(edit, report.unguarded)]
    lines: dict[str, list[str]] = {}
    for place in report.unguarded:
        if not any(is_among(edit, [place]) for edit in own):
            lines.setdefault(place.path, []).append(str(place.line))
    found = [
        f"`{path}`, {'lines' if numbers[1:] else 'line'} {listed(numbers, most=10)}: "
        "no suite reads this."
        for path, numbers in lines.items()
    ]
    if report.unsearched:
        names = listed(map(code_name, report.unsearched), most=3)
        found.insert(0, f"The change is too large to search whole. Not searched: {names}.")
    return [*found, _not_tested(own)] if own else found


def advice(report: Report) -> str:
    """Says how to test such edits, and leads into `report.unguarded_config` if there is any."""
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


def is_among(lines: Uncovered, places: Sequence[Place]) -> bool:
    return any(at.path == lines.path and lines.line <= at.line <= lines.last_line for at in places)


def prompt_notes(suite: Suite, unguarded: Sequence[Place] = ()) -> Iterator[str]:
    """Says where the test may differ from the application, except for what `messages` says."""
    edited = untested_edits(suite)
    if untold := [edit for edit in edited if not is_among(edit, unguarded)]:
        yield _not_tested(untold)
    if suite.state == "unchanged":
        return
    if others := [lines for lines in suite.uncovered if lines not in edited]:
        yield f"The test does not cover {_lines(others)}: {_WHY}."
    if suite.document_var_guessed:
        yield (
            f"The document went into `{suite.document_var}`, the only variable without a value. "
            "If that is right, name it as `documentVar`; if not, give it a value under `vars`."
        )


def _not_tested(edits: list[Uncovered]) -> str:
    return f"The edit of {_lines(edits)} was not tested: {_WHY}."


def _lines(places: list[Uncovered]) -> str:
    names = []
    for place in places:
        last = f"-{place.last_line}" if place.last_line > place.line else ""
        names.append(f"`{place.path}:{place.line}{last}`{' (removed)' if place.removed else ''}")
    return listed(dict.fromkeys(names), most=10)
