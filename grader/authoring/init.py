"""Plans the files that set a repository up: a config for its summarisers, and a workflow."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic.alias_generators import to_camel

from grader.authoring.logged import find_logged
from grader.authoring.wiring import WORKFLOW, find_steps
from grader.authoring.workflow import workflow
from grader.code.offers import Offer, examine, find_summarisers, suite_lines
from grader.code.search import Search
from grader.config import CONFIG_NAMES
from grader.config.document_sets import with_documents
from grader.config.fixtures import load_fixtures
from grader.config.formats import yaml_value
from grader.config.options import Config
from grader.config.suites import expand, find_config, is_vendored, load_config
from grader.core import paths
from grader.core.errors import InputError
from grader.core.facts import DocumentSet
from grader.core.paths import from_folder
from grader.core.request import (
    EXAMPLE_MODEL,
    ModelSpec,
    Route,
    files_of,
    is_local,
    places,
)
from grader.core.settings import Settings
from grader.core.text import counted, listed
from grader.models.providers import workflow_needs
from grader.plan.plan import head_suites
from grader.revisions.git import GitError
from grader.revisions.pair import Revisions
from grader.revisions.tree import PatchedTree
from grader.run import SOURCES

_MOST_SUITES = 5
_MOST_MENTIONED = 5
_MOST_DOCUMENTS = 20
NONE_FOUND = (
    "No prompt that asks for a summary was found, so nothing was written, and nothing is "
    "protected.\nName yours with --prompt FILE (FILE#NAME for one in code), or give one logged "
    "request with --request FILE. Where only running the code shows it, write a `command` suite."
)

Ask = Callable[[str, str], str]  # takes a question and the answer that stands if nobody is there


@dataclass
class Scaffold:
    """The files to write and what to say. Paths start at the repository's root."""

    files: dict[str, str] = field(default_factory=dict)  # none of which exists
    remarks: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Start:
    """What `init` is given besides the settings."""

    documents: Sequence[DocumentSet] = ()  # by their paths from the current folder
    request: str | None = None  # the file with a logged request
    ask: Ask = lambda question, default: default


def plan_scaffold(settings: Settings, revisions: Revisions, start: Start) -> Scaffold:
    """Plans the files but writes none, so that bad input leaves the repository as it was."""
    scaffold = Scaffold()
    if config := find_config(revisions.head, revisions.folder):
        _keep(scaffold, config, revisions)
        if settings.prompt or settings.model or settings.judge or start.documents or start.request:
            scaffold.remarks.append(f"The arguments were not used; edit {config} instead.")
    else:
        config = paths.join(revisions.folder, CONFIG_NAMES[0])
        _add_config(scaffold, config, settings, revisions, start)
        if not scaffold.files:
            return Scaffold(remarks=[*scaffold.remarks, *NONE_FOUND.split("\n")])
    _add_workflow(scaffold, config, revisions)
    scaffold.remarks += (f"Wrote {from_folder(path, revisions.folder)}" for path in scaffold.files)
    return scaffold


def _keep(scaffold: Scaffold, path: str, revisions: Revisions) -> None:
    scaffold.remarks.append(f"Kept {from_folder(path, revisions.folder)} as it is")


def _add_config(
    scaffold: Scaffold, config: str, settings: Settings, revisions: Revisions, start: Start
) -> None:
    documents = [_checked(entry, revisions) for entry in start.documents]
    search, model, others = Search(revisions), ModelSpec(), list[Offer]()
    if start.request:
        offer, model, difference = find_logged(search, start.request)
        chosen = [offer]
        outcome = (
            f"differs from the log (-), so:\n{difference}" if difference else "equals the log."
        )
        scaffold.remarks += f"The request that mustkeep makes {outcome}".split("\n")
    elif settings.prompt:
        if not (named := list(expand(revisions.head, revisions.locate(settings.prompt)))):
            raise InputError.at(settings.prompt, "no prompt file matches this")
        chosen = [examine(search, reference) for reference in named]
    else:
        chosen, others = _choose_prompts(scaffold, search, revisions, start.ask)
    if not chosen:
        return
    chosen = [_confirmed(offer, start.ask) for offer in chosen]
    scaffold.remarks[:0] = (line for offer in chosen for line in _described(offer, revisions))
    model = ModelSpec.named(settings.model).over(model)
    if not model.name and not all(offer.prompt.model.name for offer in chosen):
        model = ModelSpec.named(_missing_model(scaffold, search, start.ask)).over(model)
    first = model.name or chosen[0].prompt.model.name
    # With documents, base's own model judges.
    judge = settings.judge or (None if documents else "local" if is_local(first or "") else first)
    if documents:
        tested_on = f"documents: {yaml_value(documents if documents[1:] else documents[0])}"
    else:
        tested_on = f"fixtures: {_add_fixtures(scaffold, chosen, judge, revisions)}"
    lines = [*_model_lines(model, chosen), *filter(None, [judge and f"judge: {yaml_value(judge)}"])]
    lines += [tested_on, "", "suites:"]
    lines += (f"  {line}" for offer in chosen for line in suite_lines(offer, revisions.folder))
    if others:
        lines.append("  # Other prompts that may summarise:")
        lines += (
            f"  # {line}" for offer in others for line in suite_lines(offer, revisions.folder)
        )
    scaffold.files = {config: "\n".join(lines) + "\n", **scaffold.files}
    if guessed := sorted({name for offer in chosen for name in offer.binding.guessed}):
        scaffold.steps.append(f"In mustkeep.yml, check the guesses for {listed(guessed, most=4)}.")
    if any(name and is_local(name) for name in (first, judge)):
        scaffold.remarks.append("Local models do not run in the Action; name others in its inputs.")


