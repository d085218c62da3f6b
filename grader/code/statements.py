"""Follows a function's statements and calls in their order."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from typing import TypeGuard

from grader.code.expressions import (
    Class,
    CodeScope,
    Function,
    Names,
    Seen,
    gathered,
    key_of,
    member,
    noted,
    operated,
    place_of,
    printable,
    string,
)
from grader.code.naming import names_prompt
from grader.code.operations import CHANGES, MUTATIONS, OPERATIONS, Operands
from grader.code.syntax import SyntaxNode, names_in
from grader.code.values import (
    UNSET,
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    Later,
    Scalar,
    Value,
    choice,
    equality,
    guessed,
    is_collection,
    is_null,
    is_text,
    known_text,
    name_of,
    named,
    optional_items,
    origins_of,
    resolved,
    with_step,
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
        scope.set(first_operand(node).names(), value)
    return value


def first_operand(node: SyntaxNode) -> SyntaxNode:
    """Gives `a` for `a << b << c`."""
    left = node.one("left") if node.kind == "binary" else None
    return first_operand(left) if left else node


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
    arms = arms_of(node)

    def from_arm(position: int, inner: CodeScope) -> Value:
        if position == len(arms):
            return UNSET
        label, statements = arms[position]
        body = functools.partial(_in_turn, statements)
        if not label:
            return body(inner)
        name = f"{subject_node.unwrapped().written} == " if subject_node else ""
        test = equality(name + label.written, subject, printable(inner.evaluate(label), node))
        return _either(node, test, body, lambda rest: from_arm(position + 1, rest), inner)

    if len(arms) > _MOST_ARMS:
        return aside(node, scope)
    return from_arm(0, scope)


Arm = tuple[SyntaxNode | None, list[SyntaxNode]]  # its label, or None for the default, and its body


def arms_of(switch: SyntaxNode) -> list[Arm]:
    def parts(arm: SyntaxNode) -> Arm:
        label = arm.one("label")
        body = [part for part in arm.all("body") if not label or part.raw != label.raw]
        return None if label and label.text in ("_", "default") else label, body

    return [parts(arm) for arm in switch.all("arms") if arm.kind == "arm"]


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
    return is_collection(value) and not value.entries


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
    if name and node.language.name == "python":
        scope.file.define(names, Class(name.text, node=node, scope=scope))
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
        if not (is_collection(given) and given.items and all(map(is_text, given.items))):
            return None
        results = []
        for position, item in enumerate(given.items):
            inner = dataclasses.replace(start.branch(), seen=Seen())
            results.append(step(item, position, inner))
        return Data(name_of(guess), tuple(results)) if all(map(is_text, results)) else None

    return Later(guess, work_out)


_BUILDER = ("the text",)  # of Kotlin's `buildString`, which has no name in the source


def call(node: SyntaxNode, scope: CodeScope) -> Value:
    if (binary := _misplaced_operator(node)) and (right := binary.one("right")):
        return _reparsed(node, binary, right, scope)
    owner_node, method = callee_of(node)
    names = (*(owner_node.names() if owner_node else ()), *names_in(method))
    known = node.language.operations
    is_array_type = re.match(r"\[\d*\]|.*\[\]$", method)
    of_function = "list" if is_array_type else known.get(".".join(names[-2:]))
    if not owner_node and names[1:] and names[-1][0].isupper():  # a class with its package
        of_function = of_function or known.get(names[-1])
    of_method = known.get(f".{method}") if owner_node or _BUILDER in scope.variables else None
    if of_method and len(names) == 1:
        of_function = None  # a method of a literal, which only shares the function's name
    if not (of_function or of_method) and (attribute := node.names()):
        return scope.reference(attribute, node.written)
    if of_function == "build text":
        return _text_of_block(node, scope)
    owner = scope.evaluate(owner_node) if owner_node else None
    is_known_macro = node.kind == "macro" and of_function
    nodes = macro_arguments(node) if is_known_macro else node.all("arguments")
    if (tag := OPERATIONS.get(f"{of_function} tag")) and nodes and nodes[0].raw.parent == node.raw:
        text = string(nodes[0], scope, of_function or "")
        tagged = tag(Operands(node.written, [text], (), Hole)) or text
        return noted(with_step(tagged, place_of(node), ()), scope)
    given = gathered(node.written, nodes, scope)
    result = None
    if of_function == "file text" and given.items and (name := known_text(given.items[0])):
        result = noted(scope.file.text_of(name.text), scope)
    elif of_function:
        result = _operated(of_function, given, nodes[0] if nodes else None, node, scope)
    elif of_method:
        subject = owner or scope.variables[_BUILDER]
        operands = dataclasses.replace(given, items=(subject, *given.items))
        result = _operated(of_method, operands, owner_node, node, scope)
    if result:
        return result
    first = names[: 2 if names[:1] in (("self",), ("this",)) else 1]
    is_reference = not owner_node or bool(owner_node.names())
    client = scope.reference(first, ".".join(first)) if names and is_reference else None
    data = dataclasses.replace(
        given, callee=".".join(names), owner=owner, client=client, places=(place_of(node),)
    )
    scope.seen.data.append(data)
    scope.seen.passed_to |= dict.fromkeys(data.items, ".".join(names))
    is_data = (
        owner_node and owner and (owner_node.kind == "index" or isinstance(guessed(owner), Data))
    )
    if is_data and _is_statement(node):
        _change(owner_node, data, scope)  # such as `history.addSystemMessage(…)`
    if of_method == "map" and owner and len(nodes) == 1 and nodes[0].kind == "function":
        return mapped(owner, nodes[0], data, scope)
    return _followed(data, names, scope) if client else data


def _misplaced_operator(node: SyntaxNode) -> SyntaxNode | None:
    """Swift's grammar reads `a + f(b)` as `(a + f)(b)`."""
    inner: SyntaxNode | None = node
    while inner and inner.kind in ("call", "member"):
        inner = inner.one("owner") or inner.one("callee")
    return inner if inner and inner.kind == "binary" and inner.one("operator") else None


