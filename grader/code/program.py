"""One revision's definitions as terms, each followed when something first needs it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from grader.code.expressions import place_of
from grader.code.flow import Walk
from grader.code.namesakes import Namesakes
from grader.code.scopes import Definition, Scope, type_name
from grader.code.source_file import CONSTRUCTORS, ImportResolver
from grader.code.statements import parameters_of
from grader.code.syntax import SyntaxNode, names_in, parse_source
from grader.code.terms import NOTHING, Mark, Term, either
from grader.config.text import text_or_nothing
from grader.core import limits, paths
from grader.prompts.prompt import Shown
from grader.revisions.pair import Revisions

_LONGEST_HOLE = 200
_NEAR = 3  # calls
_Found = tuple[Term, list[str]]  # a definition, and the keys that are left to follow within it


class Program:
    """The code of one revision, and what the walks of it have met."""

    def __init__(self, shown: Shown, revisions: Revisions | None = None) -> None:
        self.shown = shown
        self.namesakes = Namesakes(self, revisions)
        self._alone: dict[int | None, tuple[Walk, Term]] = {}
        self.asks: list[Term] = []  # the calls that send the prompt
        self.depth = 0  # of the functions being walked, also those that only set a field
        self.closures: list[Term] = []
        self.entered: set[int] = set()
        self.files: dict[str, Scope | None] = {}
        self.text = cache(partial(text_or_nothing, shown.tree))
        self._resolver = ImportResolver(shown.tree)
        self._wording = {place._replace(words=0) for place in shown.places if place.words}
        self._selected_files = [at for at in shown.selected if not paths.is_source_file(at.path)]
        self._prompt_files = {at.path: at.keys for at in self._selected_files}
        self._loaders = {at.expression for at in shown.selected if at.expression}
        data_files = (path for path in self.namesakes.changed if not paths.is_source_file(path))
        self._data_files = [*self._prompt_files, *data_files]

    @property
    def is_near(self) -> bool:
        """Whether the walk is within a few calls of the prompt.

        Only there does it guess what a name means, or seek all that sets a field. Doing so
        everywhere would take in the whole of an application that keeps its state in one object.
        """
        return self.depth <= _NEAR

    def file(self, path: str) -> Scope | None:
        if path not in self.files:
            is_read = 0 < len(text := self.text(path)) <= limits.MAX_SOURCE_CHARS
            self.files[path] = Scope([parse_source(text, path, for_flow=True)]) if is_read else None
        return self.files[path]

    def literal(self, text: str, node: SyntaxNode) -> Term:
        if place_of(node) in self._wording:
            return Term("literal", text, (), node, Mark.PROMPT)
        return self.file_named(text, node) or Term("literal", text, (), node)

    def file_named(self, text: str, node: SyntaxNode) -> Term | None:
        """The prompt's file or a changed one, if the text is its path or a name for it alone."""
        name = text.lstrip("./")
        for path in self._data_files if name else ():
            if f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}"):
                return self._file(path, (), node)
        for at in self._selected_files:
            if (last := name.rpartition(".")[2]) in at.names_in_code:
                return self._file(at.path, () if last == at.stem else at.keys, node)
        return None

    def file_by_stem(self, name: Term) -> Term:
        """Gives the prompt's file for the name by which a library's loader knows it."""
        for at in self._selected_files if name.kind == "literal" else ():
            if name.node and name.label.rpartition("/")[2] == at.stem:
                return self._file(at.path, (), name.node)
        return name

    def _file(self, path: str, keys: tuple[str, ...], node: SyntaxNode) -> Term:
        selector = self._prompt_files.get(path)
        # A key that is written in the code may leave out those above it.
        is_prompt = selector is not None and (
            not selector or {*keys} <= {*selector} or selector[-1] in keys
        )
        return Term("file", path, (), node, Mark.PROMPT if is_prompt else Mark.NONE, keys)

    def unless_given(self, term: Term, node: SyntaxNode) -> Term:
        """Takes the config's word for a hole that `vars` fills, or that loads the prompt."""
        given, size = self.shown.given, node.raw.end_byte - node.raw.start_byte
        written = node.written if (given or self._loaders) and size < _LONGEST_HOLE else ""
        is_another = term.kind in ("file", "literal") and not term.marks  # of a shared helper
        if written in self._loaders and not is_another:
            return Term("join", "", (Term("literal", marks=Mark.PROMPT), term), node)
        is_stated = written in given and (given[written] or term.is_input)
        return Term("join", "given", (), node) if is_stated else term

    def look_up(self, names: tuple[str, ...], within: Scope) -> _Found | None:
        """Seeks a name from a class outwards, and then in other files."""
        scope: Scope | None = within
        while scope:
            if value := self.value(scope, names[0]):
                return value, list(names[1:])
            scope = scope.outer
        found = self._imported(names, within.top, set())
        return found or (self.namesakes.of(names, within.top) if self.is_near else None)

    def _imported(self, names: tuple[str, ...], top: Scope, asked: set[Scope]) -> _Found | None:
        asked.add(top)
        style = top.nodes[0].language.imports
        for file, (name, *keys) in self.sources_of(names, top):
            for scope in file.nested() if style == "name" else [file]:
                if value := self.value(scope, name):
                    return value, keys
            if style == "path" and (exports := self.value(file, "default")):
                return exports, [name, *keys]
            passes_on = style in ("path", "module") and file not in asked
            if passes_on and (found := self._imported((name, *keys), file, asked)):
                return found
        return None

    def sources_of(
        self, names: tuple[str, ...], top: Scope
    ) -> Iterator[tuple[Scope, tuple[str, ...]]]:
        """Yields the files in which a name may be defined, each with its name there."""
        root = top.nodes[0]
        for path, inner in self._resolver.of(names, top.imports, root.path, root.language.imports):
            text, name = self.text(path), inner[0].rpartition(".")[2]
            may_hold = name in text or name == "default" or "*" in text[:2000]
            if may_hold and (file := self.file(path)):
                yield file, inner

    def value(self, scope: Scope, name: str) -> Term | None:
        """Gives what a name of a file or a class is, once all its statements have run."""
        statements = scope.definitions.get(name, [])
        if name not in scope.values and statements:
            scope.values[name] = None  # so that a circular definition ends
            walk = self.walk(scope)
            if name in scope.classes:
                scope.values[name] = self.class_of(scope.classes[name])
            elif functions := [node for node in statements if node.kind == "function"]:
                owner = type_name(functions[0].one("owner"))
                own = Term("object", owner, meaning=scope) if owner else walk.owner
                definition = Definition(functions, scope, own, {})
                scope.values[name] = Term("function", "", (), functions[0], meaning=definition)
            else:
                last = walk.in_turn(statements)
                own_value = walk.variables.get(name) or walk.variables.get(f".{name}")
                scope.values[name] = own_value or (last if name == "default" else None)
        return scope.values.get(name)

    def walk(self, scope: Scope) -> Walk:
        return Walk(self, scope, self.class_of(scope) if scope.outer else None)

    def class_of(self, scope: Scope) -> Term:
        own = Term("object", "", (), scope.nodes[0], meaning=scope)
        return scope.values.setdefault("", own) or own

    def alone(self, function: Term) -> tuple[Walk, Term]:
        """Walks a function once for any arguments, where no call that is followed has them."""
        if (key := function.node.raw.id if function.node else None) not in self._alone:
            self._alone[key] = Walk(self, Scope([])), NOTHING  # so that a circle of calls ends
            self._alone[key] = self._alone[key][0].enter(function, None)[:2]
        return self._alone[key]

    def member(self, owner: Term, key: str, node: SyntaxNode) -> Term:
        """Gives a field or an item, without the others where they can be told apart."""
        if key not in owner.members or owner is NOTHING:  # which all revisions share
            found = self._within(owner, key, node) or self.file_named(key, node)
            owner.members[key] = found or Term("member", key, (owner,), node)
        return owner.members[key]

    def _within(self, owner: Term, key: str, node: SyntaxNode) -> Term | None:
        parts = owner.parts
        if owner.kind == "file" and isinstance(owner.meaning, tuple):
            return self._file(owner.label, (*owner.meaning, key), node)
        if owner.kind == "object":
            return self.field(owner, key)
        if owner.kind == "literal" and key in ("value", "rawValue"):  # of an enum's member
            return owner
        if owner.kind == "if":
            then, otherwise = (self.member(part, key, node) for part in parts[1:])
            return either(parts[0], then, otherwise, owner.node)
        named = [part for part in parts if part.kind == "pair" and part.label == key]
        if named and (owner.kind == "join" or owner.label[:1].isupper()):  # or a constructor
            return named[-1].parts[0]
        if owner.kind != "join":
            return None
        others = [part for part in parts if part.kind != "pair"]
        if owner.label == "items" and key.isdecimal() and int(key[:9]) < len(others):
            return others[int(key)]
        is_extended = len(others) == 1 < len(parts)
        return self.member(others[0], key, node) if is_extended else None

    def field(self, owner: Term, name: str) -> Term | None:
        """Gives a method, or what the class and its methods set a field to."""
        if not isinstance(scope := owner.meaning, Scope):
            return None
        if f".{name}" not in owner.members:
            owner.members[f".{name}"] = NOTHING  # for a field that is made from itself
            owner.members[f".{name}"] = self._field(owner, scope, name) or NOTHING
        return None if (value := owner.members[f".{name}"]) is NOTHING else value

    def _field(self, owner: Term, scope: Scope, name: str) -> Term | None:
        if not scope.outer:  # Go's methods stand anywhere in the package
            return (self.look_up((f"{owner.label}.{name}",), scope) or [None])[0]
        declared = self.value(scope, name)
        if declared and isinstance(method := declared.meaning, Definition):
            return replace(declared, meaning=method._replace(owner=owner))
        named = (part for part in owner.parts if part.kind == "pair" and part.label == name)
        values = [declared, *(part.parts[0] for part in named)]
        values += self._assigned(owner, scope, name)
        if found := [value for value in values if value and not value.is_empty]:
            return Term("other", "field", tuple(found), scope.nodes[0]) if found[1:] else found[0]
        return self.inherited(owner, scope, name) or declared

    def inherited(self, owner: Term, scope: Scope, name: str) -> Term | None:
        """Gives the method or the field that a class has from those which it extends."""
        for base in (base for node in scope.nodes for base in node.all("bases")):
            parent, _ = self.look_up((type_name(base),), scope.outer or scope) or (NOTHING, [])
            above = parent.meaning if parent.meaning is not scope else None
            if isinstance(above, Scope) and (inherited := self._field(owner, above, name)):
                return inherited
        return None

    def _assigned(self, owner: Term, scope: Scope, name: str) -> Iterator[Term | None]:
        given = owner.parts if owner.label == "new" else None
        sets = rf"(?:(?:self|this)\W+|@){name}\s*(?::[^=\n]+|\W{{0,2}})=[^=]"
        for position, parameter in enumerate(scope.nodes[0].all("parameters")):
            if type_name(parameter.one("name")) == name:
                walk = self.walk(scope)
                walk.bind(parameter, next(iter(owner.parts[position:]), NOTHING))
                yield walk.variables.get(name)
        for node in (node for node in scope.statements if node.kind == "function"):
            is_set = re.search(sets, node.text)
            is_first = type_name(node.one("name")) in (*CONSTRUCTORS, scope.name)
            # A constructor may set it with no `this`, or declare it among its parameters.
            is_bare = is_first and re.search(rf"\b{name} *=[^=>]", node.text)
            is_declared = is_first and any(name in names_in(at.text) for at in parameters_of(node))
            if (is_set and (is_first or self.is_near)) or is_bare or is_declared:
                # Only a constructor's work differs between the objects of a class.
                own = owner if is_first and given is not None else self.class_of(scope)
                method = Term("function", "", (), node, meaning=Definition([node], scope, own, {}))
                done = self.walk(scope).enter(method, given) if own.label else self.alone(method)
                has_no_self = node.language.imports == "name" and not is_set
                yield done[0].variables.get(name if has_no_self else f".{name}")
