"""Follows a function's statements in their order, through its conditions and loops."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TypeGuard

from grader.inputs.prompts.code.expressions import key_of, operated, printable
from grader.inputs.prompts.code.scope import CodeScope, Function, Names, member
from grader.inputs.prompts.code.syntax import SyntaxNode
from grader.inputs.prompts.code.values import (
    UNSET,
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    Later,
    Value,
    choice,
    equality,
    guessed,
    is_null,
    is_text,
    named,
    optional_items,
    origins_of,
    resolved,
    words_in,
)

_MOST_ARMS = 50
_Branch = Callable[[CodeScope], Value]


def block(node: SyntaxNode, scope: CodeScope) -> Value:
    return _in_turn(node.all("statements"), scope)


def _in_turn(nodes: Sequence[SyntaxNode], scope: CodeScope) -> Value:
    value: Value = UNSET
    for position, node in enumerate(nodes, 1):
        is_last = position == len(nodes) and (node.language.implicit_return or len(nodes) == 1)
        if node.unwrapped().kind != "string" or is_last:  # any other is documentation
            value = scope.evaluate(node)
    return value


def same(node: SyntaxNode, scope: CodeScope) -> Value:
    return scope.evaluate(node.one("value"))


def unknown(node: SyntaxNode, scope: CodeScope) -> Value:
    return Hole(node.written, unread=tuple(map(scope.evaluate, node.children)))


def assign(node: SyntaxNode, scope: CodeScope) -> Value:
    targets, sources, operator = node.all("target"), node.all("value"), node.one("operator")
    if not targets or ("require" in node.text[:200] and scope.file.note_import(node)):
        return UNSET if targets else unknown(node, scope)
    value: Value = UNSET
    for position, target in enumerate(node.unwrapped() for node in targets):
        source = sources[position] if position < len(sources) else None
        naming, scope.naming = scope.naming, target.names()
        value = scope.evaluate(source) if source or not sources else Hole(target.written)
        scope.naming = naming
        if operator and operator.text not in ("=", ":="):
            value = operated(operator.text[:-1], scope.evaluate(target), value, node, scope)
        if source is None or source.unwrapped().kind != "function":
            bind(target, value, scope)
    return value


def bind(target: SyntaxNode, value: Value, scope: CodeScope, *, renames: bool = True) -> None:
    """Gives the value to a variable, to a part of one, or to the names of a pattern."""
    if names := target.names():
        _set(names, named(value, target.written) if renames else value, scope)
    elif target.kind == "index" and (owner := target.one("owner")) and owner.names():
        key, data = target.one("key"), guessed(scope.evaluate(owner))
        if key:
            _set((*owner.names(), key_of(key, scope)), value, scope)
        elif isinstance(data, Data):  # PHP's `$list[] = item`
            scope.set(owner.names(), Data(data.name, (*data.items, value)))
    elif target.kind == "parameter" and (name := target.one("name")):
        default = target.one("default")
        if default and isinstance(hole := guessed(value), Hole) and not hole.fallback:
            fallback, given = scope.evaluate(default), value
            value = Later(hole, lambda: _or_default(given, fallback))
        bind(name, value, scope, renames=renames)
    elif target.kind == "unpack":
        for element in target.all("names"):
            field = (element.one("key") or element.one("name") or element).written
            part = element.one("value") or element
            found = Later(Hole(field), functools.partial(member, value, (field,), field))
            bind(part, found, scope, renames=renames or part is not element)
    else:
        for child in target.children:
            bind(child, Hole(child.written), scope)


def _or_default(given: Value, default: Value) -> Value:
    value = resolved(given)
    if isinstance(value, Hole) and not value.fallback and not is_null(default):
        return Hole(value.name, default)
    return value


def _set(names: Names, value: Value, scope: CodeScope) -> None:
    scope.set(names, value)
    if isinstance(data := guessed(scope.variables.get(names[:-1], UNSET)), Data):
        changed = dataclasses.replace(data, entries=(*data.entries, (names[-1], value)))
        scope.set(names[:-1], changed)
        scope.seen.data.append(changed)


def binary(node: SyntaxNode, scope: CodeScope) -> Value:
    """Applies an operator. Ruby's `<<` also changes the variable to its left."""
    operator = "".join(sign.text for sign in node.all("operator")[:1])
    left, right = scope.evaluate(node.one("left")), scope.evaluate(node.one("right"))
    value = operated(operator, left, right, node, scope)
    if operator == "<<" and not isinstance(guessed(value), Hole):
        target: SyntaxNode | None = node
        while target and target.kind == "binary":
            target = target.one("left")
        scope.set(target.names() if target else (), value)
    return value


