"""Reads one suite's files at both revisions into its plan, and refuses what cannot run."""

import contextlib
import posixpath
from dataclasses import replace

from grader.core.cases import Case
from grader.core.chat import is_local
from grader.core.errors import InputError, Problem
from grader.core.facts import Fixture
from grader.core.notes import Note
from grader.inputs.files.config_records import SuiteOptions
from grader.plan import rules
from grader.plan.declared import Declared, with_flags
from grader.plan.fixture_changes import cases_of, fixture_changes, pair_fixtures
from grader.plan.notes import BaseFixturesUnread, FixturesChanged
from grader.plan.prompt_changes import compare_prompts
from grader.plan.side import Side
from grader.plan.suite import Planning, SuitePlan
from grader.plan.target_changes import compare_targets, head_target, with_former_command
from grader.plan.variants import Variant


def plan_suite(
    suite_id: str, old: Declared | None, new: Declared, context: Planning, *, dropped: bool = False
) -> SuitePlan:
    """Plans one suite. It is `dropped` if head has its prompt but does not declare it."""
    head, fixtures = _load_head(new, context, dropped)
    warnings: list[Note] = []
    try:
        earlier = _base_fixtures(old or new, fixtures, context)
    except InputError as error:
        earlier, warnings = [], [BaseFixturesUnread(error.problems[0])]
    renamed = {each.id for each in fixtures} != {each.id for each in earlier}
    if (answer := (old or new).options.answer) != new.options.answer:
        both = answer, new.options.answer
        earlier = [replace(each, answer=both) for each in earlier]
        fixtures = [replace(each, answer=both) for each in fixtures]
    pairs = pair_fixtures(earlier, fixtures, context.revisions.renames if renamed else {})
    base_config = (context.base or context.head).config
    governing = old.written if old else rules.for_new_suite(new.written, base_config)
    gate_options = with_flags(governing, context.settings, context.revisions)
    metrics = rules.metrics_for(gate_options.metrics, new.options.metrics)
    compares = not context.strict and gate_options.gate != "strict"
    changes = list(fixture_changes(pairs))
    plan = SuitePlan(
        id=suite_id,
        prompt=new.prompt or "",
        declared=new,
        head=head,
        cases=cases_of(pairs, metrics, removed_facts=old is not None, removed_key_facts=compares),
        judge=gate_options.judge or new.options.judge,
        metrics=metrics,
        # Striking a suite out cannot lose a fact; only an edit to its summariser can.
        reasons=[FixturesChanged()] if changes and not dropped else [],
        changes=[*changes, *rules.setting_changes(governing, new.written)],
        warnings=warnings,
    )
    plan = _with_models_checked(plan, context)
    if head.prompted:
        plan = compare_prompts(plan, head.prompted, old, context)
        plan = with_former_command(plan, old, context)
    else:
        plan = compare_targets(plan, old, gate_options, context)
    plan = _without_idle_documents(plan)
    deterministic = all(each.model.temperature == 0 for each in (plan.base, head) if each)
    return replace(plan, sampling=rules.sampling_for(gate_options, deterministic, context.strict))


def _without_idle_documents(plan: SuitePlan) -> SuitePlan:
    """Drops base's form of an edited document where it could show nothing new."""

    def questions(case: Case) -> list[str]:
        sides = filter(None, (plan.base_for(case), plan.head))
        return [each.question(each.request(case)) for each in sides]

    def is_idle(case: Case) -> bool:
        if not case.removed or any(check.change for check in case.checks):
            return False
        asked, text = questions(case), case.fixture.text
        twins = (each for each in plan.cases if not each.removed and each.fixture.text == text)
        return len(set(asked)) == 1 or asked in map(questions, twins)

    return replace(plan, cases=[case for case in plan.cases if not is_idle(case)])


def _load_head(new: Declared, context: Planning, dropped: bool) -> tuple[Variant, list[Fixture]]:
    """Loads head's variant and fixtures, or raises every problem of both at once."""
    problems: list[Problem] = []
    try:
        variant = _head_variant(new, context)
    except InputError as error:
        problems += error.problems
    try:
        fixtures = [] if dropped else _head_fixtures(new.options, context)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(problems)
    return variant, fixtures


def _head_variant(new: Declared, context: Planning) -> Variant:
    if new.prompt:
        return context.head.variant(new.prompt, new.options)
    return head_target(new, context)


def _head_fixtures(options: SuiteOptions, context: Planning) -> list[Fixture]:
    if options.fixtures is None:
        cause = "no fixtures are named; set `fixtures` to their folder, or pass --fixtures"
        raise InputError.at(context.config_file, cause)
    place, base = (options.fixtures, options), context.base
    fixtures = context.head.fixtures(*place)
    if not fixtures and not (base and base.fixtures(*place)):
        where = " at base or at head" if base else ""
        raise InputError.at(options.fixtures or ".", f"no fixture file is there{where}")
    return fixtures


def _base_fixtures(suite: Declared, at_head: list[Fixture], context: Planning) -> list[Fixture]:
    base, options = context.base, suite.options
    if base is None:
        return at_head
    fixtures = base.fixtures(options.fixtures, options)
    if fixtures or not (options.fixtures and context.settings.fixtures):
        return fixtures
    return _moved_fixtures(base, suite, at_head, context)


def _moved_fixtures(
    base: Side, suite: Declared, at_head: list[Fixture], context: Planning
) -> list[Fixture]:
    """Finds base's fixtures where a flag names them by the place that they moved to."""
    renames = context.revisions.renames
    files = (path for each in at_head for path in (each.path, *each.sources) if path in renames)
    folders = [posixpath.dirname(renames[path]) for path in files if path]
    for place in (suite.written.fixtures, posixpath.commonpath(folders) if folders else None):
        with contextlib.suppress(InputError):  # a guess that finds other files is no finding
            if fixtures := base.fixtures(place, suite.options):
                return fixtures
    return []


def _with_models_checked(plan: SuitePlan, context: Planning) -> SuitePlan:
    """Refuses a suite that lacks a model or a judge, and drops a judge that it does not need."""
    name, causes = plan.id, []
    if plan.head.prompted and not plan.head.model.name:
        causes.append(f"suite {name} has no model; set `model`, or pass --model")
    judged = [each for each in ("faithfulness", "coherence") if each in plan.metrics.targets]
    judged += [each.label for case in plan.cases for each in case.checks if each.needs_judge]
    if judged and plan.judge is None:
        causes.append(f"suite {name} needs a judge for '{judged[0]}'; set `judge`, or pass --judge")
    elif "coherence" in plan.metrics.targets and is_local(plan.judge or ""):
        causes.append("the local judge cannot rate coherence; name an API judge or drop the metric")
    if causes:
        raise InputError(Problem(context.config_file, cause) for cause in causes)
    return plan if judged else replace(plan, judge=None)
