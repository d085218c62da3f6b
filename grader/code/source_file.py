"""A source file with its definitions, and the files that it imports."""

import functools
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

from grader.code import expressions, statements
from grader.code.expressions import Callers, CodeScope, Function, Names, Seen, member
from grader.code.syntax import SyntaxNode, names_in, parse_source
from grader.code.values import (
    UNSET,
    Data,
    Hole,
    KnownText,
    LiteralPlace,
    Value,
    bounded,
    is_text,
    known_text,
    resolved,
    spend,
    words_in,
)
from grader.config.formats import parse_json
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.text import fold
from grader.prompts.template import LineSpan, look_up
from grader.revisions.tree import Tree

_Place = tuple[str, Names]  # a file, and the names to seek in it
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_SCRIPT_SUFFIX = r"\.[cm]?[jt]sx?$"
_REQUIRE = r"""require\(['"](.+)['"]\)((?:\.\w+)*)"""
_MOST_NEIGHBOURS = 100
_MOST_NAMESAKES = 3


@dataclass(frozen=True)
class Import:
    local: Names  # none for an import of everything
    module: str
    names: Names  # within the module


def imports_in(node: SyntaxNode, module: str = "") -> Iterator[Import]:
    """The imports of an import statement, or of an assignment from `require`."""
    if node.kind == "import":
        source = node.one("module")
        module = ".".join(filter(None, [module, source.text.strip("\"'`") if source else ""]))
        items = node.all("names")
        if module and not items:
            yield Import((), module, ())
    else:
        value, target = node.one("value"), node.one("target")
        required = value and re.fullmatch(_REQUIRE, value.text)
        if not (required and target):
            return
        if target.kind != "unpack":
            yield Import(target.names(), required[1], names_in(required[2]))
        module, items = required[1], target.all("names")
    for item in items:
        name = item.one("name") or item.one("key") or (item if item.kind != "alias" else None)
        name = item if item.kind == "member" else name  # Rust's `use a::b`
        alias = item.one("alias") or item.one("value")
        names = names_in(name.text) if name else ()
        if item.kind == "import":
            yield from imports_in(item, module)
        elif item.text.endswith("*"):
            yield Import((), module, names)
        elif node.language.imports == "package" and name:
            yield Import(names_in((alias or name).text)[-1:], name.text.strip('"'), ())
        elif item.kind == "name" and item.parent and item.parent.has_trait("default_import"):
            yield from (Import(names, module, inner) for inner in (("default",), names, ()))
        else:
            locals_ = {names_in(alias.text)} if alias else {names[-1:], names}
            yield from (Import(local, module, names) for local in locals_)


