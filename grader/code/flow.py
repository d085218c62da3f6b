"""Follows the flow of values through functions and files, and gives each value as a `Term`.

Unlike the reader of prompts it works nothing out, and so it drops nothing that it does not know.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from grader.code import naming
from grader.code.expressions import heredoc_body
from grader.code.operations import CHANGES, MUTATIONS, OPERATIONS
from grader.code.scopes import Definition, Scope, type_name, without_exports
from grader.code.source_file import DEEPEST_CALL, SELF
from grader.code.statements import (
    Arm,
    arms_of,
    callee_of,
    first_operand,
    macro_arguments,
    parameters_of,
    variable_of,
)
from grader.code.syntax import SyntaxNode, names_in, string_pieces
from grader.code.terms import NOTHING, Exit, Mark, Term, either, pair, result_of, with_part
from grader.core.text import fold
from grader.prompts.settings import is_setting

if TYPE_CHECKING:
    from grader.code.program import Program

_JOINING = (OPERATIONS | MUTATIONS).keys() - CHANGES.keys() - {"split", "compact", "default"}
_JOINING |= {"build text"}
_SUPER = ("super", "super()", "parent", "base")
_TYPE = r"(?:^|_)type$|^type_(?:annotation|arguments|parameters)"


@dataclass
class Walk:
    """The walk of one function's statements, at one point of it."""

    program: "Program"
    scope: Scope
    owner: Term | None = None  # what `self` is
    variables: dict[str, Term] = field(default_factory=dict)  # a field of `self` starts with "."
    callers: tuple[int, ...] = ()
    tests: tuple[Term, ...] = ()
    exits: list[Exit] = field(default_factory=list)
    effects: list[Exit] = field(default_factory=list)  # calls whose value is dropped
    printed: list[Term] = field(default_factory=list)  # the reply, where a program prints it
    jumps: list[Term] = field(default_factory=list)  # the tests on which a loop's turn ends
    has_ended: bool = False

    @property
    def fields(self) -> dict[str, Term]:
        """The variables that are fields of `self`."""
        return {name: value for name, value in self.variables.items() if name[0] == "."}

    def of(self, node: SyntaxNode | None) -> Term:
        if node is None:
            return NOTHING
        term = _READERS.get(node.kind, Walk._other)(self, node)
        if term is not NOTHING and node.kind not in ("block", "if"):
            term.sites.append(node)
        return self.program.unless_given(term, node)

    def each(self, nodes: Sequence[SyntaxNode]) -> tuple[Term, ...]:
        return tuple(term for term in map(self.of, nodes) if term is not NOTHING)

    def in_turn(self, nodes: Sequence[SyntaxNode]) -> Term:
        """Walks statements, and gives the value of the last that has one."""
        values = [self.statement(node) for node in nodes if not self.has_ended]
        return next((value for value in reversed(values) if value is not NOTHING), NOTHING)

    def statement(self, node: SyntaxNode) -> Term:
        inner = node.unwrapped()
        return self._call(inner, True) if inner.kind in ("call", "macro") else self.of(node)

    def _other(self, node: SyntaxNode) -> Term:
        if re.search(_TYPE, node.raw.type):
            return NOTHING
        if re.fullmatch(r"break|continue|next", node.text.rstrip(";")):
            self.jumps += self.tests or [Term("other", "break", (), node)]
            return NOTHING
        signs = (child.type for child in node.raw.children if not child.is_named)
        label = " ".join(sign for sign in signs if sign not in ",;()")
        return Term("other", label if node.children else node.text, self.each(node.children), node)

    def _string(self, node: SyntaxNode) -> Term:
        body = heredoc_body(node) if node.kind == "heredoc" else None
        pieces = string_pieces(body, node.text) if body else string_pieces(node)

        def term_of(piece: str | SyntaxNode | tuple[str]) -> Term:
            if isinstance(piece, str):
                return self.program.literal(piece, body or node)
            return self.reference(piece, node) if isinstance(piece, tuple) else self.of(piece)

        parts = tuple(map(term_of, pieces))
        return self._joined(parts, node) if parts[1:] else parts[0]

    def _joined(self, parts: tuple[Term, ...], node: SyntaxNode) -> Term:
        """Joins texts, which may spell the name of a file."""
        if all(part.kind == "literal" for part in parts[-2:]):
            ending = "".join(part.label for part in parts if part.kind == "literal")
            if file := self.program.file_named(ending, node):
                return file
        return Term("join", "", parts, node)

    def _hole(self, node: SyntaxNode) -> Term:
        value, form = self.of(node.one("value")), "".join(part.text for part in node.all("format"))
        return Term("other", form, (value,), node) if form and value is not NOTHING else value

    def _constant(self, node: SyntaxNode) -> Term:
        text = node.text.strip(":") if node.kind == "symbol" else node.text.replace("_", "")
        return Term("literal", node.text if node.kind == "pattern" else text, (), node)

    def _reference(self, node: SyntaxNode) -> Term:
        if names := _names(node):
            value = self.reference(names, node)
            is_called = node.language.name == "ruby" and value.kind == "function"
            return self._own_call(value, (), (), None) if is_called else value
        name = node.one("name")
        return self.program.member(self.of(node.one("owner")), name.text if name else "", node)

    def reference(self, names: tuple[str, ...], node: SyntaxNode) -> Term:
        first, *keys = self._variable(names)
        if names == ("ctx",) and node.language.name == "go":  # a deadline, and never a text
            return NOTHING
        value = self.variables.get(first) or self.variables.get(f".{first}")
        is_field = first[0] == "." or (self.owner and node.language.imports == "name")
        if value is None and is_field and self.owner:
            value = self.program.field(self.owner, first.lstrip("."))
        if value is None and (found := self.program.look_up((first, *keys), self.scope)):
            value, keys = found
        value = value or (first in SELF and self.owner) or Term("name", first, (), node)
        for key in keys:
            value = self.program.member(value, key, node)
        return value

    def _variable(self, names: tuple[str, ...]) -> tuple[str, ...]:
        is_own = names[0] in SELF or (self.owner and self.variables.get(names[0]) is self.owner)
        return (f".{names[1]}", *names[2:]) if is_own and names[1:] else without_exports(names)

    def _index(self, node: SyntaxNode) -> Term:
        owner = self.of(node.one("owner"))
        keys = self.each(node.children[1:])
        return self._looked_up(owner, keys, node) or Term("other", "[]", (owner, *keys), node)

    def _looked_up(self, owner: Term, keys: Sequence[Term], node: SyntaxNode) -> Term | None:
        if len(keys) == 1 and keys[0].kind == "literal":
            return self.program.member(owner, keys[0].label, node)
        return None

    def _collection(self, node: SyntaxNode) -> Term:
        items = node.all("items") or node.all("strings")
        if node.kind == "alternating":
            pairs = zip(items[::2], items[1::2], strict=False)
            return Term("join", "", tuple(self._keyed(*both) for both in pairs), node)
        return Term("join", "items", self._arguments(items), node)

    def _arguments(self, nodes: Sequence[SyntaxNode]) -> tuple[Term, ...]:
        def argument(node: SyntaxNode) -> Term:
            key = node if node.kind == "shorthand" else node.one("key") or node.one("target")
            if key and node.kind != "index":
                return self._keyed(key, node.one("value"))
            return self.of(node.one("value") if node.kind == "pair" else node)

        return tuple(argument(node.unwrapped()) for node in nodes)

    def _keyed(self, key: SyntaxNode, value: SyntaxNode | None) -> Term:
        name = key.unwrapped().text.strip("\"'`[]:$")
        if naming.names_incidental(name):
            return NOTHING
        return pair(name, self.of(value) if value else self.reference((name,), key), key)

    def _binary(self, node: SyntaxNode) -> Term:
        operator = " ".join(sign.text for sign in node.all("operator"))
        left = self.of(node.one("left"))
        if operator in ("&&", "and", "||", "or", "??", "?:"):
            values = self._branches(left, lambda walk: walk.of(node.one("right")), None, node)
            right = values[0]
            if right.is_empty and operator not in ("&&", "and"):
                return left
        else:
            right = self.of(node.one("right"))
        value = self._operated(operator, (left, right, *self.each(node.children[3:])), node)
        if operator == "<<":
            first = first_operand(node)
            self._change(first if _names(first) else None, value)
        return value

    def _operated(self, operator: str, parts: tuple[Term, ...], node: SyntaxNode) -> Term:
        if operator == "/" and parts[1].kind == "file":
            return parts[1]
        if operator in ("+", ".", "<<") or (operator == "%" and parts[0].has_prompt):
            return self._joined(parts, node)
        return Term("other", operator, parts, node)

    def _unary(self, node: SyntaxNode) -> Term:
        if node.text.endswith(("++", "--")):
            value = Term("other", node.text[-2:], (self.of(node.one("value")),), node)
            self.bind(node.one("value"), value)
            return value
        is_plain = node.text[0] in "&*" or node.text.endswith("!")
        return self.of(node.one("value")) if is_plain else self._other(node)

    def _assign(self, node: SyntaxNode) -> Term:
        targets, operator = node.all("target"), node.one("operator")
        values = [self.of(source) for source in node.all("value")]
        if node.embedded:
            values = [self.program.literal(node.embedded, node)]
        if not values:  # a `del`, a count, or a variable with only a type
            is_new = node.kind == "declare" or node.raw.child_by_field_name("type")
            values = [Term("join", "items") if is_new else self._other(node)]
            if node.parent and (setting := re.match(r'@Value\(".*"\)', node.parent.text)):
                values = [Term("call", setting[0], (), node.parent)]  # which Spring fills
        if targets[1:] and naming.names_failure(targets[-1].text):  # Go's `value, err :=`
            self.bind(targets.pop(), Term("name", "error"))
        for position, target in enumerate(targets):
            value = values[min(position, len(values) - 1)]
            if len(targets) > len(values):
                value = self.program.member(value, str(position), target)
            if operator and operator.text not in ("=", ":="):
                value = self._operated(operator.text[:-1], (self.of(target), value), node)
            self.bind(target, value)
        return values[0]

    def bind(self, target: SyntaxNode | None, value: Term) -> None:
        """Gives the value to a variable, to a part of one, or to the names of a pattern."""
        if target is None:
            return
        target = target.unwrapped()
        names = _names(target) and self._variable(_names(target))
        if len(names) == 1:
            self.variables[names[0]] = value
        elif owner := target.one("owner"):
            keys = self.each(target.children[1:]) if target.kind == "index" else ()
            if target.kind != "index":
                entry = pair(target.children[-1].text.strip("."), value, target)
            elif len(keys) == 1 and keys[0].kind == "literal":
                entry = pair(keys[0].label, value, target)
            else:
                entry = Term("other", "[]=", (*keys, value), target) if keys else value
            self._change(owner, with_part(self.of(owner), entry, target))
        elif target.kind == "parameter":
            default = self.of(target.one("default"))
            if value.is_input and not default.is_empty:
                value = Term("other", "??", (value, default), target)
            value = default if value is NOTHING else value
            self.bind(target.one("name"), value)
        elif target.kind == "unpack":
            for part in target.all("names"):
                key = (part.one("key") or part.one("name") or part).text
                self.bind(part.one("value") or part, self.program.member(value, key, part))
        elif target.kind == "collection":
            for position, part in enumerate(target.children):
                self.bind(part, self.program.member(value, str(position), part))
        elif target.kind != "string":
            for part in target.children:
                self.bind(part, value)

    def _condition(self, node: SyntaxNode, further: Sequence[SyntaxNode] = ()) -> Term:
        tests = self.each(node.all("test"))
        test = tests[0] if len(tests) == 1 else Term("other", "and", tests, node)
        for target in node.all("target"):
            self.bind(target, test)
        then, others = node.all("then"), [*node.all("else"), *further]

        def otherwise(walk: Walk) -> Term:
            if others and others[0].kind == "if":
                return walk._condition(others[0], others[1:])
            return walk.in_turn(others[:1])

        is_short = node.kind == "if" and not then  # PHP's `a ?: b`
        return self._either(
            test, lambda walk: test if is_short else walk.in_turn(then), otherwise, node
        )

    def _switch(self, node: SyntaxNode) -> Term:
        subject = self.of(node.one("subject"))

        def from_arm(arms: Sequence[Arm], walk: Walk) -> Term:
            if not arms:
                return NOTHING
            label, body = arms[0]
            if not label:
                return walk.in_turn(body)
            if naming.names_failure(label.text):
                return from_arm(arms[1:], walk)
            if not label.kind and label.children[1:]:  # a pattern such as `Ok(reply)`
                walk.bind(label.children[-1], subject)
            test = Term("other", "==", (subject, walk.of(label)), label)
            return walk._either(
                test, lambda inner: inner.in_turn(body), lambda rest: from_arm(arms[1:], rest), node
            )

        return from_arm(arms_of(node), self)

    def _either(self, test: Term, then: "_Branch", otherwise: "_Branch", node: SyntaxNode) -> Term:
        values = self._branches(test, then, otherwise, node)
        for value, other in (values, values[::-1]):
            if other is NOTHING and not value.has_prompt and not test.is_measure:
                return value
        return either(test, *values, node)

    def _branches(
        self, test: Term, then: "_Branch", otherwise: "_Branch | None", node: SyntaxNode
    ) -> tuple[Term, Term]:
        """Walks both branches, and leaves each variable as a choice between them."""
        tests = test, Term("other", "not", (test,), test.node)
        left, right = (
            replace(self, variables=dict(self.variables), tests=(*self.tests, own)) for own in tests
        )
        values = then(left), otherwise(right) if otherwise else NOTHING
        self.has_ended = left.has_ended and right.has_ended
        if left.has_ended or right.has_ended:
            self.variables.update((right if left.has_ended else left).variables)
            return (NOTHING, values[1]) if left.has_ended else (values[0], NOTHING)
        for name in {**left.variables, **right.variables}:
            first, second = left.variables.get(name), right.variables.get(name)
            is_local = name[0] != "." and not (first and second)
            both = (first or NOTHING, second or NOTHING)
            self.variables[name] = (is_local and (first or second)) or either(test, *both, node)
        return values

    def _loop(self, node: SyntaxNode) -> Term:
        inner = replace(self, variables=dict(self.variables), jumps=[])
        body = node.raw.child_by_field_name("body") or node.children[-1].raw
        if over := node.one("over"):
            header = inner.each([over])
            for target in node.all("target"):
                inner.bind(target, Term("other", "each", header, over))
        else:
            header = inner.each([child for child in node.children if child.raw != body])
        count = len(self.exits)
        inner.statement(node.beside(body))
        for position, way in enumerate(self.exits[count:], count):
            if way.node and way.node.kind == "yield":  # which gives only what the turns let through
                value = Term("other", "loop", (*way.tests, *inner.jumps, way.value), way.node)
                self.exits[position] = way._replace(value=value)
        self._repeated(inner.variables, (*header, *inner.jumps), node)
        return NOTHING

    def _repeated(self, after: dict[str, Term], header: tuple[Term, ...], node: SyntaxNode) -> None:
        """Takes over what a loop sets. Its turns count only where one builds on the last."""
        for name, value in after.items():
            before = self.variables.get(name)
            if before and value is not before and before in value.within():
                value = Term("other", "loop", (*header, value), node)
            self.variables[name] = value

    def _comprehension(self, node: SyntaxNode) -> Term:
        inner = replace(self, variables=dict(self.variables))
        return Term("other", "for", inner.each([*node.children[1:], node.children[0]]), node)

    def _return(self, node: SyntaxNode) -> Term:
        nodes = node.all("value")
        values = self.each(nodes[:-1] if nodes[1:] and node.language.name == "go" else nodes)
        value = values[0] if len(values) == 1 else Term("join", "items", values, node)
        if node.kind != "yield" and not (values or naming.names_failure(node.text)):
            self.jumps += self.tests or [Term("other", "break", (), node)]
        if not node.text.startswith(("break", "continue", "throw")):
            self.exits.append(Exit(self.tests, value, node))
        self.has_ended = node.kind != "yield"
        return NOTHING

    def _throw(self, node: SyntaxNode) -> Term:
        self.has_ended = True
        return NOTHING

    def _function(self, node: SyntaxNode) -> Term:
        definition = Definition([node], self.scope, self.owner, self.variables)
        term = Term("function", "", (), node, meaning=definition)
        self.program.closures.append(term)
        if name := node.one("name"):
            self.variables[name.text] = term
        return term

    def _call(self, node: SyntaxNode, is_statement: bool = False) -> Term:
        owner_node, method = callee_of(node)
        names = (*(_names(owner_node) if owner_node else ()), *names_in(method))
        operation, attribute = self._operation(node, names, owner_node), _names(node)
        is_read = attribute and not (operation or is_statement)  # Ruby's `post.body`
        if is_read and (value := self.reference(attribute, node)).kind != "function":
            return value
        whole = ".".join((*variable_of(owner_node), method))
        if is_statement and naming.names_recording(whole) and operation not in MUTATIONS:
            return self._recorded(node.all("arguments"), whole)
        nodes = macro_arguments(node) if node.kind == "macro" else node.all("arguments")
        owner, given = self.of(owner_node), self._arguments(nodes)
        if node.kind == "macro":
            given = tuple(map(self._with_captures, given))
        if self.owner and owner_node and owner_node.text in _SUPER:
            callee = self.program.inherited(self.owner, self.scope, method) or owner
        elif names and (not owner_node or _names(owner_node)):
            callee = self.reference(names, node)
        else:
            callee = self.program.member(owner, method, node) if method else owner
        callees = [callee] if callee.kind == "function" else []
        has_text = any(part.has_prompt or part.has_reply for part in given)
        if owner_node and not operation and (has_text or self.program.is_near):
            callees += self.program.namesakes.methods(owner, _names(owner_node), method, self.scope)
        is_far = all(at.node and at.node.path != node.path for at in callees)
        is_idle = is_statement and not any(at.marks or at.is_container for at in given)
        is_idle = is_idle and node.is_followed  # the last statement may be the result
        if callees and is_far and is_idle and owner.kind != "object":
            return NOTHING  # it is given nothing that it could change or send
        if callees:
            count = len(self.program.asks)
            values = tuple(self._own_call(at, given, nodes, owner_node) for at in callees)
            value = Term("join", "", values, node) if values[1:] else values[0]
            asks = self.program.asks[count:]
            if asks and not (value.has_reply or is_statement):  # on a way that was not followed
                return Term("join", "", (value, *asks), node)
            if not (asks or value.has_prompt) and any(part.has_prompt for part in given):
                return self._asked(Term("call", "", (value, *given), node), method)
            if callee.kind == "function" or value.marks:
                return value
            given = (*given, value)  # it may be a library's after all
        if callee.kind == "object" or (owner.kind == "object" and method == "new"):
            return Term("object", "new", given, node, meaning=callee.meaning or owner.meaning)
        given = tuple(self._called_back(part, (owner, *given)) for part in given)
        if is_statement and not owner_node and re.match("raise|panic|bail|abort", method):
            self.has_ended = True
        if passed := _passed_through(method, owner, given, is_statement):
            return passed
        value = self._foreign_call(node, names, owner_node, owner if owner_node else callee, given)
        self._side_effects(value, owner_node, nodes, is_statement)
        return value

    def _recorded(self, arguments: Sequence[SyntaxNode], callee: str) -> Term:
        """A log line gives nothing, unless it asks the model itself."""
        asks, count = self.program.asks, len(self.program.asks)
        if re.fullmatch(r"console\.log|(?:fmt\.)?[Pp]rint(?:ln)?|puts", callee):
            self.printed += (term for term in self.each(arguments) if term.has_reply)
        else:
            self.each([part for part in arguments if naming.names_asking(part.text)])
        return asks[-1] if asks[count:] else NOTHING

    def _operation(self, node: SyntaxNode, names: Sequence[str], owner: SyntaxNode | None) -> str:
        known = node.language.operations
        of_function = known.get(".".join(names[-2:])) if not owner or names[1:] else None
        return of_function or known.get(f".{''.join(names[-1:])}") or ""

    def _with_captures(self, part: Term) -> Term:
        """Rust's format strings name variables."""
        if part.kind != "literal" or not part.node:
            return part
        first, *others = re.split(r"(?<!\{)\{([^\W\d]\w*)(?=[:}])", part.label)
        holes = (self.reference((name,), part.node) for name in others[::2])
        text = replace(part, label="{".join([first, *others[1::2]]))
        return Term("join", "", (text, *holes), part.node) if others else part

    def _foreign_call(
        self,
        node: SyntaxNode,
        names: tuple[str, ...],
        owner_node: SyntaxNode | None,
        subject: Term,
        given: tuple[Term, ...],
    ) -> Term:
        """The call of a function that the repository does not define."""
        operation, method = self._operation(node, names, owner_node), "".join(names[-1:])
        if re.search("(?i)prompt|template|render|load", method) and given:
            given = (self.program.file_by_stem(given[0]), *given[1:])
        parts = (subject, *given)
        files = [part for part in parts if part.kind == "file"]
        has_input = any(Mark.INPUT in part.marks for part in parts)
        if method.lower() in ("get", "fetch", "dig") and subject.kind in ("file", "join"):
            if found := self._looked_up(subject, given[:1], node):
                return Term("other", "??", (found, *given[1:]), node) if given[1:] else found
        elif files and naming.names_loading(".".join(names)) and not has_input:
            return files[-1]
        is_function = ".".join(names[-2:]) in node.language.operations or not owner_node
        if operation in _JOINING or re.match(r"\[\d*\]|map\[|.*\[\]$", callee_of(node)[1]):
            label = "items" if operation in ("list", "mapping", "") else ""
            return Term("join", label, given if is_function else parts, node)
        call = Term("call", method, parts, node)
        if operation:
            return call
        return self._asked(call, " ".join(names[-2:]) if method == "parse" else method)

    def _asked(self, call: Term, name: str) -> Term:
        """Notes the call if it is the one that sends the prompt."""
        if call.has_prompt and naming.names_asking(name):
            self.program.asks.append(call := replace(call, kind="ask"))
        return call

    def _side_effects(
        self, call: Term, owner: SyntaxNode | None, nodes: Sequence[SyntaxNode], is_statement: bool
    ) -> None:
        """A call may change what it is given the address of, or, as a statement, its subject."""
        address = r"&mut " if call.node and call.node.language.name == "rust" else r"&|out |ref "
        changed = [_operand(node) for node in nodes if re.match(address, node.text)]
        is_statement = is_statement and not changed
        self.effects += [Exit(self.tests, call, call.node)] if is_statement else []
        # These change their subject even where their value is used.
        is_statement |= bool(re.match("(?:array_)?(?:pop|shift|splice|remove|poll)", call.label))
        if is_statement and owner and variable_of(owner) and not _is_library(call):
            while not _names(owner) and owner.kind == "call":  # `text.append(a).append(b)`
                owner = callee_of(owner)[0] or owner.children[0]
            changed = [owner]
        elif is_statement:
            first = self.of(_operand(nodes[0])) if nodes and _names(_operand(nodes[0])) else NOTHING
            if first.is_container and not first.has_reply:
                changed = [_operand(nodes[0])]
        for node in changed:
            self._change(node, call)

    def _change(self, node: SyntaxNode | None, value: Term) -> None:
        """Changes an object in place, and with it the list that holds it, or that it came from."""
        before = self.of(node)
        objects = {term for term in _aliases(before) if term.is_container}
        for name, other in self.variables.items() if objects else ():
            if other.is_container and not objects.isdisjoint(other.within()):
                self.variables[name] = value if other is before else with_part(other, value, node)
        self.bind(node, value)

    def _own_call(
        self,
        callee: Term,
        given: Sequence[Term],
        nodes: Sequence[SyntaxNode],
        owner_node: SyntaxNode | None,
    ) -> Term:
        """The call of a function of the repository, with what it changes for its caller."""
        walk, value, parameters = self.enter(callee, given)
        fields = walk.fields
        if walk.owner is self.owner:
            self.variables.update(fields)
        elif fields and walk.owner and walk.owner.label == "new":
            pairs = (pair(name[1:], field, owner_node) for name, field in fields.items())
            self.bind(
                owner_node, replace(walk.owner, parts=(*walk.owner.parts, *pairs), members={})
            )
        for node, before, name in zip(nodes, given, parameters, strict=False):
            after = walk.variables.get(name, before)
            # A helper may change a list or an object that it is given.
            is_assigned = re.search(
                rf"\b{name}\s*[-+.]?=[^=]", (callee.node and callee.node.text) or ""
            )
            if after is not before and before.kind != "pair" and not is_assigned:
                self.bind(_operand(node), after)
        self.effects += walk.effects
        self.printed += walk.printed
        return value

    def enter(self, callee: Term, given: Sequence[Term] | None) -> tuple["Walk", Term, list[str]]:
        """Walks a function with these arguments, or with an input for each parameter."""
        definition = callee.meaning
        assert isinstance(definition, Definition)
        nodes = [node for node in definition.nodes if node.raw.id not in self.callers]
        fitting = [node for node in nodes if len(parameters_of(node)) == len(given or ())]
        node = (fitting or nodes or definition.nodes)[-1]
        variables = dict(definition.variables)
        if definition.owner is self.owner:
            variables |= self.fields
        callers = (*self.callers, node.raw.id)
        walk = Walk(self.program, definition.scope, definition.owner, variables, callers)
        if not nodes or len(callers) > DEEPEST_CALL or self.program.depth > 2 * DEEPEST_CALL:
            return walk, Term("call", "", (callee, *(given or ())), node), []
        self.program.entered.add(node.raw.id)
        if receiver := node.one("receiver"):
            walk.variables[receiver.text] = walk.owner or NOTHING
        names = []
        for position, parameter in enumerate(parameters_of(node)):
            names.append(name := type_name(parameter.one("name") or parameter))
            value = Term("input", name, (), parameter, Mark.INPUT, position)
            walk.bind(parameter, value if given is None else _argument(given, position, parameter))
        body = node.all("body")
        self.program.depth += 1
        last = walk.in_turn(body)
        self.program.depth -= 1
        if not walk.has_ended and (
            node.language.implicit_return or (body[:1] and body[0].kind != "block")
        ):
            walk.exits.append(Exit((), last, None))
        if annotations := walk.each([] if body else node.all("annotations")):
            return walk, Term("call", "", (*annotations, *walk.variables.values()), node), names
        return walk, self._decorated(node, definition.scope, result_of(walk.exits)), names

    def _decorated(self, node: SyntaxNode, scope: Scope, result: Term) -> Term:
        """A decorator that the repository defines may do anything, and a library's may ask."""
        around, walk = node.parent, self.program.walk(scope)
        for mark in around.children[:-1] if around and around.text.startswith("@") else ():
            name = mark.text[1:].partition("(")[0]
            if naming.names_guarding(name) or naming.names_recording(name):
                continue
            found, _ = self.program.look_up(names_in(name), scope) or (NOTHING, ())
            given = walk._arguments([part for at in mark.children for part in at.all("arguments")])
            if found.kind == "function" or any(is_setting(fold(part.label)) for part in given):
                result = Term("call", "", (found, *given, result), mark)
        return result

    def _called_back(self, part: Term, others: Sequence[Term]) -> Term:
        """What a callback gives and does, when a library calls it with a part of the others."""
        if part.kind == "pair" and part.parts[0].kind == "function":
            return replace(part, parts=(self._called_back(part.parts[0], others),))
        if part.kind != "function" or not part.node:
            return part
        data = tuple(other for other in others if other.marks)
        item = Term("other", "each", data, part.node) if data else None
        outer = dict(self.variables)
        given = [item] * len(parameters_of(part.node)) if item else None
        walk, value, names = self.enter(part, given)
        self.effects += walk.effects
        changed = {name: walk.variables.get(name, NOTHING) for name in outer if name not in names}
        changed = {name: new for name, new in changed.items() if outer[name] in new.within()}
        self._repeated(changed, data, part.node)
        parameters = (walk.variables.get(name, NOTHING) for name in names)
        done = (way.or_else(NOTHING) for way in walk.effects)
        effects = [term for term in (*done, *parameters) if term not in (value, item)]
        effects = [term for term in effects if term.kind != "input"]
        return Term("join", "", (value, *effects), part.node) if effects else value


