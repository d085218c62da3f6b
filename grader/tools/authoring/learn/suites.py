"""The suites to learn from, and the folder that takes the new fixtures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core import paths
from grader.core.english import listed
from grader.core.errors import InputError, MustkeepError
from grader.core.facts import Fixture
from grader.core.options import Metrics
from grader.core.settings import Settings
from grader.core.spelling import require_known
from grader.inputs.files.declared import Declared
from grader.inputs.revisions.pair import Revisions
from grader.plan.plan import head_suites, refuse_unallowed_commands
from grader.plan.suite import Planning, SuitePlan, plan_suite
from grader.run import SOURCES
from grader.tools.authoring.suggest.places import folder_for_new

_VARIED_SAMPLES = 10
_JUDGED_METRICS = ("grounded", "faithfulness", "coherence", "coverage")


@dataclass(frozen=True)
class FixtureFolder:
    """A folder of fixtures with every suite that reads it, since a fact must pass in them all."""

    root: Path  # of the repository
    path: str  # from there
    suites: Mapping[str, Declared]
    fixtures: Sequence[Fixture]  # those that are there already
    planning: Planning

    @property
    def judge(self) -> str | None:
        judges = [suite.options.judge for suite in self.suites.values()]
        return judges[0] if all(judges) else None

    def plans(self, documents: Sequence[Fixture]) -> list[SuitePlan]:
        """Plans the documents with those of the config's facts and metrics that need no judge.

        The first samples are those that a run starts with, so that it finds them in the cache.
        """
        plans = []
        for name, suite in self.suites.items():
            fixtures = list(map(suite.options.suite_wide.applied_to, documents))
            plan = plan_suite(name, None, suite, self.planning, fixtures=fixtures)
            cases = [
                replace(case, checks=tuple(check for check in case.checks if not check.needs_judge))
                for case in plan.cases
            ]
            targets = plan.metrics.targets
            free = {metric: targets[metric] for metric in targets if metric not in _JUDGED_METRICS}
            most = min(plan.sampling.max_samples, plan.sampling.samples + _VARIED_SAMPLES)
            varied = {"variations": suite.options.variations is not False, "max_samples": most}
            sampling = plan.sampling.model_copy(update=varied)
            outline = plan.outline.model_copy(update={"sampling": sampling, "targets": free})
            metrics = replace(plan.metrics, targets=free)
            plans.append(replace(plan, outline=outline, cases=cases, judge=None, metrics=metrics))
        refuse_unallowed_commands(plans, self.planning.settings)
        return plans

    def untried(self) -> Iterator[str]:
        """Names the config's facts and gating metrics that a judge would be paid for."""
        for suite in self.suites.values():
            own, metrics = suite.options.suite_wide, suite.options.metrics or Metrics()
            yield from (
                fact.label for fact in own.must_keep + own.must_not_contain if fact.kind == "claim"
            )
            yield from (
                name
                for name, target in metrics.targets.items()
                if name in _JUDGED_METRICS and target.gates
            )


def open_folder(settings: Settings, revisions: Revisions, suite_id: str | None) -> FixtureFolder:
    found = head_suites(settings, revisions, SOURCES)
    require_known(suite_id, found, "there is no suite")
    chosen = [found[suite_id]] if suite_id else list(found.values())
    planning = chosen[0][1]
    folders = {
        suite.options.fixtures and folder_for_new(suite.options.fixtures) for suite, _ in chosen
    }
    if len(folders) > 1:
        names = listed(found, most=10)
        raise MustkeepError(f"the suites {names} have different fixtures; choose one with --suite")
    if (folder := folders.pop()) is None:
        cause = "`fixtures` names no folder for new YAML files; name one, or pass --fixtures"
        raise InputError.at(planning.config_file, cause)
    suites, fixtures = {}, []
    for name, (suite, own) in found.items():
        place = suite.options.fixtures
        if own is planning and place and paths.matches(place, f"{folder}/new.yml"):
            suites[name] = suite
            fixtures += planning.head.fixtures(place, suite.options)
    return FixtureFolder(revisions.root, folder, suites, fixtures, planning)
