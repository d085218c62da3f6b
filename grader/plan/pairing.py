"""Finds each suite's form at base, through renames and edits of the config."""

import dataclasses
import difflib
import operator
import re
from collections.abc import Callable, Sequence

from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.core.references import places
from grader.inputs.files.declared import Declared, expand, renamed
from grader.inputs.files.text import read_text
from grader.inputs.prompts import load_prompt
from grader.inputs.revisions.pair import Revisions

SuitePair = tuple[Declared | None, Declared | None]  # one suite at base and at head
_Test = Callable[[Declared, Declared], bool]
_RENAME_SIMILARITY = 0.5  # git's own threshold


def pair_suites(
    base: Sequence[Declared], head: Sequence[Declared], revisions: Revisions
) -> list[SuitePair]:
    """Pairs head's suites with their base forms, and then lists those that only base has."""

    def moved(old: Declared, new: Declared) -> bool:
        return new.prompt is not None and old.prompt == renamed(new.prompt, revisions.renames)

    def has_id(old: Declared, new: Declared) -> bool:
        """An id on a glob is shared by all its prompts, and names none of them."""
        return new.written.id is not None and new.written.prompt == new.prompt

    def shares_place(old: Declared, new: Declared) -> bool:
        """A composition gains, loses or moves a part."""
        return bool(old.prompt and new.prompt and {*places(old.prompt)} & {*places(new.prompt)})

    def repointed(old: Declared, new: Declared) -> bool:
        """The config now names another file, or git cannot see the rename yet."""
        named = old.written.prompt == old.prompt and new.written.prompt == new.prompt
        return named or _similar(old, new, revisions)

    same_prompt, same_fixtures = _same("prompt", "command"), _same("options.fixtures")
    same_id = _same("written.id")
    rounds: list[list[_Test]] = [
        [same_prompt, same_fixtures, same_id, _same("written.model")],
        [same_prompt, same_fixtures, same_id, _same("written.model.name")],
        [same_prompt, same_fixtures, same_id],
        [same_prompt, same_fixtures],
        [same_prompt],
        [moved, same_fixtures],
        [moved],
        [same_fixtures, same_id, has_id],
        [same_fixtures, shares_place],
        [same_fixtures, repointed, _same_selectors],
        [same_fixtures, repointed],
        [same_id, has_id],
        [shares_place],
    ]
    left, found = list(base), {}
    for tests in rounds:
        for new in head:
            fitting = (old for old in left if all(test(old, new) for test in tests))
            if new not in found and (old := next(fitting, None)):
                found[new] = old
                left.remove(old)
    pairs: list[SuitePair] = [(found.get(new), new) for new in head]
    return pairs + [(old, None) for old in left]


def _same(*attributes: str) -> _Test:
    value = operator.attrgetter(*attributes)
    return lambda old, new: value(old) == value(new)


def unlisted_base(new: Declared, revisions: Revisions) -> Declared | None:
    """Makes a base for a suite that base does not declare, if base has its prompt."""
    if revisions.base is None or new.prompt is None:
        return None
    if any(expand(revisions.base, new.prompt)):  # only the suite is new, with all its fixtures
        return new.with_options(fixtures=None)
    former = renamed(new.prompt, revisions.renames)
    return dataclasses.replace(new, prompt=former) if any(expand(revisions.base, former)) else None


def surviving_prompt(old: Declared, revisions: Revisions) -> str | None:
    """Finds where head keeps the prompt of a suite that it does not declare."""
    if old.prompt is None:
        return None
    new_paths = {before: after for after, before in revisions.renames.items()}
    references = (old.prompt, renamed(old.prompt, new_paths))
    left = (
        reference
        for reference in references
        if all(_is_at_head(at, revisions) for at in places(reference))
    )
    return next(left, None)


def adds_a_file(revisions: Revisions) -> bool:
    """Tells whether head adds a file, to which a prompt may have moved in any form."""
    base, changed = revisions.base, revisions.changed_paths
    return any(base and not base.is_file(path) and revisions.head.is_file(path) for path in changed)


def _is_at_head(reference: str, revisions: Revisions) -> bool:
    path, selector = paths.split_selector(reference)
    if not revisions.head.is_file(path):
        return False
    if is_source_file(path) and not re.fullmatch(r".+\.py#\w+", reference):
        try:  # a word such as "system" is in any source file
            load_prompt(revisions.head, reference)
        except InputError:
            return False
        return True
    name = re.escape(selector.rpartition(".")[2]) if selector else None
    return name is None or bool(re.search(rf"\b{name}\b", read_text(revisions.head, path)))


def _same_selectors(*suites: Declared) -> bool:
    old, new = ([paths.split_selector(at)[1] for at in places(s.prompt or "")] for s in suites)
    return old == new


def _similar(old: Declared, new: Declared, revisions: Revisions) -> bool:
    if not (revisions.base and old.path and new.path) or revisions.head.is_file(old.path):
        return False
    if not _same_selectors(old, new) or not revisions.head.is_file(new.path):
        return False
    words = revisions.base.read(old.path).split(), revisions.head.read(new.path).split()
    matcher = difflib.SequenceMatcher(None, *words)
    return matcher.quick_ratio() >= _RENAME_SIMILARITY and matcher.ratio() >= _RENAME_SIMILARITY
