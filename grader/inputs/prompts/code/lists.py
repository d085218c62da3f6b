"""Lists that are made item by item from a list of texts, as a prompt's rules often are."""

import dataclasses
from collections.abc import Callable

from grader.inputs.prompts.code.scope import CodeScope, Seen
from grader.inputs.prompts.code.statements import bind, enter, unknown
from grader.inputs.prompts.code.syntax import SyntaxNode
from grader.inputs.prompts.code.values import (
    UNSET,
    Data,
    Later,
    Scalar,
    Value,
    is_text,
    name_of,
    resolved,
)

_Step = Callable[[Value, int, CodeScope], Value]


def mapped(items: Value, callback: SyntaxNode, call: Data, scope: CodeScope) -> Value:
    def step(item: Value, position: int, inner: CodeScope) -> Value:
        return enter(callback, inner, Data("", (item, Scalar(position)))) or UNSET

    return _item_by_item(items, step, call, scope)


def comprehension(node: SyntaxNode, scope: CodeScope) -> Value:
    guess, target = unknown(node, scope), node.one("target")
    if not target or len(node.children) != 2:  # it has a condition, or a second loop
        return guess

    def step(item: Value, position: int, inner: CodeScope) -> Value:
        bind(target, item, inner)
        return inner.evaluate(node.one("value"))

    return _item_by_item(scope.evaluate(node.one("over")), step, guess, scope)


def _item_by_item(items: Value, step: _Step, guess: Value, scope: CodeScope) -> Value:
    start = scope.branch()

    def work_out() -> Value | None:
        given = resolved(items)
        if not (isinstance(given, Data) and given.items and given.callee is None):
            return None
        if not all(map(is_text, given.items)):
            return None
        results = []
        for position, item in enumerate(given.items):
            inner = dataclasses.replace(start.branch(), seen=Seen())
            results.append(step(item, position, inner))
        return Data(name_of(guess), tuple(results)) if all(map(is_text, results)) else None

    return Later(guess, work_out)
