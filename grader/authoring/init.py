"""Plans the files that set a repository up: a config for its summarisers, and a workflow."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic.alias_generators import to_camel

from grader.authoring.logged import find_logged
from grader.authoring.wiring import WORKFLOW, find_steps, routes_of
from grader.authoring.workflow import workflow
from grader.code.offers import Offer, examine, find_summarisers, suite_lines
from grader.code.search import Search
from grader.config import CONFIG_NAMES
from grader.config.document_sets import with_documents
from grader.config.fixtures import load_fixtures
from grader.config.formats import yaml_value
from grader.config.options import Config
from grader.config.suites import expand, find_config, is_vendored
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
from grader.plan.plan import head_suites
from grader.revisions.git import Git, GitError
from grader.revisions.pair import Revisions
from grader.revisions.tree import PatchedTree
from grader.run import SOURCES
from grader.sources.source import Source

_MOST_SUITES = 5
_MOST_MENTIONED = 5
_MOST_DOCUMENTS = 20
_KINDS = {"secrets": "secret", "vars": "variable"}
_NONE_FOUND = (
    "No prompt that asks for a summary was found, so nothing was written, and nothing is "
    "protected.",
    "Name yours with --prompt FILE (FILE#NAME for one in code), or give one logged request with "
    "--request FILE. Where only running the code shows it, write a `command` suite.",
)


@dataclass
class Scaffold:
    """The files to write and what to say. Paths start at the repository's root."""

    files: dict[str, str] = field(default_factory=dict)  # none of which exists
    remarks: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)


