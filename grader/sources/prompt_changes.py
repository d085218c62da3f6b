"""What a pull request does to a prompt: why its suite runs, and what no request shows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from grader.config.text import read_text
from grader.core.results import Case, Edit, Uncovered
from grader.core.text import fold
from grader.prompts.template import SEPARATE, is_document_name, sounds_like_document
from grader.sources import edit
from grader.sources.document_hole import check_document_hole
from grader.sources.edit import ParameterChange, parameter_edits
from grader.sources.prompt import PromptSource
from grader.sources.source import Baseline


def compare_prompts(head: PromptSource, baseline: Baseline) -> Edit:
    cases, context = baseline.cases, head.context
    base = baseline.base if isinstance(baseline.base, PromptSource) else None
    edits = edit.file_edits(base, head, cases)
    changed_file, changed_line = _place_to_annotate(edits, head, cases)
    holes = dict.fromkeys(map(head.document_hole, cases))
    guessed = [hole for hole in holes if _is_guess(head, hole)]
    reasons = [] if baseline.base else ["it has no base"]
    warnings, untested = list(map(str, head.prompt.warnings)), {}
    if base and baseline.differs:
        parameters = parameter_edits(base.model, head.model).values()
        reasons = [*(f"{file.path} changed" for file in edits), *map(str, parameters)]
        reasons = reasons or ["its variables changed"]
    if base:
        compared = baseline.shared if edits or baseline.differs else []
        warnings += check_document_hole(base, head, compared, context.revisions)
        untested = _untested_settings(base, head)
    return Edit(
        prompt=head.reference,
        base_prompt=base.reference if base and base.reference != head.reference else None,
        reasons=reasons,
        warnings=[*warnings, *untested.values()],
        files=[*head.files(cases), context.config_file],
        prompt_hash=head.version(cases),
        diff="".join(edit.unified_diff(file.path, file.base, file.head) for file in edits),
        changed_file=changed_file,
        changed_line=changed_line,
        document_var=next(iter(guessed or holes)) or SEPARATE if holes else None,
        document_var_guessed=bool(guessed),
        uncovered=_uncovered(base, head, cases),
        untested_settings=list(untested),
    )


def _place_to_annotate(
    edits: Sequence[edit.FileEdit], head: PromptSource, cases: Sequence[Case]
) -> tuple[str, int | None]:
    if edits:
        return edits[0].path, edit.first_changed_line(edits[0])
    covered = head.lines(cases).covered
    return (covered[0].path, covered[0].first) if covered else (head.prompt.path, None)


def _is_guess(source: PromptSource, hole: str | None) -> bool:
    """Tells whether the hole took the document only because no other was left."""
    if hole is None or source.options.document_var:
        return False
    return not (is_document_name(hole) or sounds_like_document(hole))


def _uncovered(
    base: PromptSource | None, head: PromptSource, cases: Sequence[Case]
) -> list[Uncovered]:
    now = list(_unsent_text(head, cases))
    before = list(_unsent_text(base, cases)) if base else now
    earlier, left = Counter(text for _, text in before), Counter(text for _, text in now)
    places = [at.replace(edited=earlier[text] < left[text]) for at, text in now]
    if not any(place.edited for place in places):
        gone = (place for place, text in before if left[text] < earlier[text])
        places += (place.replace(removed=True) for place in gone)
    return places


def _unsent_text(source: PromptSource, cases: Sequence[Case]) -> Iterator[tuple[Uncovered, str]]:
    """Yields each place that only running the code would show, with its words."""
    for path, first, last in source.lines(cases).uncovered:
        lines = read_text(source.tree, path).split("\n")[first - 1 : last]
        yield Uncovered(path=path, line=first, last_line=last), " ".join(" ".join(lines).split())


def _untested_settings(base: PromptSource, head: PromptSource) -> dict[str, str]:
    """Gives a warning by the name of each setting that head changes and no request shows."""
    old, new = base.suite.written.model, head.suite.written.model
    tested = parameter_edits(base.model, head.model)
    written = parameter_edits(old.over(base.prompt.model), new.over(head.prompt.model))
    warnings = {
        name: f"The files change {change}, but a flag or input sets it for both sides, so that "
        "change was not tested."
        for name, change in written.items()
        if name not in tested
    }
    for name, change in parameter_edits(base.prompt.model, head.prompt.model).items():
        has_moved = change.after is None and name not in old.settings()  # into the config
        if name in new.settings() and written.get(name) != change and not has_moved:
            warnings[name] = (
                f"The prompt changes {change}, but the config's `model` overrides it, so that "
                "change was not tested. Remove it from the config to test it."
            )
    names = {fold(name): name for name in (*base.prompt.unsent, *head.prompt.unsent)}
    before, after = ({fold(k): v for k, v in side.prompt.unsent.items()} for side in (base, head))
    for key, name in names.items():
        if before.get(key) != after.get(key):
            change = ParameterChange(name, before.get(key), after.get(key))
            warnings[name] = (
                f"The prompt changes {change}, which mustkeep does not send, so that change was "
                "not tested. A suite that runs the application would test it."
            )
    return warnings
