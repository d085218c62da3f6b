"""Finds the string literals on given lines, which is far cheaper than working out their values."""

import bisect
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.core import paths
from grader.inputs.prompts.code.naming import names_output
from grader.inputs.prompts.code.syntax import SyntaxNode, language_named

# Keys, paths and the names of modules have no space or final stop, and are written in ASCII.
_PROSE = r"\s|\\n|[^\0-\x7f]|\w[:.!?]\W+$"


class Prose(NamedTuple):
    written: str
    lines: range


def prose_on_lines(source: str, path: str, lines: Iterable[int]) -> Iterator[Prose]:
    """Yields the literals on the lines that could be part of a sentence for a model."""
    wanted = sorted(lines)
    pending = [language_named(paths.source_language(path) or "").parse(source, path)]
    while pending:
        node = pending.pop()
        span = node.span
        if bisect.bisect_left(wanted, span.first) == bisect.bisect_right(wanted, span.last):
            continue
        if node.kind != "string":
            pending += map(node.beside, reversed(node.raw.named_children))
        elif re.search(_PROSE, node.text) and not _is_output(node):
            yield Prose(node.text, range(span.first, span.last + 1))


def _is_output(literal: SyntaxNode) -> bool:
    """Whether the nearest call around the literal logs it, or makes an error of it."""
    node = literal.parent
    while node and node.kind not in ("call", "macro", "block", "function", "pair"):
        node = node.parent
    called = [*node.all("owner"), *node.all("callee")] if node else []
    return names_output(".".join(name for part in called for name in part.names()))