class SetUp(Scaffold):
    """Plans the files but writes none, so that bad input leaves the repository as it was.

    `ask` takes a question, and the answer that stands if nobody is there.
    """

    def __init__(self, revisions: Revisions, ask: Callable[[str, str], str]) -> None:
        super().__init__()
        self.revisions, self.tree, self.folder = revisions, revisions.head, revisions.folder
        self.search, self.ask = Search(revisions), ask

    def plan(self, settings: Settings, documents: Sequence[DocumentSet], log: str | None) -> None:
        if config := find_config(self.tree, self.folder):
            self._keep(config)
            if settings.prompt or settings.model or settings.judge or documents or log:
                self.remarks.append(f"The arguments were not used; edit {config} instead.")
        else:
            config = paths.join(self.folder, CONFIG_NAMES[0])
            entries = [_checked(entry, self.revisions) for entry in documents]
            if not (lines := self._config(settings, entries, log)):
                self.remarks += _NONE_FOUND
                return
            self.files = {config: "\n".join(lines) + "\n", **self.files}
        self._add_workflow(posixpath.dirname(config))
        self.remarks += (f"Wrote {self._near(path)}" for path in self.files)

    def _near(self, reference: str) -> str:
        return " with ".join(from_folder(place, self.folder) for place in places(reference))

    def _keep(self, path: str) -> None:
        self.remarks.append(f"Kept {self._near(path)} as it is")

    def _config(self, settings: Settings, documents: list[object], log: str | None) -> list[str]:
        model, others = ModelSpec.named(settings.model), list[Offer]()
        if log:
            offer, logged, difference = find_logged(self.search, log)
            chosen, model = [offer], model.over(logged)
            outcome = "differs from the log (-), so:" if difference else "equals the log."
            self.remarks += (f"The request that mustkeep makes {outcome}", *difference)
        elif settings.prompt:
            named = expand(self.tree, self.revisions.locate(settings.prompt))
            if not (chosen := [examine(self.search, reference) for reference in named]):
                raise InputError.at(settings.prompt, "no prompt file matches this")
        else:
            chosen, others = self._choose_prompts()
        if not chosen:
            return []
        chosen = list(map(self._confirmed, chosen))
        self.remarks[:0] = (line for offer in chosen for line in self._described(offer))
        if guessed := sorted({name for offer in chosen for name in offer.binding.guessed}):
            self.steps.append(f"In mustkeep.yml, check the guesses for {listed(guessed, most=4)}.")
        if not (model.name or all(offer.prompt.model.name for offer in chosen)):
            model = ModelSpec.named(self._missing_model()).over(model)
        first = model.name or chosen[0].prompt.model.name or ""
        # With documents, base's own model judges.
        judge = settings.judge or ("" if documents else "local" if is_local(first) else first)
        if is_local(first) or is_local(judge):
            self.remarks.append("Local models do not run in the Action; name others in its inputs.")
        keys = {
            "model": _unstated(model, chosen),
            "judge": judge,
            "documents": documents[0] if len(documents) == 1 else documents,
            "fixtures": not documents and self._add_fixtures(chosen, judge),
        }
        lines = [f"{key}: {yaml_value(value)}" for key, value in keys.items() if value]
        if not (model.name or all(offer.prompt.model.name for offer in chosen)):
            lines.insert(0, f"# model: {{name: {EXAMPLE_MODEL}}}")
        lines += ["", "suites:", *self._suites(chosen, "  ")]
        if others:
            lines += ["  # Other prompts that may summarise:", *self._suites(others, "  # ")]
        return lines

    def _suites(self, offers: Sequence[Offer], start: str) -> list[str]:
        return [start + line for offer in offers for line in suite_lines(offer, self.folder)]

    def _choose_prompts(self) -> tuple[list[Offer], list[Offer]]:
        """Gives the prompts to test, and those only to mention."""
        sure, unsure, unsearched = find_summarisers(self.search)
        if unsearched and not sure:
            files = counted(unsearched, "less likely file was", "less likely files were")
            self.remarks.append(f"{files} not searched; run init in a subfolder to search there.")
        chosen, others = sure[:_MOST_SUITES], [*sure[_MOST_SUITES:], *unsure][:_MOST_MENTIONED]
        if others and not chosen:
            numbered = {str(number): offer for number, offer in enumerate(others, 1)}
            choices = "".join(f"  {n}. {self._near(numbered[n].reference)}\n" for n in numbered)
            answer = self.ask(f"{choices}Which writes your summaries? (0 for none)", "1")
            if offer := numbered.pop(answer.strip(), None):
                chosen, others = [offer], list(numbered.values())
                self.steps.append(f"Check that your application sends {offer.reference}.")
        if chosen and others:
            self.remarks.append("Other candidates, which mustkeep.yml has as comments:")
            self.remarks += (f"  {self._near(offer.reference)}" for offer in others)
        return chosen, others

    def _confirmed(self, offer: Offer) -> Offer:
        """Asks for each value that the repository does not state."""
        values, guessed = dict(offer.binding.variables), offer.binding.guessed
        for name in filter(guessed.__contains__, offer.binding.variables):
            answer = self.ask(f"What does your application send as {name}?", str(values[name]))
            if answer != str(values[name]):
                values[name] = int(answer) if answer.isdecimal() else answer
                guessed -= {name}
        return offer._replace(binding=offer.binding._replace(variables=values, guessed=guessed))

    def _described(self, offer: Offer) -> Iterator[str]:
        yield f"Found the prompt {self._near(offer.reference)}"
        hole = offer.binding.hole
        yield (
            f"  The document goes into {hole}." if hole else "  The document follows as a message."
        )

    def _missing_model(self) -> str | None:
        found = self.search.only_model()
        answer = self.ask("Which model writes your summaries?", found or "")
        if answer == found:
            self.steps.append(f"Check that {found}, found in your code, writes your summaries.")
        return answer or None

    def _add_fixtures(self, offers: Sequence[Offer], judge: str) -> str:
        """Gives the folder of fixtures: `fixtures`, unless other code keeps its own there."""
        name, prompts = "fixtures", [path for offer in offers for path in files_of(offer.reference)]
        while self.tree.glob(folder := paths.join(self.folder, name)):
            with suppress(InputError):
                if load_fixtures(self.tree, folder, exclude=prompts):
                    self._keep(folder)
                    return f"{name}/"
            name = f"mustkeep-{name}"
        for file in ("example.yml", "example.txt"):
            text = (Path(__file__).with_name("templates") / file).read_text(encoding="utf-8")
            self.files[f"{folder}/{file}"] = text.replace("# - ", "- ") if judge else text
        self.steps.append(
            "Put real documents in the example's place: name their folder under `documents` in "
            "mustkeep.yml, or run mustkeep learn PATH..."
        )
        return f"{name}/"

    def _add_workflow(self, folder: str) -> None:
        if existing := [step.path for step in find_steps(self.tree)] or self.tree.glob(WORKFLOW):
            self._keep(existing[0])
            return
        sources = self._sources()
        routes = routes_of(sources) or [Route()]
        runs_commands = any(source.runs_code for source in sources)
        # From the root, a run finds this config and every later one.
        start = folder if is_vendored(folder, "") else ""
        branch = _default_branch(self.revisions.git)
        self.files[WORKFLOW] = workflow(branch, start, runs_commands, routes)
        if runs_commands:
            self.steps.append(f"In {WORKFLOW}, add the steps that install your dependencies.")
        used = re.findall(r"\$\{\{ (secrets|vars)\.(\w+)", self.files[WORKFLOW])
        wanted = [f"the {_KINDS[kind]} {name}" for kind, name in sorted(set(used))]
        self.steps.append(
            f"On GitHub, add {listed([*wanted, 'the label mustkeep:accept'])}, and make the job "
            "`prompts` a required check."
        )

    def _sources(self) -> list[Source]:
        """Opens the suites as they will be once the files are written."""
        files = {path: text.encode() for path, text in self.files.items()}
        planned = replace(self.revisions, head=PatchedTree(self.tree, files))
        with suppress(InputError):  # `doctor` says what is wrong with a config that was there
            return [
                # In the tree as it is, from which their prompts are loaded already.
                replace(context, head=replace(context.head, tree=self.tree)).open_head(suite)
                for suite, context in head_suites(Settings(), planned, SOURCES).values()
            ]
        return []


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
    limit = len(found) > _MOST_DOCUMENTS and _MOST_DOCUMENTS
    is_folder = not (revisions.head.is_file(path) or paths.is_glob(path))
    written = from_folder(path, revisions.folder) + ("/" if is_folder else "")
    more = {key: value for key, value in (("column", entry.column), ("limit", limit)) if value}
    return {"path": written, **more} if more else written


def _unstated(model: ModelSpec, offers: Sequence[Offer]) -> dict[str, object]:
    """Leaves out the settings that the code states, so that a change to those is tested."""
    stated = [
        vars(offer.prompt.model) | {"api": offer.prompt.model.api or offer.prompt.route.name}
        for offer in offers
    ]
    return {
        to_camel(name): value
        for name, value in model.settings().items()
        if any(own[name] != value for own in stated)
    }


def _default_branch(git: Git | None) -> str:
    if git:
        with suppress(GitError):
            return git.text("symbolic-ref", "--short", "refs/remotes/origin/HEAD").partition("/")[2]
        for usual in ("main", "master"):
            if git.commit(f"refs/heads/{usual}"):
                return usual
        with suppress(GitError):
            return git.text("symbolic-ref", "--short", "HEAD")
    return "main"