_Branch = Callable[[Walk], Term]
_READERS: dict[str, Callable[[Walk, SyntaxNode], Term]] = {
    **dict.fromkeys(("string", "heredoc"), Walk._string),
    **dict.fromkeys(("constant", "symbol", "pattern"), Walk._constant),
    **dict.fromkeys(("name", "member", "shorthand"), Walk._reference),
    **dict.fromkeys(("collection", "alternating", "adjacent"), Walk._collection),
    **dict.fromkeys(("call", "macro"), Walk._call),
    **dict.fromkeys(("assign", "declare"), Walk._assign),
    **dict.fromkeys(("if", "unless"), Walk._condition),
    **dict.fromkeys(("return", "yield"), Walk._return),
    **dict.fromkeys(("same", "spread"), lambda walk, node: walk.of(node.one("value"))),
    **dict.fromkeys(("aside", "skip", "import", "class"), lambda walk, node: NOTHING),
    "hole": Walk._hole,
    "index": Walk._index,
    "binary": Walk._binary,
    "unary": Walk._unary,
    "switch": Walk._switch,
    "loop": Walk._loop,
    "comprehension": Walk._comprehension,
    "block": lambda walk, node: walk.in_turn(node.all("statements")),
    "throw": Walk._throw,
    "function": Walk._function,
}


