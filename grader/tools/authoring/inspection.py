"""Checks all that can be known about suites without a model: their files, plan and facts."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from grader.core import paths
from grader.core.cases import checks_of
from grader.core.errors import InputError, Problem, collecting
from grader.core.facts import Fixture
from grader.core.settings import Settings
from grader.inputs.files import CONFIG_NAMES, declared
from grader.inputs.files.config_records import SuiteOptions
from grader.inputs.files.file_vars import filled
from grader.inputs.files.fixture_files import find_files
from grader.inputs.files.fixtures import load_fixtures
from grader.inputs.prompts import load_prompt
from grader.inputs.revisions.pair import Revisions, open_revisions
from grader.inputs.revisions.tree import Tree
from grader.matching import language_warning
from grader.plan.plan import Plan
from grader.plan.projects import find_projects
from grader.plan.side import head_side
from grader.report.sentences.untested import prompt_notes
from grader.run import SOURCES, plan_run
from grader.sources.source import open_source
from grader.tools.authoring.lint import lint_fixtures, markup_notes, unsilenced
from grader.tools.authoring.located import Located

_GIVEN_LATER = "(given by a flag or input)"


@dataclass
class Inspection:
    errors: list[Problem] = field(default_factory=list)  # files that cannot be used
    findings: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # may be as intended, and fail nothing
    prompts: set[str] = field(default_factory=set)
    fixtures: dict[tuple[str, str], Fixture] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else 1 if self.findings else 0


def inspect_suites(settings: Settings, given: Sequence[str] = ()) -> Inspection:
    """Inspects the given configs, prompts and fixtures, or else all that a run would use."""
    result = Inspection()
    names_suites = settings.config or settings.prompt
    if settings.fixtures and not names_suites:
        given = [*given, settings.fixtures]
    if names_suites or not given:
        _inspect_projects(result, settings, open_revisions(Path.cwd()))
    places = [Located.at(each) for each in given]
    documents = _documents(places)
    for place in places:
        if place.tree.root / place.path not in documents:
            _inspect_place(result, settings, place)
    result.errors = list(dict.fromkeys(result.errors))
    result.findings = list(dict.fromkeys(result.findings))
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _documents(places: Sequence[Located]) -> set[Path]:
    """Finds the documents of the named fixtures, which a shell's `fixtures/*` names too."""
    found: set[Path] = set()
    for place in places if len(places) > 1 else ():
        with suppress(InputError):
            files = find_files(place.tree, place.reference, ())
            sources = (each for file in files for each in file.sources() if each != file.path)
            found.update(place.tree.root / source for source in sources)
    return found


def _inspect_place(result: Inspection, settings: Settings, place: Located) -> None:
    with collecting(result.errors), place.showing_paths():
        folder = posixpath.dirname(place.config_file or "")
        name = posixpath.basename(place.path)
        is_config = name in CONFIG_NAMES and place.tree.is_file(place.path)
        prompt_files = {paths.split_selector(prompt)[0] for prompt in place.prompts}
        is_project = place.config_file and place.path == folder and place.config.suites
        if is_config or is_project or place.path in prompt_files:
            revisions = open_revisions(place.tree.root / folder)
            flags = dict.fromkeys(("config", "prompt", "fixtures"))
            _inspect_run(result, settings.model_copy(update=flags), revisions)
            return
        if not place.config_file and _holds_configs(place):
            flags = dict.fromkeys(("config", "prompt", "fixtures"))
            revisions = open_revisions(place.tree.root / place.path)
            _inspect_projects(result, settings.model_copy(update=flags), revisions)
            return
        part = Inspection()
        try:
            _lint(part, place.fixtures(), place.tree)
        except InputError as error:
            part.errors += error.problems
            options = place.options.replace(fixtures=place.reference)
            _lint(part, _usable_fixtures(place.tree, options, place.prompts), place.tree)
        result.errors += map(place.shown, part.errors)
        result.findings += map(place.shown, part.findings)
        result.notes += part.notes
        result.fixtures |= part.fixtures


def _holds_configs(place: Located) -> bool:
    return any(posixpath.basename(path) in CONFIG_NAMES for path in place.tree.below(place.path))


