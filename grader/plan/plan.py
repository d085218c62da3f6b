"""The plan of a whole run. Making it calls no model, and reports every problem at once."""

import itertools
import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from grader.config.options import Config
from grader.config.suites import (
    USUAL_CONFIG,
    Declared,
    expand,
    prompt_patterns,
    refuse_unread_links,
    suite_ids,
)
from grader.core import limits, paths
from grader.core.errors import InputError, MustkeepError, Problem, collecting
from grader.core.facts import MOST_FACTS, SHAPES
from grader.core.paths import is_source_file
from grader.core.results import BLOCKING_ROLES, Partial, Place, Suite, SuiteChange, Untested
from grader.core.settings import RunScope, Shard
from grader.core.stored import digest, short_digest
from grader.core.text import listed, nearest
from grader.plan import rules, side
from grader.plan.left_out import LeftOut, find_left_out
from grader.plan.rules import Mode
from grader.plan.side import (
    ConfigFiles,
    base_side,
    distinct_ids,
    find_projects,
    followed_side,
    head_side,
    project_changes,
    suite_change,
)
from grader.plan.suite import Planning, SuitePlan, no_base, plan_at_base, plan_suite
from grader.plan.untested import Planned, UntestedChanges, gather_untested
from grader.revisions.pair import Revisions
from grader.sources.source import Source
from grader.sources.target import is_deleted_program


@dataclass(frozen=True)
class Unguarded:
    """The edits to prompts that no suite reads."""

    places: list[Place] = field(default_factory=list)
    config: str = ""  # the lines that would put them under test
    unread: list[str] = field(default_factory=list)
    blocks: bool = False
    fingerprint: str = ""  # of what blocks
    has_new: bool = False  # one of the prompts is not at base


FindUnguarded = Callable[[Sequence[SuitePlan], Sequence[Planning]], Unguarded]


@dataclass(frozen=True)
class Plan:
    """What a run will test, and what it has to say before any sample."""

    suites: Sequence[SuitePlan]
    settled: Sequence[Suite] = ()  # that end with no sample, as a deleted one does
    changes: Sequence[SuiteChange] = ()
    warnings: Sequence[str] = ()
    unguarded: Unguarded = field(default_factory=Unguarded)
    untested: UntestedChanges = field(default_factory=UntestedChanges)
    untested_configs: Sequence[str] = ()  # that the run leaves out, although head edits them

    @property
    def running(self) -> list[SuitePlan]:
        return [suite for suite in self.suites if suite.runs]

    @property
    def fingerprint(self) -> str:
        """Names what head has under test, whatever else the commit holds."""
        unchecked = [suite.errors for suite in self.settled if suite.errors]
        return short_digest(
            sorted(map(_fingerprint, self.running)),
            unchecked,
            self.unguarded.fingerprint + self.untested.fingerprint,
        )

    @property
    def identity(self) -> str:
        """Names the plan, equally for two runs that would draw and judge the same samples."""
        return short_digest(self.fingerprint, [suite.outline.model_dump() for suite in self.suites])

    def share(self, shard: Shard | None) -> list[SuitePlan]:
        """Gives the running suites with one shard's documents, which are dealt round like cards."""
        number, total = shard or (1, 1)
        turn = itertools.cycle(range(1, total + 1))
        return [
            suite.only([case for case in suite.cases if next(turn) == number])
            for suite in self.running
        ]

    def narrowed(self, partial: Partial, shapes: Collection[str] = SHAPES) -> "Plan":
        """Keeps the chosen documents, and nothing that only a whole run can judge.

        Each keeps all its checks, as these decide how many samples it gets.
        """
        cases = [case for suite in self.suites for case in suite.cases]
        _require(partial.documents, {case.fixture.id for case in cases}, "document", "has the id")
        cases = [
            case for case in cases if case.fixture.id in (partial.documents or [case.fixture.id])
        ]
        among = "of the chosen documents has the label" if partial.documents else "has the label"
        labels = {case: {check.label for check in case.checks} for case in cases}
        for case in cases:  # what is yet to be chosen may have any label
            labels[case].update(
                name for name in partial.facts if case.learns_from or name in shapes
            )
        _require(partial.facts, set().union(*labels.values()), "fact", among)
        chosen = {case for case in cases if not partial.facts or labels[case] & {*partial.facts}}
        parts = (
            suite.only([case for case in suite.cases if case in chosen]) for suite in self.suites
        )
        return Plan([suite for suite in parts if suite.cases], (), self.changes, self.warnings)


