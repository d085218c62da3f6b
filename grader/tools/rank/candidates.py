"""Plans each candidate as an edit of today's suites."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.core.english import listed
from grader.core.errors import MustkeepError
from grader.core.results import Suite
from grader.core.settings import RunScope
from grader.core.spelling import suggestion
from grader.inputs.revisions.pair import Revisions
from grader.plan import rules
from grader.plan.suite import SuitePlan
from grader.run import SOURCES, plan_run
from grader.sources.source import open_source


@dataclass(frozen=True)
class RankCandidate:
    """A model and a prompt to compare with today's."""

    suites: Sequence[SuitePlan]  # with today's source as base, and this one as head

    @property
    def prompt(self) -> str:
        return ", ".join(dict.fromkeys(suite.outline.prompt for suite in self.suites))

    @property
    def model(self) -> str:
        return ", ".join(dict.fromkeys(suite.head.model.name or "" for suite in self.suites))


def todays_suites(scope: RunScope, revisions: Revisions, suite_id: str | None) -> list[SuitePlan]:
    suites = plan_run(scope, revisions.without_base()).suites
    names = [suite.id for suite in suites]
    if suite_id is not None and suite_id not in names:
        hint = suggestion(suite_id, names) or f"; choose from {listed(names, most=10)}"
        raise MustkeepError(f"there is no suite '{suite_id}'{hint}")
    chosen = [suite for suite in suites if suite_id in (None, suite.id)]
    if programs := [suite.id for suite in chosen if not suite.declared.prompt]:
        cause = "chooses its own model and prompt; name a prompt's suite with --suite"
        raise MustkeepError(f"the program of suite {programs[0]} {cause}")
    return chosen


def contenders(
    today: Sequence[SuitePlan], prompts: Sequence[str], models: Sequence[str], revisions: Revisions
) -> list[RankCandidate]:
    """Pairs every prompt with every model. Where none of either is given, today's stands."""
    if prompts and len(today) > 1:
        names = listed((suite.id for suite in today), most=10)
        raise MustkeepError(f"--prompt needs the one suite that it is for; give --suite ({names})")
    references: list[str | None] = [*dict.fromkeys(map(revisions.locate, prompts))] or [None]
    names_of_models: list[str | None] = [*dict.fromkeys(models)] or [None]
    pairs = itertools.product(references, names_of_models)
    return [RankCandidate([_edited(suite, *pair) for suite in today]) for pair in pairs]


def _edited(suite: SuitePlan, reference: str | None, model: str | None) -> SuitePlan:
    base, today = suite.head, suite.declared
    declared = replace(today, prompt=reference or today.prompt)
    head = open_source(SOURCES, declared, base.context)
    if name := model or (base.model.name if head and head.needs_model else None):
        declared = declared.with_options(model=replace(today.options.model, name=name))
        head = open_source(SOURCES, declared, base.context)
    assert head is not None
    for case in suite.cases:  # a request that cannot be made must show before any is paid for
        head.question(case)
    # Whatever the config's gate, the question is whether the candidate is worse.
    is_deterministic = base.model.temperature == head.model.temperature == 0
    sampling = rules.sampling_for(
        today.options.replace(gate="regression"), is_deterministic, "compare"
    )
    sampling = sampling.replace(rows=suite.sampling.rows, suites=suite.sampling.suites)
    outline = Suite(
        id=suite.id, prompt=declared.prompt or "", sampling=sampling, targets=suite.outline.targets
    )
    return SuitePlan(outline, head, base, suite.cases, suite.judge, suite.metrics)
