"""Finds the statements that define a name in a file or a class, without following any of them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from grader.code.source_file import Import, imports_in
from grader.code.statements import callee_of, variable_of
from grader.code.syntax import SyntaxNode, names_in
from grader.code.terms import Term

_EXPORTS = ("module", "exports")
_ANY_DEPTH = ("", "block", "same", "import", "if", "unless", "loop", "switch", "arm")


class Scope:
    """The body of a file or of a class, which may be written in several places."""

    def __init__(
        self, nodes: Sequence[SyntaxNode], outer: "Scope | None" = None, name: str = ""
    ) -> None:
        self.nodes, self.outer, self.name = nodes, outer, name
        self.top: Scope = outer.top if outer else self
        self.values: dict[str, Term | None] = {}  # of the names that have been followed

    @cached_property
    def statements(self) -> list[SyntaxNode]:
        bodies = (node.all("body") if self.outer else [node] for node in self.nodes)
        return list(_flattened(part for body in bodies for part in body))

    @cached_property
    def definitions(self) -> dict[str, list[SyntaxNode]]:
        """The statements that set or change each name, in their order."""
        found: dict[str, list[SyntaxNode]] = {}
        for statement in self.statements:
            for name in set(defined_by(statement)):
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def classes(self) -> dict[str, "Scope"]:
        named = {
            name: [node for node in nodes if node.kind == "class"]
            for name, nodes in self.definitions.items()
        }
        return {name: Scope(nodes, self, name) for name, nodes in named.items() if nodes}

    @cached_property
    def heading(self) -> str:
        """Gives a class's name and what it extends, without the parameters of its constructor."""
        heading = ""
        for node in self.nodes if self.outer else ():
            body = "".join(part.text for part in node.all("body")[:1])
            heading += node.text.removesuffix(body) if body else node.text.partition("\n")[0]
            for parameter in node.all("parameters"):
                heading = heading.replace(parameter.text, "")
        return heading

    @cached_property
    def words(self) -> set[str]:
        return set(names_in(self.nodes[0].text))

    def nested(self) -> Iterator["Scope"]:
        yield self
        for inner in self.classes.values():
            yield from inner.nested()

    @cached_property
    def imports(self) -> list[Import]:
        """Lists the file's imports, also those within its functions."""
        root = self.nodes[0]
        found: dict[int, list[Import]] = {}
        for word in re.finditer(rb"\b(?:import|from|use|using|require)\b", root.raw.text or b""):
            start = root.raw.start_byte + word.start()
            raw = root.raw.named_descendant_for_byte_range(start, start + 1)
            node = root.beside(raw) if raw and not raw.is_extra else None
            while node and node.kind not in ("import", "assign", "declare", "block"):
                node = node.parent
            if node and node.kind != "block":
                found[node.raw.id] = list(imports_in(node))
        return [item for items in found.values() for item in items]


class Definition(NamedTuple):
    """A function with its overloads, and all that it sees."""

    nodes: Sequence[SyntaxNode]
    scope: Scope
    owner: Term | None  # what `self` is
    variables: Mapping[str, Term]  # of the function around it


def _flattened(nodes: Iterable[SyntaxNode]) -> Iterator[SyntaxNode]:
    for node in (written.unwrapped() for written in nodes):
        if node.kind == "block":
            yield from _flattened(node.all("statements"))
        elif node.kind == "import" or (node.kind == "class" and not node.one("name")):
            yield from _flattened(node.all("body"))
        else:
            yield node


def defined_by(node: SyntaxNode) -> Iterator[str]:
    """Yields the names that a statement sets or changes. A Go method goes by `Type.name`."""
    if node.parent and node.parent.text.startswith("export default") and node.parent.parent:
        yield "default"
    if node.kind in ("function", "class"):
        owner = type_name(node.one("owner"))
        yield (owner and f"{owner}.") + type_name(node.one("name"))
    elif node.kind in ("assign", "declare"):
        if not any(imports_in(node)):
            yield from (name for target in node.all("target") for name in _bound_by(target))
    elif node.kind == "call":
        yield from variable_of(callee_of(node)[0])[:1]
    elif node.kind in _ANY_DEPTH:
        yield from (name for child in node.children for name in defined_by(child))


def _bound_by(target: SyntaxNode) -> Iterator[str]:
    if names := variable_of(target.unwrapped()):
        yield without_exports(names)[0]
    else:
        yield from (name for child in target.children for name in _bound_by(child))


def without_exports(names: tuple[str, ...]) -> tuple[str, ...]:
    """Reads `exports.a` as `a`, and `module.exports` as a default export."""
    if "exports" not in names[:2]:
        return names
    return tuple(name for name in names if name not in _EXPORTS) or ("default",)


def type_name(node: SyntaxNode | None) -> str:
    """Gives a name without its package, its pointer or its type arguments."""
    words = names_in(re.split(r"[<\[(]", node.text)[0]) if node else ()
    return words[-1] if words else ""