def _inspect_projects(result: Inspection, settings: Settings, revisions: Revisions) -> None:
    with collecting(result.errors):
        for project in find_projects(settings, revisions):
            _inspect_run(result, project.scope(settings, revisions), revisions, project.file)


def _inspect_run(
    result: Inspection, settings: Settings, revisions: Revisions, nested: str | None = None
) -> None:
    """Inspects one config. `nested` names it where the run has found it below its own folder."""
    tree = revisions.head
    with collecting(result.errors):
        head = head_side(settings, revisions)
        config, suites = head.config, head.suites
        result.prompts.update(suite.prompt for suite in suites if suite.prompt)
        if settings.prompt and suites and all(each.options.fixtures is None for each in suites):
            _try_prompts(result, suites, tree)
            return
        wanted = [suite.options for suite in suites]
        if not settings.prompt:
            wanted += [declared.with_flags(each, settings, revisions) for each in config.suites]
        # A config without prompts is for a target, which a flag names.
        is_for_target = wanted and not declared.prompt_patterns(config, settings, revisions)
        is_for_target = is_for_target and not any(suite.command for suite in suites)
        stand_ins = {
            "allow_commands": True,  # nothing is run
            "model": settings.model or _GIVEN_LATER,
            "judge": settings.judge if all(each.judge for each in wanted) else _GIVEN_LATER,
            "target_command": _GIVEN_LATER if is_for_target else None,
        }
        try:
            plan = plan_run(settings.model_copy(update=stand_ins), revisions)
        except InputError as error:
            result.errors += error.problems
            prompts = [path for suite in suites for path in suite.paths]
            for options in {(each.fixtures, each.language): each for each in wanted}.values():
                _lint(result, _usable_fixtures(tree, options, prompts), tree)
        else:
            cases = (case for suite in plan.suites for case in suite.cases)
            _lint(result, [case.fixture for case in cases], tree)
            result.notes += [] if nested else plan.warnings
            result.notes += (f"{nested}: {e}" if nested else e for e in _notes(plan, suites))


def _try_prompts(result: Inspection, suites: Sequence[declared.Declared], tree: Tree) -> None:
    """Renders prompts that have no fixtures, with a stand-in for the document."""
    for suite in suites:
        with collecting(result.errors):
            prompt = load_prompt(tree, suite.prompt or "")
            result.notes += map(str, prompt.warnings)
            prompt.render("A document.", filled(suite.options.vars), suite.options.document_var)


def _notes(plan: Plan, suites: Sequence[declared.Declared]) -> Iterator[str]:
    for suite in plan.suites:
        notes = (*prompt_notes(suite.outline), *suite.outline.warnings)
        yield from (f"suite {suite.id}: {each}" for each in notes)
    for suite, given in zip(plan.suites, suites, strict=False):
        name, head = suite.id, open_source(SOURCES, given, suite.head.context)
        if head and head.needs_model:
            yield f"suite {name} names no model, so a run needs --model or the Action's input"
        if suite.judge and not given.options.judge:
            yield f"suite {name} names no judge, so a run needs --judge or the Action's input"


def _usable_fixtures(tree: Tree, options: SuiteOptions, prompts: Collection[str]) -> list[Fixture]:
    """Loads each file on its own, so that one broken file hides no other's findings."""
    fixtures: list[Fixture] = []
    if options.fixtures is None:
        return fixtures
    selector = paths.split_selector(options.fixtures)[1]
    with suppress(InputError):
        for file in find_files(tree, options.fixtures, prompts):
            with suppress(InputError):
                reference = f"{file.path}#{selector}" if selector else file.path
                fixtures += load_fixtures(
                    tree, reference, language=options.language or "en", suite=options.suite_wide
                )
    return fixtures


def _lint(result: Inspection, fixtures: Sequence[Fixture], tree: Tree) -> None:
    # Suites often share their fixtures.
    distinct = list({(f.path, f.id, f.language, *checks_of(f)): f for f in fixtures}.values())
    result.fixtures |= {(each.path, each.id): each for each in distinct}
    result.findings += unsilenced(lint_fixtures(distinct), tree)
    result.notes += markup_notes(distinct)
    result.notes += sorted({warning for fixture in distinct for warning in fixture.warnings})
    result.notes += filter(
        None, map(language_warning, sorted({f.graded_language for f in distinct}))
    )
