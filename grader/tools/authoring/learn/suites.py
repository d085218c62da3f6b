"""The suites to learn from, and the folder that takes the new fixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core import paths
from grader.core.english import listed
from grader.core.errors import InputError, MustkeepError
from grader.core.facts import Fixture
from grader.core.settings import Settings
from grader.core.spelling import suggestion
from grader.inputs.files.config_records import SuiteOptions
from grader.inputs.files.declared import Declared
from grader.inputs.revisions.pair import Revisions
from grader.plan.plan import head_suites, refuse_unallowed_commands
from grader.plan.suite import SuitePlan, plan_suite
from grader.run import SOURCES
from grader.tools.authoring.suggest.places import folder_for_new

_VARIED_SAMPLES = 10


@dataclass(frozen=True)
class Classroom:
    """A folder of fixtures with every suite that reads it, since a fact must pass in them all."""

    root: Path  # of the repository
    folder: Path
    suites: Sequence[SuitePlan]  # each with one case, which stands in for any document
    fixtures: Sequence[Fixture]  # those that are there already
    own_files: frozenset[Path]  # the config, prompts and fixture files, which are no documents

    @property
    def learnt(self) -> list[Fixture]:
        """Lists the fixtures that have a fact of their own to keep."""
        return [e for e in self.fixtures if any(not fact.config_path for fact in e.must_keep)]

    @property
    def judge(self) -> str | None:
        judges = [suite.declared.options.judge for suite in self.suites]
        return judges[0] if all(judges) else None

    @property
    def language(self) -> str | None:
        return self.suites[0].declared.options.language


def open_classroom(settings: Settings, revisions: Revisions, suite_id: str | None) -> Classroom:
    found = head_suites(settings, revisions, SOURCES)
    context = next(found[name][1] for name in (suite_id, *found) if name in found)
    head, config_file = context.head, context.config_file
    folder = _folder({name: suite for name, (suite, _) in found.items()}, suite_id, config_file)
    suites = {name: suite for name, (suite, own) in found.items() if own is context}
    readers = {
        name: suite
        for name, suite in suites.items()
        if suite.options.fixtures and paths.matches(suite.options.fixtures, f"{folder}/new.yml")
    }
    plans = [
        _sampled(plan_suite(name, None, suite, context, fixtures=[stand_in(suite.options)]))
        for name, suite in readers.items()
    ]
    refuse_unallowed_commands(plans, settings)
    options = [suite.options for suite in readers.values()]
    fixtures = [one for each in options for one in head.fixtures(each.fixtures, each)]
    own = [config_file, *(path for plan in plans for path in plan.outline.files)]
    own += (fixture.path for fixture in fixtures)
    root = revisions.root
    return Classroom(root, root / folder, plans, fixtures, frozenset(root / path for path in own))


def stand_in(options: SuiteOptions) -> Fixture:
    """Gives a fixture with which a suite can be planned before it has one."""
    fixture = Fixture(id="(no fixture)", text="<the document>", language=options.language or "en")
    return options.suite_wide.applied_to(fixture)


def _folder(suites: dict[str, Declared], chosen: str | None, config_file: str) -> str:
    names = listed(suites, most=10)
    if chosen is not None and chosen not in suites:
        hint = suggestion(chosen, list(suites)) or f"; choose from {names}"
        raise MustkeepError(f"there is no suite '{chosen}'{hint}")
    named = (suite.options.fixtures for name, suite in suites.items() if chosen in (None, name))
    folders = {folder_for_new(each) if each else None for each in named}
    if len(folders) > 1:
        raise MustkeepError(f"the suites {names} have different fixtures; choose one with --suite")
    if (folder := folders.pop()) is None:
        cause = "`fixtures` names no folder for new YAML files; name one, or pass --fixtures"
        raise InputError.at(config_file, cause)
    return folder


def _sampled(suite: SuitePlan) -> SuitePlan:
    """Starts with the samples that a run starts with, so that it finds them in the cache."""
    sampling = suite.sampling
    changes = {
        "variations": suite.declared.options.variations is not False,
        "max_samples": min(sampling.max_samples, sampling.samples + _VARIED_SAMPLES),
    }
    outline = suite.outline.model_copy(update={"sampling": sampling.model_copy(update=changes)})
    return replace(suite, outline=outline)
