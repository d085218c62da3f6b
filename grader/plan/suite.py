"""The plan of one suite: its sources and documents at both revisions, and whether it must run."""

import contextlib
import posixpath
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from grader.config.options import SuiteOptions
from grader.config.suites import Declared, with_flags
from grader.core import limits
from grader.core.errors import InputError, Problem, collecting
from grader.core.facts import Fixture
from grader.core.request import is_local
from grader.core.results import Case, Suite, SuiteChange, SuiteState
from grader.core.settings import NO_JUDGE, Metrics, RunScope, Sampling
from grader.core.text import listed
from grader.plan import rules
from grader.plan.rules import Mode, cases_of, fixture_changes, pair_fixtures
from grader.plan.side import Side
from grader.revisions.pair import Revisions
from grader.sources.source import Baseline, Source, SourceContext, open_source


@dataclass(frozen=True, eq=False)
class SuitePlan:
    """A suite that can be run."""

    outline: Suite  # its part of the report, before any sample
    head: Source
    base: Source | None
    cases: Sequence[Case]
    judge: str | None  # None where nothing needs one
    metrics: Metrics
    baseless: frozenset[Case] = frozenset()  # that base alone cannot summarise

    @property
    def id(self) -> str:
        return self.outline.id

    @property
    def sampling(self) -> Sampling:
        return self.outline.sampling

    @property
    def declared(self) -> Declared:
        return self.head.suite

    @property
    def runs(self) -> bool:
        return self.outline.state in ("changed", "new")

    @property
    def learns(self) -> bool:
        """Tells whether some of its facts are yet to be chosen."""
        return any(case.learns_from for case in self.cases)

    @property
    def runs_code(self) -> bool:
        return self.runs and any(side and side.runs_code for side in (self.base, self.head))

    def sources(self, case: Case) -> list[Source]:
        return [self.base, self.head] if self.base and case not in self.baseless else [self.head]

    def cases_of(self, suite: Suite) -> list[Case]:
        """Gives the case of each of these documents."""
        by_id = {case.fixture.id: case for case in self.cases}
        return [by_id[document.id].with_shapes_of(document) for document in suite.documents]

    def only(self, cases: Sequence[Case]) -> "SuitePlan":
        """Gives a part of the suite, which keeps the sizes of the whole."""
        return replace(self, cases=cases)


@dataclass(frozen=True)
class Planning:
    """What the plans of one config's suites share."""

    kinds: Sequence[type[Source]]
    settings: RunScope
    revisions: Revisions
    base: Side | None
    head: Side
    config_file: str  # to name in an error about a setting
    mode: Mode = "compare"

    def open(self, suite: Declared, side: Side) -> Source | None:
        context = SourceContext(side.tree, self.settings, self.revisions, self.config_file)
        return open_source(self.kinds, suite, context)

    def open_head(self, suite: Declared) -> Source:
        source = self.open(suite, self.head)
        assert source, "a suite is declared only with a source"
        return source


