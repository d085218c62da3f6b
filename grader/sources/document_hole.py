"""Whether the application would still put the document into head's prompt.

mustkeep finds a place for the document in almost any prompt. The application fills the one variable
that it knows, so an edit of that variable can pass here and send no document there.
"""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.results import Case
from grader.prompts.template import SEPARATE, is_document_name, sounds_like_document
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree
from grader.sources.prompt import PromptSource

# Notebooks, flows, scripts and components fill variables too, though no prompt is read from them.
_OTHER_CODE = (".ipynb", ".yml", ".yaml", ".json", ".toml", ".sh", ".vue", ".svelte")
_MOST_SEARCHED = 2000


class Fillers:
    """The files that may fill the variables of a prompt that is made of `files`."""

    def __init__(self, revisions: Revisions, files: Sequence[str], cases: Sequence[Case]) -> None:
        self._revisions, self._files = revisions, files
        self._data = {*files, *(at for c in cases for at in (c.fixture.path, *c.fixture.sources))}
        self.is_in_code = any(map(paths.source_language, files))

    def gained(self, pattern: str) -> int:
        """Counts the matches that the pull request adds to code."""
        changed = list(filter(self._is_code, self._revisions.changed_paths))
        before, after = (
            Counter(found for text in _texts(tree, changed) for found in re.findall(pattern, text))
            for tree in (self._revisions.base, self._revisions.head)
        )
        return (after - before).total()

    def mentions(self, name: str) -> int:
        """Counts a name in the prompt's own files."""
        texts = _texts(self._revisions.head, self._files)
        return sum(len(re.findall(rf"\b{name}\b", text)) for text in texts)

    def given(self, *names: str) -> set[str]:
        """Finds the names to which the code that uses the prompt gives a value, as `name=` does."""
        code = "\n".join(self._users())
        gives = r"""\b{}["']?\s*(?::|=(?!=))"""
        return {name for name in names if re.search(gives.format(re.escape(name)), code)}

    def _users(self) -> Iterable[str]:
        head, path = self._revisions.head, self._files[0]
        if self.is_in_code:
            return _texts(head, self._files)
        nearest = sorted(head.source_files, key=lambda at: -len(posixpath.commonprefix([at, path])))
        head.preload(searched := nearest[:_MOST_SEARCHED])
        return (text for text in _texts(head, searched) if posixpath.basename(path) in text)

    def _is_code(self, path: str) -> bool:
        is_other = path.endswith(_OTHER_CODE) and path not in self._data
        return is_other or paths.source_language(path) is not None


def _texts(tree: Tree | None, files: Sequence[str]) -> Iterator[str]:
    for path in files:
        with suppress(InputError):  # only one side has the file
            yield read_text(tree, path) if tree else ""


_SLIP = 0.8  # names this alike differ by a slip of the keys
_NATIVE = "none"  # the syntax of a string whose language fills its holes
_ENGINE_WORDS = r"(?i:format|render|templat|jinja|mustache|handlebars|replace|substitut)"
_NOT_SENT = "so the application may send no document"
_MEND_THE_NAME = "mend the name, or set it as `documentVar`"


def check_document_hole(
    base: PromptSource, head: PromptSource, cases: Sequence[Case], revisions: Revisions
) -> list[str]:
    """Raises InputError where head loses the document's place. Gives the changes to be told."""
    holes = {(base.document_hole(case), head.document_hole(case)): case for case in cases}
    fillers, notes = Fillers(revisions, list(head.prompt.files), cases), []
    for (old, new), case in holes.items():
        if old is None:
            continue
        if new != old:
            notes += _renamed(old, new, _marks(head, case) == _NATIVE, head, fillers)
        elif _marks(head, case) not in (_marks(base, case), _NATIVE):
            if _marks(base, case) == _NATIVE:
                _check_filled(old, head, fillers)
            else:
                _check_braces(old, base, head, fillers)
    return notes


def _renamed(
    old: str, new: str | None, is_native: bool, head: PromptSource, fillers: Fillers
) -> list[str]:
    place = f"`{new}`" if new else "a message of its own"
    note = (
        f"The document moves from `{old}` to {place}. Whether the application puts it there was "
        "not tested."
    )
    if head.options.document_var == (new or SEPARATE):
        return [note]
    if new is None:
        advice = f"put it back, or set `documentVar: {SEPARATE}` if it is a message of its own"
        raise InputError.at(head.prompt.path, f"'{old}' is gone, {_NOT_SENT}; {advice}")
    in_code = fillers.is_in_code
    before, after = _words(old), _words(new)
    if in_code and before <= after:  # such as `text.strip()`
        return []
    # In code, the prompt's own line is one mention.
    if after - before and all(fillers.gained(rf"\b{name}\b") > in_code for name in after - before):
        return []
    given = set() if is_native else fillers.given(old, new)
    if given == {new}:
        return []
    if given == {old}:
        cause = f"'{old}' has become '{new}', but the code still fills '{old}', {_NOT_SENT}"
        raise InputError.at(head.prompt.path, f"{cause}; {_MEND_THE_NAME}")
    is_slip = difflib.SequenceMatcher(None, old.lower(), new.lower()).ratio() >= _SLIP
    if after < before or (not is_slip and (is_document_name(new) or sounds_like_document(new))):
        return [note]
    if in_code and all(fillers.mentions(name) > 1 for name in after - before):
        return [note]  # a variable that the code had already
    cause = f"'{old}' has become '{new}' and no code changes to match, {_NOT_SENT}"
    raise InputError.at(head.prompt.path, f"{cause}; {_MEND_THE_NAME}")


def _marks(source: PromptSource, case: Case) -> str:
    """Names the marks around a variable. Every template engine doubles them."""
    syntax = source.prompt.reading(case.fixture.vars, source.options.document_var).syntax
    return syntax if syntax in ("{x}", "${x}", _NATIVE) else "{{x}}"


def _check_filled(name: str, head: PromptSource, fillers: Fillers) -> None:
    """Refuses a string that has lost its `f` or its backticks, unless new code fills it."""
    is_filled = any(fillers.gained(rf"\b{word}\b") for word in _words(name))
    if not (is_filled or head.options.document_var == name):
        cause = f"the string no longer fills in '{name}', {_NOT_SENT}"
        advice = "mend its quotes, or set that name as `documentVar` if other code fills it"
        raise InputError.at(head.prompt.path, f"{cause}; {advice}")


def _check_braces(name: str, base: PromptSource, head: PromptSource, fillers: Fillers) -> None:
    """Refuses other marks around the variable, unless the code that fills it changes too."""
    filling = rf"(?:\$?\{{+ ?)?\b{re.escape(name)}\b|{_ENGINE_WORDS}"
    is_followed = fillers.gained(filling) > fillers.is_in_code
    is_meant = head.options.document_var != base.options.document_var
    if not (is_meant or base.reference != head.reference or is_followed):
        cause = f"the braces around '{name}' have changed and no code to match, {_NOT_SENT}"
        advice = "mend them, or confirm the edit by adding or removing `documentVar`"
        raise InputError.at(head.prompt.path, f"{cause}; {advice}")


def _words(hole: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", hole))