def _checked(entry: DocumentSet, revisions: Revisions) -> object:
    """Gives the entry as the config has it, if a checkout of the repository can read it."""
    path, git = revisions.locate(entry.path), revisions.git
    advice = "copy the documents into the repository, or leave them out and use mustkeep learn"
    if path.startswith(("/", "../")):
        raise InputError.at(entry.path, f"is outside the repository; {advice}")
    with suppress(GitError):  # the answer of check-ignore for a file that is not ignored
        if git and git.text("check-ignore", "--", path or "."):
            raise InputError.at(entry.path, f"is ignored by git; {advice}")
    options = Config().defaults.replace(documents=(replace(entry, path=path),))
    if not (found := with_documents([], revisions.head, options, ())):
        raise InputError.at(entry.path, "no document is there")
    limit = entry.limit or (_MOST_DOCUMENTS if len(found) > _MOST_DOCUMENTS else None)
    written = from_folder(path, revisions.folder) + (
        "" if revisions.head.is_file(path) or paths.is_glob(path) else "/"
    )
    keys = {"path": written, "column": entry.column, "limit": limit}
    return (
        {key: value for key, value in keys.items() if value} if entry.column or limit else written
    )


def _choose_prompts(
    scaffold: Scaffold, search: Search, revisions: Revisions, ask: Ask
) -> tuple[list[Offer], list[Offer]]:
    """Gives the prompts to test, and those only to mention."""
    sure, unsure, unsearched = find_summarisers(search)
    if unsearched and not sure:
        files = counted(unsearched, "less likely file was", "less likely files were")
        scaffold.remarks.append(f"{files} not searched; run init in a subfolder to search there.")
    chosen, unsure = sure[:_MOST_SUITES], [*sure[_MOST_SUITES:], *unsure][:_MOST_MENTIONED]
    if unsure and not chosen:
        names = {str(number): offer for number, offer in enumerate(unsure, 1)}
        choices = "".join(f"  {n}. {_name(offer, revisions)}\n" for n, offer in names.items())
        answer = ask(f"{choices}Which writes your summaries? (0 for none)", "1")
        chosen = [offer for number, offer in names.items() if number == answer.strip()]
        scaffold.steps += (f"Check that your application sends {o.reference}." for o in chosen)
    others = [offer for offer in unsure if offer not in chosen]
    if chosen and others:
        scaffold.remarks.append("Other candidates, which mustkeep.yml has as comments:")
        scaffold.remarks += (f"  {_name(offer, revisions)}" for offer in others)
    return chosen, others


def _confirmed(offer: Offer, ask: Ask) -> Offer:
    """Asks for each value that the repository does not state."""
    values, guessed = dict(offer.binding.variables), set(offer.binding.guessed)
    for name in [name for name in values if name in guessed]:
        answer = ask(f"What does your application send as {name}?", default := str(values[name]))
        if answer != default:
            values[name] = int(answer) if answer.isdecimal() else answer
            guessed.remove(name)
    binding = offer.binding._replace(variables=values, guessed=frozenset(guessed))
    return offer._replace(binding=binding)


def _described(offer: Offer, revisions: Revisions) -> Iterator[str]:
    yield f"Found the prompt {_name(offer, revisions)}"
    hole = offer.binding.hole
    yield f"  The document goes into {hole}." if hole else "  The document follows as a message."


def _name(prompt: Offer, revisions: Revisions) -> str:
    return " with ".join(from_folder(place, revisions.folder) for place in places(prompt.reference))


