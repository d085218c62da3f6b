"""Lists that are made item by item from a list of texts, as a prompt's rules often are."""

import dataclasses
from collections.abc import Callable

from grader.inputs.prompts.code.scope import Scope, Seen
from grader.inputs.prompts.code.statements import bind, enter, unknown
from grader.inputs.prompts.code.syntax import Node
from grader.inputs.prompts.code.values import UNSET, Constant, Data, Later, Value, is_text, now

_Step = Callable[[Value, int, Scope], Value]


def mapped(items: Value, callback: Node, call: Data, scope: Scope) -> Value:
    def step(item: Value, position: int, inner: Scope) -> Value:
        return enter(callback, inner, Data("", (item, Constant(position)))) or UNSET

    return _item_by_item(items, step, call, scope)


def comprehension(node: Node, scope: Scope) -> Value:
    guess, target = unknown(node, scope), node.one("target")
    if not target or len(node.children) != 2:  # it has a condition, or a second loop
        return guess

    def step(item: Value, position: int, inner: Scope) -> Value:
        bind(target, item, inner)
        return inner.evaluate(node.one("value"))

    return _item_by_item(scope.evaluate(node.one("over")), step, guess, scope)


def _item_by_item(items: Value, step: _Step, guess: Value, scope: Scope) -> Value:
    variables = dict(scope.variables)

    def work_out() -> Value | None:
        given = now(items)
        if not (isinstance(given, Data) and given.items and given.callee is None):
            return None
        if not all(map(is_text, given.items)):
            return None
        results = []
        for position, item in enumerate(given.items):
            inner = dataclasses.replace(
                scope, variables=dict(variables), seen=Seen(), returns=[], has_ended=False
            )
            results.append(step(item, position, inner))
        return (
            Data(getattr(guess, "name", ""), tuple(results)) if all(map(is_text, results)) else None
        )

    return Later(guess, work_out)
