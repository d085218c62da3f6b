"""What a name may mean where no import leads to its definition.

That is so for a method of an injected object, another package of a monorepo, or an extension. A
wrong guess only widens the reach, whereas no guess would let an edit pass unseen.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from grader.code.places import may_hold_prompt
from grader.code.scopes import Scope
from grader.code.source_file import SELF, Import
from grader.code.terms import Term
from grader.config.text import text_or_nothing
from grader.core import paths
from grader.prompts.template import words_of
from grader.revisions.pair import Revisions

if TYPE_CHECKING:
    from grader.code.program import Program

_MOST_FILES = 200  # where more name a type or a method, only those that change are read
_NO_TYPES = {"None", "Any", "Optional", "Annotated", "Depends"}


class Namesakes:
    """Seeks definitions by their names alone, in one revision."""

    def __init__(self, program: "Program", revisions: Revisions | None) -> None:
        self._program = program
        self.changed = [*filter(may_hold_prompt, revisions.changed_paths if revisions else ())]
        self._mentioning = revisions.mentioning if revisions else lambda word: []
        self._trees = [*filter(None, (revisions.base, revisions.head) if revisions else ())]
        self._types, self._of_types = cache(self._find_types), cache(self._find_of_types)

    def of(self, names: tuple[str, ...], top: Scope) -> tuple[Term, list[str]] | None:
        """Gives a definition for a file's reference, and the keys that are left to follow in it."""
        fitting = (at for at in top.imports if at.local and at.local == names[: len(at.local)])
        if not (item := next(fitting, None)):
            return next(((value, [*names[1:]]) for value in self._in_sight(names[0], top)), None)
        rest = names[len(item.local) :]
        if data := self._program.file_named(item.module.partition("?")[0], top.nodes[0]):
            return data, [*rest]
        inner = (*item.names, *rest)
        for position, name in enumerate(inner, 1):
            for file in self._holding(name, self.package_of(item)):
                if value := self._program.value(file, name):
                    return value, [*inner[position:]]
        return None

    def package_of(self, item: Import) -> list[str]:
        """Lists the files below any folder that has the name of an imported package."""
        module = re.sub(r"^@[\w-]+/", "", item.module or "".join(item.names[:1]))
        return self._by_folder[re.split("[./]", module)[0]][:_MOST_FILES]

    def methods(self, owner: Term, names: Sequence[str], method: str, scope: Scope) -> list[Term]:
        """Lists the methods that a call on the variable `names` may run, besides a known one."""
        program, top = self._program, scope.top
        if owner.kind == "object" and owner.label:
            return []
        if isinstance(own := owner.meaning, Scope):  # a subclass may override it
            found = self._of_types((own.name,), method, True)
            if program.field(owner, method):
                return [other for other in found if other is not program.value(own, method)]
        else:
            made = (term for term in owner.within(_alternatives) if term.kind == "object")
            found = _functions(program.field(term, method) for term in made)
            if not found and names and _is_injected(owner, names, top):
                types = self._types(names[-1].lstrip("_"), top.nodes[0].path)
                guess = words_of(names[-1]).replace(" ", "")
                found = self._of_types(types or (guess,), method, bool(types))
        return found or _functions(self._in_sight(method, top))

    def _find_types(self, variable: str, path: str) -> tuple[str, ...]:
        """Lists the types that stand beside a variable, as in `Llm llm` or `llm: Llm`.

        Both revisions of the file count, so that writing a type changes nothing.
        """
        name = rf"[$@_]?\b_?{re.escape(variable)}\b"
        beside = rf"\b(\w[\w<>?]*) +{name} *[,;)={{]|{name}[?!]?(?: *[:=]| ) *([^=,;\n]+)"
        text = "\n".join(text_or_nothing(tree, path) for tree in self._trees)
        written = " ".join(map("".join, re.findall(beside, text)))
        return tuple(sorted(set(re.findall(r"\b[A-Z]\w+", written)) - _NO_TYPES))

    def _find_of_types(self, types: Sequence[str], method: str, is_written: bool) -> list[Term]:
        """Finds a method in each class that is, or extends, one of the types.

        Where no type is written, `cleaner` may be any class whose name ends in that word.
        """
        meant = (r"\b(?:{})\b" if is_written else r"(?i){}\b").format("|".join(types))
        words = types if is_written else [method]
        named = sorted({path for word in words for path in self._mentioning(word)})
        named = [*filter(may_hold_prompt, named if len(named) <= _MOST_FILES else self.changed)]
        self._program.shown.tree.preload(named)
        named = [path for path in named if re.search(meant, self._program.text(path))]
        return _functions(
            self._program.value(scope, name)
            for file in self._holding(method, named)
            for scope in file.nested()
            for name in scope.definitions
            # A type of Go does not say which interfaces it fits, but its file is likely to.
            if name.endswith(f".{method}") or (name == method and re.search(meant, scope.heading))
        )

    def _in_sight(self, name: str, top: Scope) -> Iterator[Term]:
        """Yields what the changed files define by this name, in a language that needs no import.

        That is at their top level, in a class that this file names, or as an extension of C#.
        """
        language = top.nodes[0].language
        alike = (path for path in self.changed if paths.source_language(path) == language.name)
        for file in self._holding(name, alike) if language.imports == "name" else ():
            is_extension = f"{name}(this " in file.nodes[0].text
            for scope in file.nested() if file is not top else ():
                if scope is file or scope.name in top.words or is_extension:
                    yield from filter(None, [self._program.value(scope, name)])

    def _holding(self, name: str, files: Iterable[str]) -> Iterator[Scope]:
        """Parses those of the files that are source code and have the name."""
        files = (at for at in files if paths.is_source_file(at) and name in self._program.text(at))
        return filter(None, map(self._program.file, files))

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        """Sorts the source files by the name of each folder above them."""
        found = defaultdict(list)
        for path in self._program.shown.tree.source_files:
            for folder in path.split("/")[:-1]:
                found[folder].append(path)
        return found


def _is_injected(owner: Term, names: Sequence[str], top: Scope) -> bool:
    """Tells whether an object is a field or a parameter, and so may be of any class."""
    root = owner.read_from[0]
    is_given = root.kind == "input" or root.is_empty or root.label == "??" or names[0] in SELF
    is_library = names[0][0].isupper() or any(at.local[:1] == names[:1] for at in top.imports)
    return not owner.has_reply and (is_given or (root.kind == "name" and not is_library))


def _alternatives(term: Term) -> Sequence[Term]:
    """Gives the parts that a value may be, be held in, or be an instance of."""
    if term.kind == "ask":  # whose reply may be parsed into a class
        return [part for part in term.parts if part.kind == "pair" and not part.marks]
    return {"call": term.parts[:1], "if": term.parts[1:], "object": ()}.get(term.kind, term.parts)


def _functions(values: Iterable[Term | None]) -> list[Term]:
    return [value for value in values if value and value.kind == "function"]