class ImportResolver:
    """Finds the files in which a name may be defined, the likeliest first."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._is_file = cache(tree.is_file)
        self._scripts = cache(self._find_scripts)
        self._json = cache(lambda path: parse_json(read_text(tree, path), path))

    def of(
        self, names: Names, imports: Sequence[Import], path: str, style: str
    ) -> Iterator[_Place]:
        named = [item for item in imports if item.local and names[: len(item.local)] == item.local]
        with suppress(InputError):  # an import that leads out of the repository is not followed
            for item in named or [item for item in imports if not item.local]:
                inner = (*item.names, *names[len(item.local) :])
                if style == "path" and inner:
                    yield from ((file, inner) for file in self._scripts(item.module, path))
                elif style == "package" and inner:
                    yield from ((file, inner) for file in self._package(item.module, path))
                elif style == "module":
                    yield from self._modules(item.module, inner, path)
                elif style == "name":
                    yield from self._named_files((*names_in(item.module), *inner), path)
            if named or style in ("path", "module"):
                return
            if style == "name" and len(names) > 1:
                yield from self._named_files(names, path)
            if len(names) == 1 or names[0][0].isupper():
                yield from ((file, names) for file in self._beside(posixpath.dirname(path), path))

    def _modules(self, module: str, inner: Names, path: str) -> Iterator[_Place]:
        dots, names = len(module) - len(module.lstrip(".")), (*names_in(module), *inner)
        roots = _roots(path) if not dots else list(paths.folders_above(path))[dots - 1 : dots]
        # The file is the module's own, or that of a module among the names which are taken from it.
        shortest = len(names_in(module)) if module else 1
        for root in roots:
            for length in reversed(range(shortest, len(names))):
                stem = posixpath.join(root, *names[:length])
                for file in (f"{stem}.py", posixpath.join(stem, "__init__.py")):
                    if self._is_file(file):
                        yield file, names[length:]

    def _find_scripts(self, module: str, path: str) -> list[str]:
        module = re.sub(_SCRIPT_SUFFIX, "", module)
        stems = [paths.join(posixpath.dirname(path), module)]
        if not module.startswith("."):
            short = re.sub(r"^[@~#$]/?", "", module)
            stems = [*self._aliased(module, path), *(paths.join(r, short) for r in _roots(path))]
        files = map("".join, itertools.product(stems, ("", "/index"), _SCRIPT_SUFFIXES))
        return list(itertools.islice(filter(self._is_file, files), 1))

    def _aliased(self, module: str, path: str) -> Iterator[str]:
        """Where the `paths` of the nearest tsconfig.json send a module."""
        configs = (
            paths.join(f, f"{kind}config.json")
            for f in paths.folders_above(path)
            for kind in ("ts", "js")
        )
        if not (config := next(filter(self._is_file, configs), None)):
            return
        with suppress(InputError):
            options = look_up(self._json(config), ["compilerOptions"])
            base, aliases = look_up(options, ["baseUrl"]), look_up(options, ["paths"])
            root = paths.join(posixpath.dirname(config), base if isinstance(base, str) else "")
            for alias, targets in aliases.items() if isinstance(aliases, dict) else ():
                start, star, _ = alias.partition("*")
                applies = module.startswith(start) if star else module == alias
                if applies and isinstance(targets, list):
                    for target in targets:
                        file = paths.join(root, str(target).replace("*", module[len(start) :]))
                        yield re.sub(_SCRIPT_SUFFIX, "", file)

    def _package(self, module: str, path: str) -> Iterator[str]:
        """A Go import's path is that of its module, followed by a folder."""
        for root in paths.folders_above(path):
            if self._is_file(manifest := paths.join(root, "go.mod")):
                own = re.search(r"(?m)^module\s+(\S+)", read_text(self._tree, manifest))
                if own and f"{module}/".startswith(f"{own[1]}/"):
                    yield from self._beside(paths.join(root, f".{module[len(own[1]) :]}"), path)
                return

    def _named_files(self, names: Names, path: str) -> Iterator[_Place]:
        """Files that are named for a class or module among the names, the nearest first."""
        suffix = posixpath.splitext(path)[1]
        for position in reversed(range(len(names))):
            files = self._by_stem.get((fold(names[position]), suffix), [])
            nearest = sorted(files, key=lambda file: -len(posixpath.commonpath([file, path])))
            inner = filter(None, (names[position:], names[position + 1 :]))
            yield from itertools.product(nearest[:_MOST_NAMESAKES], inner)
        if len(names) > 1:  # a package of Kotlin's, or a namespace, is often a folder
            folders = self._by_stem.get((fold(names[-2]), "/"), [])[:_MOST_NAMESAKES]
            yield from ((file, names[-1:]) for f in folders for file in self._beside(f, path))

    def _beside(self, folder: str, path: str) -> list[str]:
        suffix = posixpath.splitext(path)[1]
        same = (
            file
            for file in self._by_folder.get(folder, [])
            if file.endswith(suffix) and file != path
        )
        files = [file for file in same if not file.endswith("_test.go")][:_MOST_NEIGHBOURS]
        self._tree.preload(files)
        return files

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self._tree.source_files:
            found[posixpath.dirname(file)].append(file)
        return found

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for folder, files in self._by_folder.items():
            found[fold(posixpath.basename(folder)), "/"].append(folder)
            for file in files:
                stem, suffix = posixpath.splitext(re.sub(r"/mod\.rs$", ".rs", file))
                found[fold(posixpath.basename(stem)), suffix].append(file)
        return found


# What it finds depends on the tree alone, and every prompt of a tree asks much the same.
resolver_of = functools.lru_cache(maxsize=8)(ImportResolver)


def _roots(path: str) -> list[str]:
    return [
        root for folder in paths.folders_above(path) for root in (folder, paths.join(folder, "src"))
    ]


SELF = ("this", "self", "Self", "cls", "static")
_OWNERS = (*SELF, "module", "exports", "Companion")
CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "init")
_STEPS_PER_NODE = 10  # as it takes that much longer than a look at a value
DEEPEST_CALL = 6