def condition(node: SyntaxNode, scope: CodeScope, further: Sequence[SyntaxNode] = ()) -> Value:
    tests = node.all("test")
    values = [scope.evaluate(part) for part in tests]
    test = values[0] if len(values) == 1 else Hole(" ".join(part.written for part in tests))
    if isinstance(guessed(test), Data):
        test = Hole(tests[0].unwrapped().written)
    others = [*node.all("else"), *further]

    def otherwise(inner: CodeScope) -> Value:
        if others and others[0].kind == "if":
            return condition(others[0], inner, others[1:])
        return inner.evaluate(others[0] if others else None)

    return _either(node, test, lambda inner: inner.evaluate(node.one("then")), otherwise, scope)


def switch(node: SyntaxNode, scope: CodeScope) -> Value:
    subject_node = node.one("subject")
    subject = printable(scope.evaluate(subject_node), node)
    arms = [arm for arm in node.all("arms") if arm.kind == "arm"]

    def from_arm(position: int, inner: CodeScope) -> Value:
        if position == len(arms):
            return UNSET
        arm, label = arms[position], arms[position].one("label")

        def body(inner: CodeScope) -> Value:
            return _in_turn(
                [
                    statement
                    for statement in arm.all("body")
                    if not label or statement.raw != label.raw
                ],
                inner,
            )

        if not label or label.text in ("_", "default"):
            return body(inner)
        name = f"{subject_node.unwrapped().written} == " if subject_node else ""
        test = equality(name + label.written, subject, printable(inner.evaluate(label), node))
        return _either(node, test, body, lambda rest: from_arm(position + 1, rest), inner)

    if len(arms) > _MOST_ARMS:
        return aside(node, scope)
    return from_arm(0, scope)


def _either(
    node: SyntaxNode, test: Value, then: _Branch, otherwise: _Branch, scope: CodeScope
) -> Value:
    """Takes both branches, and leaves each variable as a choice between them."""
    before = scope.variables
    left, right = scope.branch(), scope.branch()
    values = then(left), otherwise(right)
    for side, holds in ((left, True), (right, False)):
        if side.returns:
            scope.returns.append(_returned_if(node.written, test, holds, side))
    if left.has_ended or right.has_ended:
        scope.variables = (right if left.has_ended else left).variables
        scope.has_ended = left.has_ended and right.has_ended
        return values[left.has_ended]
    scope.variables = left.variables | right.variables
    for names in left.variables.keys() & right.variables.keys():
        first, second = left.variables[names], right.variables[names]
        if first is not second:
            scope.set(names, _merged(".".join(names), test, first, second, before.get(names)))
    return choice(node.written, Conditional(test, *(printable(value, node) for value in values)))


def _returned_if(
    name: str, test: Value, holds: bool, side: CodeScope
) -> Callable[[Value | None], Value]:
    def result(rest: Value | None) -> Value:
        early = returned(side, rest) or UNSET
        if rest is None:
            return early
        sides = (early, rest) if holds else (rest, early)
        # An early return is usually for a rare case, such as empty input, so the rest is certain.
        only_early_has_words = words_in(early, guessed) and not words_in(rest, guessed)
        return choice(name, Conditional(test, *sides, early if only_early_has_words else rest))

    return result


def returned(scope: CodeScope, last: Value | None) -> Value | None:
    """The result of a function, where `last` is that of running on to its end."""
    for earlier in reversed(scope.returns):
        last = earlier(last)
    return last


def _merged(name: str, test: Value, then: Value, otherwise: Value, before: Value | None) -> Value:
    first, second = sides = guessed(then), guessed(otherwise)
    if _is_list(first) and _is_list(second):
        shared = [item for item in first.items if item in second.items]
        own = ([item for item in side.items if item not in shared] for side in (first, second))
        return Data(name, (*shared, *optional_items(test, *own)))
    is_certain = before not in (None, UNSET) and not is_null(before) and _lasts(before, sides)
    return choice(name, Conditional(test, then, otherwise, before if is_certain else None))


def _is_list(value: Value) -> TypeGuard[Data]:
    return isinstance(value, Data) and value.callee is None and not value.entries


def _lasts(before: Value | None, sides: tuple[Value, Value]) -> bool:
    """Whether the earlier value is kept on one way through, or is extended on all."""
    earlier = guessed(before or UNSET)
    for side in sides:
        inner = side.fallback if isinstance(side, Hole) else None
        if side is earlier or (isinstance(inner, Conditional) and inner.certain is before):
            return True
    own = origins_of(earlier, guessed)
    return any(origin.words for origin in own) and all(own <= origins_of(s, guessed) for s in sides)


