"""The prompt in a Python file, which is never run."""

import re

from grader.errors import InputError
from grader.files.structured import python_constant
from grader.prompts.data_files import Entry, find_entry, holds_prompt, list_selectors

_ASSIGNMENT = r"(?m)^([^\W\d]\w*+)[ \t]*+(?::[^=\n]++)?=[ \t]*+(?![\d=])"
_MOST_SEARCHED_CHARS = 2_000_000  # the file is parsed again for each name


def python_entry(text: str, path: str, selector: str | None) -> Entry:
    name = selector or _only_prompt(text, path)
    return find_entry(python_constant(text, path, name), None, path, name)


def _only_prompt(text: str, path: str) -> str:
    names: list[str] = list(dict.fromkeys(re.findall(_ASSIGNMENT, text)))
    if len(names) * len(text) <= _MOST_SEARCHED_CHARS:
        names = [name for name in names if _is_prompt(text, path, name)]
        if len(names) == 1:
            return names[0]
    if not names:
        raise InputError.at(path, f"name the constant that holds the prompt, as in {path}#PROMPT")
    raise InputError.at(path, f"holds several prompts{list_selectors(path, names)}")


def _is_prompt(text: str, path: str, name: str) -> bool:
    try:
        return holds_prompt(python_constant(text, path, name))
    except InputError:
        return "prompt" in name.lower()  # built by code, perhaps; selecting it says why
