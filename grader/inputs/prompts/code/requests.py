"""Recognises a model's request in data: its messages, and the settings beside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.chat import Role
from grader.core.spelling import fold
from grader.inputs.prompts.code import formatting
from grader.inputs.prompts.code.values import (
    ABSENT,
    Choice,
    Constant,
    Data,
    Hole,
    Origin,
    Text,
    Value,
    built,
    guessed,
    is_text,
    known_text,
    now,
    origins_of,
    usual,
    walk,
    words_in,
)
from grader.inputs.prompts.declared import is_setting, is_settings_section
from grader.inputs.prompts.roles import role_named

_ROLE = "system|developer|user|human|assistant|ai|model"
_ENDING = "(?:chat)?(?:prompt|message|instructions?|content|text|input)?(?:template)?"
_ROLE_KEY = rf"(?:add|with|set|default)?(system|developer|user|human|assistant){_ENDING}"
_ROLE_CALL = (
    rf"(?:.*(?:message|chat|content)s?\.|(?:.*\.)?(?:new|create|of|from)?(?:chat(?:completion)?)?"
    rf"(?:request)?(?=\w+message))(?:new|create|of|from)?({_ROLE}){_ENDING}"
    r"(?:prompttemplate|param|args)?(?:\.(?:from\w*|of|new|default|create))?"
)
_SYSTEM_KEYS = ("instructions", "instruction", "preamble")
_USER_KEYS = ("prompt", "input", "inputs", "contents", "template", "message", "query")
_LIST_KEYS = ("messages", "addmessage", "withmessages", "setmessages", "history", "chathistory")
_CONTENT_KEYS = ("content", "text", "parts", "template", "contents")
_ASKS = (
    r"(?:.*\.)?(?:a?(?:generate|complete|invoke|predict|chat|ask|prompt)(?:content|text|prompt)?"
    r"|sendmessage)(?:async|stream)?"
)
_TEMPLATE = r".*(?:prompttemplate(?:\.(?:from\w+|of))?|\.from(?:template|messages))"
_TELLING = (
    r"(?i)prompt|messages|msgs|template|instruction|chat|llm|model|config|option|param|request"
)


@dataclass(frozen=True)
class Part:
    """One message of a prompt."""

    role: Role | None
    content: Value
    syntax: str | None = None  # of its template, where a framework fills it in


def request_in(data: Data) -> list[Part]:
    """The messages of a list, an object or a call; none unless they hold some words."""
    parts = _parts(data, 0)
    return parts if any(words_in(part.content) for part in parts) else []


def _parts(value: Value, depth: int) -> list[Part]:
    data = now(value)
    if depth > 20:
        return []
    if isinstance(data, Hole) and data.fallback:
        return _parts(data.fallback, depth + 1)
    if isinstance(data, Choice):
        return _chosen(data, depth + 1)
    if not isinstance(data, Data):
        return []
    callee = _folded(data.callee or "")
    if message := _message(data, callee):
        parts = [message]
    else:
        own = [*_keyed(data, callee, depth + 1), *_listed(data, callee, depth + 1)]
        is_chained = data.owner and (own or isinstance(guessed(data.owner), Data))
        parts = [*(_parts(data.owner, depth + 1) if data.owner and is_chained else ()), *own]
    if re.fullmatch(_TEMPLATE, callee):
        parts = [_as_template(part, data) for part in parts]
    return parts


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _chosen(options: Choice, depth: int) -> list[Part]:
    if options.certain and options.certain is not ABSENT:
        return _parts(options.certain, depth)
    then, otherwise = _parts(options.then, depth), _parts(options.otherwise, depth)
    sides = [*((p, p.content, ABSENT) for p in then), *((p, ABSENT, p.content) for p in otherwise)]
    certain = options.certain if then and otherwise else ABSENT
    return [Part(part.role, Choice(options.test, *side, certain)) for part, *side in sides]  # type: ignore[call-arg]


def _message(data: Data, callee: str) -> Part | None:
    """One message, as `{role, content}`, as a pair, or as a constructor that names its role."""
    entries = dict(_entries(data, own_only=False))
    content = next((entries[key] for key in _CONTENT_KEYS if key in entries), None)
    items = list(data.items)
    role = _role(entries["role"]) if "role" in entries else None
    if not role and (called := re.fullmatch(_ROLE_CALL, _first_callee(data, callee))):
        role = role_named(called[1])
    if not role and len(items) == 2 and (not callee or "message" in callee):
        role = _role(items[0], is_sure=bool(callee))
        items = items[1:]
    content = content or (items[0] if items and not _is_builder_step(data) else None)
    return Part(role, _content(content)) if role and content else None


def _is_builder_step(data: Data) -> bool:
    return data.owner is not None and isinstance(guessed(data.owner), Data)


def _first_callee(data: Data, callee: str) -> str:
    """The call that starts a chain such as `SystemMessage.builder().text(…).build()`."""
    while data.owner and isinstance(owner := guessed(data.owner), Data):
        if callee.rpartition(".")[2] not in ("build", "into", "unwrap", *_CONTENT_KEYS):
            break
        data, callee = owner, _folded(owner.callee or "").removesuffix(".builder")
    return callee


def _role(value: Value, is_sure: bool = True) -> Role | None:
    """A role as text, or as a library's constant such as `ChatRole.System`."""
    if known := known_text(value if is_sure else guessed(value)):
        return role_named(known.text)
    name = getattr(now(value), "name", "") if is_sure else ""
    ending = re.search(rf"({_ROLE})(?:\.value(?:\(\))?)?$", name.lower())
    return role_named(ending[1]) if ending else None


