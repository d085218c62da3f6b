"""The prompt inside a JSON, YAML, TOML or Python value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.errors import InputError
from grader.core.spelling import fold
from grader.inputs.prompts.chat_lists import is_chat, is_lines
from grader.inputs.prompts.keys import folded
from grader.inputs.prompts.placeholders import has_placeholder
from grader.inputs.prompts.template import look_up

_NOT_PROMPTS = {
    *("name", "id", "title", "description", "version", "author", "authors", "licence", "license"),
    *("tags", "labels", "notes", "comment", "changelog", "metadata", "testdata", "evaluators"),
    *("sample", "examples", "inputs", "inputvariables", "partialvariables", "defaults", "vars"),
    *("variables", "outputs", "responseformat", "jsonschema", "$schema"),
    *("output", "outputschema", "inputschema", "schema", "tools", "stop", "stopsequences"),
}
_ALSO_TASKS = ("title", "notes", "tags", "labels", "comment", "changelog", "metadata")
_PROMPTFOO_KEYS = ("providers", "targets", "tests", "defaultTest", "scenarios")
_MOST_LISTED = 12


@dataclass(frozen=True)
class PromptEntry:
    """A prompt, and the mappings around it that may hold its settings, outermost first."""

    value: object
    headers: tuple[object, ...]


def find_entry(data: object, selector: str | None, path: str, name: str = "") -> PromptEntry:
    """Finds the selected prompt, or the only one. `name` is the selector that led to `data`."""
    if not name and selector in (None, "prompts") and _is_promptfoo_list(data):
        advice = f"turn it into suites with: mustkeep import {path}"
        raise InputError.at(path, f"is a promptfoo config, and not one prompt; {advice}")
    keys = _keys(data, selector) if selector else []
    if keys is None:
        choices = _choices(path, name, list(_prompts(data, [])))
        raise InputError.at(path, f"has nothing at #{_joined(name, [selector or ''])}{choices}")
    value = look_up(data, keys)
    if not (isinstance(value, str) or is_lines(value)):
        found = list(_prompts(value, keys))
        if len(found) != 1:
            place = f" at #{_joined(name, keys)}" if keys or name else ""
            count = "several prompts" if found else "no prompt text"
            raise InputError.at(path, f"holds {count}{place}{_choices(path, name, found)}")
        keys = found[0]
    levels = [look_up(data, keys[:depth]) for depth in range(len(keys) + 1)]
    return PromptEntry(levels[-1], tuple(level for level in levels if isinstance(level, dict)))


def _is_promptfoo_list(data: object) -> bool:
    """Whether this is a promptfoo config with anything but a single prompt, written inline."""
    if not isinstance(data, dict) or data.keys().isdisjoint(_PROMPTFOO_KEYS):
        return False
    prompts = data.get("prompts")
    is_several = isinstance(prompts, list) and len(prompts) > 1 and not is_chat(prompts)
    return is_several or "'file://" in repr(prompts)


def list_selectors(path: str, selectors: list[str]) -> str:
    """Words the end of an error message that offers these selectors."""
    if not selectors:
        return ""
    shown = ", ".join(f"#{selector}" for selector in selectors[:_MOST_LISTED])
    more = f" and {len(selectors) - _MOST_LISTED} more" if len(selectors) > _MOST_LISTED else ""
    return f"; name one of {shown}{more}, as in {path}#{selectors[0]}"


def holds_prompt(value: object) -> bool:
    return next(_prompts(value, []), None) is not None


def prompt_entries(data: object) -> dict[str, object]:
    """Finds everything in the data that could be a prompt, by its selector."""
    return {_joined("", keys): look_up(data, keys) for keys in _prompts(data, [])}


def _keys(value: object, selector: str) -> list[str] | None:
    """Splits a selector into keys. A key may hold dots, and a list's item may go by name."""
    rest = re.sub(r"\[(\d+)\]", r".\1", selector).replace("/", ".").strip(".")
    keys = []
    while rest:
        labels = {label.replace("/", "."): key for key, label, _ in _children(value)}
        labels |= {key: key for key, _, _ in _children(value)}
        fits = [label for label in labels if f"{rest}.".startswith(f"{label}.")]
        if not fits:
            return None
        label = max(fits, key=len)
        keys.append(labels[label])
        value, rest = look_up(value, keys[-1:]), rest[len(label) + 1 :]
    return keys


def _children(value: object) -> Iterator[tuple[str, str, object]]:
    """Yields each child's key, the name that a selector may use for it, and its value."""
    if isinstance(value, dict):
        yield from ((key, key, item) for key, item in value.items())
    elif isinstance(value, list):
        for position, item in enumerate(value):
            entries = folded(item)
            yield str(position), str(entries.get("name") or entries.get("id") or position), item


def _prompts(value: object, keys: list[str]) -> Iterator[list[str]]:
    """Yields the keys that lead to each thing that could be the prompt."""
    if is_lines(value) and isinstance(value, list):
        value = "\n".join(value)
    if isinstance(value, str):
        if has_placeholder(value) or len(value.split(maxsplit=4)) > 3:
            yield keys
    elif is_chat(value):
        yield keys
    else:
        for key, _, item in _children(value):
            is_template = isinstance(item, str) and has_placeholder(item) and key in _ALSO_TASKS
            if is_template or fold(key) not in _NOT_PROMPTS:
                yield from _prompts(item, [*keys, key])


def _choices(path: str, name: str, places: list[list[str]]) -> str:
    return list_selectors(path, [_joined(name, keys) for keys in places if keys or name])


def _joined(name: str, keys: list[str]) -> str:
    return ".".join(filter(None, [name, *keys]))
