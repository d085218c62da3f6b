"""The `mustkeep` command."""

import contextlib
import errno
import gc
import importlib
import io
import os
import signal
import sys
import traceback
from typing import NoReturn

import click

from grader.cli.flags import say
from grader.core.errors import MustkeepError

# The first line of each one's help is repeated so that --help need load none.
COMMANDS = {
    "compare": "Compare head's prompts with base's, fact by fact.",
    "run": "Check one revision: every fact in every sample.",
    "rank": "Try other models and prompts, by facts and price.",
    "demo": "Catch a harmful prompt edit, with local models and no key.",
    "init": "Set this repository up, and overwrite nothing.",
    "doctor": "Prove that each suite would catch a harmful edit.",
    "learn": "Write fixtures from the facts that today's prompt reliably keeps.",
    "import": "Write a config and fixtures from a promptfoo config.",
    "suggest": "Draft a fixture for each document, for you to review.",
    "lint": "Check the config, prompts and facts, with no key.",
    "check": "Grade a summary that you already have, fact by fact.",
    "grounded": "Check that a summary invents nothing.",
    "calibrate": "Measure a judge against labelled rows.",
    "show": "Print the requests that would be sent, with no key.",
    "history": "Print each fact's rate over time, and the commit where it fell.",
    "bisect": "Find the commit at which the prompt lost a fact.",
    "merge": "Join the JSON reports of all shards into one verdict.",
    "schema": "Print the JSON Schema of a fixture file or of mustkeep.yml.",
}
_MODULES = {
    "compare": ("compare", "run"),
    "suites": ("init", "import", "lint", "show", "schema"),
    "drafting": ("learn", "suggest"),
    "judging": ("check", "grounded", "calibrate"),
    "history": ("history", "bisect"),
}  # any other command has a module of its own name
_COULD_NOT_TELL = 2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_INTERRUPTED = 128 + signal.SIGINT


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        home = next((name for name, held in _MODULES.items() if cmd_name in held), cmd_name)
        module = importlib.import_module(f"grader.cli.{home}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MustkeepError as error:
            for line in str(error).splitlines():
                say(f"mustkeep: {line}", err=True)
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


def _exit_without_room(error: OSError) -> NoReturn:
    message = f"mustkeep: {error.filename or 'the output'} cannot be written: {error.strerror}"
    with contextlib.suppress(OSError):  # standard error may be on the same disk
        say(message, err=True)
    # An orderly exit would try to flush the output again, and change the exit code.
    os._exit(_COULD_NOT_TELL)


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
    except Exception as error:
        # Python's own exit code for a crash is 1, which would read as "the gate failed".
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            _exit_without_room(error)
        say(traceback.format_exc(), err=True)
        click.echo("mustkeep: this is a fault in mustkeep; please report it", err=True)
        sys.exit(_COULD_NOT_TELL)
    finally:
        gc.freeze()  # spares the exit a last collection, which is a sixth of a cached run