def loop(node: SyntaxNode, scope: CodeScope) -> Value:
    """What a loop adds to a text is one hole, named for what it loops over."""
    inner, over, start = scope.branch(), node.one("over"), len(scope.seen.texts)
    for child in node.children:
        inner.evaluate(child)
    for names, before in list(scope.variables.items()):
        if (after := inner.variables[names]) is not before:
            added = Hole(over.unwrapped().written if over else ".".join(names), unread=(after,))
            earlier = guessed(before)
            if isinstance(earlier, Data) and earlier.items:
                scope.set(names, Data(earlier.name, (*earlier.items, added)))
            elif is_text(earlier) and not (isinstance(earlier, KnownText) and not earlier.text):
                scope.set(names, Built((before, added)))
                # The text as it stood after one turn is not a prompt of its own.
                own = origins_of(before, guessed)
                scope.seen.texts[start:] = (
                    text
                    for text in scope.seen.texts[start:]
                    if not own <= origins_of(text, guessed)
                )
            else:
                scope.set(names, Hole(".".join(names), unread=(after,)))
    return UNSET


def aside(node: SyntaxNode, scope: CodeScope) -> Value:
    """Code that does not usually run, such as the handling of an error."""
    inner = scope.branch()
    inner.seen = dataclasses.replace(scope.seen, variables={}, returned=[])
    return Hole(node.written, unread=tuple(map(inner.evaluate, node.children)))


def return_(node: SyntaxNode, scope: CodeScope) -> Value:
    values = [scope.evaluate(part) for part in node.all("value")]
    value = values[0] if values else UNSET
    scope.seen.returned.append(value)
    scope.returns.append(lambda _: value)
    scope.has_ended = True
    return value


def throw(node: SyntaxNode, scope: CodeScope) -> Value:
    scope.has_ended = True
    inner = dataclasses.replace(scope, seen=dataclasses.replace(scope.seen, texts=[]))
    return unknown(node, inner)


def function(node: SyntaxNode, scope: CodeScope) -> Value:
    """A named function is walked when it is wanted. A callback is part of the one around it."""
    name, owner = node.one("name"), node.one("owner")
    own = (*(owner.text.strip("*").split("[")[:1] if owner else ()), name.text) if name else ()
    is_assigned = node.parent is not None and node.parent.kind in ("assign", "declare", "pair")
    if own or is_assigned or not scope.in_function:
        outer = dict(scope.variables) if scope.in_function else {}
        names = (*scope.names, *scope.naming, *own)
        scope.file.define(names, Function(names, node, scope.file, outer, scope.callers))
        return Hole(node.written)
    inner = scope.branch()
    inner.seen = dataclasses.replace(scope.seen, returned=[])
    result = enter(node, inner, None)
    for names, before in list(scope.variables.items()):
        if (after := inner.variables[names]) is not before and is_text(guessed(before)):
            scope.set(names, Built((before, Hole(".".join(names) + "…", KnownText(""), (after,)))))
    return Hole(node.written, unread=(result or UNSET,))


def enter(node: SyntaxNode, scope: CodeScope, call: Data | None) -> Value | None:
    """Walks a function with a call's arguments, or with a hole for each, and gives its result."""
    for position, parameter in enumerate(parameters_of(node)):
        name = (parameter.one("name") or parameter).written
        given = call and (call.get(name.lstrip("$")) or next(iter(call.items[position:]), None))
        if call and not given and (default := parameter.one("default")):
            given = scope.evaluate(default)
        bind(parameter, given or Hole(name), scope, renames=False)
    scope.naming = ()
    marks = _annotations(node, scope)
    body = node.all("body")
    last = _in_turn(body, scope) if body else marks
    is_implicit = node.language.implicit_return or (body and body[0].kind != "block")
    if is_implicit and not scope.has_ended:
        scope.seen.returned.append(last)
    return returned(scope, last if is_implicit and not scope.has_ended else None)


def parameters_of(function: SyntaxNode) -> list[SyntaxNode]:
    written = (node for node in function.all("parameters") if node.kind != "skip")
    return [node for node in written if node.text not in ("self", "cls", "&self")]


def _annotations(node: SyntaxNode, scope: CodeScope) -> Value:
    """Annotations such as LangChain4j's `@SystemMessage` hold the prompt of a method."""
    marks = Data(node.written, tuple(map(scope.evaluate, node.all("annotations"))))
    if marks.items:
        scope.seen.data.append(marks)
    return marks


def class_(node: SyntaxNode, scope: CodeScope) -> Value:
    name = node.one("name")
    names = (*scope.names, *(name.text.split("<")[0].split("::") if name else ()))
    seen = dataclasses.replace(scope.seen, variables={})
    inner = CodeScope(scope.file, names, seen=seen, callers=scope.callers)
    _in_turn(node.all("body"), inner)
    for own, value in inner.variables.items():
        scope.file.define((*names, *own), value)
    return UNSET


def import_(node: SyntaxNode, scope: CodeScope) -> Value:
    if scope.file.note_import(node):
        return UNSET
    is_default = node.text.startswith("export default")
    for statement in node.all("body"):
        naming = ("default",) if is_default and not statement.one("name") else ()
        scope.naming = naming
        value = scope.evaluate(statement)
        scope.set(naming if statement.kind != "function" else (), value)
    scope.naming = ()
    return UNSET
