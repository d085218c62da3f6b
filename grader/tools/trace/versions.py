"""The versions of a suite's prompt between two commits, through renames and config edits."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from grader.core import paths
from grader.core.cases import Case
from grader.core.errors import InputError, MustkeepError
from grader.core.hashing import digest
from grader.core.settings import RunScope
from grader.inputs.revisions.git import Git
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import CommitTree, Tree
from grader.plan import pairing
from grader.plan.declared import Declared
from grader.plan.side import Side, base_side, head_side
from grader.plan.suite import SuitePlan
from grader.plan.variants import PromptVariant, TargetVariant, Variant


@dataclass(frozen=True, eq=False)
class Version:
    commit: str  # the first to have it
    variant: Variant | None  # None where it cannot run
    sent: str  # a hash of its requests, or why it cannot run


def versions_between(
    git: Git,
    span: tuple[str, str],
    suite: Declared,
    cases: Sequence[Case],
    settings: RunScope,
    revisions: Revisions,
) -> list[Version]:
    """Lists the good commit's version, then one for each commit that changed what is sent."""
    good, bad = span
    line = [*git.text("rev-list", "--first-parent", f"{good}..{bad}").split(), good]
    head = head_side(settings, revisions)
    versions: list[Version] = []
    later: Tree = revisions.head
    watched: set[str] = set()
    for commit in line:
        tree = CommitTree(git, commit)
        step = dataclasses.replace(revisions, base=tree, head=later)
        later = tree
        if watched and watched.isdisjoint(step.changed_paths):
            version = dataclasses.replace(versions[-1], commit=commit)
        else:
            suite, version, watched = _earlier(suite, commit, cases, head, settings, step)
        if versions and versions[-1].sent == version.sent:
            versions.pop()
        versions.append(version)
    for end in (versions[0], versions[-1]):
        if end.variant is None:
            raise MustkeepError(f"the prompt cannot run at {end.commit[:7]}: {end.sent}")
    return versions[::-1]


def program_versions(
    git: Git, span: tuple[str, str], plan: SuitePlan, settings: RunScope, revisions: Revisions
) -> list[Version]:
    """Lists the good commit's version, then one for each commit that touches what is watched."""
    good, bad = span
    line = [good, *git.text("rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()]
    head, watch = head_side(settings, revisions), plan.declared.options.watch
    versions: list[Version] = []
    for before, commit in zip([None, *line], line, strict=False):
        tree, writer = CommitTree(git, commit), plan.head.writer
        if before and watch:
            step = dataclasses.replace(revisions, base=CommitTree(git, before), head=tree)
            watched = [*watch, *filter(None, [head.config_file])]
            if not any(
                paths.matches(each, path) for each in watched for path in step.changed_paths
            ):
                continue
        if plan.declared.command:  # each commit is run with its own, where it names one
            step = dataclasses.replace(revisions, base=tree)
            with contextlib.suppress(InputError):
                then = base_side(settings, step, head)
                old = then and pairing.pair_suites(then.suites, [plan.declared], step)[0][0]
                if old and old.command:
                    writer = writer._replace(name=old.command, folder=old.folder)
        versions.append(Version(commit, TargetVariant(writer._replace(tree=tree), commit), commit))
    return versions


def _earlier(
    suite: Declared,
    commit: str,
    cases: Sequence[Case],
    head: Side,
    settings: RunScope,
    step: Revisions,
) -> tuple[Declared, Version, set[str]]:
    """Returns the suite at the step's base, its version, and the files that it is made from."""
    try:
        then = base_side(settings, step, head)
        assert then is not None
        file = then.config_file
        old = pairing.pair_suites(then.suites, [suite], step)[0][0]
        suite = old or pairing.unlisted_base(suite, step) or suite
        variant = _with_its_vars(then.variant(suite.prompt or "", suite.options), then, cases)
        if not variant.model.name:
            raise InputError.at(file or variant.prompt.path, "no model is named")
        sent = digest([variant.request(case) for case in cases])
    except InputError as error:
        return suite, Version(commit, None, str(error.problems[0])), set()
    files = {name for path in variant.files(cases) for name in (path, then.tree.resolve(path))}
    return suite, Version(commit, variant, sent), files | set(filter(None, [file]))


def _with_its_vars(variant: PromptVariant, then: Side, cases: Sequence[Case]) -> PromptVariant:
    """An old prompt may need a variable that today's fixtures no longer give."""
    try:
        for case in cases:
            variant.request(case)
    except InputError:
        options = variant.options
        fixtures = then.fixtures(options.fixtures, options)
        given = {name: value for each in fixtures for name, value in each.vars.items()}
        options = dataclasses.replace(options, vars={**given, **options.vars})
        return dataclasses.replace(variant, options=options)
    return variant
