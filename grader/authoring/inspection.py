"""All that can be known of suites without a model: their requests, files, plan and facts."""

import datetime
import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.authoring.lint import fixture_notes, lint_fixtures, unsilenced
from grader.authoring.places import Located
from grader.config import CONFIG_NAMES
from grader.config.documents import has_markup
from grader.config.fixtures import find_files, load_fixtures
from grader.config.options import SuiteOptions
from grader.config.suites import prompt_patterns, with_flags
from grader.core import paths
from grader.core.errors import CallError, InputError, MustkeepError, Problem, collecting
from grader.core.facts import Fixture
from grader.core.lists import unique
from grader.core.request import ending_soon
from grader.core.results import Case, Suite
from grader.core.settings import Settings
from grader.core.text import listed, require_known
from grader.models.apis import model_of, parameter_name, parameters_of, texts_of
from grader.plan.plan import head_suites
from grader.plan.side import find_projects, head_side
from grader.report.sentences import prompt_notes
from grader.revisions.pair import Revisions, open_revisions
from grader.revisions.tree import Tree
from grader.run import SOURCES, plan_run
from grader.sample.session import Session
from grader.sources.source import Preview, open_source

_STAND_IN = Fixture(id="(no fixture)", text="<the document>")


def previews(
    settings: Settings, revisions: Revisions, suite_id: str | None, document: str | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """Gives each request as `show --json` prints it, and the reasons why some cannot be shown."""
    suites = head_suites(settings, revisions, SOURCES)
    require_known(suite_id, suites, "there is no suite")
    fixtures = {
        name: context.head.fixtures(suite.options.fixtures, suite.options) or [_STAND_IN]
        for name, (suite, context) in suites.items()
        if suite_id in (None, name)
    }
    ids = [fixture.id for found in fixtures.values() for fixture in found]
    require_known(document, ids, "there is no document")
    requests, unshown = [], []
    with Session(settings.model_copy(update={"max_requests": 0}), revisions) as session:
        for name, found in fixtures.items():
            suite, context = suites[name]
            source = context.open_head(suite)
            for fixture in found:
                try:
                    if document in (None, fixture.id):
                        for preview in source.preview(session, Case(fixture, ())):
                            requests.append(_described(preview, name, fixture, session))
                except CallError as error:
                    unshown.append(f"the requests of {name} cannot be shown: {error}")
    if unshown and not requests:
        raise MustkeepError(unshown[0])
    return requests, unique(unshown)


def _described(
    preview: Preview, suite_id: str, fixture: Fixture, session: Session
) -> dict[str, Any]:
    request, suite = preview.request, Suite(**vars(preview.edit), id=suite_id)
    outgoing = session.client.outgoing(request)
    shown = parameters_of(outgoing if request.own else request)
    parameters = {parameter_name(path): value for path, value in shown.items()}
    parameters.pop("model", None)
    return {
        "suite": suite_id,
        "prompt": suite.prompt,
        "document": fixture.id,
        **({"call": preview.call} if preview.call else {}),
        "model": model_of(request) or None,
        "messages": [{"role": sent.role, "content": sent.text} for sent in texts_of(request)],
        "parameters": parameters,
        "api": outgoing.api,
        "body": outgoing.body,
        "documentVar": suite.document_var,
        "uncovered": [
            lines.model_dump(by_alias=True, exclude_defaults=True) for lines in suite.uncovered
        ],
        "warnings": [*prompt_notes(suite), *suite.warnings, *fixture.warnings],
    }


_GIVEN_LATER = "(given by a flag or input)"


@dataclass
class Inspection:
    """What `lint` has read and found."""

    errors: list[Problem] = field(default_factory=list)  # files that cannot be used
    findings: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # may be as intended, and fail nothing
    prompts: set[str] = field(default_factory=set)
    fixtures: set[tuple[str, str]] = field(default_factory=set)  # by file and id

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
        _inspect_run(result, settings, open_revisions(Path.cwd()))
    places = [Located.at(path) for path in given]
    documents: set[Path] = set()  # of the named fixtures, which a shell's `fixtures/*` names too
    for place in places:
        with suppress(InputError):
            for file in find_files(place.tree, place.reference, ()):
                documents |= {place.tree.root / path for path in {*file.sources()} - {file.path}}
    for place in places:
        if place.tree.root / place.path not in documents:
            _inspect_place(result, settings, place)
    # Suites often share their fixtures.
    result.errors = unique(result.errors)
    result.findings = unique(result.findings)
    result.notes = unique(result.notes)
    return result


def _inspect_place(result: Inspection, settings: Settings, place: Located) -> None:
    """Takes a prompt, a config or a folder with one for a run there, and all else for fixtures."""
    with collecting(result.errors), place.showing_paths():
        names = map(posixpath.basename, place.tree.glob(place.path))
        if place.path in place.prompts or not set(names).isdisjoint(CONFIG_NAMES):
            folder = posixpath.dirname(place.config_file) if place.config_file else place.path
            unnamed = settings.model_copy(update=dict.fromkeys(("config", "prompt", "fixtures")))
            _inspect_run(result, unnamed, open_revisions(place.tree.root / folder))
        else:
            options = place.options.replace(fixtures=place.reference)
            result.findings += map(place.shown, _lint(result, place.tree, options, place.prompts))
            place.fixtures()


def _inspect_run(result: Inspection, settings: Settings, revisions: Revisions) -> None:
    with collecting(result.errors):
        for project in find_projects(settings, revisions):
            with collecting(result.errors):
                for note in _inspect_config(result, project.scope(settings, revisions), revisions):
                    result.notes.append(f"{project.file}: {note}" if project.file else note)


def _inspect_config(result: Inspection, settings: Settings, revisions: Revisions) -> Iterator[str]:
    """Lints one config's fixtures and plans its run. Yields the notes on that."""
    head = head_side(settings, revisions)
    suites = head.suites
    result.prompts.update(suite.prompt for suite in suites if suite.prompt)
    # A config without prompts is for a target, which a flag names.
    is_for_target = not (suites or prompt_patterns(head.config, settings, revisions))
    wanted = [suite.options for suite in suites] or [
        with_flags(options, settings, revisions) for options in head.config.suites
    ]
    prompts = [path for suite in suites for path in suite.paths]
    for options in wanted:
        result.findings += _lint(result, head.tree, options, prompts)
    if settings.prompt and not any(any(options.tested_on) for options in wanted):
        for request in previews(settings, revisions, None, None)[0]:
            yield from request["warnings"]
        return
    stand_ins = {
        "allow_commands": True,  # nothing is run
        "model": settings.model or _GIVEN_LATER,
        "judge": settings.judge if all(options.judge for options in wanted) else _GIVEN_LATER,
        "target_command": _GIVEN_LATER if is_for_target and wanted else None,
    }
    plan = plan_run(settings.model_copy(update=stand_ins), revisions)
    yield from plan.warnings
    documents = [case.fixture for suite in plan.suites for case in suite.cases if case.learns_from]
    result.fixtures.update((document.path, document.id) for document in documents)
    yield from fixture_notes(documents)
    for suite, given in zip(plan.suites, suites, strict=False):
        name, source = f"suite {suite.id}", open_source(SOURCES, given, suite.head.context)
        for note in (*prompt_notes(suite.outline), *suite.outline.warnings):
            yield f"{name}: {note}"
        if source and source.needs_model:
            yield f"{name} names no model, so a run needs --model or the Action's input"
        for model in filter(None, (source.model.name if source else None, given.options.judge)):
            if day := ending_soon(model, datetime.date.today()):
                yield f"{model} ends on {day}; replace it in a pull request of its own"
        if suite.judge and not (given.options.judge or given.options.documents):
            yield f"{name} names no judge, so a run needs --judge or the Action's input"


def _lint(
    result: Inspection, tree: Tree, options: SuiteOptions, prompts: Collection[str]
) -> list[Problem]:
    """Gives the findings in a suite's fixtures, and adds its notes.

    It loads each file by itself, so that a broken one hides no other's findings.
    """
    if options.fixtures is None:
        return []
    fixtures: list[Fixture] = []
    selector = paths.split_selector(options.fixtures)[1]
    with suppress(InputError):
        for file in find_files(tree, options.fixtures, prompts):
            with suppress(InputError):
                reference = f"{file.path}#{selector}" if selector else file.path
                language = options.language or "en"
                fixtures += load_fixtures(
                    tree, reference, language=language, suite=options.suite_wide
                )
    for fixture in fixtures:
        result.fixtures.add((fixture.path, fixture.id))
        # Where a file does not say, its application may really send the markup.
        if fixture.extract is None and (raw := listed(filter(has_markup, fixture.sources))):
            result.notes.append(
                f"{fixture.path} sends {raw} with all its markup; add 'extract: true' to send only "
                "its text, or 'extract: false' if your application sends it so"
            )
    result.notes += fixture_notes(fixtures)
    return unsilenced(lint_fixtures(fixtures), tree)
