"""`mustkeep show`: exactly what would be sent, with no key."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.core.escaping import for_log
from grader.inputs.revisions.pair import open_revisions
from grader.report.sentences.background import document_place
from grader.tools.authoring.preview import Preview, previews


@click.command("show")
@click.option("--suite", metavar="ID", help="Only this suite.")
@click.option("--document", metavar="ID", help="Only this document.")
@click.option("--json", "as_json", is_flag=True, help="Print the requests as JSON.")
@settings_flags("config", "prompt", "fixtures", "document_var", "model", "temperature")
def command(suite: str | None, document: str | None, as_json: bool, **flags: Any) -> None:
    """Print the requests that would be sent, with no key.

    For each suite and document: the model, its parameters and the messages, the variable that took
    the document, and the lines of the prompt that are not covered.
    """
    found = previews(settings_from(flags), open_revisions(Path.cwd()), suite, document)
    if as_json:
        requests = [preview.values() for preview in found]
        click.echo(json.dumps({"version": 1, "requests": requests}, indent=2))
    else:
        click.echo(for_log("\n\n".join("\n".join(_lines(preview)) for preview in found)))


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
