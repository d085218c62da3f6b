"""Finds the string literals on given lines, which is far cheaper than working out their values."""

import bisect
import re
from collections.abc import Iterable

from grader.core import paths
from grader.inputs.prompts.code.syntax import language_named

# Keys, paths and the names of modules have no space, and are written in ASCII.
_PROSE = r"\s|\\n|[^\0-\x7f]"


def prose_on_lines(source: str, path: str, lines: Iterable[int]) -> list[str]:
    """Lists the literals that touch one of the lines and could be part of a sentence."""
    wanted, found = sorted(lines), []
    pending = [language_named(paths.source_language(path) or "").parse(source, path)]
    while pending:
        node = pending.pop()
        span = node.span
        if bisect.bisect_left(wanted, span.first) == bisect.bisect_right(wanted, span.last):
            continue
        if node.kind != "string":
            pending += map(node.beside, reversed(node.raw.named_children))
        elif re.search(_PROSE, node.text):
            found.append(node.text)
    return found
