"""Python constants that are read as a data file is: a dict of settings, or a list of lines."""

import re
from collections.abc import Sequence
from contextlib import suppress

from grader.core.errors import InputError
from grader.inputs.files.structured import python_constant
from grader.inputs.prompts.chat_lists import is_lines, read_turns
from grader.inputs.prompts.code.naming import may_name_prompt
from grader.inputs.prompts.code.requests import CodeMessage
from grader.inputs.prompts.code.selection import CodePrompt
from grader.inputs.prompts.code.values import KnownText
from grader.inputs.prompts.data_files import find_entry, holds_prompt
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.placeholders import has_placeholder

_ASSIGNMENT = r"(?m)^([^\W\d]\w*+)[ \t]*+(?::[^=\n]++)?=[ \t]*+(?![\d=])"
_MOST_SEARCHED_CHARS = 2_000_000  # the file is parsed again for each name


def python_default(text: str, path: str) -> str | None:
    """A module's one prompt constant needs no selector, whatever its functions hold."""
    names: list[str] = list(dict.fromkeys(re.findall(_ASSIGNMENT, text)))
    if not path.endswith(".py") or len(names) * len(text) > _MOST_SEARCHED_CHARS:
        return None
    values = {name: _constant(text, path, name) for name in names}
    held = [
        n for n, v in values.items() if holds_prompt(v) or (v is None and "prompt" in n.lower())
    ]
    if len(held) != 1 or values[held[0]] is None:
        return None
    return held[0] if may_name_prompt(held[0]) or has_placeholder(str(values[held[0]])) else None


def python_data(
    includes: Includes, path: str, selector: str | None, found: Sequence[CodePrompt]
) -> tuple[CodePrompt | None, list[object]]:
    """The prompt in such a constant, and the dicts that may hold its settings."""
    text = includes.read(path)
    name = re.escape(re.split(r"[.\[]", selector or "")[0])
    collection = rf"\b{name}\b.*= *(?:[\[({{]|dict)"
    if not (selector and path.endswith(".py") and re.search(collection, text)):
        return None, []
    value = _constant(text, path, selector)
    if not (isinstance(value, dict) or is_lines(value)):
        return None, []
    entry = find_entry(value, None, path, selector)
    below = (each for each in found if f"{each.selector}.".startswith(f"{selector}."))
    origins = tuple({origin for each in below for origin in each.origins})
    turns = read_turns(entry.value, path, includes)
    parts = tuple(CodeMessage(turn.role, KnownText(turn.source.text, origins)) for turn in turns)
    return CodePrompt((selector,), parts, is_request=True), list(entry.headers)


def _constant(text: str, path: str, name: str) -> object:
    with suppress(InputError):
        return python_constant(text, path, name)
    return None
