"""Takes a model's thoughts out of its answer, since readers do not see them."""

import functools
import re
from collections.abc import Iterable, Sequence

from grader.core.facts import Span

_TAGS = ("think", "thinking", "thought", "reasoning", "seed:think")
_CLOSERS = {
    **{f"<{tag}>": f"</{tag}>" for tag in _TAGS},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
}
# An opening mark within a line is a mention, and so is a closing mark in code quotes.
_BLOCK = "|".join(
    rf"^[ \t\ufeff]*+(?:{re.escape(opener)}.*?(?:{re.escape(closer)}\s*+|\Z))++"
    for opener, closer in _CLOSERS.items()
)
_CLOSER = rf"(?:{'|'.join(map(re.escape, _CLOSERS.values()))})(?!`)"
# gpt-oss writes in channels. A server that drops its special tokens leaves only their names.
_ANALYSIS = r"\s*+(?:(?:<\|start\|>assistant)?<\|channel\|>|analysis(?=[A-Z]|.*assistantfinal))"
_FINAL = r"<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal"
_END = r"<\|(?:return|end)\|>\s*\Z"


def without_reasoning(text: str) -> str:
    """Gives what is left for a reader. Thoughts that never end leave nothing."""
    if not (spans := reasoning_spans(text)):
        return text
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    kept = zip(edges[::2], edges[1::2], strict=True)
    return "".join(text[start:end] for start, end in kept).strip()


@functools.lru_cache(maxsize=256)  # every fact of a summary asks
def reasoning_spans(text: str) -> Sequence[Span]:
    """Finds the thoughts that a reasoning model sets apart with marks of its own."""
    if re.match(_ANALYSIS, text, re.DOTALL):
        start = max((final.end() for final in re.finditer(_FINAL, text)), default=len(text))
        return [(0, start), *(end.span() for end in re.compile(_END).finditer(text, start))]
    flags = re.IGNORECASE | re.DOTALL | re.MULTILINE
    blocks = [block.span() for block in re.finditer(_BLOCK, text, flags)]
    # Some chat templates write the opening mark themselves, so only the closing one comes back.
    rest = blanked(text, blocks)
    unopened = {closer for opener, closer in _CLOSERS.items() if opener not in rest.lower()}
    marks = re.finditer(_CLOSER, rest, re.IGNORECASE)
    if start := max((mark.end() for mark in marks if mark[0].lower() in unopened), default=0):
        return [(0, start), *(block for block in blocks if block[0] >= start)]
    return blocks


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Puts spaces in place of these spans, so that all other words stay where they are."""
    pieces, last = [], 0
    for start, end in sorted(spans):
        pieces += [text[last:start], " " * (end - max(start, last))]
        last = max(last, end)
    return "".join(pieces) + text[last:]
