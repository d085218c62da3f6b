"""Whether the application would still put the document into head's prompt.

mustkeep finds a place for the document in almost any prompt. The application fills the one variable
that it knows, so an edit of that variable can pass here and send no document there.
"""

import difflib
import re
from collections.abc import Sequence
from contextlib import suppress

from grader.core import paths
from grader.core.cases import Case
from grader.core.errors import InputError
from grader.inputs.files.text import read_text
from grader.inputs.prompts.document_var import SEPARATE, is_document_name, sounds_like_document
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.plan.notes import DocumentVarChanged
from grader.plan.variants import PromptVariant

_SLIP = 0.8  # names this alike differ by a slip of the keys
_NATIVE = "none"  # the syntax of a string whose language fills its holes
_NOT_SENT = "so the application may send no document"


def check_document_hole(
    base: PromptVariant, head: PromptVariant, cases: Sequence[Case], revisions: Revisions
) -> list[DocumentVarChanged]:
    """Raises InputError where head loses the document's place. Gives the changes to be told."""
    holes = {(base.document_hole(case), head.document_hole(case)): case for case in cases}
    notes = []
    for (old, new), case in holes.items():
        if old is None:
            continue
        if new != old:
            notes += _renamed(old, new, base, head, revisions)
        elif _marks(head, case) not in (_marks(base, case), _NATIVE):
            if _marks(base, case) == _NATIVE:
                _check_filled(old, head, revisions)
            else:
                _check_braces(old, base, head, revisions)
    return notes


def _renamed(
    old: str, new: str | None, base: PromptVariant, head: PromptVariant, revisions: Revisions
) -> list[DocumentVarChanged]:
    note = DocumentVarChanged(old, new)
    if head.options.document_var == (new or SEPARATE):
        return [note]
    if new is None:
        advice = f"put it back, or set `documentVar: {SEPARATE}` if it is a message of its own"
        raise InputError.at(head.prompt.path, f"'{old}' is gone, {_NOT_SENT}; {advice}")
    in_code = _in_code(head)
    before, after = _words(old), _words(new)
    if in_code and before <= after:  # such as `text.strip()`
        return []
    # In code, the prompt's own line is one mention.
    if after - before and all(_new_mentions(name, revisions) > in_code for name in after - before):
        return []
    is_slip = difflib.SequenceMatcher(None, old.lower(), new.lower()).ratio() >= _SLIP
    if after < before or (not is_slip and (is_document_name(new) or sounds_like_document(new))):
        return [note]
    if in_code and all(
        _mentions(name, head.tree, head.prompt.files) > 1 for name in after - before
    ):
        return [note]  # a variable that the code had already
    cause = f"'{old}' has become '{new}' and no code changes to match, {_NOT_SENT}"
    raise InputError.at(head.prompt.path, f"{cause}; mend the name, or set it as `documentVar`")


def _marks(variant: PromptVariant, case: Case) -> str:
    """Names the marks around a variable. Every template engine doubles them."""
    syntax = variant.prompt.reading(case.fixture.vars, variant.options.document_var).syntax
    return syntax if syntax in ("{x}", "${x}", _NATIVE) else "{{x}}"


def _check_filled(name: str, head: PromptVariant, revisions: Revisions) -> None:
    """Refuses a string that has lost its `f` or its backticks, unless new code fills it."""
    is_filled = any(_new_mentions(word, revisions) > 0 for word in _words(name))
    if not (is_filled or head.options.document_var == name):
        cause = f"the string no longer fills in '{name}', {_NOT_SENT}"
        advice = "mend its quotes, or set that name as `documentVar` if other code fills it"
        raise InputError.at(head.prompt.path, f"{cause}; {advice}")


def _check_braces(
    name: str, base: PromptVariant, head: PromptVariant, revisions: Revisions
) -> None:
    is_meant = head.options.document_var != base.options.document_var
    if not (is_meant or base.reference != head.reference or _changed_code(revisions)):
        cause = f"the braces around '{name}' have changed and no code has, {_NOT_SENT}"
        advice = "mend them, or confirm the edit by adding or removing `documentVar`"
        raise InputError.at(head.prompt.path, f"{cause}; {advice}")


def _in_code(variant: PromptVariant) -> bool:
    return any(map(paths.source_language, variant.prompt.files))


def _words(hole: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", hole))


def _changed_code(revisions: Revisions) -> list[str]:
    return list(filter(paths.source_language, revisions.changed_paths))


def _new_mentions(name: str, revisions: Revisions) -> int:
    changed = _changed_code(revisions)
    return _mentions(name, revisions.head, changed) - _mentions(name, revisions.base, changed)


def _mentions(name: str, tree: Tree | None, files: Sequence[str]) -> int:
    count = 0
    for path in files:
        with suppress(InputError):  # only one side has the file
            count += len(re.findall(rf"\b{name}\b", read_text(tree, path))) if tree else 0
    return count
