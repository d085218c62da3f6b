"""Change detection: gives a suite its base, and decides whether it must run."""

import dataclasses
import time
from collections.abc import Iterator, Sequence

from grader.core import limits, paths
from grader.core.english import listed
from grader.core.errors import InputError, Problem
from grader.core.hashing import digest, short_digest
from grader.core.options import SuiteOptions
from grader.models.web import public_address
from grader.plan import coverage, edit
from grader.plan.cases import Case, checks_of
from grader.plan.declared import Declared
from grader.plan.suite import Context, SuitePlan
from grader.plan.variants import PromptVariant, TargetVariant


def compare_prompts(
    plan: SuitePlan, head: PromptVariant, old: Declared | None, context: Context
) -> None:
    outline, new = plan.outline, plan.declared
    plan.sent, problems = _sent(head, plan.cases)
    if problems:
        raise InputError(problems)
    outline.prompt_hash = head.hash(plan.cases)
    outline.warnings += head.prompt.warnings
    outline.files = [*head.files(plan.cases), context.config_file]
    plan.fingerprint = _fingerprint(plan, digest(list(plan.sent.values())))
    base, base_sent = _base_variant(plan, head, old, context)
    plan.base = base
    edits = edit.file_edits(base, head, plan.cases)
    outline.diff = "".join(edit.unified_diff(each.path, each.base, each.head) for each in edits)
    if edits:
        outline.changed_file, outline.changed_line = (
            edits[0].path,
            edit.first_changed_line(edits[0]),
        )
    else:
        covered = head.lines(plan.cases).covered
        outline.changed_file = covered[0].path if covered else head.prompt.path
        outline.changed_line = covered[0].first if covered else None
    coverage.describe(outline, base, head, plan.cases)
    if old is None or base is None:
        outline.state, outline.reasons = "new", ["it has no base"]
        return
    outline.base_prompt = old.prompt if old.prompt != new.prompt else None
    outline.warnings += _hidden_by_flags(old, new, base, head)
    if base_sent != plan.sent:
        parameters = edit.parameter_edits(base.model, head.model).values()
        causes = [*(f"{each.path} changed" for each in edits), *parameters]
        outline.reasons = [*(causes or ["its variables changed"]), *outline.reasons]
    if not outline.reasons:
        outline.state = "unchanged"


def _base_variant(
    plan: SuitePlan, head: PromptVariant, old: Declared | None, context: Context
) -> tuple[PromptVariant | None, dict[Case, str]]:
    """With what it sends. A document that it cannot take costs only that document its base."""
    if not (old and old.prompt and context.base):
        return None, {}
    try:
        base = context.base.variant(old.prompt, old.options)
    except InputError as error:
        plan.outline.warnings.append(no_base_warning(str(error.problems[0])))
        return None, {}
    if not base.model.name:  # it was given by a flag that head's files now replace
        model = dataclasses.replace(old.options.model, name=head.model.name)
        base = dataclasses.replace(base, options=dataclasses.replace(old.options, model=model))
    sent, problems = _sent(base, plan.cases)
    if problems and not sent and context.settings.document_var:  # the flag has head's name for it
        options = dataclasses.replace(base.options, document_var=old.written.document_var)
        base = dataclasses.replace(base, options=options)
        sent, problems = _sent(base, plan.cases)
    if problems:
        plan.baseless = {case for case in plan.cases if case not in sent}
        names = listed((case.fixture.id for case in plan.cases if case not in sent), most=3)
        cause = f"on {names}: {problems[0]}" if sent else str(problems[0])
        plan.outline.warnings.append(no_base_warning(cause))
    return (base if sent or not problems else None), sent


def no_base_warning(cause: str) -> str:
    return f"The base cannot run ({cause.rstrip('.')}), so head is checked as if it were new."


def _sent(variant: PromptVariant, cases: Sequence[Case]) -> tuple[dict[Case, str], list[Problem]]:
    """A hash of each request that can be made, and why the others cannot."""
    hashes, problems, wasted = {}, list[Problem](), 0.0
    for case in cases:
        start = time.monotonic()
        try:
            hashes[case] = short_digest(variant.request(case))
        except InputError as error:
            problems += error.problems
            # A template that runs into its time limit would do so for every document.
            if (wasted := wasted + time.monotonic() - start) > limits.MAX_TEMPLATE_SECONDS:
                break
    return hashes, problems


def _fingerprint(plan: SuitePlan, summariser: str) -> str:
    fixtures = [
        (case.fixture.text, [(c.label, c.role, c.sought()) for c in checks_of(case.fixture)])
        for case in plan.cases
    ]
    options = [(c.fact.negation, c.fact.min_rate) for e in plan.cases for c in e.checks if c.fact]
    return digest(summariser, fixtures, options, plan.metrics, plan.judge)


def _hidden_by_flags(
    old: Declared, new: Declared, base: PromptVariant, head: PromptVariant
) -> Iterator[str]:
    in_files = old.written.model.over(base.prompt.model), new.written.model.over(head.prompt.model)
    tested = edit.parameter_edits(base.model, head.model)
    for name, change in edit.parameter_edits(*in_files).items():
        if name not in tested:
            yield (
                f"The files change {change}, but a flag or input sets it for both sides, so that "
                "change was not tested."
            )


def compare_targets(
    plan: SuitePlan, head: TargetVariant, gate_options: SuiteOptions, context: Context
) -> None:
    outline, settings, revisions = plan.outline, context.settings, context.revisions
    outline.prompt = public_address(head.address) if head.kind == "url" else head.address
    # With no paths at base it always runs, and head cannot narrow that for itself.
    watch = {*gate_options.watch, *plan.declared.options.watch} if gate_options.watch else set()
    base = revisions.base
    touched = [
        path
        for path in (revisions.changed_paths if base else [])
        if not watch or any(paths.matches(pattern, path) for pattern in watch)
    ]
    outline.prompt_hash = short_digest(outline.prompt, head.revision)
    plan.sent = dict.fromkeys(plan.cases, short_digest(outline.prompt))
    plan.fingerprint = _fingerprint(plan, revisions.content_hash(touched))
    address = settings.base_target_url if head.kind == "url" else head.address
    if base and address:
        revision = base.commit or ""
        plan.base = dataclasses.replace(head, address=address, tree=base, revision=revision)
    for pattern in sorted(watch):
        if not any(tree and tree.glob(pattern) for tree in (revisions.head, base)):
            raise InputError.at(pattern, "this watch path matches no file at base or at head")
    if not watch or base is None:
        outline.reasons.insert(0, "a target with no watch paths always runs")
    elif touched:
        outline.reasons.insert(0, f"{touched[0]} changed")
    outline.state = "unchanged" if not outline.reasons else "changed" if plan.base else "new"
