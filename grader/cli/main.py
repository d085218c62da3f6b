"""The `mustkeep` command."""

import gc
import importlib
import io
import os
import signal
import sys

import click

from grader.core.errors import MustkeepError
from grader.core.escaping import for_log

COMMANDS = (
    *("compare", "run", "demo", "init", "suggest", "lint", "check", "grounded", "calibrate"),
    *("show", "history", "bisect", "merge", "schema"),
)
_COULD_NOT_TELL = 2
_INTERRUPTED = 128 + signal.SIGINT


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"grader.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MustkeepError as error:
            for line in str(error).splitlines():
                click.echo(for_log(f"mustkeep: {line}"), err=True)
            ctx.exit(_COULD_NOT_TELL)
        except KeyboardInterrupt:
            click.echo("\nmustkeep: stopped; the cache keeps the answers so far", err=True)
            # A thread inside a local model would hold up, or crash, an orderly exit.
            os._exit(_INTERRUPTED)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mustkeep")
def cli() -> None:
    """Check that an edit to a summarisation prompt keeps the facts that its readers need.

    Exit codes: 0 pass or nothing to test, 1 the gate failed, 2 it could not tell.
    """


def main() -> None:
    # Start-up and sampling make many objects that live on, and few cycles to collect.
    gc.set_threshold(100_000)
    # As Ctrl-C does, so that a target's programs and copies are cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        cli(prog_name="mustkeep")
    except Exception:
        import traceback

        # Python's own exit code for a crash is 1, which would read as "the gate failed".
        click.echo(for_log(traceback.format_exc()), err=True)
        click.echo("mustkeep: this is a fault in mustkeep; please report it", err=True)
        sys.exit(_COULD_NOT_TELL)
    finally:
        gc.freeze()  # spares the exit a last collection, which is a sixth of a cached run
