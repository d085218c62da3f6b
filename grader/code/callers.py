"""The literal arguments with which code calls a function, or fills a template."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from grader.code.expressions import Function
from grader.code.source_file import Codebase, SourceFile
from grader.code.statements import parameters_of
from grader.code.values import Value, as_plain, bounded, usual
from grader.core import paths
from grader.core.errors import InputError
from grader.revisions.tree import Tree


def literal_arguments(
    tree: Tree, place: str, holes: Collection[str], users: Callable[[str], Iterable[str]]
) -> dict[str, object]:
    """Finds values for the holes of a prompt. `users` lists the files that mention a name."""
    name, parameters = _called_as(tree, place)
    wanted = {hole.lstrip("$"): hole for hole in holes}
    if parameters is not None:
        wanted = {key: hole for key, hole in wanted.items() if key in parameters}
    found: dict[str, object] = {}
    for path in users(name) if wanted else ():
        with suppress(InputError), bounded(path):
            for key, value in _arguments(Codebase(tree).file(path), name, parameters or ()):
                plain = as_plain(usual(value)) if key in wanted else None
                if isinstance(plain, str | int | float):
                    found.setdefault(wanted[key], plain)
        if len(found) == len(wanted):
            break
    return found


def _called_as(tree: Tree, place: str) -> tuple[str, list[str] | None]:
    """Gives the name by which code knows a prompt, with its parameters if it is a function."""
    path, selector = paths.split_selector(place)
    names = tuple(selector.split(".")) if selector else ()
    if not paths.is_source_file(path):
        return names[-1] if names else paths.stem(path), None
    with bounded(path):
        definitions = Codebase(tree).file(path).definitions
    for length in range(len(names), 0, -1):
        if isinstance(found := definitions.get(names[:length]), Function):
            written = (node.one("name") or node for node in parameters_of(found.node))
            return names[length - 1], [node.written.lstrip("$") for node in written]
        if found:
            return names[length - 1], None
    return "", []


def _arguments(
    file: SourceFile, name: str, parameters: Sequence[str]
) -> Iterator[tuple[str, Value]]:
    """Yields those of each call to the function or, for a template, of the calls beside it."""
    users = [
        function
        for function in file.functions
        if name in function.node.text and function.names[-1:] != (name,)
    ]
    for seen in (file.top.seen, *map(file.seen_in, users)):
        for data in seen.data:
            if not parameters or data.method == name:
                yield from data.entries
                yield from zip(parameters, data.items, strict=False)
                for item in data.items:  # a mapping of options
                    yield from getattr(item, "entries", ())
