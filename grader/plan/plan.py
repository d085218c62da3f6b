"""The plan of a whole run. Making it calls no model, and reports every problem at once."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader import limits
from grader.errors import InputError, MustkeepError, Problem
from grader.gate.rows import BLOCKING_ROLES
from grader.hashing import short_digest
from grader.options import Config
from grader.plan import declared, pairing, rules
from grader.plan.declared import Declared
from grader.plan.detection import no_base_warning
from grader.plan.fixture_changes import Action
from grader.plan.loading import plan_suite
from grader.plan.suite import Context, SuitePlan
from grader.report.model import Suite, SuiteChange
from grader.revisions.pair import Revisions
from grader.settings import Settings

_USUAL_CONFIG = "mustkeep.yml"


@dataclass
class Plan:
    suites: list[SuitePlan] = field(default_factory=list)
    deleted: list[Suite] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def running(self) -> list[SuitePlan]:
        return [suite for suite in self.suites if suite.runs]

    @property
    def fingerprint(self) -> str:
        """Names what head has under test, whatever else the commit holds."""
        return short_digest(sorted(suite.fingerprint for suite in self.running))

    @property
    def identity(self) -> str:
        """Equal for two runs that would draw and judge the same samples."""
        outlines = [suite.outline.model_dump_json() for suite in self.suites]
        return short_digest(self.fingerprint, outlines)


def make_plan(settings: Settings, revisions: Revisions, *, strict: bool = False) -> Plan:
    _check_flags(settings)
    plan = Plan()
    head_file = declared.config_path(revisions.head, settings, revisions)
    head_config = declared.read_config(revisions.head, head_file)
    head = declared.declared_suites(revisions.head, head_config, settings, revisions)
    try:
        base_file, base_config, base = _base_suites(settings, revisions, head_config, head_file)
    except InputError as error:
        plan.warnings.append(no_base_warning(str(error.problems[0])))
        base_file, base_config, base = None, head_config, []
        revisions = revisions.without_base()
    config_file = head_file or base_file or settings.config or _USUAL_CONFIG
    problems = list(_unmatched(settings, revisions, head_config, head_file or base_file, base))
    if max(len(head), len(base)) > limits.MAX_SUITES:
        raise InputError.at(config_file, f"names more than {limits.MAX_SUITES} prompts")

    files = [head_file, base_file, *(suite.path for suite in (*base, *head))]
    not_fixtures = frozenset(filter(None, files))
    context = Context(settings, revisions, config_file, base_config, not_fixtures, strict)
    pairs = pairing.pair_suites(base, head, revisions)
    ids = declared.suite_ids([suite for old, new in pairs if (suite := new or old)], config_file)
    for suite_id, (old, new) in zip(ids, pairs, strict=True):
        try:
            _add_suite(plan, suite_id, old, new, context)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    _size_the_gate(plan)
    _name_former_ids(plan, pairs, config_file)
    return plan


def _check_flags(settings: Settings) -> None:
    rules.check_sample_flags(settings.samples, settings.max_samples)
    if settings.target_url and settings.target_command:
        raise MustkeepError("give target-url or target-command, not both")
    if settings.base_target_url and not settings.target_url:
        raise MustkeepError("base-target-url needs target-url, the service to compare it with")


def _base_suites(
    settings: Settings, revisions: Revisions, head_config: Config, head_file: str | None
) -> tuple[str | None, Config, list[Declared]]:
    base = revisions.base
    if base is None:
        return None, head_config, []
    file = declared.config_path(base, settings, revisions)
    if head_file and file != head_file:
        file = revisions.renames.get(head_file, file)
    config = declared.read_config(base, file) if file else head_config
    return file, config, declared.declared_suites(base, config, settings, revisions)


def _unmatched(
    settings: Settings, revisions: Revisions, config: Config, file: str | None, base: list[Declared]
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


def _add_suite(
    plan: Plan, suite_id: str, old: Declared | None, new: Declared | None, context: Context
) -> None:
    revisions = context.revisions
    if new:
        if old is None and (old := pairing.unlisted_base(new, revisions)):
            old = dataclasses.replace(
                old, written=rules.for_new_suite(new.written, context.base_config)
            )
        plan.suites.append(plan_suite(suite_id, old, new, context))
    elif old and ((prompt := pairing.surviving_prompt(old, revisions)) or not old.prompt):
        # Either the prompt moved from under its name, or the suite was struck from the config.
        dropped = prompt == old.prompt
        survivor = dataclasses.replace(old, prompt=prompt)
        suite = plan_suite(suite_id, old, survivor, context, dropped=dropped)
        message = (
            f"Suite {suite_id} is removed although its summariser remains."
            if dropped
            else f"{old.prompt} moves to {prompt}; name the new path, or later runs will fail."
        )
        action: Action = "removed" if dropped else "changed"
        suite.outline.changes.insert(
            0, SuiteChange(subject="suite", action=action, message=message)
        )
        plan.suites.append(suite)
    elif old:
        plan.deleted.append(Suite(id=suite_id, prompt=old.prompt or "", state="deleted"))
        plan.deleted[-1].verdict = "pass"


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
