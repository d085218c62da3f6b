"""The files that a repository still lacks, and what its owner should do next."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from grader.core import paths
from grader.core.english import counted
from grader.core.errors import InputError
from grader.core.model_names import EXAMPLE_JUDGE, EXAMPLE_MODEL
from grader.core.references import files_of, places
from grader.core.request import is_local
from grader.core.settings import Settings
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.config import find_config, load_config
from grader.inputs.files.declared import expand
from grader.inputs.files.fixtures import load_fixtures
from grader.inputs.files.nested_configs import is_vendored
from grader.inputs.files.text import read_text
from grader.inputs.files.yaml_writer import yaml_value
from grader.inputs.finding.binding import UNKNOWN_VALUE
from grader.inputs.finding.offers import Offer, examine, from_folder, suite_lines
from grader.inputs.revisions.git import GitError
from grader.inputs.revisions.pair import Revisions
from grader.tools.authoring.init import program
from grader.tools.authoring.init.discovery import find_prompts, model_in_code
from grader.tools.authoring.init.workflow import workflow

_WORKFLOWS = ".github/workflows"
_WORKFLOW = f"{_WORKFLOWS}/mustkeep.yml"
_STARTER_PROMPT = "prompts/summarise.md"
_MODEL_EXAMPLE = f"# model: {{name: {EXAMPLE_MODEL}, temperature: 0.7}}"
_JUDGE_EXAMPLE = f"# judge: {EXAMPLE_JUDGE}"
_MOST_SUITES = 10
_MOST_MENTIONED = 10


@dataclass
class Scaffold:
    """The files to write and what to say. Paths start at the repository's root."""

    files: dict[str, str] = field(default_factory=dict)  # none of which exists
    remarks: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)


def plan_scaffold(settings: Settings, revisions: Revisions) -> Scaffold:
    """Plans the files but writes none, so that bad input leaves the repository as it was."""
    scaffold = Scaffold()
    config = find_config(revisions.head, revisions.folder)
    if config:
        _keep(scaffold, config, revisions)
        if settings.prompt or settings.model or settings.judge:
            scaffold.remarks.append(f"The flags were not used; edit {config} instead.")
    else:
        config = paths.join(revisions.folder, CONFIG_NAMES[0])
        _add_suites(scaffold, config, settings, revisions)
    _add_workflow(scaffold, config, revisions)
    scaffold.steps.append(
        "Write fixtures from a few real documents, and commit: mustkeep learn PATH..."
    )
    scaffold.remarks += (f"Wrote {from_folder(path, revisions.folder)}" for path in scaffold.files)
    return scaffold


def _keep(scaffold: Scaffold, path: str, revisions: Revisions) -> None:
    scaffold.remarks.append(f"Kept {from_folder(path, revisions.folder)} as it is")


def _add_suites(scaffold: Scaffold, config: str, settings: Settings, revisions: Revisions) -> None:
    chosen, others = _choose_prompts(scaffold, settings, revisions)
    files = [path for offer in chosen for path in files_of(offer.reference)]
    folder = _add_fixtures(scaffold, files, settings, revisions)
    model = _choose_model(scaffold, chosen, settings, revisions)
    lines = [
        "# The model that your application uses. A change to it is tested like any other edit.",
        f"model: {yaml_value({'name': model})}" if model else _MODEL_EXAMPLE,
        "# The model that judges claims. Numbers, dates and patterns need none.",
        f"judge: {yaml_value(settings.judge)}" if settings.judge else _JUDGE_EXAMPLE,
        "# Fails an edit after which summaries hold numbers or dates that their document lacks.",
        "metrics: [figures]",
        "",
        "suites:",
        *(f"  {line}" for offer in chosen for line in _suite(offer, folder, revisions)),
    ]
    if others:
        lines.append("  # Other prompts that were found:")
        lines += (f"  # {line}" for offer in others for line in _suite(offer, folder, revisions))
    partial = [offer for offer in chosen if program.is_read_in_part(offer, revisions.head)]
    scaffold.remarks += (f"{_name(offer, revisions)} cannot be read whole." for offer in partial)
    # Where nothing plainly summarises, the real prompt may be one that cannot be read at all.
    if partial or not (settings.prompt or chosen[0].likeness.summarises):
        lines += program.commented_suite(f"{from_folder(folder, revisions.folder)}/")
        scaffold.steps.append(program.STEP)
    scaffold.files = {config: "\n".join(lines) + "\n", **scaffold.files}
    if any(offer.binding.variables for offer in chosen):
        scaffold.steps.append(f"In mustkeep.yml, set each of the `vars` marked {UNKNOWN_VALUE}.")
    if any(name and is_local(name) for name in (model, settings.judge)):
        scaffold.remarks.append("Local models do not run in the Action; name others in its inputs.")