_READERS: dict[str, Callable[[SyntaxNode, CodeScope], Value]] = {
    "string": expressions.string,
    "heredoc": expressions.heredoc,
    "hole": expressions.hole,
    "adjacent": expressions.adjacent,
    "constant": expressions.constant,
    "symbol": expressions.symbol,
    "pattern": lambda node, scope: Hole(node.text),
    "comprehension": statements.comprehension,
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
    **dict.fromkeys(("call", "macro"), statements.call),
    **dict.fromkeys(("assign", "declare"), statements.assign),
    **dict.fromkeys(("if", "unless"), statements.condition),
}


class Codebase:
    """The source files of one revision, each read and parsed once."""

    def __init__(
        self, tree: Tree, *, is_data: bool = False, loaded: Mapping[str, KnownText] | None = None
    ) -> None:
        self.loaded = loaded  # what expressions that read a file or a database are said to give
        self.is_data = is_data  # such a file may be as long as any, and its imports are not read
        self.text = functools.cache(functools.partial(read_text, tree))
        self.places = resolver_of(tree)
        self._files: dict[str, SourceFile] = {}
        self._most_files = 0

    def file(self, path: str) -> "SourceFile":
        """Gives a file, whose imports may bring in a fixed number of others."""
        self._most_files = len(self._files) + limits.MAX_INCLUDES
        return self._files.get(path) or self._read(path)

    def _read(self, path: str) -> "SourceFile":
        self._files[path] = file = SourceFile(self, path)
        file.read()
        return file

    def imported(self, path: str, name: str) -> "SourceFile | None":
        """The file, if it could define the name. One that cannot be read defines nothing."""
        if path in self._files or self.is_data:
            return self._files.get(path)
        try:
            text = self.text(path)
            is_wanted = name in text or name == "default" or "*" in text[:2000]
            return self._read(path) if is_wanted and len(self._files) < self._most_files else None
        except InputError:
            return None


_searched = functools.lru_cache(maxsize=2)(Codebase)


@contextmanager
def searching(tree: Tree, path: str) -> Iterator[Codebase]:
    """Lends the code that searches share, for bounded work on one file.

    A prompt that is sent has a Codebase of its own, so that it never depends on what came before.
    """
    try:
        with bounded(path):
            yield _searched(tree)
    except InputError:
        _searched.cache_clear()  # other files may be half read
        raise


