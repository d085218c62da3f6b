"""`mustkeep show`: exactly what would be sent, with no key."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import document_flag, settings_flags, settings_from, suite_flag
from grader.cli.output import say, warn
from grader.inputs.revisions.pair import open_revisions
from grader.report.selection import unquoted
from grader.report.sentences.background import document_place
from grader.tools.authoring.preview import previews


@click.command("show")
@suite_flag
@document_flag
@click.option("--json", "as_json", is_flag=True, help="Print the requests as JSON.")
@settings_flags(
    *("config", "prompt", "fixtures", "document_var", "model", "temperature"),
    *("target_command", "allow_commands", "record", "base_url", "cache_dir"),
)
def show_command(suite: str | None, document: str | None, as_json: bool, **flags: Any) -> None:
    """Print the requests that would be sent, with no key.

    For each suite and document: the model, its parameters and the messages, the variable that took
    the document, and the lines of the prompt that are not covered. A recorded program is started,
    and its calls are answered from the cache alone.
    """
    requests, unshown = previews(settings_from(flags), open_revisions(Path.cwd()), suite, document)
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
    for name, value in request["parameters"].items():
        yield f"{name}: {json.dumps(value, ensure_ascii=False)}"
    if variable := request["documentVar"]:
        yield unquoted(document_place(variable))
    yield from (f"Warning: {warning}" for warning in request["warnings"])
    yield from (f"--- {sent['role']} ---\n{sent['content']}" for sent in request["messages"])
