"""`mustkeep schema`"""

import click


@click.command("schema")
@click.argument("name", type=click.Choice(["fixture", "config"], case_sensitive=False))
def command(name: str) -> None:
    """Print the JSON Schema of a fixture file or of mustkeep.yml."""
    from grader.inputs.files.schema import schema_text

    click.echo(schema_text(name), nl=False)
