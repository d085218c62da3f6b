"""Finds a prompt and its messages in JSON, YAML or TOML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.config.formats import parse_data
from grader.core.errors import InputError
from grader.core.request import Role
from grader.core.text import fold
from grader.prompts.includes import MARKS, Includes, role_named
from grader.prompts.settings import first, folded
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
_EXAMPLE_KEYS = ("exampleprompt", "examplepromptpath")
_TEXT_PARTS = (None, "text", "input_text", "output_text")
HISTORY = ("history", "optional history")  # the formats of LangChain's MessagesPlaceholder


@dataclass(frozen=True)
class Turn:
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


def is_lines(value: object) -> bool:
    """JSON has no multi-line strings, so long text is often kept as a list of lines."""
    return isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)


def is_message_list(value: object) -> bool:
    return isinstance(value, list) and any(_role_and_content(item)[0] for item in value)


def is_chat(value: object) -> bool:
    """Whether the value is one whole prompt, in a shape that `read_turns` knows."""
    entries = _entries(value)
    lists = (value, *map(entries.get, _LIST_KEYS))
    texts = map(entries.get, (*_SYSTEM_KEYS, *_USER_KEYS, "templatepath", *_EXAMPLE_KEYS))
    templates = [key for key in _TEMPLATE_KEYS if _is_text(entries.get(key))]
    if len(templates) > 1 or len(_unnamed_templates(entries)) > 1:
        return False
    return bool(templates) or any(map(is_message_list, lists)) or any(map(_is_text, texts))


def read_turns(value: object, path: str, includes: Includes) -> list[Turn]:
    def turn(role: Role | None, content: object) -> Turn:
        return Turn(role, _source(content, path, includes))

    entries = _entries(value)
    if _is_text(value) or entries.keys() & {"templatepath", *_EXAMPLE_KEYS}:
        return [turn(None, value)]
    system, user, template = (
        next(filter(_is_text, map(entries.get, keys)), None)
        for keys in (_INSTRUCTION_KEYS, _USER_KEYS, _TEMPLATE_KEYS)
    )
    turns = [turn("system", system)] if system else []
    if messages := next(filter(is_message_list, (value, *map(entries.get, _LIST_KEYS))), None):
        return turns + list(_turns(messages, path, includes))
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
    return isinstance(value, str) or is_lines(value)


def _entries(value: object) -> dict[str, object]:
    """LangChain's `dumps` puts an object's fields under `kwargs`, and its class under `id`."""
    entries = folded(value)
    if "lc" not in entries or not isinstance(names := entries.get("id"), list) or not names:
        return entries
    return {"role": str(names[-1]).partition("Message")[0], **folded(entries.get("kwargs"))}


def _role_and_content(item: object) -> tuple[object, object]:
    if isinstance(item, list) and len(item) == 2 and role_named(item[0]):
        return item[0], item[1]
    entries = _entries(item)
    if len(entries) == 1 and role_named(name := next(iter(entries))):
        return name, entries[name]
    kind = entries.get("type")
    return entries.get("role", kind if role_named(kind) else None), first(entries, *_CONTENT_KEYS)


def _turns(items: object, path: str, includes: Includes) -> Iterator[Turn]:
    for number, item in enumerate(items if isinstance(items, list) else [], 1):
        entries = _entries(item)
        if isinstance(name := entries.get("variablename"), str) and "content" not in entries:
            yield Turn(None, TemplateText(name, path, None), HISTORY[bool(entries.get("optional"))])
        elif isinstance(item, list) and len(item) == 2 and item[0] == "placeholder":
            yield Turn(None, TemplateText(str(item[1]).strip("{}"), path, None), "optional history")
        else:
            role, content = _message(item, f"message {number}", path)
            is_finished = "lc" in folded(item) and "content" in entries  # a message, no template
            part = content[0] if isinstance(content, list) and content else content
            own_format = "none" if is_finished else _entries(part).get("templateformat", "")
            yield Turn(role, _source(content, path, includes), str(own_format))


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
    if entries.keys() & _EXAMPLE_KEYS:
        return TemplateText(_few_shot(entries, path, includes), path, None)
    return TemplateText(_text(content, path), path, None)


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
    entries = dict(entries)
    for key in ("prefixpath", "suffixpath", "examplepromptpath", "examples"):
        if isinstance(name := entries.get(key), str):
            text = includes.read(included := includes.find([name], TemplateText("", path)))
            entries[key.removesuffix("path")] = (
                parse_data(text, included) if "example" in key else text
            )
    if not isinstance(examples := entries.get("examples"), list):
        raise InputError.at(path, "a few-shot prompt needs its list of `examples`")
    filled = Placeholders(
        TemplateText(_text(entries.get("exampleprompt"), path), path, None), "{x}"
    )
    budget = Budget(path, 0)
    texts = [_text(entries.get("prefix"), path)]
    for example in examples:
        pieces = filled.render(example if isinstance(example, dict) else {}, budget)
        texts.append("".join(pieces))
    texts.append(_text(entries.get("suffix"), path))
    separator = str(entries.get("exampleseparator", "\n\n"))
    budget.allow(len(separator) * len(texts))
    return separator.join(filter(None, texts))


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
    found = {_joined("", keys): look_up(data, keys) for keys in _prompts(data, [])}
    return {
        selector: {key: value[key] for key in value if fold(key) not in _NOT_PROMPTS}
        if isinstance(value, dict)
        else value
        for selector, value in found.items()
    }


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
