"""Lists the files of a pattern, with those behind symlinks to folders and in submodules."""

from grader.core import paths
from grader.core.errors import InputError
from grader.inputs.revisions.tree import Tree


def glob_through_links(tree: Tree, pattern: str, is_lenient: bool = False) -> list[str]:
    """Raises InputError for a link or submodule that may hold a match and cannot be read.

    One that `is_lenient` passes over it.
    """
    found = tree.glob(pattern)
    if found == [pattern]:
        return found
    top = paths.fixed_folder(pattern)
    pending, entered, behind = [top], {tree.resolve(top)}, list[str]()
    while pending:
        folder = pending.pop()
        for link in tree.links_below(folder):
            if not (_may_hold(pattern, link, top) and _has_files(tree, link, is_lenient)):
                continue
            found = [path for path in found if path != link]
            real = tree.resolve(link)
            # A link to a folder above it would bring in everything beside the pattern's own.
            if real not in entered and not paths.matches(real, tree.resolve(folder)):
                entered.add(real)
                pending.append(link)
                behind += (path for path in tree.below(link) if paths.matches(pattern, path))
    known = {tree.resolve(path) for path in found if not _is_hidden(path, top)} if behind else set()
    more = {tree.resolve(at): at for at in behind if not _is_hidden(at, top) and tree.is_file(at)}
    return sorted({*found, *(path for real, path in more.items() if real not in known)})


def _has_files(tree: Tree, link: str, is_lenient: bool) -> bool:
    try:
        return not tree.is_file(link) and bool(tree.below(link))
    except InputError:
        if is_lenient:
            return False
        raise


def _may_hold(pattern: str, folder: str, top: str) -> bool:
    return not _is_hidden(folder, top) and paths.may_match_below(pattern, folder)


def _is_hidden(path: str, top: str) -> bool:
    names = path[len(top) :].split("/")
    return any(name.startswith(".") or name == "node_modules" for name in names)
