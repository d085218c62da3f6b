"""The settings that a reach reads by name, and the edits to their values.

No import leads from `os.environ["LIMIT"]` or `self.settings.limit` to the file that sets it, so the
name is sought in the files of settings that the pull request changes.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from grader.code.naming import names_settings
from grader.code.places import holds_settings
from grader.code.terms import Term
from grader.config.text import text_or_nothing
from grader.core.text import fold
from grader.prompts.prompt import Shown
from grader.revisions.pair import Revisions

# As `a.b`, `a["b"]`, `a().b` or `a("b.c")`, up to any argument that is no plain key.
_REFERENCE = r"""(?:[\w$@.?:>-]|\(\)|[\[(]["':][^"'\])]*["']?[\])]?)+"""
_NEXT_KEY = r";|, *\W?\w+\W? *[:=]"
_Keys = tuple[str, ...]  # a setting's name, after those of the sections that hold it


def changed_settings(
    roots: Iterable[Term], shown: Shown, revisions: Revisions
) -> dict[tuple[str, int], str]:
    """Gives the reason by each line that changes such a setting, unless head's request has it."""
    found: dict[tuple[str, int], str] = {}
    changed = list(filter(holds_settings, revisions.changed_paths))
    readers = dict(_readers(roots)) if changed else {}
    for path in changed:
        texts = [text_or_nothing(tree, path) for tree in (revisions.base, revisions.head) if tree]
        is_prompt = any(path == selected.path for selected in shown.selected)
        for keys, reader in readers.items() if all(texts) else ():
            old, new = (dict(_values(text, keys)) for text in texts)
            if old and old.keys() <= new.keys():
                continue  # a further one is another section's
            for value in new.keys() - old.keys() or old.keys() - new.keys():
                if not (value in shown.settings or (is_prompt and not value.isdecimal())):
                    why = f"`{reader}` reads this setting, and no request shows its change."
                    found[path, (old | new)[value]] = why
    return found


def _readers(roots: Iterable[Term]) -> Iterator[tuple[_Keys, str]]:
    """Yields each setting that the code reads and does not define, with where it does."""
    for term in (term for root in roots for term in root.within()):
        if term.kind in ("member", "call") and term.node and not term.has_prompt:
            written = re.match(_REFERENCE, term.node.text)
            names = re.findall(r"[^\W\d](?:\w|-(?!>))*", written[0] if written else "")
            if any(map(names_settings, names[:-1])):
                keys = tuple(fold(re.sub("^get(?=[A-Z])", "", name)) for name in names[1:])
                yield keys, f"{term.node.path}:{term.node.span.first}"


def _values(text: str, keys: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yields each value that a line gives to the last key, with the line's number."""
    lines = list(enumerate(re.sub(r"(?m)(?:^| )(?:#|//).*", "", text).split("\n"), 1))
    for section in keys[:-1]:
        lines = _section(lines, section) or lines
    for number, line in lines:
        found = re.finditer(r"""(?<![\w-])([\w-]+)["']?\s*(?=[:=]|\{ get)""", line)
        for key in (key for key in found if fold(key[1]) == keys[-1]):
            rest = re.split(_NEXT_KEY, line[key.end() :].split("=", 1)[-1], maxsplit=1)[0]
            if value := " ".join(re.findall(r"\w[\w.:/-]*", rest)):
                yield value, number


def _section(lines: Sequence[tuple[int, str]], key: str) -> list[tuple[int, str]]:
    """Gives the lines that are indented below the key."""
    found, depth = [], None
    for number, line in lines:
        own = len(line) - len(line.lstrip())
        if depth is not None and (own > depth or not line.strip()):
            found.append((number, line))
        else:
            depth = own if fold(line.partition(":")[0].strip(" \"'")) == key else None
    return found
