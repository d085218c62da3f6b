"""Takes a model's thoughts out of its answer, since readers do not see them."""

import re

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
    if re.match(_ANALYSIS, text, re.DOTALL):
        _, *finals = re.split(_FINAL, text)
        return re.sub(_END, "", finals[-1]).lstrip() if finals else ""
    visible = re.sub(_BLOCK, "", text, flags=re.IGNORECASE | re.DOTALL | re.MULTILINE)
    # Some chat templates write the opening mark themselves, so only the closing one comes back.
    lowered = visible.lower()
    unopened = {closer for opener, closer in _CLOSERS.items() if opener not in lowered}
    marks = re.finditer(_CLOSER, visible, re.IGNORECASE)
    visible = visible[max((m.end() for m in marks if m[0].lower() in unopened), default=0) :]
    return text if visible == text else visible.strip()
