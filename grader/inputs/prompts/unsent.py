"""Finds the settings beside a prompt that no request carries, so that an edit to one is named."""

import json
import re
from collections.abc import Iterator

from grader.core.spelling import fold
from grader.core.stored import short_digest
from grader.inputs.prompts.declared import is_sent, is_settings_section

# Outside a section of settings, any other key may as well be a title or another prompt.
_PARAMETER = (
    r"top[ka]|minp|typicalp|logitbias|repe\w+penalty|repeatlastn|norepeat\w+|lengthpenalty"
    r"|think(ing\w*)?|(enable|include|max)(thinking|thoughts|reasoning)\w*|reasoning\w*|effort"
    r"|verbosity|budgettokens|numctx|numbeams|dosample|mirostat\w*|min(new)?tokens|n|candidatecount"
    r"|extrabody|provideroptions|safetysettings|websearchoptions|truncation|prediction|outputconfig"
)
# What holds a secret or an address, what is read elsewhere, and what cannot change an answer.
_NO_PARAMETER = (
    r".*(key|secret|password|credentials?|headers?|url|uri|endpoint|timeout|retries|schema)"
    r"|(?!.*(max|min|budget)).*token|auth.*|api.*|.*connection|host|region|project|organization"
    r"|stream.*|store|metadata|tags|description|name|id|provider|client|callbacks|verbose"
    r"|(response|output)(format|mimetype)|outputs?|tools|toolchoice|(system|user|assistant).*"
    r"|messages?|prompt|template.*|instructions?|contents?|inputs?|query|preamble|.*history"
)
_SHOWN = r"[\w.-]{1,24}"  # a longer value could be anything, so only its change is told


def unsent_settings(header: object) -> dict[str, str]:
    """Maps each one's dotted name to its value, or to a hash where that is not fit to show."""
    return dict(_unsent(header, "", is_within=False))


def _unsent(section: object, prefix: str, is_within: bool) -> Iterator[tuple[str, str]]:
    for written, value in section.items() if isinstance(section, dict) else ():
        key, name = fold(str(written)), f"{prefix}{written}"
        if value is None or re.fullmatch(_NO_PARAMETER, key):
            continue
        if isinstance(value, dict) and is_settings_section(key):
            services = key == "executionsettings"  # Semantic Kernel has one for each service
            inner = value.get("default", next(iter(value.values()), None)) if services else value
            yield from _unsent(inner, prefix, is_within=True)
        elif not prefix and is_sent(key, value):
            continue
        elif (
            is_within
            or re.fullmatch(_PARAMETER, key)
            or is_sent(key, "")
            or _is_text_options(key, value)
        ):
            if isinstance(value, dict):
                yield from _unsent(value, f"{name}.", is_within=True)
            else:
                yield name, _shown(value)


def _is_text_options(key: str, value: object) -> bool:
    """The Responses API keeps `verbosity` under `text`."""
    return key == "text" and isinstance(value, dict)


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return text if re.fullmatch(_SHOWN, text) else f"(value {short_digest(text)[:6]})"
