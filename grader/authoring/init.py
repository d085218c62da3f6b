"""Finds a repository's prompts, and plans the files that it lacks."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from grader.authoring.workflow import workflow
from grader.code import likeness
from grader.code.finding import LARGEST_BYTES, JudgedText, texts_in
from grader.code.likeness import has_cue
from grader.code.offers import UNKNOWN_VALUE, Offer, examine, from_folder, offers_for, suite_lines
from grader.code.places import may_hold_prompt
from grader.config import CONFIG_NAMES
from grader.config.fixtures import load_fixtures
from grader.config.formats import yaml_value
from grader.config.suites import expand, find_config, is_vendored, load_config
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.core.request import EXAMPLE_JUDGE, EXAMPLE_MODEL, files_of, is_local, places
from grader.core.settings import Settings
from grader.core.text import counted
from grader.prompts import load_prompt
from grader.prompts.template import SEPARATE
from grader.revisions.git import GitError
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree

_MODEL_NAME = rb"(?:gpt|o\d|claude|gemini)[\w.-]*"
_MODEL_IN_CODE = rb"""model(?:_?name)?["']?\s*[=:]\s*["'](%s)["']""" % _MODEL_NAME
_PROMPT_SIGNS = (b"prompt", b"you are a", b"the following", b'"system"', b"'system'")
_SUMMARY_SIGNS = "summar zusammenfass ésum 总结 要約 요약".encode().split()
_ASCII_SUMMARY_SIGNS = [sign for sign in _SUMMARY_SIGNS if sign.isascii()]
_ORDERS = (b"summarize ", b"summarise ", b"summary of", b"key points", b"concise")
# Work is counted in characters of source code, so that every machine finds the same prompts.
_MOST_WORK = 300_000
_IMPORTS_WORK = 5_000  # for the other files that a source file leads to
_DATA_WORK = 500
_CHEAPER = 40  # times, where a file is only searched for cues, or holds data
_MOST_EXAMINED = 30


class FoundPrompts(NamedTuple):
    offers: list[Offer]  # those that summarise first, and then the likeliest
    unsearched: int  # files that a bound left out


def find_prompts(revisions: Revisions) -> FoundPrompts:
    """Finds the prompts at or below the current folder that can be rendered."""
    promise = {path: _promise(path, content) for path, content in _contents(revisions)}
    pending = sorted(promise, key=promise.__getitem__)
    texts: list[JudgedText] = []
    work = 0
    while pending and work < _MOST_WORK:
        path = pending.pop()
        with suppress(InputError):
            content = read_text(revisions.head, path)
            work += len(content) // _CHEAPER
            if has_cue(path, content):
                texts += texts_in(revisions.head, path)
                work += len(content) + _IMPORTS_WORK if is_source_file(path) else _DATA_WORK
    prompts = [text for text in texts if text.likeness.is_prompt]
    prompts.sort(key=lambda text: (-text.likeness.summary, -text.likeness.prompt, text.reference))
    return FoundPrompts(offers_for(revisions.head, prompts[:_MOST_EXAMINED], texts), len(pending))


def model_in_code(revisions: Revisions) -> str | None:
    """Gives the model that the repository's code names, if it names just one."""
    names: set[bytes] = set()
    for path, content in _contents(revisions):
        names.update(re.findall(_MODEL_IN_CODE, content) if is_source_file(path) else ())
        if len(names) > 1:
            return None
    return names.pop().decode() if names else None


def _promise(path: str, content: bytes) -> tuple[int, int]:
    """Ranks a file by how likely it is to hold a summarising prompt, with plain searches only."""
    lower = path.lower()
    summary_signs = _ASCII_SUMMARY_SIGNS if content.isascii() else _SUMMARY_SIGNS
    if not any(sign in content for sign in summary_signs):
        return ("prompt" in lower) + (b"prompt" in content), -len(content)
    signs = sum(sign in content for sign in _PROMPT_SIGNS) + ("prompt" in lower)
    is_named = bool(re.search(likeness.SUMMARY_WORD, lower))
    is_ordered = any(order in content for order in _ORDERS)
    return 1 + min(signs, 2) + 2 * (bool(signs) + is_named + is_ordered), -len(content)


def _contents(revisions: Revisions) -> Iterator[tuple[str, bytes]]:
    """Yields each file in lower case, straight from the disk, as there may be very many."""
    for path in _files(revisions):
        if may_hold_prompt(path[len(revisions.folder) :]):
            file = os.path.join(revisions.root, path)
            with suppress(OSError):
                status = os.lstat(file)
                if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_BYTES:
                    with open(file, "rb", buffering=0) as opened:
                        yield path, opened.read().lower()


def _files(revisions: Revisions) -> Iterable[str]:
    if revisions.git is None:
        return revisions.head.below(revisions.folder)
    listed = revisions.git.fields("ls-files", "-z", "-c", "-o", "--exclude-standard")
    return (path for path in sorted(set(listed)) if paths.matches(revisions.folder, path))


STEP = (
    "To test what only running your code shows, fill in the `command` suite in mustkeep.yml. It "
    "needs --allow-commands, and in the workflow mustkeep/host@v1 with `allow-commands: true`."
)


def is_read_in_part(offer: Offer, tree: Tree) -> bool:
    """Tells whether the prompt has text that is never sent, or a hole that other code fills."""
    binding = offer.binding
    with suppress(InputError):
        prompt = load_prompt(tree, offer.reference)
        if prompt.lines(binding.variables, binding.hole or SEPARATE).uncovered:
            return True
    return any("(" in name for name in binding.variables)


def commented_suite(fixtures: str) -> list[str]:
    return [
        "  # Your application itself, with the document on standard input and the summary printed:",
        "  # - id: application",
        "  #   command: YOUR COMMAND",
        "  #   record: true",
        f"  #   fixtures: {yaml_value(fixtures)}",
    ]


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
    partial = [offer for offer in chosen if is_read_in_part(offer, revisions.head)]
    scaffold.remarks += (f"{_name(offer, revisions)} cannot be read whole." for offer in partial)
    # Where nothing plainly summarises, the real prompt may be one that cannot be read at all.
    if partial or not (settings.prompt or chosen[0].likeness.summarises):
        lines += commented_suite(f"{from_folder(folder, revisions.folder)}/")
        scaffold.steps.append(STEP)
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