def _require(names: Sequence[str], known: Collection[str], flag: str, having: str) -> None:
    causes = []
    for name in names:
        if name not in known:
            near = ", ".join(f"'{known_name}'" for known_name in nearest(name, known))
            causes.append(
                f"--{flag}: no {flag} {having} '{name}'" + (near and f"; nearest: {near}")
            )
    if causes:
        raise MustkeepError("\n".join(causes))


def _fingerprint(suite: SuitePlan) -> str:
    rows: list[object] = [
        (row.label, row.role, row.definition, row.min_rate)
        for case in suite.cases
        for row in case.rows()
    ]
    rows += [case.fixture.text for case in suite.cases if case.learns_from]
    return digest(suite.head.fingerprint(suite.cases), rows, suite.metrics, suite.judge)


class _Paired(NamedTuple):
    """One config's suites at both revisions."""

    context: Planning
    pairs: list[side.SuitePair]
    ids: list[str]  # that tell its suites apart
    warnings: list[str]
    problems: list[Problem]
    patch: SuiteChange | None  # where head's config has not kept up with its code


def make_plan(
    settings: RunScope,
    revisions: Revisions,
    kinds: Sequence[type[Source]],
    find_unguarded: FindUnguarded,
    mode: Mode = "compare",
) -> Plan:
    _check_flags(settings)
    projects = find_projects(settings, revisions)
    parts: list[_Paired] = []
    problems: list[Problem] = []
    for project in projects:
        with collecting(problems):
            parts.append(_paired(project, kinds, settings, revisions, mode))
    contexts = [part.context for part in parts]
    planned = _plan_suites(parts, problems)
    suites = _sized([suite for suite, *_ in planned if isinstance(suite, SuitePlan)])
    refuse_unallowed_commands(suites, settings)
    left_out = find_left_out(settings, revisions, contexts)
    warnings = [warning for part in parts for warning in part.warnings]
    if left_out.files:
        warnings.append(
            f"This run leaves out {listed(left_out.files, most=20)}. To test such a config, run "
            "mustkeep in its folder (`working-directory`), or list its suites in a config that is "
            "tested. If it needs no test, name its folder under `ignoreConfigs`."
        )
    changes = [*project_changes(projects, revisions), *(part.patch for part in parts if part.patch)]
    for context in contexts:
        changes += rules.config_changes(context.base, context.head) if context.base else ()
    settled = [suite for suite, *_ in planned if isinstance(suite, Suite)]
    unguarded = find_unguarded(suites, contexts)
    missed = [at for file in left_out.files for at in _left_untested(file, left_out, contexts[0])]
    untested = gather_untested(planned, missed, unguarded.has_new)
    edited = sorted({*left_out.edited, *(change.suite for change in missed)})
    return Plan(suites, settled, changes, warnings, unguarded, untested, edited)


def _plan_suites(parts: Sequence[_Paired], problems: list[Problem]) -> list[Planned]:
    planned: list[Planned] = []
    former_ids = _former_ids(parts)
    for part, ids in zip(parts, _ids(parts), strict=True):
        problems += part.problems
        for suite_id, (old, new) in zip(ids, part.pairs, strict=True):
            with collecting(problems):
                if new:
                    base_id = former_ids[old] if old and former_ids[old] != suite_id else None
                    before = old or _unlisted(new, part.context)
                    plan = plan_suite(suite_id, before, new, part.context, base_id=base_id)
                    planned.append((plan, old, part.context))
                elif old:
                    planned.append((_former_suite(suite_id, old, part.context), old, part.context))
    if problems:
        raise InputError(problems)
    return planned


def _left_untested(file: str, left_out: LeftOut, run: Planning) -> Iterator[Untested]:
    """Plans a config that the run leaves out, and yields the changes that it would test."""
    revisions, reason = run.revisions, f"This run leaves out `{file}`, whose suite guards this."
    is_near = any(paths.matches(posixpath.dirname(file), at) for at in revisions.changed_paths)
    if not (
        revisions.base and revisions.base.is_file(file) and (is_near or file in left_out.edited)
    ):
        return
    settings = run.settings.model_copy(update={"model": run.settings.model or "any"})
    try:
        part = _paired(ConfigFiles(file, file), run.kinds, settings, revisions, "compare")
        planned = _plan_suites([part], [])
    except InputError:
        if file in left_out.edited:
            yield Untested(suite=file, path=file, reason=reason)
        return
    places = [(at.path, at.line) for at in gather_untested(planned, (), False).changes]
    for plan, *_ in planned:
        if isinstance(plan, SuitePlan) and _is_edited(plan):
            places.append((plan.outline.changed_file or file, plan.outline.changed_line or 1))
    for path, line in dict.fromkeys(places):
        yield Untested(suite=file, path=path, line=line, reason=reason)


