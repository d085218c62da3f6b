"""`init`, `import`, `lint`, `show` and `schema`: they set suites up and inspect them."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grader.authoring.doctor import diagnose
from grader.authoring.init import Scaffold, SetUp
from grader.authoring.inspection import inspect_suites, previews
from grader.authoring.promptfoo.conversion import Conversion
from grader.cli.doctor import conclude, show_findings
from grader.cli.flags import (
    SUITE_FLAGS,
    column_flag,
    document_flag,
    opened,
    say,
    settings_flags,
    settings_from,
    suite_flag,
    warn,
)
from grader.config.schema import schema_text
from grader.config.suites import find_config
from grader.core.errors import InputError
from grader.core.facts import DocumentSet
from grader.core.paths import write_files
from grader.core.settings import Settings
from grader.core.text import counted, for_log, listed
from grader.report.layout import document_place
from grader.report.rows import unquoted
from grader.revisions.pair import Revisions, open_revisions


@click.command("init")
@click.argument("documents", nargs=-1)
@column_flag
@click.option("--request", metavar="FILE", help="One logged request body, to find the prompt by.")
@click.option("--prompt", metavar="PATH", help="The prompt file, a glob or FILE#NAME to use.")
@click.option("--model", metavar="NAME", help="The model that summarises, if the code names none.")
@click.option("--judge", metavar="NAME", help="The model that is to judge claims.")
def init_command(
    documents: tuple[str, ...], column: str | None, request: str | None, **flags: Any
) -> None:
    """Set this repository up, and overwrite nothing.

    Finds the prompts that summarise, writes mustkeep.yml and a GitHub workflow, and checks them as
    `doctor` does with no model. DOCUMENTS are files, folders or an export in the repository.
    Without them, it writes an example fixture.
    """
    if request and flags["prompt"]:
        raise click.UsageError("give --request or --prompt, not both")
    settings, revisions = opened(flags)
    scaffold = SetUp(revisions, _ask)
    scaffold.plan(settings, [DocumentSet(path, column) for path in documents], request)
    _write(scaffold, revisions)
    if find_config(revisions.head, revisions.folder):
        diagnosis = diagnose(Settings(), revisions, with_model=False)
        say("")
        show_findings(diagnosis)
        _say_steps(scaffold, "Before you rely on it:")
        conclude(diagnosis)


def _ask(question: str, default: str) -> str:
    is_attended = sys.stdin.isatty() and sys.stdout.isatty()
    return click.prompt(for_log(question), default) if is_attended else default


def _write(scaffold: Scaffold, revisions: Revisions) -> None:
    write_files({revisions.root / path: text for path, text in scaffold.files.items()})
    say(*scaffold.remarks)


def _say_steps(scaffold: Scaffold, heading: str) -> None:
    if scaffold.steps:
        say("", heading, *(f"  {number}. {step}" for number, step in enumerate(scaffold.steps, 1)))


@click.command("import")
@click.argument("config", default="promptfooconfig.yaml")
def import_command(config: str) -> None:
    """Write a config and fixtures from a promptfoo config.

    Each prompt becomes a suite, each test a fixture, and each assertion about content a fact. It
    runs no code, replaces no file, and lists all that it could not carry over.
    """
    revisions = open_revisions(Path.cwd())
    scaffold = Conversion(config, revisions)
    _write(scaffold, revisions)
    if not scaffold.files:
        raise InputError.at(config, "none of its prompts carries over, so nothing was written")
    _say_steps(scaffold, "Next:")


@click.command("lint")
@click.argument("paths", nargs=-1)
@settings_flags(*SUITE_FLAGS, "judge")
def lint_command(paths: tuple[str, ...], **flags: Any) -> None:
    """Check the config, prompts and facts, with no key.

    PATHS are fixture files or folders, or config files. With none, it checks all that a run would
    use. A comment `# mustkeep: ignore` on a fact's first line silences its findings.
    Exits 0 if all is well, 1 for findings, and 2 for files that cannot be used.
    """
    result = inspect_suites(settings_from(flags), paths)
    say(*(f"mustkeep: {error}" for error in result.errors), err=True)
    say(*map(str, result.findings), *(f"Note: {note}" for note in result.notes))
    read = _counts(prompt=len(result.prompts), fixture=len(result.fixtures)) or "nothing"
    found = _counts(error=len(result.errors), finding=len(result.findings))
    click.echo(f"{found}." if found else f"Checked {read}: all is well.")
    sys.exit(result.exit_code)


def _counts(**counts: int) -> str:
    return listed(counted(count, noun) for noun, count in counts.items() if count)


@click.command("show")
@suite_flag
@document_flag
@click.option("--json", "as_json", is_flag=True, help="Print the requests as JSON.")
@settings_flags(
    *SUITE_FLAGS,
    *("temperature", "target_command", "allow_commands", "record", "base_url", "cache_dir"),
)
def show_command(suite: str | None, document: str | None, as_json: bool, **flags: Any) -> None:
    """Print the requests that would be sent, with no key.

    For each suite and document: the model, its parameters and the messages, the variable that took
    the document, and the lines of the prompt that are not covered. A recorded program is started,
    and its calls are answered from the cache alone.
    """
    requests, unshown = previews(*opened(flags), suite, document)
    warn(unshown)
    if as_json:
        click.echo(json.dumps({"version": 1, "requests": requests}, indent=2))
    else:
        say("\n\n".join("\n".join(_request_lines(request)) for request in requests))


def _request_lines(request: dict[str, Any]) -> Iterator[str]:
    call = f" / call {request['call']}" if "call" in request else ""
    yield f"=== {request['suite']} / {request['document']}{call} ==="
    if not call:
        yield f"prompt: {request['prompt']}"
    yield f"model: {request['model'] or 'not set; a run needs `model` or --model'}"
    if request["api"] != "chat":
        yield f"api: {request['api']}"
    for name, value in request["parameters"].items():
        yield f"{name}: {json.dumps(value, ensure_ascii=False)}"
    if variable := request["documentVar"]:
        yield unquoted(document_place(variable))
    yield from (f"Warning: {warning}" for warning in request["warnings"])
    yield from (f"--- {sent['role']} ---\n{sent['content']}" for sent in request["messages"])


@click.command("schema")
@click.argument("name", type=click.Choice(["fixture", "config"], case_sensitive=False))
def schema_command(name: str) -> None:
    """Print the JSON Schema of a fixture file or of mustkeep.yml."""
    click.echo(schema_text(name), nl=False)