def _content(value: Value) -> Value:
    """The text of a message, which may be wrapped in parts such as `[{type: "text", text}]`."""
    data = now(value)
    if not isinstance(data, Data) or (data.callee and not is_text(next(iter(data.items), data))):
        inner = isinstance(data, Data) and (data.get("text") or data.get("Text"))
        return inner or data
    entries = dict(_entries(data))
    if inner := next((entries[key] for key in _CONTENT_KEYS if key in entries), None):
        return _content(inner)
    if data.callee:
        is_wrapper = re.search(r"text|string|content|part|some|ptr", data.callee.lower())
        return data.items[0] if is_wrapper else data
    texts = [_content(item) for item in data.items]
    return (
        built(each for text in texts for each in (Text("\n"), text)[text is texts[0] :])
        if texts
        else data
    )


def _entries(data: Data, own_only: bool = True) -> Iterator[tuple[str, Value]]:
    """The named arguments. A builder's `.model(x)` is the same as `model=x`."""
    if not own_only and data.owner and isinstance(owner := guessed(data.owner), Data):
        yield from _entries(owner, own_only)
    if data.owner and len(data.items) == 1:
        yield fold((data.callee or "").rpartition(".")[2]), data.items[0]
    yield from ((fold(key.lstrip("$")), value) for key, value in data.entries)


def _keyed(data: Data, callee: str, depth: int) -> list[Part]:
    """Messages under keys such as `system`, `messages` and `prompt`."""
    system, listed, user = list[Part](), list[Part](), list[Part]()
    for key, value in _entries(data):
        role_key = re.fullmatch(_ROLE_KEY, key)
        role = role_named(role_key[1]) if role_key else "system" if key in _SYSTEM_KEYS else None
        if is_settings_section(key) or key in ("parameters", "json", "body", "request"):
            system += _parts(value, depth) if key != "model" else []
        elif key in _LIST_KEYS or (key in _USER_KEYS and _parts(value, depth)):
            listed += _parts(value, depth)
        elif role in ("system", "developer"):
            system.append(Part(role, _content(value)))
        elif role or key in _USER_KEYS:
            user.append(Part(role or "user", _content(value)))
    keys = {key for key, _ in _entries(data)}
    if listed and "prompt" not in keys:
        user = []  # such as OpenAI's `user`, which is an account
    elif keys & {"message", "query", "input", "inputs", "user"} and not system:
        # These keys are too common to make a request by themselves.
        is_asked = "model" in keys or re.fullmatch(_ASKS, callee) or _is_builder_step(data)
        user = user if is_asked or "prompt" in keys else []
    elif "template" in keys and "prompt" not in callee and not system:
        user = []
    parts = [*system, *listed, *user]
    if not (listed or _is_builder_step(data) or any(words_in(each.content) for each in parts)):
        return []
    return [each for each in parts if not isinstance(now(each.content), Constant)]


