"""The plan of a whole run. Making it calls no model, and reports every problem at once."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.core import limits
from grader.core.cases import checks_of
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.hashing import digest, short_digest
from grader.core.notes import NoBase, Note
from grader.core.results import BLOCKING_ROLES
from grader.core.settings import RunScope, Shard
from grader.inputs.files.config_records import Config
from grader.inputs.prompts.code import is_source_file
from grader.inputs.revisions.pair import Revisions
from grader.plan import declared, pairing, rules
from grader.plan.declared import Declared
from grader.plan.left_out import find_left_out
from grader.plan.loading import plan_suite
from grader.plan.notes import (
    ConfigsLeftOut,
    NothingBlocks,
    OnlyKeyFacts,
    OwnChange,
    PromptMoved,
    RemovedFactsUnchecked,
    SuiteRemoved,
)
from grader.plan.projects import Project, distinct_ids, find_projects, project_changes
from grader.plan.side import base_side, head_side
from grader.plan.suite import Outline, Planning, SuitePlan
from grader.plan.target_changes import program_is_deleted, refuse_unallowed_commands
from grader.plan.unguarded import Unguarded, find_unguarded

USUAL_CONFIG = "mustkeep.yml"


@dataclass(frozen=True)
class Plan:
    suites: Sequence[SuitePlan]
    settled: Sequence[Outline]  # that end with no sample, as a deleted one does
    changes: Sequence[OwnChange]
    warnings: Sequence[Note]
    unguarded: Unguarded
    untested_configs: Sequence[str] = ()  # that the run leaves out, although head edits them

    @property
    def running(self) -> list[SuitePlan]:
        return [suite for suite in self.suites if suite.runs]

    @property
    def fingerprint(self) -> str:
        """Names what head has under test, whatever else the commit holds."""
        unchecked: list[object] = [suite.errors for suite in self.settled if suite.errors]
        unchecked += [[self.unguarded.fingerprint]] * self.unguarded.blocks
        return short_digest(sorted(map(_fingerprint, self.running)), *unchecked)

    @property
    def identity(self) -> str:
        """Names the plan, equally for two runs that would draw and judge the same samples."""
        names = [each.name for each in dataclasses.fields(Outline)]
        outlines = [[getattr(suite, name) for name in names] for suite in self.suites]
        return short_digest(self.fingerprint, outlines)

    def share(self, shard: Shard | None) -> list[SuitePlan]:
        """Gives the running suites with one shard's documents, which are dealt round like cards."""
        number, total = shard or (1, 1)
        turn = itertools.cycle(range(1, total + 1))
        return [
            replace(suite, cases=[case for case in suite.cases if next(turn) == number])
            for suite in self.running
        ]


def _fingerprint(suite: SuitePlan) -> str:
    fixtures = [
        (case.fixture.text, [(c.label, c.role, c.sought()) for c in checks_of(case.fixture)])
        for case in suite.cases
    ]
    options = [(c.fact.negation, c.fact.min_rate) for e in suite.cases for c in e.checks if c.fact]
    answers = {case.fixture.answer for case in suite.cases if case.fixture.answer}
    return digest(suite.summariser_hash, fixtures, options, suite.metrics, suite.judge, *answers)


class _Paired(NamedTuple):
    """One config's suites at both revisions."""

    context: Planning
    pairs: list[pairing.SuitePair]
    ids: list[str]  # that tell its suites apart
    warnings: list[Note]
    problems: list[Problem]


