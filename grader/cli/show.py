"""`mustkeep show`: exactly what would be sent, with no key."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.core.errors import MustkeepError
from grader.core.escaping import for_log
from grader.core.notes import Note
from grader.inputs.revisions.pair import open_revisions
from grader.report.sentences import sentence
from grader.report.sentences.background import document_place
from grader.tools.authoring.preview import Preview, previews
from grader.tools.authoring.program_preview import CallPreview, call_previews


@click.command("show")
@click.option("--suite", metavar="ID", help="Only this suite.")
@click.option("--document", metavar="ID", help="Only this document.")
@click.option("--json", "as_json", is_flag=True, help="Print the requests as JSON.")
@settings_flags(
    *("config", "prompt", "fixtures", "document_var", "model", "temperature"),
    *("target_command", "allow_commands", "record", "base_url", "cache_dir"),
)
def command(suite: str | None, document: str | None, as_json: bool, **flags: Any) -> None:
    """Print the requests that would be sent, with no key.

    For each suite and document: the model, its parameters and the messages, the variable that took
    the document, and the lines of the prompt that are not covered. A recorded program is started,
    and its calls are answered from the cache alone.
    """
    chosen = settings_from(flags), open_revisions(Path.cwd()), suite, document
    prompts, programs = previews(*chosen), list(call_previews(*chosen))
    calls = [each for each in programs if isinstance(each, CallPreview)]
    unshown = [sentence(each) for each in programs if isinstance(each, Note)]
    if unshown and not (prompts or calls):
        raise MustkeepError(unshown[0])
    for reason in unshown:
        click.echo(for_log(f"Warning: {reason}"), err=True)
    if as_json:
        requests = [each.values() for each in prompts] + [each.values() for each in calls]
        click.echo(json.dumps({"version": 1, "requests": requests}, indent=2))
    else:
        blocks = [*map(_lines, prompts), *map(_call_lines, calls)]
        click.echo(for_log("\n\n".join(map("\n".join, blocks))))


def _call_lines(call: CallPreview) -> Iterator[str]:
    yield f"=== {call.suite} / {call.document} / call {call.number} ==="
    yield f"model: {call.model}"
    for name, value in call.parameters.items():
        yield f"{name}: {json.dumps(value, ensure_ascii=False)}"
    yield from (f"Warning: {warning}" for warning in call.warnings)
    yield from (f"--- {each.role} ---\n{each.text}" for each in call.asking.texts)


def _lines(preview: Preview) -> Iterator[str]:
    yield f"=== {preview.suite.id} / {preview.document} ==="
    yield f"prompt: {preview.suite.prompt}"
    yield f"model: {preview.request.model.name or 'not set; a run needs `model` or --model'}"
    for name, value in preview.parameters.items():
        yield f"{name}: {json.dumps(value, ensure_ascii=False)}"
    yield document_place(preview.suite)
    yield from (f"Warning: {warning}" for warning in preview.warnings)
    for message in preview.request.messages:
        yield f"--- {message.role} ---\n{message.content}"
