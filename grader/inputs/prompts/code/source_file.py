"""A source file with its definitions, and the other files of the revision that it imports."""

import posixpath
import re
from collections.abc import Callable, Iterator

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files.text import read_text
from grader.inputs.prompts.code import calls, expressions, lists, statements
from grader.inputs.prompts.code.imports import Import, ImportResolver, imports_in
from grader.inputs.prompts.code.scope import CodeScope, Function, Names, Seen, member
from grader.inputs.prompts.code.syntax import SyntaxNode, language_named
from grader.inputs.prompts.code.values import (
    UNSET,
    Data,
    Hole,
    KnownText,
    Origin,
    Value,
    is_text,
    known_text,
    resolved,
    words_in,
)
from grader.inputs.prompts.template import LineSpan
from grader.inputs.revisions.tree import Tree

_OWNERS = ("this", "self", "Self", "cls", "static", "module", "exports", "Companion")
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "init")
_MOST_STEPS = 1_000_000
_DEEPEST_CALL = 6


_READERS: dict[str, Callable[[SyntaxNode, CodeScope], Value]] = {
    "string": expressions.string,
    "heredoc": expressions.heredoc,
    "hole": expressions.hole,
    "adjacent": expressions.adjacent,
    "constant": expressions.constant,
    "symbol": expressions.symbol,
    "pattern": lambda node, scope: Hole(node.text),
    "comprehension": lists.comprehension,
    "index": expressions.index,
    "unary": expressions.unary,
    "binary": statements.binary,
    "same": statements.same,
    "switch": statements.switch,
    "loop": statements.loop,
    "block": statements.block,
    "aside": statements.aside,
    "return": statements.return_,
    "throw": statements.throw,
    "function": statements.function,
    "class": statements.class_,
    "import": statements.import_,
    "skip": lambda node, scope: UNSET,
    **dict.fromkeys(("name", "member"), expressions.reference),
    **dict.fromkeys(("collection", "alternating"), expressions.collection),
    **dict.fromkeys(("call", "macro"), calls.call),
    **dict.fromkeys(("assign", "declare"), statements.assign),
    **dict.fromkeys(("if", "unless"), statements.condition),
}


