"""What a file imports, and which files of the revision could define a name."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from grader.core import paths
from grader.core.errors import InputError
from grader.core.spelling import fold
from grader.inputs.files.structured import parse_json
from grader.inputs.files.text import read_text
from grader.inputs.prompts.code.scope import Names
from grader.inputs.prompts.code.syntax import SyntaxNode
from grader.inputs.prompts.template import look_up
from grader.inputs.revisions.tree import Tree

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
            yield Import(target.names(), required[1], _words(required[2]))
        module, items = required[1], target.all("names")
    for item in items:
        name = item.one("name") or item.one("key") or (item if item.kind != "alias" else None)
        name = item if item.kind == "member" else name  # Rust's `use a::b`
        alias = item.one("alias") or item.one("value")
        names = _words(name.text) if name else ()
        if item.kind == "import":
            yield from imports_in(item, module)
        elif item.text.endswith("*"):
            yield Import((), module, names)
        elif node.language.imports == "package" and name:
            yield Import(_words((alias or name).text)[-1:], name.text.strip('"'), ())
        elif item.kind == "name" and item.parent and item.parent.has_trait("default_import"):
            yield from (Import(names, module, inner) for inner in (("default",), names, ()))
        else:
            locals_ = {_words(alias.text)} if alias else {names[-1:], names}
            yield from (Import(local, module, names) for local in locals_)


def _words(text: str) -> Names:
    return tuple(re.findall(r"\w+", text))


class ImportResolver:
    """Finds the files in which a name may be defined, the likeliest first."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._is_file = cache(tree.is_file)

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
                    yield from self._named_files((*_words(item.module), *inner), path)
            if named or style in ("path", "module"):
                return
            if style == "name" and len(names) > 1:
                yield from self._named_files(names, path)
            if len(names) == 1 or names[0][0].isupper():
                yield from ((file, names) for file in self._beside(posixpath.dirname(path), path))

    def _modules(self, module: str, inner: Names, path: str) -> Iterator[_Place]:
        dots, names = len(module) - len(module.lstrip(".")), (*_words(module), *inner)
        roots = _roots(path) if not dots else list(paths.folders_above(path))[dots - 1 : dots]
        # The file is the module's own, or that of a module among the names which are taken from it.
        shortest = len(_words(module)) if module else 1
        for root in roots:
            for length in reversed(range(shortest, len(names))):
                stem = posixpath.join(root, *names[:length])
                for file in (f"{stem}.py", posixpath.join(stem, "__init__.py")):
                    if self._is_file(file):
                        yield file, names[length:]

    def _scripts(self, module: str, path: str) -> Iterator[str]:
        module = re.sub(_SCRIPT_SUFFIX, "", module)
        stems = [paths.join(posixpath.dirname(path), module)]
        if not module.startswith("."):
            short = re.sub(r"^[@~#$]/?", "", module)
            stems = [*self._aliased(module, path), *(paths.join(r, short) for r in _roots(path))]
        files = map("".join, itertools.product(stems, ("", "/index"), _SCRIPT_SUFFIXES))
        yield from itertools.islice(filter(self._is_file, files), 1)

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
            data = parse_json(read_text(self._tree, config), config)
            options = look_up(data, ["compilerOptions"])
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
        files = self._by_folder.get(folder, [])
        suffix = posixpath.splitext(path)[1]
        same = [file for file in files if file.endswith(suffix) and file != path]
        self._tree.preload(same[:_MOST_NEIGHBOURS])
        return [file for file in same if not file.endswith("_test.go")][:_MOST_NEIGHBOURS]

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self._tree.source_files:
            found.setdefault(posixpath.dirname(file), []).append(file)
        return found

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for folder, files in self._by_folder.items():
            found.setdefault((fold(posixpath.basename(folder)), "/"), []).append(folder)
            for file in files:
                stem, suffix = posixpath.splitext(re.sub(r"/mod\.rs$", ".rs", file))
                found.setdefault((fold(posixpath.basename(stem)), suffix), []).append(file)
        return found


def _roots(path: str) -> list[str]:
    return [
        root for folder in paths.folders_above(path) for root in (folder, paths.join(folder, "src"))
    ]
