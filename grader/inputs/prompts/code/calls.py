"""The value of a call: a known operation, a function of the application, or an unknown."""

import dataclasses
import re

from grader.inputs.prompts.code.expressions import gathered, noted, operated, printable, string
from grader.inputs.prompts.code.lists import mapped
from grader.inputs.prompts.code.operations import OPERATIONS
from grader.inputs.prompts.code.operations.containers import MUTATIONS
from grader.inputs.prompts.code.operations.operands import Operands
from grader.inputs.prompts.code.scope import CodeScope, Function, Names
from grader.inputs.prompts.code.statements import bind
from grader.inputs.prompts.code.syntax import SyntaxNode
from grader.inputs.prompts.code.values import (
    Data,
    Hole,
    KnownText,
    Later,
    Value,
    guessed,
    known_text,
    words_in,
)

_BUILDER = ("the text",)  # of Kotlin's `buildString`, which has no name in the source


def call(node: SyntaxNode, scope: CodeScope) -> Value:
    if (binary := _misplaced_operator(node)) and (right := binary.one("right")):
        return _reparsed(node, binary, right, scope)
    owner_node, method = _callee(node)
    names = (*(owner_node.names() if owner_node else ()), *re.findall(r"\w+", method))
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
    nodes = _macro_arguments(node) if is_known_macro else node.all("arguments")
    if (tag := OPERATIONS.get(f"{of_function} tag")) and nodes and nodes[0].raw.parent == node.raw:
        text = string(nodes[0], scope, of_function or "")
        return noted(tag(Operands(node.written, [text], (), Hole)) or text, scope)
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
    data = dataclasses.replace(given, callee=".".join(names), owner=owner)
    scope.seen.data.append(data)
    scope.seen.passed_to |= dict.fromkeys(data.items, ".".join(names))
    is_data = (
        owner_node and owner and (owner_node.kind == "index" or isinstance(guessed(owner), Data))
    )
    if is_data and _is_statement(node):
        _change(owner_node, data, scope)  # such as `history.addSystemMessage(…)`
    if of_method == "map" and owner and len(nodes) == 1 and nodes[0].kind == "function":
        return mapped(owner, nodes[0], data, scope)
    is_reference = not owner_node or bool(owner_node.names())
    return _followed(data, names, scope) if names and is_reference else data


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


def _callee(node: SyntaxNode) -> tuple[SyntaxNode | None, str]:
    """The owner of the method, if it is one, and the name that is called."""
    owner, callee = node.one("owner"), node.one("callee")
    callee = callee and callee.unwrapped()
    if callee and callee.kind == "member" and not owner:
        owner, callee = callee.one("owner"), callee.one("name")
    elif callee and callee.kind in ("call", "function"):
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
        scope.set(_variable_of(subject) if subject else _BUILDER, value)


def _variable_of(node: SyntaxNode | None) -> Names:
    """The variable at the start of a chain such as `text.append(a).append(b)`."""
    if node is None:
        return ()
    inner = _callee(node)[0] if node.kind == "call" else node.one("owner") or node.one("value")
    return node.names() or _variable_of(inner)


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

    if words_in(dataclasses.replace(data, callee=None), guessed) > 3:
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


def _macro_arguments(node: SyntaxNode) -> list[SyntaxNode]:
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