def _reparsed(node: SyntaxNode, binary: SyntaxNode, right: SyntaxNode, scope: CodeScope) -> Value:
    """Applies a misplaced operator to all that follows it, parsed by itself on its own line."""
    rest = (node.raw.text or b"")[right.raw.start_byte - node.raw.start_byte :].decode()
    parsed = node.language.parse("\n" * right.raw.start_point[0] + rest, node.path)
    left, operator = scope.evaluate(binary.one("left")), binary.all("operator")[0].text
    return operated(operator, left, scope.evaluate(parsed), node, scope)


def callee_of(node: SyntaxNode) -> tuple[SyntaxNode | None, str]:
    """The owner of the method, if it is one, and the name that is called."""
    owner, callee = node.one("owner"), node.one("callee")
    callee = callee and callee.unwrapped()
    if callee and callee.kind == "member" and not owner:
        owner, callee = callee.one("owner"), callee.one("name")
    elif callee and callee.kind in ("call", "function", "index"):
        return callee, ""
    return owner, re.sub(r"<.*>|^[.$\\]", "", callee.written) if callee else ""


def _operated(
    name: str, given: Data, subject: SyntaxNode | None, node: SyntaxNode, scope: CodeScope
) -> Value | None:
    def variable(key: str) -> Value:
        return scope.reference((key,), key)

    items = [printable(item, node) for item in given.items[1:]]
    operands = Operands(node.written, [*given.items[:1], *items], given.entries, variable)
    operation = OPERATIONS.get(name) or MUTATIONS.get(name)
    if not (result := operation and operation(operands)):
        return None
    if name in CHANGES or name.endswith("json"):
        result = with_step(result, place_of(node), operands.items)
    if name in MUTATIONS:
        _change(subject, result, scope)
    if isinstance(result, Data):
        scope.seen.data.append(result)
    return noted(result, scope)


def _change(subject: SyntaxNode | None, value: Value, scope: CodeScope) -> None:
    """Gives a new value to what a call changes: a variable, a part of one, or else the builder."""
    if subject and subject.kind == "index":
        bind(subject, value, scope)
    else:
        scope.set(variable_of(subject) if subject else _BUILDER, value)


def variable_of(node: SyntaxNode | None) -> Names:
    """The variable at the start of a chain such as `text.append(a).append(b)`."""
    if node is None:
        return ()
    inner = callee_of(node)[0] if node.kind == "call" else node.one("owner") or node.one("value")
    return node.names() or variable_of(inner)


def _is_statement(node: SyntaxNode) -> bool:
    parent = node.parent
    return parent is not None and (parent.kind == "block" or parent.has_trait("statement"))


def _followed(data: Data, names: Names, scope: CodeScope) -> Value:
    """The result of the application's own function, if the call is to one."""

    def function() -> Function | None:
        found = scope.file.look_up(names, scope.names)
        return found if isinstance(found, Function) else None

    def work_out() -> Value | None:
        found = function()
        return scope.file.result_of(found, scope.callers, data) if found else None

    given = (name_of(guessed(item)) for item in (*data.items, *dict(data.entries).values()))
    has_words = words_in(dataclasses.replace(data, callee=None), guessed) > 3
    if has_words or any(map(names_prompt, given)):
        scope.seen.helpers.append((function, data))
    return Later(data, work_out)


def _text_of_block(node: SyntaxNode, scope: CodeScope) -> Value:
    outer = scope.variables
    scope.variables = {**outer, _BUILDER: KnownText("")}
    for block in node.all("arguments"):
        for statement in block.all("body"):
            scope.evaluate(statement)
    result, scope.variables = scope.variables[_BUILDER], outer
    return noted(result, scope)


def macro_arguments(node: SyntaxNode) -> list[SyntaxNode]:
    """Rust's grammar leaves a macro's arguments as tokens, so they are parsed as a call's."""
    is_json = node.text.partition("!")[0].endswith("json")
    tokens = node.raw.named_children[-1]
    written = _as_rust(node.beside(tokens), is_json)
    inner = written if written.startswith("json") else written[1:-1]
    parsed = node.language.parse("\n" * tokens.start_point[0] + f"m({inner});", node.path)
    if parsed.raw.has_error:
        return node.all("arguments")
    return parsed.children[0].children[0].all("arguments")


def _as_rust(node: SyntaxNode, is_json: bool) -> str:
    """The tokens' text, with `{"a": b}` written as the call `json_object("a" = b)`."""
    tokens = node.raw
    source, written, position = tokens.text or b"", "", 0
    is_object = is_json and source.startswith(b"{")
    for child in tokens.children:
        written += source[position : child.start_byte - tokens.start_byte].decode()
        position, text = child.end_byte - tokens.start_byte, (child.text or b"").decode()
        if is_json and node.beside(child).has_trait("tokens") and written.rstrip()[-1:] in "=,[(":
            text = _as_rust(node.beside(child), is_json)
        written += {"{": "json_object(", "}": ")", ":": "="}.get(text, text) if is_object else text
    return written
