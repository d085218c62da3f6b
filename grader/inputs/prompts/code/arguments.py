"""Reads the named arguments of a request, and the model's settings among them."""

import re
from collections.abc import Iterator

from grader.core.spelling import fold
from grader.inputs.prompts.code.naming import may_name_request
from grader.inputs.prompts.code.values import (
    Data,
    LiteralPlace,
    Scalar,
    Value,
    guessed,
    known_text,
    name_of,
    origins_of,
    resolved,
    usual,
    walk,
)
from grader.inputs.prompts.declared import is_sent, is_setting, is_settings_section
from grader.inputs.prompts.tools import CHOICE_KEYS, TOOL_KEYS

LiteralSettings = dict[str, tuple[object, frozenset[LiteralPlace]]]  # each with where it is written

_DEEPEST_OPTION = 8
_TAKES_MODEL_NAME = r"(?i)(?:model(?:id)?|chat(?:client|openai)|openai|anthropic|google)$"


def named_arguments(data: Data, own_only: bool = True) -> Iterator[tuple[str, Value]]:
    """Yields the named arguments. A builder's `.model(x)` is the same as `model=x`."""
    if not own_only and data.owner and isinstance(owner := guessed(data.owner), Data):
        yield from named_arguments(owner, own_only)
    yield from ((fold(name), value) for name, value in _as_spelt(data))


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


def written_options(data: Data) -> dict[str, object]:
    """Gives the options of a request that `settings_in` leaves, as far as they are written out."""
    options: dict[str, object] = {}
    for call in around(data):
        for name, value in _as_spelt(call):
            key = _setting_key(fold(name))
            if not is_setting(key) or (key == fold(name) and not is_sent(key, "")):
                options.setdefault(name, None if is_settings_section(key) else _option(value, 0))
            elif _plain(value) is None and (constant := _option(value, _DEEPEST_OPTION)):
                options.setdefault(key, {"constant": constant})  # whose value is a library's
    return options


def _as_spelt(data: Data) -> Iterator[tuple[str, Value]]:
    if data.owner and len(data.items) == 1:
        yield (data.callee or "").rpartition(".")[2], data.items[0]
    yield from ((key.lstrip("$"), value) for key, value in data.entries)


def _option(value: Value, depth: int) -> object:
    """Gives a literal, the name of a constant such as `Effort.LOW`, or those within an object."""
    if (literal := _plain(value)) is not None:
        return None if isinstance(literal, str) and " " in literal.strip() else literal
    if not isinstance(data := usual(value), Data):
        constant = re.search(r"(?:\.|::)([A-Z]\w*)$", name_of(data))
        return constant and constant[1]
    if depth >= _DEEPEST_OPTION:
        return None
    inner = {name: _option(item, depth + 1) for name, item in _as_spelt(data)}
    earlier = _option(data.owner, depth + 1) if data.owner else None
    return {**earlier, **inner} if isinstance(earlier, dict) else inner


def _is_word(value: Value) -> bool:
    known = known_text(usual(value))
    return known is not None and re.fullmatch(r"[\w./:-]+", known.text) is not None


def _plain(value: Value) -> object:
    """The value, if it is wholly literal."""
    value = usual(value)
    if isinstance(value, Scalar):
        return value.value
    if not isinstance(value, Data):
        return (known := known_text(value)) and known.text
    if value.callee is not None:  # a pointer to a number, or a cast
        is_wrapper = len(value.items) == 1 and isinstance(resolved(value.items[0]), Scalar)
        return _plain(value.items[0]) if is_wrapper else None
    entries = {key: _plain(item) for key, item in value.entries}
    if entries.get("properties") == []:  # in PHP, an empty mapping looks like an empty list
        entries["properties"] = {}
    items = [_plain(item) for item in value.items]
    return None if None in (*entries.values(), *items) else entries or items
