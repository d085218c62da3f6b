"""The versions of a suite's prompt between two commits, through renames and config edits."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from grader.errors import InputError, MustkeepError
from grader.hashing import digest
from grader.options import Config
from grader.plan import declared, pairing
from grader.plan.cases import Case
from grader.plan.declared import Declared
from grader.plan.variants import PromptVariant
from grader.revisions.git import Git
from grader.revisions.pair import Revisions
from grader.revisions.tree import CommitTree, Tree
from grader.settings import Settings


@dataclass(frozen=True, eq=False)
class Version:
    commit: str  # the first to have it
    variant: PromptVariant | None  # None where it cannot run
    sent: str  # a hash of its requests, or why it cannot run


def versions_between(
    git: Git,
    span: tuple[str, str],
    suite: Declared,
    cases: Sequence[Case],
    settings: Settings,
    revisions: Revisions,
) -> list[Version]:
    """Oldest first: the good commit's, then one for each commit that changed what is sent."""
    good, bad = span
    line = [*git.text("rev-list", "--first-parent", f"{good}..{bad}").split(), good]
    config_file = declared.config_path(revisions.head, settings, revisions)
    config = declared.read_config(revisions.head, config_file)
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
            suite, version, watched = _earlier(suite, commit, cases, config, settings, step)
        if versions and versions[-1].sent == version.sent:
            versions.pop()
        versions.append(version)
    for end in (versions[0], versions[-1]):
        if end.variant is None:
            raise MustkeepError(f"the prompt cannot run at {end.commit[:7]}: {end.sent}")
    return versions[::-1]


def _earlier(
    suite: Declared,
    commit: str,
    cases: Sequence[Case],
    config: Config,
    settings: Settings,
    step: Revisions,
) -> tuple[Declared, Version, set[str]]:
    """The suite at the step's base, its version, and the files that it is made from."""
    assert step.base is not None
    try:
        file = declared.config_path(step.base, settings, step)
        then = declared.read_config(step.base, file) if file else config
        candidates = declared.declared_suites(step.base, then, settings, step)
        old = pairing.pair_suites(candidates, [suite], step)[0][0]
        suite = old or pairing.unlisted_base(suite, step) or suite
        variant = PromptVariant.load(step.base, suite.prompt or "", suite.options)
        if not variant.model.name:
            raise InputError.at(file or variant.prompt.path, "no model is named")
        sent = digest([variant.request(case) for case in cases])
    except InputError as error:
        return suite, Version(commit, None, str(error.problems[0])), set()
    files = {*variant.prompt.files, *map(step.base.resolve, variant.prompt.files)}
    return suite, Version(commit, variant, sent), files | set(filter(None, [file]))
