"""Reads one suite's files at both revisions into its plan, and refuses what cannot run."""

import dataclasses

from grader.errors import InputError, Problem
from grader.facts import Fixture
from grader.files.fixtures import load_fixtures
from grader.models.chat import is_local
from grader.options import SuiteOptions
from grader.plan import rules
from grader.plan.declared import Declared, with_flags
from grader.plan.detection import compare_prompts, compare_targets
from grader.plan.fixture_changes import cases_of, fixture_changes, pair_fixtures
from grader.plan.suite import Context, SuitePlan
from grader.plan.variants import PromptVariant, TargetVariant, Variant
from grader.report.model import Suite
from grader.revisions.tree import Tree


def plan_suite(
    suite_id: str, old: Declared | None, new: Declared, context: Context, *, dropped: bool = False
) -> SuitePlan:
    """`dropped` is a suite that head no longer declares although its prompt is still there."""
    outline = Suite(id=suite_id, prompt=new.prompt or "")
    head, head_fixtures, base_fixtures = _load(old, new, context, outline, dropped)
    renamed = {each.id for each in head_fixtures} != {each.id for each in base_fixtures}
    pairs = pair_fixtures(
        base_fixtures, head_fixtures, context.revisions.renames if renamed else {}
    )
    governing = old.written if old else rules.for_new_suite(new.written, context.base_config)
    gate_options = with_flags(governing, context.settings, context.revisions)
    metrics = rules.metrics_for(gate_options.metrics, new.options.metrics)
    cases = cases_of(pairs, metrics)
    judge = new.options.judge or gate_options.judge
    plan = SuitePlan(outline, None, head, cases, judge, metrics, new)
    _check(plan, context)

    outline.changes = list(fixture_changes(pairs))
    outline.reasons = ["its fixtures changed"] if outline.changes else []
    if isinstance(head, PromptVariant):
        compare_prompts(plan, head, old, new, context)
    else:
        compare_targets(plan, head, gate_options, context)
    outline.changes += rules.setting_changes(governing, new.written)
    variants = [each for each in (plan.base, head) if each]
    deterministic = all(
        isinstance(each, PromptVariant) and each.model.temperature == 0 for each in variants
    )
    outline.sampling = rules.sampling_for(gate_options, deterministic, context.strict)
    outline.targets = dict(metrics.targets)
    return plan


def _load(
    old: Declared | None, new: Declared, context: Context, outline: Suite, dropped: bool
) -> tuple[Variant, list[Fixture], list[Fixture]]:
    """Head's variant, head's fixtures and base's, or every problem of head's files at once."""
    revisions, problems = context.revisions, list[Problem]()
    fixtures: list[Fixture] = []
    try:
        head = _head_variant(new, context)
        if isinstance(head, PromptVariant):
            context = dataclasses.replace(
                context, not_fixtures=context.not_fixtures | set(head.prompt.files)
            )
    except InputError as error:
        problems += error.problems
    try:
        fixtures = [] if dropped else _head_fixtures(new.options, context)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(problems)
    if old is None or revisions.base is None:
        return head, fixtures, fixtures
    try:
        return head, fixtures, _fixtures(revisions.base, old.options, context)
    except InputError as error:
        outline.warnings.append(
            f"The base's fixtures cannot be read ({error.problems[0]}), so removed facts are "
            "not known."
        )
        return head, fixtures, []


def _head_variant(new: Declared, context: Context) -> Variant:
    settings, revisions = context.settings, context.revisions
    if new.prompt:
        return PromptVariant.load(revisions.head, new.prompt, new.options)
    return TargetVariant(
        kind="url" if settings.target_url else "command",
        address=settings.target_url or settings.target_command or "",
        tree=revisions.head,
        folder=revisions.folder,
        revision=revisions.head_identity,
    )


def _fixtures(tree: Tree, options: SuiteOptions, context: Context) -> list[Fixture]:
    if options.fixtures is None:
        return []
    language = options.language or "en"
    return load_fixtures(tree, options.fixtures, exclude=context.not_fixtures, language=language)


def _head_fixtures(options: SuiteOptions, context: Context) -> list[Fixture]:
    if options.fixtures is None:
        cause = "no fixtures are named; set `fixtures` to their folder, or pass --fixtures"
        raise InputError.at(context.config_file, cause)
    fixtures = _fixtures(context.revisions.head, options, context)
    base = context.revisions.base
    if not fixtures and not (base and _fixtures(base, options, context)):
        where = " at base or at head" if base else ""
        raise InputError.at(options.fixtures or ".", f"no fixture file is there{where}")
    return fixtures


def _check(plan: SuitePlan, context: Context) -> None:
    """Refuses a suite that lacks a model or a judge, and drops a judge that it does not need."""
    name, causes = plan.outline.id, []
    if isinstance(plan.head, PromptVariant) and not plan.head.model.name:
        causes.append(f"suite {name} has no model; set `model`, or pass --model")
    judged = [each for each in ("faithfulness", "coherence") if each in plan.metrics.targets]
    judged += [each.label for case in plan.cases for each in case.checks if each.needs_judge]
    if not judged:
        plan.judge = None
    elif plan.judge is None:
        causes.append(f"suite {name} needs a judge for '{judged[0]}'; set `judge`, or pass --judge")
    elif "coherence" in plan.metrics.targets and is_local(plan.judge):
        causes.append("the local judge cannot rate coherence; name an API judge or drop the metric")
    if causes:
        raise InputError(Problem(context.config_file, cause) for cause in causes)
