"""Head's suites by the ids that a run gives them, for the commands that need no plan."""

from typing import NamedTuple

from grader.core.errors import InputError
from grader.core.settings import RunScope
from grader.inputs.revisions.pair import Revisions
from grader.plan.declared import Declared, suite_ids
from grader.plan.plan import USUAL_CONFIG, unmatched
from grader.plan.projects import distinct_ids, find_projects
from grader.plan.side import Side, head_side


class HeadSuite(NamedTuple):
    side: Side  # of its own config
    declared: Declared


def head_suites(settings: RunScope, revisions: Revisions) -> dict[str, HeadSuite]:
    sides = []
    for project in find_projects(settings, revisions):
        scope = project.scope(settings, revisions)
        sides.append(head := head_side(scope, revisions))
        if problems := list(unmatched(scope, revisions, head.config, head.config_file, [])):
            raise InputError(problems)
    files = [side.config_file or USUAL_CONFIG for side in sides]
    own_ids = [suite_ids(side.suites, file) for side, file in zip(sides, files, strict=True)]
    return {
        name: HeadSuite(side, suite)
        for side, ids in zip(sides, distinct_ids(files, own_ids), strict=True)
        for name, suite in zip(ids, side.suites, strict=True)
    }
