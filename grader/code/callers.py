"""The literal arguments with which code calls a function, or fills a template."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from grader.code.expressions import Function
from grader.code.selection import known_as
from grader.code.source_file import SourceFile, searching
from grader.code.statements import parameters_of
from grader.code.values import Value, as_plain, usual
from grader.core import paths
from grader.core.errors import InputError
from grader.revisions.tree import Tree


def literal_arguments(
    tree: Tree, place: str, holes: Iterable[str], users: Callable[[str, str], Iterable[str]]
) -> dict[str, object]:
    """Finds values for the holes of a prompt. `users` lists the files that mention a name."""
    path, selector = paths.split_selector(place)
    names = tuple(selector.split(".")) if selector else (paths.stem(path),)
    wanted, parameters = {hole.lstrip("$"): hole for hole in holes}, []
    found: dict[str, object] = {}
    with suppress(InputError), searching(tree, path) as code:
        if paths.is_source_file(path):
            names = known_as(code.file(path), names)
            if isinstance(function := code.file(path).definitions.get(names), Function):
                nodes = (node.one("name") or node for node in parameters_of(function.node))
                parameters = [node.written.lstrip("$") for node in nodes]
                wanted = {key: wanted[key] for key in parameters if key in wanted}
        for user in users(names[-1], path) if wanted else ():
            for key, value in _arguments(code.file(user), names[-1], parameters):
                if key in wanted and isinstance(plain := as_plain(usual(value)), str | int | float):
                    found.setdefault(wanted[key], plain)
    return found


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
