"""What is known of hosted models by name. A test holds the manual's examples to these."""

import re

EXAMPLE_MODEL = "gpt-5.4-mini"
EXAMPLE_JUDGE = "gpt-5.4-mini-2026-03-17"

_SHUTDOWNS = {
    "2026-10-23": r"gpt-3\.5-turbo|gpt-4(-turbo)?|gpt-4\.1-nano|o1|o[34]-mini|gpt-4o-2024-05-13",
    "2026-12-11": r"gpt-5(-mini|-nano)?|o3",
    "2027-01-14": r"gpt-4(o|\.1)(-mini)?",
    "2027-04-01": r"gpt-5\.1|gpt-5\.4-nano",
}
# A date, a numbered release or a digest.
_PINNED = r"\d{4}-\d\d-\d\d|\d\d-\d{4}$|[-_@:.](\d{8}|\d{4}|\d{3})(?![a-z\d])|[@:][a-f\d]{12}"
# Recent hosted models, and families with open weights.
_NEVER_DATED = (
    r"gpt-(5\.4$|5\.[6-9]|[6-9]|oss)|claude-[a-z]+-(4[-.][6-9]|[5-9])|gemini-(2\.5|[3-9])"
    r"|llama|qwen|gemma|deepseek|\bphi|\bglm|kimi"
)


def shutdown_date(name: str) -> str | None:
    """Gives the day that OpenAI has announced for the end of this model."""
    dated = r"(-\d{4}-\d\d-\d\d)?"
    ends = (day for day, names in _SHUTDOWNS.items() if re.fullmatch(f"({names}){dated}", name))
    return next(ends, None)


def could_be_pinned(name: str) -> bool:
    """Tells whether the name has no date, although the model may have a name with one."""
    return not re.search(f"{_PINNED}|{_NEVER_DATED}", name.lower())