def _missing_model(scaffold: Scaffold, search: Search, ask: Ask) -> str | None:
    found = search.only_model()
    answer = ask("Which model writes your summaries?", found or "")
    if answer and answer == found:
        scaffold.steps.append(f"Check that {found}, found in your code, writes your summaries.")
    return answer or None


def _model_lines(model: ModelSpec, offers: Sequence[Offer]) -> Iterator[str]:
    """Leaves out what the code states, so that a change to that is tested."""
    stated = [
        vars(offer.prompt.model) | {"api": offer.prompt.model.api or offer.prompt.route.name}
        for offer in offers
    ]
    settings = {
        to_camel(name): value
        for name, value in model.settings().items()
        if any(own[name] != value for own in stated)
    }
    if settings:
        yield f"model: {yaml_value(settings)}"
    elif not all(own["name"] for own in stated):
        yield f"# model: {{name: {EXAMPLE_MODEL}}}"


def _add_fixtures(
    scaffold: Scaffold, offers: Sequence[Offer], judge: str | None, revisions: Revisions
) -> str:
    """Gives the folder of fixtures, which is `fixtures` unless other code keeps its own there."""
    folder = paths.join(revisions.folder, "fixtures")
    prompts = [path for offer in offers for path in files_of(offer.reference)]
    while revisions.head.glob(folder):
        with suppress(InputError):
            if load_fixtures(revisions.head, folder, exclude=prompts):
                _keep(scaffold, folder, revisions)
                break
        folder = posixpath.join(revisions.folder, f"mustkeep-{posixpath.basename(folder)}")
    else:
        fixture = _template("example.yml")
        scaffold.files[f"{folder}/example.yml"] = (
            fixture.replace("# - ", "- ") if judge else fixture
        )
        scaffold.files[f"{folder}/example.txt"] = _template("example.txt")
        scaffold.steps.append(
            "Put real documents in the example's place: name their folder under `documents` in "
            "mustkeep.yml, or run mustkeep learn PATH..."
        )
    return yaml_value(f"{from_folder(folder, revisions.folder)}/")


def _add_workflow(scaffold: Scaffold, config: str, revisions: Revisions) -> None:
    folder = posixpath.dirname(config)
    existing = [step.path for step in find_steps(revisions.head)]
    if existing := existing or revisions.head.glob(WORKFLOW):
        _keep(scaffold, existing[0], revisions)
        if folder:
            scaffold.steps.append(
                f"See that {existing[0]} tests {folder}: a step with no working-directory tests "
                "every mustkeep.yml, unless the repository's root has one."
            )
        return
    runs_commands = _has_command(config, revisions)
    # From the root, a run finds this config and every later one.
    start = folder if is_vendored(folder, "") else ""
    routes = _routes(scaffold, revisions)
    scaffold.files[WORKFLOW] = workflow(_default_branch(revisions), start, runs_commands, routes)
    if runs_commands:
        scaffold.steps.append(f"In {WORKFLOW}, add the steps that install your dependencies.")
    needs = [workflow_needs(route) for route in routes or [Route()]]
    wanted = [f"the secret {need.secret}" for need in needs if need.secret]
    wanted += (
        f"the variable {name}" for need in needs for name in need.env if "vars." in need.env[name]
    )
    scaffold.steps.append(
        f"On GitHub, add {listed([*dict.fromkeys(wanted), 'the label mustkeep:accept'])}, and make "
        "the job `prompts` a required check."
    )


def _routes(scaffold: Scaffold, revisions: Revisions) -> list[Route]:
    """Lists where the suites and their judges send requests, once the files are written."""
    files = {path: text.encode() for path, text in scaffold.files.items()}
    planned = Revisions(
        revisions.root, None, None, PatchedTree(revisions.head, files), revisions.folder
    )
    routes = []
    with suppress(InputError):  # `doctor` says what is wrong with a config that was there
        for suite, context in head_suites(Settings(), planned, SOURCES).values():
            routes.append(context.open_head(suite).route)
            if api := ModelSpec.named(suite.options.judge).api:
                routes.append(Route(api))
    return list(dict.fromkeys(routes))


def _has_command(config: str, revisions: Revisions) -> bool:
    with suppress(InputError):  # a config that is yet to be written has none
        return any(suite.command for suite in load_config(revisions.head, config).suites)
    return False


def _default_branch(revisions: Revisions) -> str:
    if git := revisions.git:
        with suppress(GitError):
            return git.text("symbolic-ref", "--short", "refs/remotes/origin/HEAD").partition("/")[2]
        for usual in ("main", "master"):
            if git.commit(f"refs/heads/{usual}"):
                return usual
        with suppress(GitError):
            return git.text("symbolic-ref", "--short", "HEAD")
    return "main"


def _template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")