def plan_suite(
    suite_id: str,
    old: Declared | None,
    new: Declared,
    context: Planning,
    *,
    base_id: str | None = None,
    change: SuiteChange | None = None,
    fixtures: Sequence[Fixture] = (),
) -> SuitePlan:
    """Plans one suite. With a `change`, head has its source but does not declare it.

    Any `fixtures` stand in for its own.
    """
    dropped = change is not None and change.action == "removed"
    before = (
        old.written
        if old
        else rules.for_new_suite(new.written, (context.base or context.head).config)
    )
    options = with_flags(rules.deciding(before, new.written), context.settings, context.revisions)
    problems: list[Problem] = []
    with collecting(problems):
        head = context.open_head(new.with_options(record=options.record, watch=options.watch))
    with collecting(problems):
        fixtures = fixtures if dropped or fixtures else _head_fixtures(new.options, context)
    problems += _unfilled(new, fixtures, context.config_file)
    if problems:
        raise InputError(problems)

    warnings = []
    earlier: Sequence[Fixture] = []
    try:
        earlier = _base_fixtures(old or new, fixtures, context)
    except InputError as error:
        cause = error.problems[0]
        warnings.append(
            f"The base's fixtures cannot be read ({cause}), so removed facts are not known."
        )
    if (answer := (old or new).options.answer) != new.options.answer:
        both = answer, new.options.answer
        earlier, fixtures = (
            [replace(f, answer=both) for f in side] for side in (earlier, fixtures)
        )
    is_renamed = {fixture.id for fixture in fixtures} != {fixture.id for fixture in earlier}
    pairs = pair_fixtures(earlier, fixtures, context.revisions.renames if is_renamed else {})
    metrics = options.metrics or Metrics()
    compares = context.mode != "strict" and options.gate != "strict"
    cases = cases_of(pairs, metrics, removed_facts=old is not None, removed_key_facts=compares)

    asked, problems = _questions(head, cases)
    if problems:
        raise InputError(problems)
    base, asked_before, troubles = _base(old, head, cases, context)
    if old and troubles and not base:  # the pull request may mend a config that had gone stale
        mended = replace(old, prompt=new.prompt, written=new.written).with_options(
            vars=new.options.vars, document_var=new.options.document_var
        )
        if (retried := _base(mended, head, cases, context))[0]:
            base, asked_before, troubles = retried
    if base and asked_before:
        head = head.following(base)
        branches = head.branches(base, [case for case in cases if case in asked_before])
        cases = [*cases, *branches]
        asked, asked_before = (
            _questions(head, cases)[0],
            asked_before | _questions(base, branches)[0],
        )
        cases = [case for case in cases if case in asked]
    shared = [case for case in cases if case in asked_before]
    if (old or new).options.documents and not (before.judge or context.settings.judge):
        options = options.replace(judge=own_judge(base or head) or options.judge)
    named = new.options.judge if options.judge == NO_JUDGE else options.judge
    judge = _needed_judge(suite_id, head, cases, metrics, named, context)
    if any(case.learns_from for case in cases) and options.judge != NO_JUDGE:
        judge = options.judge
    judge = judge and (base or head).beside(judge)
    edit = head.compare(Baseline(base, cases, shared, differs=asked_before != asked))

    reasons, changes = list(edit.reasons), list(fixture_changes(pairs))
    swapped = list(rules.source_changes(old, new))
    is_new_command = new.command and context.base and not (old and context.base.config_file)
    if swapped or is_new_command:
        reasons.append(f"{context.config_file} changed")
    # Striking a suite out cannot lose a fact; only an edit to its summariser can.
    if changes and not dropped and (base or not reasons):
        reasons.append("its fixtures changed")
    state: SuiteState = "unchanged" if not reasons else "changed" if base else "new"
    is_deterministic = all(side.model.temperature == 0 for side in (base, head) if side)
    warnings += [*edit.warnings, *troubles]
    outline = Suite(
        **vars(edit.replace(reasons=[*dict.fromkeys(reasons)], warnings=warnings)),
        id=suite_id,
        state=state,
        base_id=base_id,
        changes=[
            *filter(None, [change]),
            *swapped,
            *changes,
            *rules.setting_changes(before, new.written),
        ],
        sampling=rules.sampling_for(options, is_deterministic, context.mode),
        targets=dict(metrics.targets),
    )
    needed = [case for case in cases if not _is_idle(case, asked_before, asked)]
    return SuitePlan(outline, head, base, needed, judge, metrics, frozenset(cases) - {*shared})


def plan_at_base(old: Declared, context: Planning) -> SuitePlan | None:
    """Plans a suite of base's against itself. Gives None for one that could not run there."""
    with contextlib.suppress(InputError):
        return plan_suite("", old, old, replace(context, head=context.base or context.head))
    return None


def _unfilled(suite: Declared, fixtures: Sequence[Fixture], config_file: str) -> list[Problem]:
    given = ({**suite.options.vars, **fixture.vars} for fixture in fixtures)
    names = {name for own in given for name, value in own.items() if value == "TODO"}
    advice = "under `vars`; give it the value that your application sends"
    return [Problem(config_file, f"'{name}' is still TODO {advice}") for name in sorted(names)]


def no_base(cause: str, documents: Sequence[str] = ()) -> str:
    where = f"on {listed(documents, most=3)}: " if documents else ""
    return (
        f"The base cannot run ({where}{cause.rstrip('.')}), so head is held to its earlier counts, "
        "if any."
    )


def _base(
    old: Declared | None, head: Source, cases: Sequence[Case], context: Planning
) -> tuple[Source | None, dict[Case, str], list[str]]:
    """Opens base's source, with its questions and any warning.

    A document that it cannot take costs only that document its base.
    """
    # A new suite's command or service may work at base too. Its prompt is not there.
    if context.base is None or (old is None and head.suite.prompt):
        return None, {}, []
    suite = (old or head.suite).with_options(record=head.suite.options.record)
    try:
        base = context.open(suite, context.base)
        if base and base.needs_model:  # it was given by a flag that head's files now replace
            if not head.model.name:
                raise InputError.at(suite.prompt or "", "has no model; pass --model")
            suite = suite.with_options(model=replace(suite.options.model, name=head.model.name))
            base = context.open(suite, context.base)
    except InputError as error:
        return None, {}, [no_base(str(error.problems[0]))]
    asked, problems = _questions(base, cases)
    if problems and not asked and context.settings.document_var:  # the flag has head's name for it
        base = context.open(
            suite.with_options(document_var=suite.written.document_var), context.base
        )
        asked, problems = _questions(base, cases)
    if not problems:
        return base, asked, []
    refused = [case.fixture.id for case in cases if case not in asked] if asked else []
    return base if asked else None, asked, [no_base(str(problems[0]), refused)]


