"""Recognises a model's request, with its messages and settings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.code import formatting
from grader.code.naming import may_name_request
from grader.code.values import (
    ABSENT,
    Conditional,
    Data,
    Hole,
    LiteralPlace,
    Scalar,
    Value,
    built,
    guessed,
    is_text,
    known_text,
    name_of,
    origins_of,
    plain_text,
    resolved,
    usual,
    walk,
    words_in,
)
from grader.core.request import Role
from grader.core.text import fold
from grader.prompts.includes import role_named
from grader.prompts.settings import (
    CHOICE_KEYS,
    TOOL_KEYS,
    first,
    is_setting,
    is_settings_section,
    merged,
)

LiteralSettings = dict[str, tuple[object, frozenset[LiteralPlace]]]  # each with where it is written

_TAKES_MODEL_NAME = r"(?i)(?:model(?:id)?|chat(?:client|openai)|openai|anthropic|google)$"


def named_arguments(data: Data, own_only: bool = True) -> Iterator[tuple[str, Value]]:
    """Yields the named arguments. A builder's `.model(x)` is the same as `model=x`."""
    if not own_only and (builder := _builder_of(data)):
        yield from named_arguments(builder, own_only)
    if data.owner and len(data.items) == 1:
        yield fold(data.method), data.items[0]
    yield from ((fold(key.lstrip("$")), value) for key, value in data.entries)


def is_worth_following(item: Value) -> bool:
    """Whether an argument is worth opening another file for."""
    guess = guessed(item)
    return isinstance(guess, Data) or may_name_request(name_of(guess))


def around(data: Data) -> Iterator[Data]:
    """Yields the request, and the options and clients that it is made with."""

    def within(current: Value) -> Iterator[Value | None]:
        if isinstance(current, Data):
            yield from filter(is_worth_following, current.items)
            for key, value in named_arguments(current):
                if is_settings_section(key) or key in ("json", "body"):
                    yield value
            yield current.owner

    return (found for found in walk(data, within, usual) if isinstance(found, Data))


def settings_in(data: Data) -> LiteralSettings:
    """Finds the settings, such as the model and its temperature, that are written as literals."""
    found: LiteralSettings = {}
    for call in around(data):
        entries = list(named_arguments(call))
        if re.search(_TAKES_MODEL_NAME, call.callee or ""):
            entries += (("model", item) for item in call.items[:1] if _is_word(item))
        for written, value in reversed(entries):
            key = _setting_key(written)
            is_wanted = is_setting(key) or key == "responseformat"
            if is_wanted and (literal := _plain(value)) is not None:
                found.setdefault(key, (literal, origins_of(value)))
            elif key in (*TOOL_KEYS, *CHOICE_KEYS):
                found.setdefault(key, _tool_setting(value))
    return found


def _tool_setting(value: Value) -> tuple[object, frozenset[LiteralPlace]]:
    """Gives a mere name for what only running the code would show, which earns a warning."""
    literal = _plain(value)
    if literal is None and not isinstance(usual(value), Scalar):
        return "(not literal)", frozenset()
    return literal, origins_of(value)


def _setting_key(folded_name: str) -> str:
    key = re.sub(r"^(?:with|set)|(?<=token)count$", "", folded_name)
    return re.sub(r"^maxtoken$", "maxtokens", key.replace("outputtoken", "token"))


def _is_word(value: Value) -> bool:
    return re.fullmatch(r"[\w./:-]+", plain_text(usual(value)) or "") is not None


def _plain(value: Value) -> object:
    """The value, if it is wholly literal."""
    value = usual(value)
    if isinstance(value, Scalar):
        return value.value
    if not isinstance(value, Data):
        return plain_text(value)
    if value.callee is not None:  # a pointer to a number, or a cast
        is_wrapper = len(value.items) == 1 and isinstance(resolved(value.items[0]), Scalar)
        return _plain(value.items[0]) if is_wrapper else None
    entries = {key: _plain(item) for key, item in value.entries}
    if entries.get("properties") == []:  # in PHP, an empty mapping looks like an empty list
        entries["properties"] = {}
    items = [_plain(item) for item in value.items]
    return None if None in (*entries.values(), *items) else entries or items


