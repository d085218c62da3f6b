"""What every command shares: its flags, and how it prints."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grader.core.settings import FLAGS, Settings, hyphenated
from grader.core.text import for_log
from grader.models.meter import time_limit

if TYPE_CHECKING:
    from grader.revisions.pair import Revisions


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        click.echo(for_log(line), err=err)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"Warning: {warning}" for warning in warnings), err=True)


_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(dir_okay=False, path_type=Path)

REPORT_FILES = {
    "json": "the JSON report",
    "markdown": "the comment",
    "html": "a self-contained HTML report",
    "junit": "a JUnit report",
}


def stacked(*decorators: _Decorator) -> _Decorator:
    """Joins decorators into one, as if they stood above one another."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def settings_flags(*names: str) -> _Decorator:
    return stacked(*map(_settings_flag, names))


def _settings_flag(name: str) -> _Decorator:
    options: dict[str, Any] = vars(FLAGS[name]) | {"is_flag": FLAGS[name].metavar is None}
    if name == "model":
        options |= {"multiple": True, "callback": _last_model}
    return click.option(f"--{hyphenated(name)}", **options)


def _last_model(
    _context: click.Context, _flag: click.Parameter, names: Sequence[str]
) -> str | None:
    if len(set(names)) > 1:
        advice = "To compare several models, use `mustkeep rank`."
        say(f"Only the last --model, {names[-1]}, is used. {advice}", err=True)
    return names[-1] if names else None


def settings_from(flags: Mapping[str, object]) -> Settings:
    """Reads the settings among a command's flags, and starts its time limit."""
    settings = Settings.parse({name: flags[name] for name in flags if name in FLAGS}, os.environ)
    click.get_current_context().with_resource(time_limit(settings.timeout))
    return settings


def opened(flags: Mapping[str, Any], *outputs: Path | None) -> tuple[Settings, "Revisions"]:
    """Gives the settings and revisions that the flags name. `outputs` count as no edit."""
    from grader.revisions.pair import open_revisions
    from grader.sample.cache import default_folder

    settings = settings_from(flags)
    revisions = open_revisions(Path.cwd(), flags.get("base"), flags.get("head"))
    written = filter(None, [*outputs, settings.cache_dir or default_folder()])
    return settings, replace(revisions, outputs=tuple(written))


report_flags = stacked(
    *(
        click.option(f"--{name}", type=FILE, help=f"Write {what} here.")
        for name, what in REPORT_FILES.items()
    )
)
SUITE_FLAGS = ("config", "prompt", "fixtures", "document_var", "model")
column_flag = click.option(
    "--column", metavar="NAME", help="The column of an export that holds the documents."
)
suite_flag = click.option("--suite", metavar="ID", help="Only this suite.")
document_flag = click.option("--document", metavar="ID", help="Only this document.")