def _choose_model(
    scaffold: Scaffold, prompts: Sequence[Offer], settings: Settings, revisions: Revisions
) -> str | None:
    """Gives the model for the config. It never overrides one that a prompt declares."""
    declared = [prompt.model for prompt in prompts]
    if settings.model or all(declared):
        return settings.model
    if not any(declared) and (model := model_in_code(revisions)):
        scaffold.steps.append(f"Check that {model}, found in your code, writes your summaries.")
        return model
    scaffold.steps.append("Set `model` in mustkeep.yml to the model that your application uses.")
    return None


def _choose_prompts(
    scaffold: Scaffold, settings: Settings, revisions: Revisions
) -> tuple[list[Offer], list[Offer]]:
    """Gives the prompts to test, and those only to mention."""
    if settings.prompt:
        if not (named := list(expand(revisions.head, revisions.locate(settings.prompt)))):
            raise InputError.at(settings.prompt, "no prompt file matches this")
        return [examine(revisions.head, reference) for reference in named], []
    found, unparsed = find_prompts(revisions)
    if unparsed:
        files = counted(unparsed, "less likely file was", "less likely files were")
        scaffold.remarks.append(f"{files} not searched; run init in a subfolder, or use --prompt.")
    if not found:
        return [_add_starter(scaffold, revisions)], []
    chosen = [offer for offer in found if offer.likeness.summarises][:_MOST_SUITES] or found[:1]
    others = [offer for offer in found if offer not in chosen][:_MOST_MENTIONED]
    for offer in chosen:
        hole = offer.binding.hole
        scaffold.remarks += [
            f"Found the prompt {_name(offer, revisions)}",
            f"  The document goes into {hole}." if hole else "  The document follows as a message.",
        ]
    if not chosen[0].likeness.summarises:
        scaffold.remarks.append("It does not plainly ask for a summary; check that it is the one.")
    if others:
        scaffold.remarks.append("Other candidates, which mustkeep.yml has as comments:")
        scaffold.remarks += (f"  {_name(offer, revisions)}" for offer in others)
    return chosen, others


def _add_starter(scaffold: Scaffold, revisions: Revisions) -> Offer:
    starter = paths.join(revisions.folder, _STARTER_PROMPT)
    while revisions.head.is_file(starter):
        starter = starter.replace(".md", "-new.md")
    scaffold.files[starter] = _template("prompt.md")
    scaffold.remarks.append(
        "No prompt was found, so a starter stands in for yours. No application loads it yet, so "
        "none is protected."
    )
    scaffold.steps.append(
        "Set `prompt` in mustkeep.yml to your prompt's file (FILE#NAME for one in code), or have "
        "your application load the starter."
    )
    return Offer(starter)


def _name(prompt: Offer, revisions: Revisions) -> str:
    return " with ".join(from_folder(place, revisions.folder) for place in places(prompt.reference))


def _suite(prompt: Offer, fixtures: str, revisions: Revisions) -> Iterator[str]:
    return suite_lines(prompt, f"{from_folder(fixtures, revisions.folder)}/", revisions.folder)


def _add_fixtures(
    scaffold: Scaffold, prompts: Sequence[str], settings: Settings, revisions: Revisions
) -> str:
    """Gives the folder of fixtures, which is `fixtures` unless other code keeps its own there."""
    folder = paths.join(revisions.folder, "fixtures")
    while revisions.head.glob(folder):
        with suppress(InputError):
            if load_fixtures(revisions.head, folder, exclude=prompts):
                _keep(scaffold, folder, revisions)
                return folder
        folder = posixpath.join(revisions.folder, f"mustkeep-{posixpath.basename(folder)}")
    fixture = _template("example.yml")
    scaffold.files[f"{folder}/example.yml"] = (
        fixture.replace("# - ", "- ") if settings.judge else fixture
    )
    scaffold.files[f"{folder}/example.txt"] = _template("example.txt")
    return folder


def _add_workflow(scaffold: Scaffold, config: str, revisions: Revisions) -> None:
    folder = posixpath.dirname(config)
    if existing := [path for path in revisions.head.glob(_WORKFLOWS) if _is_ours(path, revisions)]:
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
    scaffold.files[_WORKFLOW] = workflow(_default_branch(revisions), start, runs_commands)
    if runs_commands:
        scaffold.steps.append(f"In {_WORKFLOW}, add the steps that install your dependencies.")
    scaffold.steps += [
        f"In {_WORKFLOW}, replace OWNER with the account that hosts mustkeep.",
        "On GitHub, add the secret OPENAI_API_KEY and the label mustkeep:accept, and make the "
        "job `prompts` a required check.",
    ]


def _has_command(config: str, revisions: Revisions) -> bool:
    with suppress(InputError):  # a config that is yet to be written has none
        return any(suite.command for suite in load_config(revisions.head, config).suites)
    return False


def _is_ours(path: str, revisions: Revisions) -> bool:
    if path == _WORKFLOW:
        return True
    with suppress(InputError):
        text = read_text(revisions.head, path)
        return bool(re.search(r"(?m)^[ -]*uses: \S+/mustkeep(/host)?[@:]", text))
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