_DEEPEST = 20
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
    r"|sendmessage|runsync|runstream)(?:async|stream)?"
)
_TEMPLATE = r".*(?:prompttemplate(?:\.(?:from\w+|of))?|\.from(?:template|messages))"


@dataclass(frozen=True)
class CodeMessage:
    """One message of a prompt."""

    role: Role | None
    content: Value
    syntax: str | None = None  # of its template, where a framework fills it in


def request_in(data: Data) -> list[CodeMessage]:
    """The messages of a list, an object or a call; none unless they hold some words."""
    parts = _parts(data, 0)
    return parts if any(words_in(part.content) for part in parts) else []


def _parts(value: Value, depth: int) -> list[CodeMessage]:
    data = resolved(value)
    if depth > _DEEPEST:
        return []
    if isinstance(data, Hole) and data.fallback:
        return _parts(data.fallback, depth + 1)
    if isinstance(data, Conditional):
        return _chosen(data, depth + 1)
    if not isinstance(data, Data):
        return []
    callee = _folded(data.callee or "")
    if message := _message(data, callee):
        parts = [message]
    else:
        own = [*_keyed(data, callee, depth + 1), *_listed(data, callee, depth + 1)]
        is_chained = own or _builder_of(data)
        parts = _parts(data.owner, depth + 1) + own if data.owner and is_chained else own
    if re.fullmatch(_TEMPLATE, callee):
        parts = [_as_template(part, data) for part in parts]
    return parts


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _chosen(options: Conditional, depth: int) -> list[CodeMessage]:
    if options.certain and options.certain is not ABSENT:
        return _parts(options.certain, depth)
    then, otherwise = _parts(options.then, depth), _parts(options.otherwise, depth)
    certain = options.certain if then and otherwise else ABSENT
    return [
        *(
            CodeMessage(part.role, Conditional(options.test, part.content, ABSENT, certain))
            for part in then
        ),
        *(
            CodeMessage(part.role, Conditional(options.test, ABSENT, part.content, certain))
            for part in otherwise
        ),
    ]


def _message(data: Data, callee: str) -> CodeMessage | None:
    """Reads a message: `{role, content}`, a pair, or a constructor named for its role."""
    entries = dict(named_arguments(data, own_only=False))
    content = first(entries, *_CONTENT_KEYS)
    items = list(data.items)
    role = _role(entries["role"]) if "role" in entries else None
    if not role and (called := re.fullmatch(_ROLE_CALL, _first_callee(data, callee))):
        role = role_named(called[1])
    if not role and len(items) == 2 and (not callee or "message" in callee):
        role = _role(items[0], is_sure=bool(callee))
        items = items[1:]
    content = content or (items[0] if items and not _builder_of(data) else None)
    return CodeMessage(role, _content(content)) if role and content else None


def _builder_of(data: Data) -> Data | None:
    """The call before this one, where it is a step of a chain."""
    return owner if data.owner and isinstance(owner := guessed(data.owner), Data) else None


def _first_callee(data: Data, callee: str) -> str:
    """The call that starts a chain such as `SystemMessage.builder().text(…).build()`."""
    while owner := _builder_of(data):
        if callee.rpartition(".")[2] not in ("build", "into", "unwrap", *_CONTENT_KEYS):
            break
        data, callee = owner, _folded(owner.callee or "").removesuffix(".builder")
    return callee


def _role(value: Value, is_sure: bool = True) -> Role | None:
    """Reads a role written as text, or as a library's constant such as `ChatRole.System`."""
    if known := known_text(value if is_sure else guessed(value)):
        return role_named(known.text)
    name = name_of(resolved(value)) if is_sure else ""
    ending = re.search(rf"({_ROLE})(?:\.value(?:\(\))?)?$", name.lower())
    return role_named(ending[1]) if ending else None


