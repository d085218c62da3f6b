"""Finds a prompt and its messages in JSON, YAML or TOML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeGuard

from grader.config.formats import parse_data
from grader.core.errors import InputError
from grader.core.request import Role
from grader.core.text import fold
from grader.prompts.includes import MARKS, Includes, role_named
from grader.prompts.settings import EXAMPLE_KEYS, first, folded, mapping
from grader.prompts.template import (
    Budget,
    Own,
    Placeholders,
    Template,
    TemplateText,
    Use,
    Uses,
    has_placeholder,
    look_up,
    no_value,
)

_ENDINGS = ("", "prompt", "message", "template", "prompttemplate", "instruction", "instructions")
_SYSTEM_KEYS = tuple(f"system{end}" for end in _ENDINGS)
_INSTRUCTION_KEYS = (*_SYSTEM_KEYS, "instructions", "instruction")  # beside a user message
_USER_KEYS = tuple(f"{role}{end}" for role in ("user", "human") for end in _ENDINGS)
_TEMPLATE_KEYS = ("template", "prompt", "prompttemplate")
_LIST_KEYS = ("messages", *_TEMPLATE_KEYS)
_CONTENT_KEYS = ("content", "text", "parts", "template", "prompt")
_TEXT_PARTS = (None, "text", "input_text", "output_text")
HISTORY = ("history", "optional history")  # the formats of LangChain's MessagesPlaceholder


class Turn(NamedTuple):
    """The template of one message or, with no role, of a whole prompt."""

    role: Role | None
    source: TemplateText
    format: str = ""  # its own, as LangChain names it


class ChatHistory(Template):
    """Inserts the messages that a variable holds, as LangChain's MessagesPlaceholder does."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.uses = Uses({turn.source.text: Use.CONTROL})

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        name, path = self._turn.source.text, self._turn.source.path
        if name not in values and self._turn.format == "history":
            raise InputError.at(path, no_value(name))
        if not isinstance(items := values.get(name) or [], list | tuple):
            raise InputError.at(path, f"the variable '{name}' must be a list of messages")
        messages = (
            _message(item, f"item {n} of '{name}'", path) for n, item in enumerate(items, 1)
        )
        pieces = ((Own(MARKS[role]), _text(content, path)) for role, content in messages)
        return budget.collect(piece for pair in pieces for piece in pair)


def is_lines(value: object) -> TypeGuard[list[str]]:
    """JSON has no multi-line strings, so long text is often kept as a list of lines."""
    return isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)


def is_message_list(value: object) -> TypeGuard[list[object]]:
    return isinstance(value, list) and any(_role_and_content(item)[0] for item in value)


def is_chat(value: object) -> bool:
    """Whether the value is one whole prompt, in a shape that `read_turns` knows."""
    entries = _entries(value)
    lists = (value, *map(entries.get, _LIST_KEYS))
    texts = map(entries.get, (*_SYSTEM_KEYS, *_USER_KEYS, "templatepath", *EXAMPLE_KEYS))
    templates = [key for key in _TEMPLATE_KEYS if _is_text(entries.get(key))]
    if len(templates) > 1 or len(_unnamed_templates(entries)) > 1:
        return False
    return bool(templates) or any(map(is_message_list, lists)) or any(map(_is_text, texts))


def read_turns(value: object, path: str, includes: Includes) -> list[Turn]:
    def turn(role: Role | None, content: object) -> Turn:
        return Turn(role, _source(content, path, includes))

    entries = _entries(value)
    if _is_text(value) or entries.keys() & {"templatepath", *EXAMPLE_KEYS}:
        return [turn(None, value)]
    system, user, template = (
        next(filter(_is_text, map(entries.get, keys)), None)
        for keys in (_INSTRUCTION_KEYS, _USER_KEYS, _TEMPLATE_KEYS)
    )
    turns = [turn("system", system)] if system else []
    if messages := next(filter(is_message_list, (value, *map(entries.get, _LIST_KEYS))), None):
        return turns + [_turn(item, n, path, includes) for n, item in enumerate(messages, 1)]
    if template := template or next(iter(_unnamed_templates(entries)), None):
        role: Role | None = "user" if system else "system" if user else None
        turns.append(turn(role, template))
    return turns + ([turn("user", user)] if user else [])


