"""Plans one suite: its variants and cases, and whether anything that it tests has changed."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.errors import InputError, Problem
from grader.facts import Fixture
from grader.files.fixtures import load_fixtures
from grader.hashing import digest
from grader.models.chat import is_local
from grader.options import Metrics, SuiteOptions
from grader.plan import edit, rules
from grader.plan.cases import Case, checks_of
from grader.plan.declared import Declared
from grader.plan.fixture_changes import cases_of, fixture_changes, pair_fixtures
from grader.plan.variants import PromptVariant, TargetVariant, Variant
from grader.report.model import Suite
from grader.revisions import paths
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree
from grader.settings import Settings


@dataclass(eq=False)
class SuitePlan:
    outline: Suite  # all that the report can say before a sample is drawn
    base: Variant | None
    head: Variant
    cases: list[Case]
    judge: str | None  # None where nothing needs one
    metrics: Metrics
    declared: Declared
    fingerprint: str = ""

    @property
    def runs(self) -> bool:
        return self.outline.state in ("changed", "new")


@dataclass(frozen=True)
class Context:
    """What the plans of all suites share."""

    settings: Settings
    revisions: Revisions
    config_file: str  # to name in an error about a setting
    not_fixtures: frozenset[str]
    strict: bool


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
    gate_options = (old or new).options
    metrics = rules.metrics_for(gate_options.metrics, new.options.metrics)
    cases = cases_of(pairs, metrics)
    judge = new.options.judge or gate_options.judge
    plan = SuitePlan(outline, None, head, cases, judge, metrics, new)
    _check(plan, context)

    outline.changes = list(fixture_changes(pairs))
    outline.reasons = ["its fixtures changed"] if outline.changes else []
    if isinstance(head, PromptVariant):
        _compare_prompts(plan, head, old, new, context)
    else:
        _compare_targets(plan, head, gate_options, context)
    if old:
        outline.changes += rules.setting_changes(old.written, new.written)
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


def _compare_prompts(
    plan: SuitePlan, head: PromptVariant, old: Declared | None, new: Declared, context: Context
) -> None:
    outline, base_tree = plan.outline, context.revisions.base
    sent = _sent(head, plan.cases)
    outline.prompt_hash = head.hash(plan.cases[0]) if plan.cases else ""
    outline.warnings += head.prompt.warnings
    outline.files = [*head.prompt.files, context.config_file]
    plan.fingerprint = _fingerprint(plan, sent)
    base, base_sent = None, sent
    if old and old.prompt and base_tree:
        try:
            base = PromptVariant.load(base_tree, old.prompt, old.options)
            if not base.model.name:
                raise InputError.at(context.config_file, "no model is named")
            base_sent = _sent(base, plan.cases)
        except InputError as error:
            base = None
            outline.warnings.append(no_base_warning(str(error.problems[0])))
    plan.base = base
    edits = list(edit.file_edits(base, head))
    outline.diff = "".join(edit.unified_diff(*each) for each in edits)
    if edits and edits[0].path == head.prompt.path:
        outline.changed_line = edit.first_changed_line(edits[0])
    if old is None or base is None:
        outline.state, outline.reasons = "new", ["it has no base"]
        return
    outline.base_prompt = old.prompt if old.prompt != new.prompt else None
    outline.warnings += _hidden_by_flags(old, new, base, head)
    if base_sent != sent:
        parameters = edit.parameter_edits(base.model, head.model).values()
        causes = [*(f"{each.path} changed" for each in edits), *parameters]
        outline.reasons = [*(causes or ["its variables changed"]), *outline.reasons]
    if not outline.reasons:
        outline.state = "unchanged"


def no_base_warning(cause: str) -> str:
    return f"The base cannot run ({cause.rstrip('.')}), so head is checked as if it were new."


def _sent(variant: PromptVariant, cases: Sequence[Case]) -> str:
    """A hash of every request, which also proves that each can be made."""
    hashes, problems = [], list[Problem]()
    for case in cases:
        try:
            hashes.append(digest(variant.request(case)))
        except InputError as error:
            problems += error.problems
            if len(problems) >= 3:  # a template fails in the same few ways, and perhaps slowly
                break
    if problems:
        raise InputError(problems)
    return digest(hashes)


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


def _compare_targets(
    plan: SuitePlan, head: TargetVariant, gate_options: SuiteOptions, context: Context
) -> None:
    outline, settings, revisions = plan.outline, context.settings, context.revisions
    from grader.models.web import public_address

    outline.prompt = public_address(head.address) if head.kind == "url" else head.address
    watch = {*gate_options.watch, *plan.declared.options.watch}
    base = revisions.base
    touched = [
        path
        for path in (revisions.changed_paths if base else [])
        if not watch or any(paths.matches(pattern, path) for pattern in watch)
    ]
    outline.prompt_hash = digest(outline.prompt, head.revision)[:16]
    plan.fingerprint = _fingerprint(plan, revisions.content_hash(touched))
    address = settings.base_target_url if head.kind == "url" else head.address
    if base and address:
        revision = base.commit or ""
        plan.base = dataclasses.replace(head, address=address, tree=base, revision=revision)
    for pattern in sorted(watch):
        if not any(tree and tree.glob(pattern) for tree in (base, revisions.head)):
            raise InputError.at(pattern, "this watch path matches no file at base or at head")
    if not watch or base is None:
        outline.reasons.insert(0, "a target with no watch paths always runs")
    elif touched:
        outline.reasons.insert(0, f"{touched[0]} changed")
    outline.state = "unchanged" if not outline.reasons else "changed" if plan.base else "new"