def make_plan(settings: RunScope, revisions: Revisions, *, strict: bool = False) -> Plan:
    _check_flags(settings)
    projects = find_projects(settings, revisions)
    parts: list[_Paired] = []
    problems: list[Problem] = []
    for project in projects:
        try:
            parts.append(_paired(project, settings, revisions, strict))
        except InputError as error:
            problems += error.problems
    contexts = [part.context for part in parts]
    names = distinct_ids([each.config_file for each in contexts], [part.ids for part in parts])
    planned: list[list[Outline]] = []
    for part, ids in zip(parts, names, strict=True):
        try:
            planned.append(_outlines(part, ids))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    for context, own in zip(contexts, planned, strict=True):
        refuse_unallowed_commands([each for each in own if isinstance(each, SuitePlan)], context)
    outlines = list(itertools.chain.from_iterable(planned))
    suites = [each for each in outlines if isinstance(each, SuitePlan)]
    left_out = find_left_out(settings, revisions, contexts)
    warnings = [note for part in parts for note in part.warnings]
    return Plan(
        suites=_with_former_ids(_sized(suites), parts),
        settled=[each for each in outlines if not isinstance(each, SuitePlan)],
        changes=[
            *project_changes(projects, revisions),
            *(one for e in contexts if e.base for one in rules.config_changes(e.base, e.head)),
        ],
        warnings=[*warnings, *[ConfigsLeftOut(left_out.files)] * bool(left_out.files)],
        unguarded=find_unguarded(suites, contexts),
        untested_configs=left_out.edited,
    )


def _paired(project: Project, settings: RunScope, revisions: Revisions, strict: bool) -> _Paired:
    settings, revisions = project.scope(settings, revisions), project.followed(revisions)
    head = head_side(settings, revisions)
    warnings: list[Note] = []
    try:
        base = base_side(settings, revisions, head, project)
    except InputError as error:
        warnings.append(NoBase(str(error.problems[0])))
        base, revisions = None, revisions.without_base()
    found_file = head.config_file or (base.config_file if base else None)
    config_file = found_file or project.file or settings.config or USUAL_CONFIG
    earlier = base.suites if base else []
    problems = []
    if head.config_file or not project.file:
        problems = list(unmatched(settings, revisions, head.config, found_file, earlier))
    if max(len(head.suites), len(earlier)) > limits.MAX_SUITES:
        raise InputError.at(config_file, f"names more than {limits.MAX_SUITES} prompts")
    pairs = pairing.pair_suites(earlier, head.suites, revisions)
    ids = declared.suite_ids([suite for old, new in pairs if (suite := new or old)], config_file)
    context = Planning(settings, revisions, base, head, config_file, strict)
    return _Paired(context, pairs, ids, warnings, problems)


def _outlines(part: _Paired, ids: Sequence[str]) -> list[Outline]:
    context, problems = part.context, list(part.problems)
    outlines: list[Outline] = []
    for suite_id, (old, new) in zip(ids, part.pairs, strict=True):
        try:
            if new:
                outlines.append(plan_suite(suite_id, old or _unlisted(new, context), new, context))
            elif old:
                outlines.append(_former_suite(suite_id, old, context))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return outlines


def _check_flags(settings: RunScope) -> None:
    rules.check_sample_flags(settings.samples, settings.max_samples)
    if settings.target_url and settings.target_command:
        raise MustkeepError("give target-url or target-command, not both")
    if settings.record and (
        settings.target_url or not (settings.target_command or settings.allow_commands)
    ):
        raise MustkeepError("record needs a program: give target-command, or allow-commands")
    if settings.base_target_url and not settings.target_url:
        raise MustkeepError("base-target-url needs target-url, the service to compare it with")


def unmatched(
    settings: RunScope,
    revisions: Revisions,
    config: Config,
    file: str | None,
    base: Sequence[Declared],
) -> Iterator[Problem]:
    """Yields each name that matches no file, so that it cannot pass for "nothing changed"."""
    trees = [tree for tree in (revisions.base, revisions.head) if tree]
    where = " at base or at head" if revisions.base else ""
    if settings.config and not file:
        yield Problem(settings.config, f"no such config file{where}")
    elif settings.has_target:
        return
    elif (patterns := declared.prompt_patterns(config, settings, revisions)) or any(
        suite.command for suite in config.suites
    ):
        for pattern in patterns:
            declared.refuse_unread_links(pattern, revisions)
            if not any(any(declared.expand(tree, pattern)) for tree in trees):
                yield Problem(pattern, f"no prompt file matches this{where}")
        if not settings.prompt and not all(each.prompt or each.command for each in config.suites):
            yield Problem(file or USUAL_CONFIG, "a suite names no `prompt`")
    elif not base:
        cause = "names no prompt; set `prompt`" if file else "no such file; run mustkeep init"
        yield Problem(file or USUAL_CONFIG, f"{cause}, or pass --prompt and --fixtures")