def _unnamed_templates(entries: dict[str, object]) -> list[str]:
    """Lists the templates that could be the user message, if no key names it."""
    if not entries.keys().isdisjoint((*_USER_KEYS, *_LIST_KEYS)):
        return []
    others = (entries[key] for key in entries if key not in (*_INSTRUCTION_KEYS, "description"))
    return [text for text in others if isinstance(text, str) and has_placeholder(text)]


def _is_text(value: object) -> bool:
    """Whether the value is text or a LangChain template."""
    if isinstance(value, dict):
        if not (entries := _entries(value)):
            return bool(value)  # YAML's reading of an unquoted {text}, to be refused with advice
        return isinstance(first(entries, "template", "templatepath"), str) and not any(
            key in entries for key in (*_SYSTEM_KEYS, *_USER_KEYS, "messages")
        )
    parts = value if isinstance(value, list) else [value]  # lines, or Anthropic's blocks of text
    return bool(parts) and all(
        isinstance(at, str) or folded(at).get("type") == "text" for at in parts
    )


def _entries(value: object) -> dict[str, object]:
    """LangChain's `dumps` puts an object's fields under `kwargs`, and its class under `id`."""
    entries = folded(value)
    if "lc" not in entries or not isinstance(names := entries.get("id"), list) or not names:
        return entries
    return {"role": str(names[-1]).partition("Message")[0], **folded(entries.get("kwargs"))}


def _role_and_content(item: object) -> tuple[object, object]:
    match item:
        case [name, content] if role_named(name):
            return name, content
    entries = _entries(item)
    if len(entries) == 1 and role_named(key := next(iter(entries))):
        return key, entries[key]
    kind = entries.get("type")
    return entries.get("role", kind if role_named(kind) else None), first(entries, *_CONTENT_KEYS)


def _turn(item: object, number: int, path: str, includes: Includes) -> Turn:
    entries = _entries(item)
    match item:
        case ["placeholder", str(name)]:
            return Turn(None, TemplateText(name.strip("{}"), path), "optional history")
    if isinstance(variable := entries.get("variablename"), str) and "content" not in entries:
        return Turn(None, TemplateText(variable, path), HISTORY[bool(entries.get("optional"))])
    role, content = _message(item, f"message {number}", path)
    is_finished = "lc" in folded(item) and "content" in entries  # a message, and no template
    part = content[0] if isinstance(content, list) and content else content
    own_format = "none" if is_finished else _entries(part).get("templateformat", "")
    return Turn(role, _source(content, path, includes), str(own_format))


def _message(item: object, label: str, path: str) -> tuple[Role, object]:
    name, content = _role_and_content(item)
    if not (role := role_named(name)):
        found = f"the role {name!r:.40}" if name else "no role"
        raise InputError.at(path, f"{label} has {found}; use system, developer, user or assistant")
    if content is None:
        raise InputError.at(path, f"{label} has no `content`")
    return role, content


def _source(content: object, path: str, includes: Includes) -> TemplateText:
    entries = _entries(content)
    if isinstance(name := entries.get("templatepath"), str):
        included = includes.find([name], TemplateText("", path))
        with includes.inside(included):
            return includes.body(included)
    is_few_shot = entries.keys() & EXAMPLE_KEYS
    text = _few_shot(entries, path, includes) if is_few_shot else _text(content, path)
    return TemplateText(text, path, None)


def _text(content: object, path: str) -> str:
    if isinstance(content, list):
        return "\n".join(_text(part, path) for part in content)
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    entries = _entries(content)
    text = first(entries, "template", "text")
    if text is not None and ("template" in entries or entries.get("type") in _TEXT_PARTS):
        return _text(text, path)
    if "type" in entries:
        kind = f"{entries['type']!r:.40}"
        raise InputError.at(path, f"a message has a part of type {kind}; only text can be tested")
    cause = "a message's content is not text; in YAML, quote text that starts with a brace"
    raise InputError.at(path, cause)