def _questions(
    source: Source | None, cases: Sequence[Case]
) -> tuple[dict[Case, str], list[Problem]]:
    """Hashes each request that can be made, and gives the problems of the others."""
    asked, problems, wasted = {}, list[Problem](), 0.0
    for case in cases:
        start = time.monotonic()
        try:
            if source:
                asked[case] = source.question(case)
        except InputError as error:
            problems += error.problems
            # A template that runs into its time limit would do so for every document.
            if (wasted := wasted + time.monotonic() - start) > limits.MAX_TEMPLATE_SECONDS:
                break
    return asked, problems


def _is_idle(case: Case, base: Mapping[Case, str], head: Mapping[Case, str]) -> bool:
    """Tells whether it is base's form of an edited document, and could show nothing new."""
    if not case.removed or any(check.change for check in case.checks):
        return False
    twins = (twin for twin in head if not twin.removed and twin.fixture.text == case.fixture.text)
    return base.get(case, head[case]) == head[case] or any(
        (base.get(twin), head[twin]) == (base.get(case), head[case]) for twin in twins
    )


def _head_fixtures(options: SuiteOptions, context: Planning) -> list[Fixture]:
    if options.fixtures is None and not options.documents:
        cause = "no fixtures are named; set `documents` or `fixtures`, or pass --fixtures"
        raise InputError.at(context.config_file, cause)
    place, base = (options.fixtures, options), context.base
    fixtures = context.head.fixtures(*place)
    if not fixtures and not (base and base.fixtures(*place)):
        where = " at base or at head" if base else ""
        if options.documents:
            raise InputError.at(options.documents[0].path, f"no document is there{where}")
        raise InputError.at(options.fixtures or ".", f"no fixture file is there{where}")
    return fixtures


def _base_fixtures(
    suite: Declared, at_head: Sequence[Fixture], context: Planning
) -> Sequence[Fixture]:
    base, options = context.base, suite.options
    if base is None:
        return at_head
    fixtures = base.fixtures(options.fixtures, options)
    if fixtures or not (options.fixtures and context.settings.fixtures):
        return fixtures
    return _moved_fixtures(base, suite, at_head, context)


def _moved_fixtures(
    base: Side, suite: Declared, at_head: Sequence[Fixture], context: Planning
) -> list[Fixture]:
    """Finds base's fixtures where a flag names them by the place that they moved to."""
    renames = context.revisions.renames
    files = (
        path for fixture in at_head for path in (fixture.path, *fixture.sources) if path in renames
    )
    folders = [posixpath.dirname(renames[path]) for path in files if path]
    for place in (suite.written.fixtures, posixpath.commonpath(folders) if folders else None):
        with contextlib.suppress(InputError):  # a guess that finds other files is no finding
            if fixtures := base.fixtures(place, suite.options):
                return fixtures
    return []


def own_judge(source: Source) -> str | None:
    """Gives the judge of a suite with `documents` that names none: the model that summarises."""
    name = source.model.name
    return name and ("local" if is_local(name) else source.beside(name))


def _needed_judge(
    name: str,
    head: Source,
    cases: Sequence[Case],
    metrics: Metrics,
    judge: str | None,
    context: Planning,
) -> str | None:
    """Refuses a suite that lacks a model or a judge, and drops a judge that it does not need."""
    causes = []
    if head.needs_model:
        causes.append(f"suite {name} has no model; set `model`, or pass --model")
    judged = [metric for metric in ("faithfulness", "coherence") if metric in metrics.targets]
    judged += [check.label for case in cases for check in case.checks if check.needs_judge]
    if judged and judge in (None, NO_JUDGE):
        causes.append(f"suite {name} needs a judge for '{judged[0]}'; set `judge`, or pass --judge")
    elif "coherence" in metrics.targets and is_local(judge or ""):
        causes.append("the local judge cannot rate coherence; name an API judge or drop the metric")
    if causes:
        raise InputError(Problem(context.config_file, cause) for cause in causes)
    return judge if judged else None
