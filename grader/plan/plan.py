"""The plan of a whole run. Making it calls no model, and reports every problem at once."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from grader.core import limits
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.hashing import short_digest
from grader.core.options import Config
from grader.core.settings import Settings
from grader.gate.rows import BLOCKING_ROLES
from grader.inputs.prompts.code import is_source_file
from grader.inputs.revisions.pair import Revisions
from grader.plan import declared, pairing, rules
from grader.plan.declared import Declared
from grader.plan.detection import no_base_warning
from grader.plan.loading import plan_suite
from grader.plan.side import base_side, head_side
from grader.plan.suite import Context, SuitePlan
from grader.plan.unguarded import Unguarded, find_unguarded
from grader.report.model import Suite, SuiteChange

_USUAL_CONFIG = "mustkeep.yml"


@dataclass
class Plan:
    suites: list[SuitePlan] = field(default_factory=list)
    settled: list[Suite] = field(default_factory=list)  # that end with no sample, as a deleted one
    changes: list[SuiteChange] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unguarded: Unguarded = field(default_factory=Unguarded)

    @property
    def running(self) -> list[SuitePlan]:
        return [suite for suite in self.suites if suite.runs]

    @property
    def fingerprint(self) -> str:
        """Names what head has under test, whatever else the commit holds."""
        unchecked = [suite.errors for suite in self.settled if suite.errors]
        unchecked += [[self.unguarded.fingerprint]] * self.unguarded.blocks
        return short_digest(sorted(suite.fingerprint for suite in self.running), *unchecked)

    @property
    def identity(self) -> str:
        """Equal for two runs that would draw and judge the same samples."""
        outlines = [suite.outline.model_dump_json() for suite in self.suites]
        return short_digest(self.fingerprint, outlines)


def make_plan(settings: Settings, revisions: Revisions, *, strict: bool = False) -> Plan:
    _check_flags(settings)
    plan = Plan()
    head = head_side(settings, revisions)
    try:
        base = base_side(settings, revisions, head)
    except InputError as error:
        plan.warnings.append(no_base_warning(str(error.problems[0])))
        base, revisions = None, revisions.without_base()
    found_file = head.config_file or (base.config_file if base else None)
    config_file = found_file or settings.config or _USUAL_CONFIG
    earlier = base.suites if base else []
    problems = list(unmatched(settings, revisions, head.config, found_file, earlier))
    if max(len(head.suites), len(earlier)) > limits.MAX_SUITES:
        raise InputError.at(config_file, f"names more than {limits.MAX_SUITES} prompts")

    context = Context(settings, revisions, base, head, config_file, strict)
    pairs = pairing.pair_suites(earlier, head.suites, revisions)
    ids = declared.suite_ids([suite for old, new in pairs if (suite := new or old)], config_file)
    for suite_id, (old, new) in zip(ids, pairs, strict=True):
        try:
            if new:
                plan.suites.append(
                    plan_suite(suite_id, old or _unlisted(new, context), new, context)
                )
            elif old:
                _add_former_suite(plan, suite_id, old, context)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    if base and head.config_file and not base.config_file:
        plan.changes += rules.first_settings(head.config_file, head.config)
    if base:
        plan.changes += rules.unguarded_changes(base.config, head.config)
    plan.unguarded = find_unguarded(plan.suites, context)
    _size_the_gate(plan)
    _name_former_ids(plan, pairs, config_file)
    return plan


def _check_flags(settings: Settings) -> None:
    rules.check_sample_flags(settings.samples, settings.max_samples)
    if settings.target_url and settings.target_command:
        raise MustkeepError("give target-url or target-command, not both")
    if settings.base_target_url and not settings.target_url:
        raise MustkeepError("base-target-url needs target-url, the service to compare it with")


def unmatched(
    settings: Settings,
    revisions: Revisions,
    config: Config,
    file: str | None,
    base: Sequence[Declared],
) -> Iterator[Problem]:
    """A name that matches nothing must not pass for "nothing changed"."""
    trees = [tree for tree in (revisions.base, revisions.head) if tree]
    where = " at base or at head" if revisions.base else ""
    if settings.config and not file:
        yield Problem(settings.config, f"no such config file{where}")
    elif settings.has_target:
        return
    elif patterns := declared.prompt_patterns(config, settings, revisions):
        for pattern in patterns:
            if not any(any(declared.expand(tree, pattern)) for tree in trees):
                yield Problem(pattern, f"no prompt file matches this{where}")
        if not settings.prompt and not all(suite.prompt for suite in config.suites):
            yield Problem(file or _USUAL_CONFIG, "a suite names no `prompt`")
    elif not base:
        cause = "names no prompt; set `prompt`" if file else "no such file; run mustkeep init"
        yield Problem(file or _USUAL_CONFIG, f"{cause}, or pass --prompt and --fixtures")


def _unlisted(new: Declared, context: Context) -> Declared | None:
    old = pairing.unlisted_base(new, context.revisions)
    if old is None or context.base is None:
        return None
    return dataclasses.replace(old, written=rules.for_new_suite(new.written, context.base.config))


def _add_former_suite(plan: Plan, suite_id: str, old: Declared, context: Context) -> None:
    """Its prompt is deleted, or moved from under its name, or it is struck from the config."""
    settled = Suite(id=suite_id, prompt=old.prompt or "", state="deleted", verdict="pass")
    prompt = pairing.surviving_prompt(old, context.revisions)
    _refuse_dangling(old, prompt, context)
    if old.prompt and not prompt:
        plan.settled.append(settled)
        return
    dropped = prompt == old.prompt
    if dropped:
        message = f"Suite {suite_id} is removed although its summariser remains."
    else:
        message = f"{old.prompt} moves to {prompt}; name the new path, or later runs will fail."
    change = SuiteChange(
        subject="suite", action="removed" if dropped else "changed", message=message
    )
    survivor = dataclasses.replace(old, prompt=prompt)
    try:
        suite = plan_suite(suite_id, old, survivor, context, dropped=dropped)
    except InputError as error:
        if not dropped:
            raise
        # Not bad input, as head no longer uses it: so the accept label can pass it.
        settled.changes, settled.state = [change], "unchanged"
        if _could_run(old, context):
            settled.state, settled.verdict = "changed", "error"
            settled.errors = [f"Its removed facts cannot be checked: {error.problems[0]}"]
        plan.settled.append(settled)
    else:
        suite.outline.changes.insert(0, change)
        plan.suites.append(suite)


def _refuse_dangling(old: Declared, moved_to: str | None, context: Context) -> None:
    """Code that loses a file has usually moved its prompt, which would go untested from then on."""
    named = declared.prompt_patterns(context.head.config, context.settings, context.revisions)
    if old.prompt in named and (len(old.paths) > 1 or any(map(is_source_file, old.paths))):
        advice = f"name {moved_to}" if moved_to else "name its new place, or remove the suite"
        raise InputError.at(context.config_file, f"{old.prompt} points at nothing; {advice}")


def _could_run(old: Declared, context: Context) -> bool:
    if context.base is None:
        return False
    try:
        plan_suite("", old, old, dataclasses.replace(context, head=context.base))
    except InputError:
        return False
    return True


def _name_former_ids(plan: Plan, pairs: list[pairing.Pair], config_file: str) -> None:
    """A renamed prompt gives its suite a new id, and the history has to follow."""
    olds = {new: old for old, new in pairs if old and new}
    former = dict(zip(olds, declared.suite_ids(list(olds.values()), config_file), strict=True))
    for suite in plan.suites:
        if former.get(suite.declared, suite.outline.id) != suite.outline.id:
            suite.outline.base_id = former[suite.declared]


def _size_the_gate(plan: Plan) -> None:
    """Thresholds allow for every row of the run, so that shards and one runner agree."""
    rows = {
        suite: sum(check.role in BLOCKING_ROLES for case in suite.cases for check in case.checks)
        for suite in plan.suites
    }
    counted = plan.running or plan.suites
    for suite in plan.suites:
        suite.outline.sampling.rows = sum(rows[each] for each in counted)
        suite.outline.sampling.suites = len(counted)
        if not rows[suite] and not any(each.gates for each in suite.metrics.targets.values()):
            suite.outline.warnings.append(
                "Nothing in this suite can block: add mustKeep facts, or name a metric."
            )
