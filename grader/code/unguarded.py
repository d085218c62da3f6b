"""The edits to prompts that no suite reads, which a green check would otherwise hide."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from grader.code.places import may_hold_prompt
from grader.config.suites import find_config
from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.core.request import files_of, places
from grader.core.results import Place
from grader.core.stored import short_digest
from grader.plan.plan import Unguarded
from grader.plan.suite import Planning, SuitePlan
from grader.plan.untested import tested_on
from grader.revisions.tree import Tree
from grader.sources.source import Source

if TYPE_CHECKING:  # the search is loaded only where some changed file is left to search
    from grader.code.finding import EditedText, JudgedText

_MOST_OFFERED = 5
_STRICTEST_FIRST = ("fail", "warn", "ignore")


def find_unguarded(suites: Sequence[SuitePlan], contexts: Sequence[Planning]) -> Unguarded:
    """Leaves each file to the nearest config above it, and one under none to the strictest."""
    compared = [context for context in contexts if context.revisions.base]
    if not compared:
        return Unguarded()
    by_folder = {
        posixpath.dirname(side.config_file or context.config_file): context
        for context in compared
        for side in filter(None, (context.base, context.head))
    }
    strictest = min(compared, key=lambda context: _STRICTEST_FIRST.index(_mode(context)))
    revisions = strictest.revisions
    files: dict[str, list[str]] = {context.config_file: [] for context in compared}
    for path in filter(may_hold_prompt, revisions.changed_paths):
        # Base's, as head could put a file under a new config to hide it.
        folder = _config_folder(revisions.base or revisions.head, path)
        if owner := strictest if folder is None else by_folder.get(folder):
            files[owner.config_file].append(path)
    parts = {own.config_file: _in_files(files[own.config_file], suites, own) for own in compared}
    found, heading = parts.values(), "# {}\n" if len(parts) > 1 else ""
    return Unguarded(
        [place for part in found for place in part.places],
        "".join(heading.format(file) + part.config for file, part in parts.items() if part.config),
        [path for part in found for path in part.unread],
        any(part.blocks for part in found),
        "".join(part.fingerprint for part in found),
        any(part.has_new for part in found),
    )


def _mode(context: Planning) -> str:
    return (context.base or context.head).config.unguarded


def _in_files(files: list[str], suites: Sequence[SuitePlan], context: Planning) -> Unguarded:
    revisions, mode = context.revisions, _mode(context)
    if not files or revisions.base is None or mode == "ignore":
        return Unguarded()
    tested = _fixture_files(suites) | _read_whole(suites) | _left_out_by_flag(context)
    files = [path for path in files if path not in tested and not _is_run(path, suites)]
    if not files:
        return Unguarded()
    from grader.code.finding import find_edits

    edits, unread = find_edits(revisions.base, revisions.head, files)
    open_edits: dict[tuple[str, int], EditedText] = {}
    for edit in edits:
        if lines := _unread_lines(edit, suites):
            if not edit.is_removal:
                open_edits.setdefault((edit.text.path, min(lines)), edit)
            elif all(other.text != edit.text for other in open_edits.values()):
                open_edits.setdefault((edit.text.path, edit.line), edit)
    found = [Place(path=path, line=line) for path, line in sorted(open_edits)]
    blocks = mode == "fail" and bool(found or unread)
    content = revisions.content_hash([*(place.path for place in found), *unread]) if blocks else ""
    config = _config_lines([open_edits[key] for key in sorted(open_edits)], suites, context)
    has_new = any(edit.is_new for edit in open_edits.values())
    return Unguarded(found, config, unread, blocks, content and short_digest(content), has_new)


def _fixture_files(suites: Sequence[SuitePlan]) -> set[str]:
    fixtures = (case.fixture for suite in suites for case in suite.cases)
    files = (path for fixture in fixtures for path in (fixture.path, *fixture.sources) if path)
    return {path for path in files if not is_source_file(path)}


def _read_whole(suites: Sequence[SuitePlan]) -> set[str]:
    """Lists the files that are a suite's prompt from their first line to their last."""
    named = (place for suite in suites for place in places(suite.declared.prompt or ""))
    return {place for place in named if not is_source_file(place)}


def _left_out_by_flag(context: Planning) -> set[str]:
    """Lists the config's prompts where `--prompt` narrows the run, as another run guards them."""
    if not context.settings.prompt:
        return set()
    patterns = [suite.prompt for suite in context.head.config.suites if suite.prompt]
    files = (file for pattern in patterns for file in files_of(pattern))
    return {path for file in files for path in context.head.tree.glob(file)}


def _is_run(path: str, suites: Sequence[SuitePlan]) -> bool:
    """Tells whether a service or a program, which is tested whole, covers the file."""
    return any(
        paths.matches_any(suite.head.reach([]).patterns, path) for suite in suites if suite.runs
    )


def _config_folder(tree: Tree, path: str) -> str | None:
    with suppress(InputError):
        if nearest := find_config(tree, posixpath.dirname(path)):
            return posixpath.dirname(nearest)
    return None


def _unread_lines(edit: EditedText, suites: Sequence[SuitePlan]) -> frozenset[int]:
    lines = edit.lines
    for suite in suites:
        if not is_source_file(edit.text.path):
            if _reads_file(suite, edit.text):
                return frozenset()
        elif not edit.is_removal:
            lines -= _lines_read(suite.head, suite, edit.text.path)
        elif suite.base:
            lines -= _lines_read(suite.base, suite, edit.text.path)
        elif edit.line in _lines_read(suite.head, suite, edit.text.path):
            return frozenset()
    return lines


def _reads_file(suite: SuitePlan, text: JudgedText) -> bool:
    """Tells whether the suite reads this text. It may select another entry of the file."""
    selected = map(paths.split_selector, places(suite.declared.prompt or ""))
    selectors = [selector for path, selector in selected if path == text.path]
    if not (text.selector and selectors and all(selectors)):
        return text.path in suite.outline.files
    keys = (re.sub(r"[./\[\]]+", ".", f"{selector}.") for selector in selectors)
    own = f"{text.selector}."
    return any(own.startswith(key) or key.startswith(own) for key in keys)


def _lines_read(source: Source, suite: SuitePlan, path: str) -> set[int]:
    spans = source.reach(suite.cases).lines.covered
    return {n for span in spans if span.path == path for n in span.numbers}


def _config_lines(
    edits: Sequence[EditedText], suites: Sequence[SuitePlan], context: Planning
) -> str:
    if not edits:
        return ""
    from grader.code.offers import offers_for, suite_lines
    from grader.code.search import Search

    search, folder = Search(context.revisions), posixpath.dirname(context.config_file)
    named = {place for suite in suites for place in places(suite.declared.prompt or "")}
    own = (*context.head.suites, *(context.base.suites if context.base else ()))
    used = ([*tested_on(suite.options, folder)] for suite in own)
    keys = next(filter(None, used), ["fixtures: fixtures/"])
    wanted = [edit.text for edit in edits[:_MOST_OFFERED]]
    around = [text for path in {text.path for text in wanted} for text in search.texts(path)]
    lines = [
        f"  {line}"
        for _, offer in offers_for(search, wanted, around)
        if not named.issuperset(places(offer.reference))
        for line in suite_lines(offer, folder, *keys)
    ]
    return "\n".join(["suites:", *lines, ""]) if lines else ""
