"""What a pull request does to a prompt: why its suite runs, and what no request shows."""

from grader.core.results import Edit, Uncovered, Untested
from grader.core.text import fold
from grader.prompts.template import SEPARATE, is_document_name, sounds_like_document
from grader.sources import edit
from grader.sources.accounts import Account, first_edited
from grader.sources.edit import ParameterChange, parameter_edits
from grader.sources.prompt import PromptSource
from grader.sources.source import Baseline


def compare_prompts(head: PromptSource, baseline: Baseline) -> Edit:
    cases, context = baseline.cases, head.context
    base = baseline.base if isinstance(baseline.base, PromptSource) else None
    edits = edit.file_edits(base, head, cases)
    changed_file, changed_line = first_edited(edits, head, cases)
    holes = dict.fromkeys(map(head.document_hole, cases))
    guessed = [hole for hole in holes if _is_guess(head, hole)]
    reasons = [] if baseline.base else ["it has no base"]
    warnings, settings, untested = list(map(str, head.prompt.warnings)), {}, []
    if base and baseline.differs:
        parameters = parameter_edits(base.model, head.model).values()
        reasons = [*(f"{file.path} changed" for file in edits), *map(str, parameters)]
        reasons = reasons or ["its variables changed"]
    if base and baseline.shared:
        untested = Account(base, head, baseline.shared).untested()
        settings = _untested_settings(base, head)
        warnings += _followed_settings(head)
    if settings:  # whose very line the reach in code may have
        place = Untested(path=changed_file, line=changed_line or 1)
        place = untested.pop(0) if untested and not edits else place
        untested += (place.replace(reason=reason) for reason in settings.values())
    return Edit(
        prompt=head.reference,
        base_prompt=base.reference if base and base.reference != head.reference else None,
        reasons=reasons,
        warnings=warnings,
        files=[*head.files(cases), context.config_file],
        prompt_hash=head.version(cases),
        diff="".join(edit.unified_diff(file.path, file.base, file.head) for file in edits),
        changed_file=changed_file,
        changed_line=changed_line,
        document_var=next(iter(guessed or holes)) or SEPARATE if holes else None,
        document_var_guessed=bool(guessed),
        uncovered=[
            Uncovered(
                path=path,
                line=first,
                last_line=last,
                edited=any(at.path == path and first <= at.line <= last for at in untested),
            )
            for path, first, last in head.lines(cases).uncovered
        ],
        untested_settings=list(settings),
        untested=untested,
    )


def _is_guess(source: PromptSource, hole: str | None) -> bool:
    """Tells whether the hole took the document only because no other was left."""
    if hole is None or source.options.document_var:
        return False
    return not (is_document_name(hole) or sounds_like_document(hole))


def _followed_settings(head: PromptSource) -> list[str]:
    return [
        f"The prompt changes {change}, and that is what was tested. Remove the old value from the "
        "config or the workflow, as it overrides the prompt's in later runs."
        for change in parameter_edits(head.stated_model, head.model).values()
    ]


def _untested_settings(base: PromptSource, head: PromptSource) -> dict[str, str]:
    """Gives the reason by the name of each setting that head changes and no request shows."""
    old, new = base.suite.written.model, head.suite.written.model
    tested = parameter_edits(base.model, head.model)
    written = parameter_edits(old.over(base.prompt.model), new.over(head.prompt.model))
    reasons = {
        name: f"The files change {change}, but a flag or input sets it for both sides."
        for name, change in written.items()
        if name not in tested
    }
    for name, change in parameter_edits(base.prompt.model, head.prompt.model).items():
        has_moved = change.after is None and name not in old.settings()  # into the config
        if name in new.settings() and tested.get(name) != change and not has_moved:
            reasons[name] = f"The prompt changes {change}, but the config's `model` overrides it."
    names = {fold(name): name for name in (*base.prompt.unsent, *head.prompt.unsent)}
    before, after = ({fold(k): v for k, v in side.prompt.unsent.items()} for side in (base, head))
    for key, name in names.items():
        if before.get(key) != after.get(key):
            change = ParameterChange(name, before.get(key), after.get(key))
            reasons[name] = f"The prompt changes {change}, which mustkeep does not send."
    return reasons
