"""`mustkeep show`: exactly what would be sent, with no key."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.core.errors import MustkeepError
from grader.core.escaping import for_log
from grader.inputs.revisions.pair import open_revisions
from grader.models.apis import model_of, texts_of
from grader.report.sentences.background import document_place
from grader.tools.authoring.preview import Shown, previews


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
    found = list(previews(settings_from(flags), open_revisions(Path.cwd()), suite, document))
    shown = [one for one in found if isinstance(one, Shown)]
    unshown = list(dict.fromkeys(one for one in found if isinstance(one, str)))
    if unshown and not shown:
        raise MustkeepError(unshown[0])
    for reason in unshown:
        click.echo(for_log(f"Warning: {reason}"), err=True)
    if as_json:
        click.echo(
            json.dumps({"version": 1, "requests": [one.values() for one in shown]}, indent=2)
        )
    else:
        click.echo(for_log("\n\n".join("\n".join(_lines(one)) for one in shown)))


def _lines(shown: Shown) -> Iterator[str]:
    request, call = shown.preview.request, shown.preview.call
    yield f"=== {shown.suite.id} / {shown.document}{f' / call {call}' if call else ''} ==="
    if not call:
        yield f"prompt: {shown.suite.prompt}"
    yield f"model: {model_of(request) or 'not set; a run needs `model` or --model'}"
    for name, value in shown.parameters.items():
        yield f"{name}: {json.dumps(value, ensure_ascii=False)}"
    if shown.suite.document_var:
        yield document_place(shown.suite)
    yield from (f"Warning: {warning}" for warning in shown.warnings)
    yield from (f"--- {sent.role} ---\n{sent.text}" for sent in texts_of(request))