def _content(value: Value) -> Value:
    """The text of a message, which may be wrapped in parts such as `[{type: "text", text}]`."""
    data = resolved(value)
    if not isinstance(data, Data) or (data.callee and not is_text(next(iter(data.items), data))):
        inner = isinstance(data, Data) and (data.get("text") or data.get("Text"))
        return inner or data
    entries = dict(named_arguments(data))
    if inner := first(entries, *_CONTENT_KEYS):
        return _content(inner)
    if data.callee:
        is_wrapper = re.search(r"text|string|content|part|some|ptr", data.callee.lower())
        return data.items[0] if is_wrapper else data
    return built(map(_content, data.items), "\n".join) if data.items else data


def _keyed(data: Data, callee: str, depth: int) -> list[CodeMessage]:
    """Finds the messages under keys such as `system`, `messages` and `prompt`."""
    system, listed, user = list[CodeMessage](), list[CodeMessage](), list[CodeMessage]()
    for key, value in named_arguments(data):
        role_key = re.fullmatch(_ROLE_KEY, key)
        role = role_named(role_key[1]) if role_key else "system" if key in _SYSTEM_KEYS else None
        if is_settings_section(key) or key in ("parameters", "json", "body", "request"):
            system += _parts(value, depth) if key != "model" else []
        elif key in _LIST_KEYS or (key in _USER_KEYS and _parts(value, depth)):
            listed += _parts(value, depth)
        elif role in ("system", "developer"):
            system.append(CodeMessage(role, _content(value)))
        elif role or key in _USER_KEYS:
            user.append(CodeMessage(role or "user", _content(value)))
    keys = {key for key, _ in named_arguments(data)}
    if listed and "prompt" not in keys:
        user = []  # such as OpenAI's `user`, which is an account
    elif keys & {"message", "query", "input", "inputs", "user"} and not system:
        # These keys are too common to make a request by themselves.
        is_asked = "model" in keys or re.fullmatch(_ASKS, callee) or _builder_of(data)
        user = user if is_asked or "prompt" in keys else []
    elif "template" in keys and "prompt" not in callee and not system:
        user = []
    parts = [*system, *listed, *user]
    if not (listed or _builder_of(data) or any(words_in(part.content) for part in parts)):
        return []
    return [part for part in parts if not isinstance(resolved(part.content), Scalar)]


def _listed(data: Data, callee: str, depth: int) -> list[CodeMessage]:
    """Finds the messages that are the items of a list, or the unnamed arguments of a call."""
    method = callee.rpartition(".")[2]
    is_keyed = method in (*_LIST_KEYS, *_USER_KEYS) or re.fullmatch(_ROLE_KEY, method)
    if data.owner and len(data.items) == 1 and is_keyed:
        return []
    is_asked = re.fullmatch(_ASKS, callee) or re.fullmatch(_TEMPLATE, callee)
    runs_agent = method == "run" and data.owner and _parts(data.owner, depth)
    found = [
        _parts(item, depth) if data.callee is None or is_worth_following(item) else []
        for item in data.items
    ]
    if sum(len(parts) > 1 for parts in found) > 1:
        return []  # several whole requests
    if (is_asked or runs_agent) and not any(found):
        texts = [item for item in map(_content, data.items) if is_text(item) and words_in(item) > 1]
        earlier = _parts(data.owner, depth) if data.owner and data.items else []
        if any(part.role == "user" for part in earlier):
            return []
        if texts:
            return [CodeMessage("user", texts[0])]
        return [CodeMessage("user", data.items[0])] if earlier else []
    return [part for parts in found for part in parts]


def _as_template(part: CodeMessage, data: Data) -> CodeMessage:
    """LangChain fills `{name}`, unless it is told of another format."""
    options = merged(dict(named_arguments(call)) for call in around(data))
    declared = plain_text(options.get("templateformat", ABSENT))
    if part.syntax:
        return part
    if declared and declared != "f-string":
        return CodeMessage(part.role, part.content, declared)
    partial = usual(options.get("partialvariables", ABSENT))

    def argument(key: str | int) -> Value:
        given = partial.get(str(key)) if isinstance(partial, Data) else None
        return given if given and is_text(given) else formatting.unknown_argument(key)

    return CodeMessage(
        part.role, formatting.filled(part.content, formatting.BRACES, argument), "filled"
    )