def _few_shot(entries: dict[str, object], path: str, includes: Includes) -> str:
    """LangChain fills in the examples, and then treats the whole as one template."""
    for key in ("prefixpath", "suffixpath", "examplepromptpath", "examples"):
        if isinstance(name := entries.get(key), str):
            text = includes.read(included := includes.find([name], TemplateText("", path)))
            entries[key.removesuffix("path")] = (
                parse_data(text, included) if "example" in key else text
            )
    if not isinstance(examples := entries.get("examples"), list):
        raise InputError.at(path, "a few-shot prompt needs its list of `examples`")
    prefix, example, suffix = (
        _text(entries.get(key), path) for key in ("prefix", "exampleprompt", "suffix")
    )
    template, budget = Placeholders(TemplateText(example, path), "{x}"), Budget(path, 0)
    filled = ["".join(template.render(mapping(values), budget)) for values in examples]
    separator = str(entries.get("exampleseparator", "\n\n"))
    budget.allow(len(separator) * len(filled))
    return separator.join(filter(None, [prefix, *filled, suffix]))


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


class PromptEntry(NamedTuple):
    """A prompt, and the mappings around it that may hold its settings, outermost first."""

    value: object
    headers: tuple[object, ...]


def find_entry(data: object, selector: str | None, path: str, name: str = "") -> PromptEntry:
    """Finds the selected prompt, or the only one. `name` is the selector that led to `data`."""

    def choices(places: Iterable[list[str]]) -> str:
        return list_selectors(path, [".".join([name, *at]).strip(".") for at in places if at])

    if not name and selector in (None, "prompts") and _is_promptfoo_list(data):
        advice = f"turn it into suites with: mustkeep import {path}"
        raise InputError.at(path, f"is a promptfoo config, and not one prompt; {advice}")
    if (keys := _keys(data, selector or "")) is None:
        raise InputError.at(path, f"has nothing at #{selector}{choices(_prompts(data, []))}")
    value = look_up(data, keys)
    if not (isinstance(value, str) or is_lines(value)):
        found = list(_prompts(value, keys))
        if len(found) != 1:
            place = f" at #{name or selector}" if name or selector else ""
            count = "several prompts" if found else "no prompt text"
            raise InputError.at(path, f"holds {count}{place}{choices(found)}")
        keys = found[0]
    levels = [look_up(data, keys[:depth]) for depth in range(len(keys) + 1)]
    return PromptEntry(levels[-1], tuple(filter(mapping, levels)))


def _is_promptfoo_list(data: object) -> bool:
    """Whether this is a promptfoo config with anything but a single prompt, written inline."""
    prompts = mapping(data).get("prompts")
    is_several = isinstance(prompts, list) and len(prompts) > 1 and not is_chat(prompts)
    is_config = not mapping(data).keys().isdisjoint(_PROMPTFOO_KEYS)
    return is_config and (is_several or "'file://" in repr(prompts))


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
    found = {".".join(keys): look_up(data, keys) for keys in _prompts(data, [])}
    return {
        selector: {key: value[key] for key in value if fold(key) not in _NOT_PROMPTS}
        if isinstance(value, dict)
        else value
        for selector, value in found.items()
    }


def _keys(value: object, selector: str) -> list[str] | None:
    """Splits a selector into keys. A key may hold dots, and a list's item may go by name."""
    if not (rest := re.sub(r"\[(\d+)\]", r".\1", selector).replace("/", ".").strip(".")):
        return []
    keys = {key: key for key, _ in _children(value)}
    if isinstance(value, list):  # where a position outweighs a name
        names = (str(first(folded(item), "name", "id") or "") for item in value)
        keys = dict(zip(names, keys, strict=True)) | keys
    fits = [label for label in keys if f"{rest}.".startswith(label.replace("/", ".") + ".")]
    if not (label := max(fits, key=len, default="")):
        return None
    below = _keys(look_up(value, [keys[label]]), rest[len(label) :])
    return None if below is None else [keys[label], *below]


def _children(value: object) -> Iterable[tuple[str, object]]:
    if isinstance(value, list):
        return [(str(position), item) for position, item in enumerate(value)]
    return mapping(value).items()


def _prompts(value: object, keys: list[str]) -> Iterator[list[str]]:
    """Yields the keys that lead to each thing that could be the prompt."""
    if is_lines(value):
        value = "\n".join(value)
    if isinstance(value, str):
        if has_placeholder(value) or len(value.split(maxsplit=4)) > 3:
            yield keys
    elif is_chat(value):
        yield keys
    else:
        for key, item in _children(value):
            is_template = isinstance(item, str) and has_placeholder(item) and key in _ALSO_TASKS
            if is_template or fold(key) not in _NOT_PROMPTS:
                yield from _prompts(item, [*keys, key])