class SourceFile:
    def __init__(self, project: Codebase, path: str) -> None:
        self.project, self.path = project, path
        text = project.text(path)
        self.root = parse_source(text if project.is_data else _checked(text, path), path)
        self.language = self.root.language
        self.definitions: dict[Names, Value | Function] = {}
        self.functions: list[Function] = []
        self.top = CodeScope(self, callers=(self.root.raw.id,))
        self.imports: list[Import] = []
        self._walked: dict[Function, Seen] = {}

    def read(self) -> None:
        """Walks the top level and the classes. Functions wait until they are wanted."""
        self.top.evaluate(self.root)
        for names, value in self.top.variables.items():
            self.define(names, value)
        if exports := self.definitions.pop(("default",), None):
            self.definitions["default",] = exports  # last, as what it holds has better names

    def evaluate(self, node: SyntaxNode, scope: CodeScope) -> Value:
        spend(_STEPS_PER_NODE)
        value = _READERS.get(node.kind, statements.unknown)(node, scope)
        text = self.project.loaded and self.project.loaded.get(node.written)
        return expressions.noted(text, scope) if text and not words_in(value) else value

    def define(self, names: Names, value: Value | Function) -> None:
        own = tuple(name for name in names if name not in _OWNERS)
        if names and not own:  # such as `module.exports`
            own = ("default",)
        if isinstance(value, Function):
            value = replace(value, names=own)
            # A closure is listed where its function is read, and not again for each call.
            if len(value.callers) == 1 or not value.outer:
                self.functions.append(value)
        if value is not UNSET:
            self.definitions[own] = value

    def text_of(self, name: str) -> Value:
        """The text of a file that the compiler puts into the program."""
        path = paths.join(posixpath.dirname(self.path), name)
        try:
            text = self.project.text(path)
        except InputError:
            return Hole(name)  # it may be no text, or made by the build
        span = LineSpan(path, 1, text.rstrip("\n").count("\n") + 1)
        return KnownText(text, (LiteralPlace(span, 0, len(text.split())),))

    def note_import(self, node: SyntaxNode) -> bool:
        found = list(imports_in(node))
        self.imports += found
        return bool(found)

    def seen_in(self, function: Function, call: Data | None = None) -> Seen:
        if call is not None:
            return self._walk(function, call)[0].seen
        if function not in self._walked:
            self._walked[function] = Seen()  # for a constructor that reads its own fields
            self._walked[function] = self._walk(function, None)[0].seen
        return self._walked[function]

    def result_of(
        self, function: Function, callers: Callers, call: Data | None = None
    ) -> Value | None:
        """What the function returns, if that says more than the call's name does.

        A function is not followed into itself, as nothing that is known here would end that.
        """
        if len(callers) > DEEPEST_CALL or function.node.raw.id in callers:
            return None
        result = resolved(self._walk(function, call or Data(""), callers)[1] or UNSET)
        if isinstance(result, Data) or (result is not UNSET and known_text(result)):
            return result
        if not (is_text(result) and words_in(result) > 1):
            return None
        return Hole(call.name, result) if call else result

    def property_value(self, function: Function, callers: Callers) -> Value | None:
        return (
            None if statements.parameters_of(function.node) else self.result_of(function, callers)
        )

    def _walk(
        self, function: Function, call: Data | None, callers: Callers = ()
    ) -> tuple[CodeScope, Value | None]:
        variables, callers = dict(function.outer), (*callers, function.node.raw.id)
        scope = CodeScope(function.file, function.names, True, variables, callers=callers)
        return scope, statements.enter(function.node, scope, call)

    def look_up(self, names: Names, within: Names) -> Value | Function | None:
        """A definition, sought from a function outwards, and then in other files."""
        is_own = names[0] in _OWNERS
        names = tuple(name for name in names if name not in _OWNERS)
        if not names:
            return None
        outermost = 1 if is_own else 0  # a field of `self` is never at the top level
        for depth in reversed(range(outermost, len(within) + 1)):
            if found := self.defined((*within[:depth], *names), depth):
                return found
        if is_own:
            return self._set_by_constructor(names, within[:-1])
        return self._elsewhere(names, set())

    def defined(self, names: Names, least: int = 0) -> Value | Function | None:
        for length in range(len(names), least, -1):
            if found := self.definitions.get(names[:length]):
                if length == len(names):
                    return found
                return None if isinstance(found, Function) else member(found, names[length:], "")
        return None

    def _set_by_constructor(self, names: Names, owner: Names) -> Value | None:
        for name in (*CONSTRUCTORS, *owner[-1:]):
            if isinstance(found := self.definitions.get((*owner, name)), Function):
                for own, value in self.seen_in(found).variables.items():
                    if own[0] in _OWNERS and own[1:] == names[: len(own) - 1] and own[1:]:
                        return member(value, names[len(own) - 1 :], ".".join(names))
        return None

    def _elsewhere(self, names: Names, asked: set[tuple[str, str]]) -> Value | Function | None:
        """Follows a file's imports once for a name, however many ways lead to that file."""
        if (self.path, names[0]) in asked:
            return None
        asked.add((self.path, names[0]))
        places = self.project.places.of(names, self.imports, self.path, self.language.imports)
        for path, inner in places:
            file = self.project.imported(path, inner[0])
            if file and (found := file._exported(inner, asked)):
                return found
        return None

    def _exported(self, names: Names, asked: set[tuple[str, str]]) -> Value | Function | None:
        """A definition as another file names it, which may leave out modules and namespaces."""
        found = self.defined(names) or self.defined(("default", *names))
        if found or self.language.imports == "package":  # Go passes on nothing that it imports
            return found
        if self.language.imports == "name":
            endings = (own for own in self.definitions if own[-len(names) :] == names)
            return next(map(self.definitions.get, endings), None)
        return self._elsewhere(names, asked)

    def syntax_errors(self) -> list[int]:
        """The lines that the grammar cannot read."""
        pending, lines = [self.root.raw], []
        while pending:
            if (raw := pending.pop()).is_error or raw.is_missing:
                lines.append(raw.start_point[0] + 1)
            pending += (child for child in raw.children if child.has_error)
        return sorted(lines)


def _checked(text: str, path: str) -> str:
    if len(text) > limits.MAX_SOURCE_CHARS:
        limit = f"{limits.MAX_SOURCE_CHARS:,} characters"
        raise InputError.at(path, f"is longer than the limit of {limit} for source code")
    if any(line.count(";") + line.count("(") > 300 for line in re.findall(r"(?m)^.{5000,}", text)):
        raise InputError.at(path, "is minified; name the source file that it is built from")
    return text
