"""Operations on lists, mappings and string builders."""

import dataclasses

from grader.inputs.prompts.code.operations.formats import printf, println, rust_format
from grader.inputs.prompts.code.operations.operands import Operands, Operation, pairs
from grader.inputs.prompts.code.values import (
    ABSENT,
    UNSET,
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    Value,
    built,
    is_text,
    known_text,
    name_of,
    usual,
)


def _split(given: Operands) -> Value | None:
    text, separator = known_text(given[0]), given.text(1)
    if not (text and separator and len(given.items) == 2):
        return None
    return Data(
        given.name, tuple(KnownText(piece, text.origins) for piece in text.text.split(separator))
    )


def _join(separator: int, default: str = "") -> Operation:
    """Joins a list. `separator` is the position of the separator among the operands."""

    def operation(given: Operands) -> Value | None:
        items = usual(given[1 - separator])
        if separator == 0 and len(given.items) > 2:
            items = Data(given.name, tuple(given.items[1:]))
        between = dict(given.entries).get("separator") or given[separator]
        known = KnownText(default) if between is UNSET else known_text(between)
        if not isinstance(items, Data) or items.callee or items.entries:
            return None
        if not known:
            return built([between, *items.items], lambda texts: texts[0].join(texts[1:]))
        # Each item brings its separator, so that one which is left out takes it along.
        parts = [_preceded(item, known) for item in items.items]
        joined = built(parts, lambda texts: "".join(texts)[len(known.text) :])
        around = {"prefix": KnownText(""), "postfix": KnownText(""), **dict(given.entries)}
        return built([around["prefix"], joined, around["postfix"]])

    return operation


def _preceded(item: Value, separator: KnownText) -> Value:
    if isinstance(item, Conditional):
        then, otherwise = _preceded(item.then, separator), _preceded(item.otherwise, separator)
        return Conditional(item.test, then, otherwise, item.certain)
    return item if item is ABSENT else built([separator, item])


def _compact(*always_kept: type) -> Operation:
    """Drops the empty items of a list, except those of the types that are always kept."""

    def operation(given: Operands) -> Value | None:
        items = given[0]
        keeps_truthy = len(given.items) == 1 or name_of(given[1]) == "Boolean"
        if not (isinstance(items, Data) and items.callee is None and keeps_truthy):
            return None
        kept = (
            item if isinstance(item, always_kept) else Conditional(item, item, ABSENT)
            for item in items.items
        )
        return Data(given.name, tuple(kept))

    return operation


def _append(ending: str = "", *, spreads: bool = False) -> Operation:
    def operation(given: Operands) -> Value | None:
        owner, added = given[0], list(given.items[1:])
        if isinstance(owner, Data) and not owner.callee and not owner.entries:
            if spreads and isinstance(more := given[1], Data) and not more.callee:
                added = list(more.items)
            return Data(owner.name, (*owner.items, *added))
        if owner is UNSET and isinstance(given[1], Data) and not spreads:
            return Data(given.name, tuple(added))
        return (
            built([owner, *added, KnownText(ending)]) if is_text(owner) or owner is UNSET else None
        )

    return operation


def _append_result(operation: Operation, ending: str = "") -> Operation:
    def appending(given: Operands) -> Value | None:
        text = operation(given.with_items(*given.items[1:])) or UNSET
        return _append(ending)(given.with_items(given[0], text))

    return appending


def _mapping(given: Operands) -> Value | None:
    """A mapping from keys and values in turn, or from other mappings."""
    entries = [entry for item in given.items if isinstance(item, Data) for entry in item.entries]
    if given.text(0) is not None:
        entries = pairs(given.items)
    return Data(given.name, entries=(*entries, *given.entries), is_mapping=True)


def _put(given: Operands) -> Value | None:
    owner, key = given[0], given.text(1)
    if not isinstance(owner, Data) or key is None or len(given.items) < 3:
        return _append()(given)
    return dataclasses.replace(owner, entries=(*owner.entries, (key, given.items[2])))


def _with_default(given: Operands) -> Value | None:
    """A lookup whose last argument is its default, as for a variable of the environment."""
    owner, key = given[0], given.text(1)
    if isinstance(owner, Data) and key and (found := owner.get(key)):
        return found
    is_method = given.text(0) is None
    has_default = len(given.items) == (3 if is_method else 2)
    return Hole(given.name, given.items[-1]) if has_default else None


CONTAINER_OPERATIONS: dict[str, Operation] = {
    "split": _split,
    "separator joins": _join(0),
    "join": _join(1),
    "join with comma": _join(1, ","),
    "join with comma and space": _join(1, ", "),
    "compact": _compact(Built),
    "without nil": _compact(Built, KnownText),
    "concatenate": lambda given: built(given.items),
    "new text": lambda given: given[0] if is_text(given[0]) else KnownText(""),
    "list": lambda given: Data(given.name, tuple(given.items), tuple(given.entries)),
    "mapping": _mapping,
    "default": _with_default,
    "plus": _append(spreads=True),
    "with item": _append(),
}
# These also change their first operand.
MUTATIONS: dict[str, Operation] = {
    "append": _append(),
    "append line": _append("\n"),
    "extend": _append(spreads=True),
    "append printf": _append_result(printf),
    "append println": _append_result(println),
    "append format": _append_result(rust_format),
    "append format line": _append_result(rust_format, "\n"),
    "put": _put,
}