class Project:
    """The source files of one revision, each parsed once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.places = ImportResolver(tree)
        self.steps = 0
        self.depth = 0
        self._files: dict[str, SourceFile] = {}

    def file(self, path: str) -> "SourceFile":
        if path not in self._files:
            self._files[path] = SourceFile(self, path)
            self._files[path].read()
        return self._files[path]

    def imported(self, path: str, name: str) -> "SourceFile | None":
        """The file, if it could define the name. One that cannot be read defines nothing."""
        if path in self._files:
            return self._files[path]
        try:
            text = read_text(self.tree, path)
            is_wanted = name in text or name == "default" or "*" in text[:2000]
            return self.file(path) if is_wanted and len(self._files) < limits.MAX_INCLUDES else None
        except InputError:
            return None


class SourceFile:
    def __init__(self, project: Project, path: str) -> None:
        self.project, self.path = project, path
        self.language = language_named(paths.source_language(path) or "")
        self.root = self.language.parse(_source_text(project.tree, path), path)
        self.definitions: dict[Names, Value | Function] = {}
        self.functions: list[Function] = []
        self.top = CodeScope(self)
        self._imports: list[Import] = []
        self._walked: dict[Function, Seen] = {}
        self._seeking: set[Names] = set()

    def read(self) -> None:
        """Walks the top level and the classes. Functions wait until they are wanted."""
        self.top.evaluate(self.root)
        for names, value in self.top.variables.items():
            self.define(names, value)
        if exports := self.definitions.pop(("default",), None):
            self.definitions["default",] = exports  # last, as what it holds has better names

    def evaluate(self, node: SyntaxNode, scope: CodeScope) -> Value:
        self.project.steps += 1
        if self.project.steps > _MOST_STEPS:
            raise InputError.at(self.path, "holds more code than can be read for a prompt")
        return _READERS.get(node.kind, statements.unknown)(node, scope)

    def define(self, names: Names, value: Value | Function) -> None:
        own = tuple(name for name in names if name not in _OWNERS)
        if names and not own:  # such as `module.exports`
            own = ("default",)
        if isinstance(value, Function):
            value = Function(own, value.node, self, value.outer)
            if self.project.depth == 0 or not value.outer:
                self.functions.append(value)
        if value is not UNSET:
            self.definitions[own] = value

    def text_of(self, name: str) -> Value:
        """The text of a file that the compiler puts into the program."""
        path = paths.join(posixpath.dirname(self.path), name)
        try:
            text = read_text(self.project.tree, path)
        except InputError:
            return Hole(name)  # it may be no text, or made by the build
        span = LineSpan(path, 1, text.rstrip("\n").count("\n") + 1)
        return KnownText(text, (Origin(span, 0, len(text.split())),))

    def note_import(self, node: SyntaxNode) -> bool:
        found = list(imports_in(node))
        self._imports += found
        return bool(found)

    def seen_in(self, function: Function, call: Data | None = None) -> Seen:
        if call is not None:
            return self._walk(function, call)[0].seen
        if function not in self._walked:
            self._walked[function] = Seen()  # for a constructor that reads its own fields
            self._walked[function] = self._walk(function, None)[0].seen
        return self._walked[function]

    def result_of(self, function: Function, call: Data | None = None) -> Value | None:
        """What the function returns, if that says more than the call's name does."""
        if self.project.depth >= _DEEPEST_CALL:
            return None
        self.project.depth += 1
        try:
            result = resolved(self._walk(function, call or Data(""))[1] or UNSET)
            if isinstance(result, Data) or (result is not UNSET and known_text(result)):
                return result
            is_useful = is_text(result) and words_in(result) > 1
        finally:
            self.project.depth -= 1
        if not is_useful or call is None:
            return result if is_useful else None
        return Hole(call.name, result)

    def _walk(self, function: Function, call: Data | None) -> tuple[CodeScope, Value | None]:
        scope = CodeScope(function.file, function.names, True, dict(function.outer))
        return scope, statements.enter(function.node, scope, call)

    def look_up(self, names: Names, within: Names) -> Value | Function | None:
        """A definition, sought from a function outwards, and then in other files."""
        is_own = names[0] in _OWNERS
        names = tuple(name for name in names if name not in _OWNERS)
        if not names or names in self._seeking:
            return None
        self._seeking.add(names)
        try:
            outermost = 1 if is_own else 0  # a field of `self` is never at the top level
            for depth in reversed(range(outermost, len(within) + 1)):
                if found := self._defined((*within[:depth], *names), depth):
                    return found
            if is_own:
                return self._set_by_constructor(names, within[:-1])
            return next(filter(None, self._elsewhere(names)), None)
        finally:
            self._seeking.discard(names)

    def _defined(self, names: Names, least: int = 0) -> Value | Function | None:
        for length in range(len(names), least, -1):
            if found := self.definitions.get(names[:length]):
                if length == len(names):
                    return found
                return None if isinstance(found, Function) else member(found, names[length:], "")
        return None

    def _set_by_constructor(self, names: Names, owner: Names) -> Value | None:
        for name in (*_CONSTRUCTORS, *owner[-1:]):
            if isinstance(found := self.definitions.get((*owner, name)), Function):
                for own, value in self.seen_in(found).variables.items():
                    if own[0] in _OWNERS and own[1:] == names[: len(own) - 1] and own[1:]:
                        return member(value, names[len(own) - 1 :], ".".join(names))
        return None

    def _elsewhere(self, names: Names) -> Iterator[Value | Function | None]:
        places = self.project.places.of(names, self._imports, self.path, self.language.imports)
        for path, inner in places:
            if file := self.project.imported(path, inner[0]):
                yield file.exported(inner)

    def exported(self, names: Names) -> Value | Function | None:
        """A definition as another file names it, which may leave out modules and namespaces."""
        if found := self._defined(names) or self._defined(("default", *names)):
            return found
        endings = (each for each in self.definitions if each[-len(names) :] == names)
        if self.language.imports == "name":
            return next(map(self.definitions.get, endings), None)
        return self.look_up(names, ())

    def syntax_errors(self) -> list[int]:
        """The lines that the grammar cannot read."""
        pending, lines = [self.root.raw], []
        while pending:
            if (raw := pending.pop()).is_error or raw.is_missing:
                lines.append(raw.start_point[0] + 1)
            pending += (child for child in raw.children if child.has_error)
        return sorted(lines)


def _source_text(tree: Tree, path: str) -> str:
    text = read_text(tree, path)
    if len(text) > limits.MAX_SOURCE_CHARS:
        limit = f"{limits.MAX_SOURCE_CHARS:,} characters"
        raise InputError.at(path, f"is longer than the limit of {limit} for source code")
    if any(line.count(";") + line.count("(") > 300 for line in re.findall(r"(?m)^.{5000,}", text)):
        raise InputError.at(path, "is minified; name the source file that it is built from")
    return text
