"""`mustkeep schema`: the JSON Schemas that editors use."""

import click

from grader.inputs.files.schema import schema_text


@click.command("schema")
@click.argument("name", type=click.Choice(["fixture", "config"], case_sensitive=False))
def schema_command(name: str) -> None:
    """Print the JSON Schema of a fixture file or of mustkeep.yml."""
    click.echo(schema_text(name), nl=False)