def _is_edited(plan: SuitePlan) -> bool:
    """Tells whether it runs for its summariser, and not only for its fixtures."""
    asked = ({side.question(case) for side in plan.sources(case)} for case in plan.cases)
    return plan.runs and any(len(questions) > 1 for questions in asked)


def head_suites(
    settings: RunScope, revisions: Revisions, kinds: Sequence[type[Source]]
) -> dict[str, tuple[Declared, Planning]]:
    """Gives head's suites by the ids that a run gives them, for the commands that need no plan."""
    alone = revisions.without_base()
    parts = [
        _paired(project, kinds, settings, alone, "strict")
        for project in find_projects(settings, alone)
    ]
    if problems := [problem for part in parts for problem in part.problems]:
        raise InputError(problems)
    return {
        name: (suite, part.context)
        for part, ids in zip(parts, _ids(parts), strict=True)
        for name, suite in zip(ids, part.context.head.suites, strict=True)
    }


def refuse_unallowed_commands(suites: Sequence[SuitePlan], settings: RunScope) -> None:
    if settings.allow_commands or settings.has_target:
        return
    if suite := next((suite for suite in suites if suite.runs_code), None):
        raise InputError.at(
            suite.head.context.config_file,
            f"suite {suite.id} has a `command`, which runs the repository's code; if you trust it, "
            "pass --allow-commands or set the input allow-commands. It never runs for a fork",
        )


def _paired(
    project: ConfigFiles,
    kinds: Sequence[type[Source]],
    settings: RunScope,
    revisions: Revisions,
    mode: Mode,
) -> _Paired:
    settings, revisions = project.scope(settings, revisions), project.followed(revisions)
    head = head_side(settings, revisions)
    warnings: list[str] = []
    try:
        base = base_side(settings, revisions, head, project)
    except InputError as error:
        warnings.append(no_base(str(error.problems[0])))
        base, revisions = None, revisions.without_base()
    head, patch = followed_side(base, head, settings, revisions) if base else (head, None)
    found_file = head.config_file or (base.config_file if base else None)
    config_file = found_file or project.file or settings.config or USUAL_CONFIG
    earlier = base.suites if base else []
    problems = []
    if head.config_file or not project.file:
        problems = list(_unmatched(settings, revisions, head.config, found_file, earlier))
    if max(len(head.suites), len(earlier)) > limits.MAX_SUITES:
        raise InputError.at(config_file, f"names more than {limits.MAX_SUITES} prompts")
    pairs = side.pair_suites(earlier, head.suites, revisions)
    ids = suite_ids([suite for old, new in pairs if (suite := new or old)], config_file)
    context = Planning(kinds, settings, revisions, base, head, config_file, mode)
    return _Paired(context, pairs, ids, warnings, problems, patch)


def _ids(parts: Sequence[_Paired]) -> list[list[str]]:
    return distinct_ids([part.context.config_file for part in parts], [part.ids for part in parts])


def _former_ids(parts: Sequence[_Paired]) -> dict[Declared, str]:
    """Gives the id that each suite had at base, for the history to follow a rename."""
    olds = [[old for old, new in part.pairs if old and new] for part in parts]
    contexts = (part.context for part in parts)
    files = [
        (context.base and context.base.config_file) or context.config_file for context in contexts
    ]
    names = distinct_ids(files, list(map(suite_ids, olds, files)))
    return dict(zip(itertools.chain(*olds), itertools.chain(*names), strict=True))


def _check_flags(settings: RunScope) -> None:
    if (least := settings.samples) and (most := settings.max_samples) and most < least:
        raise MustkeepError(f"max-samples ({most}) must be at least samples ({least})")
    if settings.target_url and settings.target_command:
        raise MustkeepError("give target-url or target-command, not both")
    if settings.record and (
        settings.target_url or not (settings.target_command or settings.allow_commands)
    ):
        raise MustkeepError("record needs a program: give target-command, or allow-commands")
    if settings.base_target_url and not settings.target_url:
        raise MustkeepError("base-target-url needs target-url, the service to compare it with")