def _listed(data: Data, callee: str, depth: int) -> list[Part]:
    """Messages that are the items of a list, or the unnamed arguments of a call."""
    method = callee.rpartition(".")[2]
    is_keyed = method in (*_LIST_KEYS, *_USER_KEYS) or re.fullmatch(_ROLE_KEY, method)
    if data.owner and len(data.items) == 1 and is_keyed:
        return []
    is_asked = re.fullmatch(_ASKS, callee) or re.fullmatch(_TEMPLATE, callee)
    found = [
        _parts(item, depth) if data.callee is None or _is_telling(item) else []
        for item in data.items
    ]
    if sum(len(each) > 1 for each in found) > 1:
        return []  # several whole requests
    if is_asked and not any(found):
        texts = [item for item in map(_content, data.items) if is_text(item) and words_in(item) > 1]
        has_system = data.owner and data.items and _parts(data.owner, depth)
        is_filled = has_system and any(part.role == "user" for part in has_system)
        return [
            Part("user", each)
            for each in (texts or data.items * bool(has_system))[:1]
            if not is_filled
        ]
    return [part for each in found for part in each]


def _is_telling(item: Value) -> bool:
    """Whether an argument is worth opening another file for."""
    guess = guessed(item)
    return isinstance(guess, Data) or bool(re.search(_TELLING, getattr(guess, "name", "")))


def _as_template(part: Part, data: Data) -> Part:
    """LangChain fills `{name}`, unless it is told of another format."""
    options = {key: value for each in _around(data) for key, value in _entries(each)}
    declared = known_text(options.get("templateformat", ABSENT))
    if part.syntax or (declared and declared.text not in ("", "f-string")):
        return Part(part.role, part.content, part.syntax or (declared.text if declared else None))
    partial = usual(options.get("partialvariables", ABSENT))

    def argument(key: str | int) -> Value:
        given = partial.get(str(key)) if isinstance(partial, Data) else None
        return given if given and is_text(given) else formatting.unknown_argument(key)

    return Part(part.role, formatting.filled(part.content, formatting.BRACES, argument), "filled")


def _around(data: Data) -> Iterator[Data]:
    """The request, and the options and clients that it is made with."""

    def within(each: Value) -> Iterator[Value | None]:
        if isinstance(each, Data):
            yield from filter(_is_telling, each.items)
            yield from (
                v for k, v in _entries(each) if is_settings_section(k) or k in ("json", "body")
            )
            yield each.owner

    return (each for each in walk(data, within, usual) if isinstance(each, Data))


def settings_in(data: Data) -> dict[str, tuple[object, frozenset[Origin]]]:
    """The literal settings by their keys, each with where it is written."""
    found: dict[str, tuple[object, frozenset[Origin]]] = {}
    for each in _around(data):
        entries = list(_entries(each))
        if re.search(
            r"(?i)(?:model(?:id)?|chat(?:client|openai)|openai|anthropic|google)$",
            each.callee or "",
        ):
            entries += (("model", item) for item in each.items[:1] if _is_word(item))
        for written, value in reversed(entries):
            key = re.sub(r"^(?:with|set)|(?<=token)count$", "", written).replace(
                "outputtoken", "token"
            )
            key = {"maxtoken": "maxtokens"}.get(key, key)
            if (is_setting(key) or key == "responseformat") and (
                literal := _plain(value)
            ) is not None:
                found.setdefault(key, (literal, origins_of(value)))
    return found


def _is_word(value: Value) -> bool:
    known = known_text(usual(value))
    return known is not None and re.fullmatch(r"[\w./:-]+", known.text) is not None


def _plain(value: Value) -> object:
    """The value, if it is wholly literal."""
    value = usual(value)
    if isinstance(value, Constant):
        return value.value
    if not isinstance(value, Data):
        return (known := known_text(value)) and known.text
    if value.callee is not None:  # a pointer to a number, or a cast
        is_wrapper = len(value.items) == 1 and isinstance(now(value.items[0]), Constant)
        return _plain(value.items[0]) if is_wrapper else None
    entries = {key: _plain(item) for key, item in value.entries}
    items = [_plain(item) for item in value.items]
    return None if None in (*entries.values(), *items) else entries or items