def _unlisted(new: Declared, context: Planning) -> Declared | None:
    old = pairing.unlisted_base(new, context.revisions)
    if old is None or context.base is None:
        return None
    return replace(old, written=rules.for_new_suite(new.written, context.base.config))


def _former_suite(suite_id: str, old: Declared, context: Planning) -> Outline:
    """Plans a suite whose prompt is deleted or moved away, or that is struck from the config."""
    name = old.prompt or old.command or ""
    title = old.written.id if old.command else None
    settled = Outline(id=suite_id, prompt=name, title=title, state="deleted", is_gone=True)
    prompt = pairing.surviving_prompt(old, context.revisions)
    _refuse_dangling(old, prompt, context)
    if (old.prompt and not prompt) or program_is_deleted(old, context.revisions):
        return settled
    dropped = prompt == old.prompt
    change = OwnChange("suite", "changed", PromptMoved(old.prompt or "", prompt or ""))
    if dropped:
        change = OwnChange("suite", "removed", SuiteRemoved(suite_id))
    try:
        suite = plan_suite(suite_id, old, replace(old, prompt=prompt), context, dropped=dropped)
    except InputError as error:
        if not dropped:
            raise
        # Not bad input, as head no longer uses it: so the accept label can pass it.
        errors = [RemovedFactsUnchecked(error.problems[0])] if _could_run(old, context) else []
        return replace(
            settled, changes=[change], state="changed" if errors else "unchanged", errors=errors
        )
    return replace(suite, changes=[change, *suite.changes])


def _refuse_dangling(old: Declared, moved_to: str | None, context: Planning) -> None:
    """Refuses a config that still names the old place of a prompt that has, or may have, moved."""
    revisions, entry = context.revisions, old.written.prompt
    named = declared.prompt_patterns(context.head.config, context.settings, revisions)
    in_code = len(old.paths) > 1 or any(map(is_source_file, old.paths))
    if old.prompt in named and in_code:
        entry = old.prompt
    else:
        is_listed = not context.settings.prompt and entry in named
        is_dangling = is_listed and not any(declared.expand(revisions.head, entry or ""))
        if not (is_dangling and (moved_to or pairing.adds_a_file(revisions))):
            return
    advice = f"name {moved_to}" if moved_to else "name its new place, or remove the suite"
    raise InputError.at(context.config_file, f"{entry} points at nothing; {advice}")


def _could_run(old: Declared, context: Planning) -> bool:
    if context.base is None:
        return False
    try:
        plan_suite("", old, old, replace(context, head=context.base))
    except InputError:
        return False
    return True


def _with_former_ids(suites: Sequence[SuitePlan], parts: Sequence[_Paired]) -> list[SuitePlan]:
    """Notes the id that a suite had before its prompt was renamed, for the history to follow."""
    olds = [{new: old for old, new in part.pairs if old and new} for part in parts]
    contexts = (part.context for part in parts)
    files = [(each.base and each.base.config_file) or each.config_file for each in contexts]
    ids = [declared.suite_ids([*own.values()], file) for own, file in zip(olds, files, strict=True)]
    names = itertools.chain.from_iterable(distinct_ids(files, ids))
    former = dict(zip(itertools.chain.from_iterable(olds), names, strict=True))
    return [
        suite if (was := former.get(suite.declared)) == suite.id else replace(suite, base_id=was)
        for suite in suites
    ]


def _sized(suites: Sequence[SuitePlan]) -> list[SuitePlan]:
    """Tells each suite the size of the whole run, so that shards and one runner agree."""
    rows = {
        suite: sum(check.role in BLOCKING_ROLES for case in suite.cases for check in case.checks)
        for suite in suites
    }
    counted = [suite for suite in suites if suite.runs] or suites
    size = {"rows": sum(rows[each] for each in counted), "suites": len(counted)}

    def sized(suite: SuitePlan) -> SuitePlan:
        targets, warnings = suite.metrics.targets, list(suite.warnings)
        if not rows[suite] and "coverage" not in targets:
            warnings.append(OnlyKeyFacts())
        elif not rows[suite] and not any(target.gates for target in targets.values()):
            warnings.append(NothingBlocks())
        return replace(suite, sampling=suite.sampling.model_copy(update=size), warnings=warnings)

    return list(map(sized, suites))
