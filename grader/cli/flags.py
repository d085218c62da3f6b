"""Flags that several commands share. Their values are checked by the settings model."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from grader.core.escaping import for_log
from grader.core.settings import FLAGS, Settings, hyphenated
from grader.models.meter import time_limit

_Command = TypeVar("_Command", bound=Callable[..., object])

REPORT_FILES = {
    "json": "the JSON report",
    "markdown": "the comment",
    "html": "a self-contained HTML report",
    "junit": "a JUnit report",
}


def settings_flags(*names: str) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for name in reversed(names):
            flag = FLAGS[name]
            once: dict[str, Any] = (
                {"multiple": True, "callback": _last_model} if name == "model" else {}
            )
            command = click.option(
                f"--{hyphenated(name)}", is_flag=flag.metavar is None, **vars(flag) | once
            )(command)
        return command

    return decorate


def _last_model(
    _context: click.Context, _flag: click.Parameter, names: Sequence[str]
) -> str | None:
    if len(set(names)) > 1:
        advice = "To compare several models, use `mustkeep rank`."
        click.echo(for_log(f"Only the last --model, {names[-1]}, is used. {advice}"), err=True)
    return names[-1] if names else None


def settings_from(flags: Mapping[str, object]) -> Settings:
    """Reads the settings among a command's flags, and starts its time limit."""
    settings = Settings.parse({name: flags[name] for name in flags if name in FLAGS}, os.environ)
    click.get_current_context().with_resource(time_limit(settings.timeout))
    return settings


def report_flags(command: _Command) -> _Command:
    for name, content in reversed(REPORT_FILES.items()):
        kind = click.Path(dir_okay=False, path_type=Path)
        command = click.option(f"--{name}", type=kind, help=f"Write {content} here.")(command)
    return command
