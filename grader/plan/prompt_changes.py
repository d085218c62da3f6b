"""Gives the suite of a prompt its base, and decides whether it must run."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.core import limits
from grader.core.cases import Case
from grader.core.errors import InputError, Problem
from grader.core.hashing import digest, stored_digest
from grader.core.notes import NoBase, Note
from grader.plan import edit
from grader.plan.coverage import with_coverage
from grader.plan.declared import Declared
from grader.plan.document_hole import check_document_hole
from grader.plan.notes import FileChanged, NewSuite, VariablesChanged
from grader.plan.suite import Planning, SuitePlan
from grader.plan.untested_settings import untested_settings
from grader.plan.variants import PromptVariant


class _Base(NamedTuple):
    variant: PromptVariant | None
    sent: dict[Case, str]
    trouble: NoBase | None = None


def compare_prompts(
    plan: SuitePlan, head: PromptVariant, old: Declared | None, context: Planning
) -> SuitePlan:
    cases, new = plan.cases, plan.declared
    sent, problems = _sent(head, cases)
    if problems:
        raise InputError(problems)
    base, base_sent, trouble = _base(old, head, cases, context)
    edits = edit.file_edits(base, head, cases)
    changed_file, changed_line = _place_to_annotate(edits, head, cases)
    plan = replace(
        with_coverage(plan, base, head, cases),
        base=base,
        baseless=frozenset(case for case in cases if base and case not in base_sent),
        sent={case: stored_digest(head.request(case)) for case in cases},
        summariser_hash=digest(list(sent.values())),
        prompt_hash=head.hash(cases),
        files=[*head.files(cases), context.config_file],
        warnings=[*plan.warnings, *head.prompt.warnings, *filter(None, [trouble])],
        diff="".join(edit.unified_diff(each.path, each.base, each.head) for each in edits),
        changed_file=changed_file,
        changed_line=changed_line,
    )
    if old is None or base is None:
        return replace(plan, state="new", reasons=[NewSuite()])
    compared = [case for case in cases if case in base_sent] if edits or base_sent != sent else []
    moves = check_document_hole(base, head, compared, context.revisions)
    reasons: list[Note] = []
    if base_sent != sent:
        parameters = edit.parameter_edits(base.model, head.model).values()
        reasons = [*(FileChanged(each.path) for each in edits), *parameters] or [VariablesChanged()]
    untested = list(untested_settings(old, new, base, head))
    return replace(
        plan,
        base_prompt=old.prompt if old.prompt != new.prompt else None,
        warnings=[*plan.warnings, *moves, *untested],
        untested_settings=list(dict.fromkeys(each.change.name for each in untested)),
        reasons=[*reasons, *plan.reasons],
        state="changed" if reasons or plan.reasons else "unchanged",
    )


def _place_to_annotate(
    edits: Sequence[edit.FileEdit], head: PromptVariant, cases: Sequence[Case]
) -> tuple[str, int | None]:
    if edits:
        return edits[0].path, edit.first_changed_line(edits[0])
    covered = head.lines(cases).covered
    return (covered[0].path, covered[0].first) if covered else (head.prompt.path, None)


def _base(
    old: Declared | None, head: PromptVariant, cases: Sequence[Case], context: Planning
) -> _Base:
    """Loads base's prompt. A document that it cannot take costs only that document its base."""
    if not (old and old.prompt and context.base):
        return _Base(None, {})
    try:
        base = context.base.variant(old.prompt, old.options)
    except InputError as error:
        return _Base(None, {}, NoBase(str(error.problems[0])))
    if not base.model.name:  # it was given by a flag that head's files now replace
        model = replace(old.options.model, name=head.model.name)
        base = replace(base, options=replace(old.options, model=model))
    sent, problems = _sent(base, cases)
    if problems and not sent and context.settings.document_var:  # the flag has head's name for it
        base = replace(base, options=replace(base.options, document_var=old.written.document_var))
        sent, problems = _sent(base, cases)
    if not problems:
        return _Base(base, sent)
    refused = [case.fixture.id for case in cases if case not in sent] if sent else []
    return _Base(base if sent else None, sent, NoBase(str(problems[0]), refused))


def _sent(variant: PromptVariant, cases: Sequence[Case]) -> tuple[dict[Case, str], list[Problem]]:
    """Hashes each request that can be made, and gives the problems of the others."""
    hashes, problems, wasted = {}, list[Problem](), 0.0
    for case in cases:
        start = time.monotonic()
        try:
            hashes[case] = digest(variant.request(case))
        except InputError as error:
            problems += error.problems
            # A template that runs into its time limit would do so for every document.
            if (wasted := wasted + time.monotonic() - start) > limits.MAX_TEMPLATE_SECONDS:
                break
    return hashes, problems
