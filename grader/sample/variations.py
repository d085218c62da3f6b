"""The same document with other white space, which deals a model's marginal choices again."""

import random
import re

from grader.core.per_document import per_document
from grader.matching.reading import sentence_ends

_GAPS_WIDENED = 4
_FENCE = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)"
# Signs of a table, code, JSON, markup, or values with separators.
_NOT_PROSE = r"""[|\t{}`=]|^ {2}|":|[,;]["A-Za-z]|</?\w+[ >]|\S {2,}\S|;$|^\s*[\["].*[\]",]$"""


def variation(document: str, index: int) -> str:
    """Adds white space at the ends, and between a few sentences or paragraphs.

    The result depends only on the arguments, so the cache, shards and both sides agree on it.
    """
    dice, gaps = random.Random(index), _gaps(document)
    # Only `random` gives the same numbers in every version of Python.
    chosen = {gaps[int(dice.random() * len(gaps))] for _ in range(_GAPS_WIDENED if gaps else 0)}
    for position, space in sorted(chosen, reverse=True):
        document = document[:position] + space * (1 + int(dice.random() * 2)) + document[position:]
    # The end spells the index, so that no two variations are the same.
    ending = f"{index + 1:b}".replace("1", "\n").replace("0", " ")
    return "\n" * int(dice.random() * 3) + document + ending


@per_document
def _gaps(document: str) -> list[tuple[int, str]]:
    """Finds the places in prose that hold white space already, each with the kind to add."""
    if document.lstrip().startswith(("{", "[{", '["', "[\n", "<")):
        return []
    hidden = re.sub(_FENCE, lambda fence: "`" * len(fence[0]), document)
    gaps: list[tuple[int, str]] = []
    previous = None  # the end of the last line of prose
    for line in re.finditer(r".*\S.*", hidden):
        if re.search(_NOT_PROSE, line[0]):
            previous = None
            continue
        if previous is not None and hidden.count("\n", previous, line.start()) > 1:
            gaps.append((previous, "\n"))
        ends = (end for end in sentence_ends(line[0]) if end < len(line[0].rstrip()))
        gaps += ((line.start() + end, " ") for end in ends if " " in line[0][end - 1 : end + 1])
        previous = line.end()
    return gaps