def _unmatched(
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
    elif (patterns := prompt_patterns(config, settings, revisions)) or any(
        suite.command for suite in config.suites
    ):
        for pattern in patterns:
            refuse_unread_links(pattern, revisions)
            if not any(any(expand(tree, pattern)) for tree in trees):
                yield Problem(pattern, f"no prompt file matches this{where}")
        if not settings.prompt and not all(
            suite.prompt or suite.command for suite in config.suites
        ):
            yield Problem(file or USUAL_CONFIG, "a suite names no `prompt`")
    elif not base:
        cause = "names no prompt; set `prompt`" if file else "no such file; run mustkeep init"
        yield Problem(file or USUAL_CONFIG, f"{cause}, or pass --prompt and --fixtures")


def _unlisted(new: Declared, context: Planning) -> Declared | None:
    old = side.unlisted_base(new, context.revisions)
    if old is None or context.base is None:
        return None
    return replace(old, written=rules.for_new_suite(new.written, context.base.config))


def _former_suite(suite_id: str, old: Declared, context: Planning) -> SuitePlan | Suite:
    """Plans a suite whose prompt is deleted or moved away, or that is struck from the config."""
    name, title = old.prompt or old.command or "", old.written.id if old.command else None
    prompt = side.surviving_prompt(old, context.revisions)
    _refuse_dangling(old, prompt, context)
    if (old.prompt and not prompt) or is_deleted_program(old, context.revisions):
        return Suite(id=suite_id, prompt=name, title=title, state="deleted", verdict="pass")
    if prompt != old.prompt:
        message = f"{old.prompt} moves to {prompt}; name the new path, or later runs will fail."
        moved = replace(old, prompt=prompt)
        return plan_suite(suite_id, old, moved, context, change=suite_change("changed", message))
    change = suite_change(
        "removed", f"Suite {suite_id} is removed although its summariser remains."
    )
    try:
        return plan_suite(suite_id, old, old, context, change=change)
    except InputError as error:
        # Not bad input, as head no longer uses it: so the accept label can pass it.
        is_lost = plan_at_base(old, context) is not None
        return Suite(
            id=suite_id,
            prompt=name,
            title=title,
            changes=[change],
            state="changed" if is_lost else "unchanged",
            verdict="error" if is_lost else "pass",
            errors=[f"Its removed facts cannot be checked: {error.problems[0]}"] if is_lost else [],
        )


def _refuse_dangling(old: Declared, moved_to: str | None, context: Planning) -> None:
    """Refuses a config that still names the old place of a prompt that has, or may have, moved."""
    revisions, entry = context.revisions, old.written.prompt
    named = prompt_patterns(context.head.config, context.settings, revisions)
    in_code = len(old.paths) > 1 or any(map(is_source_file, old.paths))
    if old.prompt in named and in_code:
        entry = old.prompt
    else:
        is_listed = not context.settings.prompt and entry in named
        is_dangling = is_listed and not any(expand(revisions.head, entry or ""))
        if not (is_dangling and (moved_to or side.adds_a_file(revisions))):
            return
    advice = f"name {moved_to}" if moved_to else "name its new place, or remove the suite"
    raise InputError.at(context.config_file, f"{entry} points at nothing; {advice}")


def _sized(suites: Sequence[SuitePlan]) -> list[SuitePlan]:
    """Tells each suite the size of the whole run, so that shards and one runner agree."""
    rows = {
        suite: sum(check.role in BLOCKING_ROLES for case in suite.cases for check in case.checks)
        + sum(MOST_FACTS for case in suite.cases if case.learns_from)
        for suite in suites
    }
    counted = [suite for suite in suites if suite.runs] or suites
    size = {"rows": sum(rows[suite] for suite in counted), "suites": len(counted)}

    def sized(suite: SuitePlan) -> SuitePlan:
        outline, targets = suite.outline, suite.metrics.targets
        if not rows[suite] and "coverage" not in targets:
            outline = outline.with_warnings(
                "This suite has only keyFacts, so their coverage decides. Under mustKeep, each "
                "would block."
            )
        elif not rows[suite] and not any(target.gates for target in targets.values()):
            outline = outline.with_warnings(
                "Nothing in this suite can block: add mustKeep facts, or name a metric."
            )
        sampling = suite.sampling.replace(**size)
        return replace(suite, outline=outline.replace(sampling=sampling, untested=[]))

    return list(map(sized, suites))