def _names(node: SyntaxNode) -> tuple[str, ...]:
    names = node.names()
    return ("self", *names) if names and node.text.startswith("@") else names


def _passed_through(
    method: str, owner: Term, given: Sequence[Term], is_statement: bool
) -> Term | None:
    """Gives the value of a call that only handles errors, or sets a key or a time limit."""
    if naming.names_guarding(method):
        if owner.has_reply:
            return owner
        if tried := next((part for part in given if part.has_reply), None):
            return tried
    if any(part.marks for part in given) and not (is_statement and naming.names_guarding(method)):
        return None
    words = [method, *(part.label for part in given[:1] if part.kind == "literal")]
    words = [word for word in words if " " not in word]
    is_aside = naming.names_guarding(method) or any(map(naming.names_incidental, words))
    return owner if is_aside or (given and all(part is NOTHING for part in given)) else None


def _aliases(term: Term) -> Iterator[Term]:
    """Yields the objects that a value may be, or be a part of."""
    yield term
    if term.kind in ("if", "member") or term.label in ("each", "[]"):
        yield from (part for part in term.parts if part.kind in ("join", "if"))


def _operand(node: SyntaxNode) -> SyntaxNode:
    """Gives an argument without its label or its `&`."""
    inner = node.one("value") if node.kind in ("unary", "pair") else None
    return _operand(inner) if inner else node


def _is_library(call: Term) -> bool:
    """Whether a call's subject is no value, as in `random.shuffle(items)`."""
    subject = (call.parts[0] if call.parts else call).read_from[0]
    return subject.kind == "name" and not subject.label.startswith(".")


def _argument(given: Sequence[Term], position: int, parameter: SyntaxNode) -> Term:
    if re.match(r"\*|\.\.\.", parameter.text):
        return Term("join", "", tuple(given[position:]), parameter)
    name = type_name(parameter.one("name") or parameter)
    named = (part.parts[0] for part in given if part.kind == "pair" and part.label == name)
    placed = given[position] if position < len(given) else NOTHING
    if placed.kind == "pair" and parameter.language.name in ("swift", "ruby"):  # by a label
        placed = placed.parts[0] if parameter.text.startswith(placed.label) else NOTHING
    return next(named, NOTHING if placed.kind == "pair" else placed)
