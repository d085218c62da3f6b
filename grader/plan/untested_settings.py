"""Finds the settings that head changes and that no request of the test shows."""

from collections.abc import Iterator

from grader.core.spelling import fold
from grader.plan.declared import Declared
from grader.plan.edit import parameter_edits
from grader.plan.notes import HiddenByConfig, HiddenByFlag, NeverSent, ParameterChanged, Untested
from grader.plan.variants import PromptVariant


def untested_settings(
    old: Declared, new: Declared, base: PromptVariant, head: PromptVariant
) -> Iterator[Untested]:
    in_files = old.written.model.over(base.prompt.model), new.written.model.over(head.prompt.model)
    tested, written = parameter_edits(base.model, head.model), parameter_edits(*in_files)
    for name, change in written.items():
        if name not in tested:
            yield HiddenByFlag(change)
    before, after = old.written.model.settings(), new.written.model.settings()
    for name, change in parameter_edits(base.prompt.model, head.prompt.model).items():
        has_moved = change.after is None and name not in before  # into the config
        if name in after and written.get(name) != change and not has_moved:
            yield HiddenByConfig(change)
    yield from map(NeverSent, _unsent_edits(base, head))


def _unsent_edits(base: PromptVariant, head: PromptVariant) -> Iterator[ParameterChanged]:
    names = {fold(name): name for name in (*base.prompt.unsent, *head.prompt.unsent)}
    before, after = ({fold(k): v for k, v in each.prompt.unsent.items()} for each in (base, head))
    for key, name in names.items():
        if before.get(key) != after.get(key):
            yield ParameterChanged(name, before.get(key), after.get(key))
