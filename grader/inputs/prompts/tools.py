"""A prompt's tools and its choice among them, as the Chat Completions API takes them."""

import json
from collections.abc import Iterator, Sequence

from grader.core.errors import InputError, Problem
from grader.core.spelling import fold
from grader.inputs.prompts.declared import sections
from grader.inputs.prompts.keys import first, folded, merged
from grader.inputs.prompts.output import Schema, arguments_schema

TOOL_KEYS = ("tools", "functions")
CHOICE_KEYS = ("toolchoice", "functioncall")

_MODES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}
_ARGUMENT_KEYS = ("parameters", "inputschema", "parametersjsonschema")


def tool_settings(headers: Sequence[object], path: str, warnings: list[Problem]) -> Schema | None:
    """Gives `tools` and `tool_choice`, or None where no tool can be sent."""
    settings = merged(section for header in headers for section in sections(header))
    if not (declared := first(settings, *TOOL_KEYS)):
        return None
    functions = [_function(entry, path) for entry in _entries(declared)]
    names = [function["name"] for function in functions if function]
    if not all(functions):
        cause = "a tool that is not written out as a function is not sent to the model"
        warnings.append(Problem(path, cause))
    if not names:
        return None
    sent: Schema = {
        "tools": [{"type": "function", "function": function} for function in functions if function]
    }
    if written := first(settings, *CHOICE_KEYS):
        if choice := _choice(written, names):
            sent["tool_choice"] = choice
        else:
            cause = "its `tool_choice` names none of the tools that are sent, and is left out"
            warnings.append(Problem(path, cause))
    return sent


def _entries(declared: object) -> Iterator[object]:
    if isinstance(declared, dict) and not folded(declared).keys() & {"name", "function", "type"}:
        for name, entry in declared.items():  # by name, as the AI SDK has them
            yield {"name": name, **entry} if isinstance(entry, dict) else entry
        return
    for entry in declared if isinstance(declared, list) else [declared]:
        grouped = folded(entry).get("functiondeclarations")  # as Gemini has them
        yield from grouped if isinstance(grouped, list) else [entry]


def _function(entry: object, path: str) -> Schema | None:
    outer = folded(entry)
    keys = folded(first(outer, "function", "toolspec")) or outer
    schema = first(keys, *_ARGUMENT_KEYS)
    is_built_in = first(outer, "type", "kind") not in (None, "function", "custom")
    if is_built_in or not isinstance(keys.get("name"), str) or isinstance(schema, str):
        return None
    function: Schema = {key: keys[key] for key in ("name", "description", "strict") if key in keys}
    try:
        if schema:
            function["parameters"] = arguments_schema(folded(schema).get("json", schema), path)
        json.dumps(function, allow_nan=False)
    except (InputError, TypeError, ValueError):
        return None  # a form of some other library, whose prompt can be tested all the same
    return function


def _choice(written: object, names: Sequence[object]) -> object:
    keys = folded(written)
    name = first(folded(first(keys, "function", "tool")) or keys, "name", "toolname")
    word = keys.get("type") or written
    if not name and isinstance(word, str) and fold(word) in _MODES:
        return _MODES[fold(word)]
    name = name or word
    return {"type": "function", "function": {"name": name}} if name in names else None
