"""Whether the application would still put the document into head's prompt.

mustkeep finds a place for the document in almost any prompt. The application fills the one variable
that it knows, so an edit of that variable can pass here and send no document there.
"""

import difflib
import re
from collections.abc import Sequence

from grader.core.cases import Case
from grader.core.errors import InputError
from grader.inputs.prompts.document_var import SEPARATE, is_document_name, sounds_like_document
from grader.inputs.revisions.pair import Revisions
from grader.sources.fillers import Fillers
from grader.sources.prompt import PromptSource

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
