"""The messages of a prompt kept as data: a chat list, `system` and `user` keys, or a template."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.core.errors import InputError
from grader.core.request import Role
from grader.inputs.files.structured import parse_data
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.keys import first, folded
from grader.inputs.prompts.placeholders import Placeholders, has_placeholder
from grader.inputs.prompts.roles import MARKS, role_named
from grader.inputs.prompts.template import Budget, Own, Template, TemplateText, Use, Uses, no_value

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
