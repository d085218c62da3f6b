"""The branches of a prompt that its suite's `vars` do not take, and those that are edited."""

import difflib
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from grader.core.errors import InputError
from grader.core.facts import Fixture
from grader.core.results import Case
from grader.sources.prompt import PromptSource

_MOST_TRIED = 200
_MOST_RUN = 8
_MOST_AT_ONCE = 3  # as for a branch within a branch, or `a and b`
_DOCUMENT = "\ue000"  # a private-use character, which no prompt has

Variables = Mapping[str, object]


class Branches(NamedTuple):
    """Values for the variables that conditions test."""

    edited: Sequence[Variables] = ()  # each shows a part of the edit that none before it does
    known: Sequence[Variables] = ()  # all whose requests are equal, or differ as those do


def with_variables(case: Case, variables: Variables) -> Case:
    """Gives the document as another case, which takes another branch."""
    if not variables:
        return case
    said = ", ".join(f"{name}: {str(value).lower()}" for name, value in variables.items())

    def varied(fixture: Fixture) -> Fixture:
        return replace(fixture, id=f"{fixture.id} ({said})", vars={**fixture.vars, **variables})

    # A least rate was set for the suite's own branch. Here only base's rate is asked for.
    checks = (replace(at, fact=at.fact and replace(at.fact, min_rate=None)) for at in case.checks)
    teacher = case.learns_from and varied(case.learns_from)
    return replace(case, fixture=varied(case.fixture), checks=tuple(checks), learns_from=teacher)


@functools.lru_cache(maxsize=1)  # the plan asks for the cases, and then for the account
def find_branches(base: PromptSource, head: PromptSource, case: Case) -> Branches:
    edited: list[Variables] = []
    known: list[Variables] = []
    shown: set[tuple[str, str]] = set()
    for wanted in itertools.islice(_settings(base, head, case), _MOST_TRIED):
        with suppress(InputError):  # a value that does not fit leaves its branch untested
            variables = _completed(wanted, (base, head), case)
            changes = _changes(*(sent_by(side, case, variables) for side in (base, head)))
            if variables and not changes <= shown:
                if len(edited) == _MOST_RUN:
                    continue
                edited.append(variables)
            shown |= changes
            known.append(variables)
    return Branches(edited, known)


def sent_by(source: PromptSource, case: Case, variables: Variables) -> str:
    messages = source.messages(with_variables(case, variables).with_text(_DOCUMENT))
    return "\n".join(f"{message.role}: {message.content}" for message in messages)


def renamed(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Pairs the names that only head has with those that only base has, in their order."""
    added = [name for name in new if name not in old]
    return dict(zip(added, (name for name in old if name not in new), strict=False))


def _settings(base: PromptSource, head: PromptSource, case: Case) -> Iterator[Variables]:
    """Yields the suite's own values, and then other ones for one variable, for two, and so on."""
    old, new = (side.choices(case) for side in (base, head))
    former = renamed(list(old), list(new))
    options = []
    for name in dict.fromkeys([*new, *(name for name in old if name not in former.values())]):
        names = dict.fromkeys([name, former.get(name, name)])
        values = {
            repr(value): value for at in names for value in (*new.get(at, ()), *old.get(at, ()))
        }
        options.append([dict.fromkeys(names, value) for value in values.values()])
    for count in range(_MOST_AT_ONCE + 1):
        for chosen in itertools.combinations(options, count):
            for parts in itertools.product(*chosen):
                yield {name: value for part in parts for name, value in part.items()}


def _completed(variables: Variables, sides: Sequence[PromptSource], case: Case) -> Variables:
    """Lets a variable that only this branch prints stand for itself."""
    if not variables:
        return variables
    changed = with_variables(case, variables)
    old, new = ([*side.needed(changed, side.document_hole(case))] for side in sides)
    names = {name: name for name in (*old, *new)} | renamed(old, new)
    return {**{name: f"[{word}]" for name, word in names.items()}, **variables}


def _changes(before: str, after: str) -> set[tuple[str, str]]:
    if before == after:
        return set()
    old, new = before.split(), after.split()
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    changes = ((" ".join(old[i:j]), " ".join(new[k:m])) for _, i, j, k, m in steps)
    return {change for change in changes if change[0] != change[1]}
