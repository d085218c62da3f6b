"""Flags that several commands share. Their values are checked by the settings model."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import click

from grader.core.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., object])

# By settings field: the value's name in the help (None for a switch), and the help.
_FLAGS: dict[str, tuple[str | None, str]] = {
    "config": ("FILE", "The config file, if not the nearest mustkeep.yml."),
    "prompt": ("PATH", "The prompt file, or a glob; file#name selects within a file."),
    "fixtures": ("PATH", "The fixtures' folder, file or glob."),
    "document_var": ("NAME", "The template variable that takes the document."),
    "model": ("NAME", "The summariser, for both sides; 'local' needs no key."),
    "temperature": ("T", "Its temperature, for both sides."),
    "judge": ("NAME", "The model that judges claims and metrics, or 'local'."),
    "samples": ("N", "Summaries of each document to start with.  [default: 5]"),
    "max_samples": ("N", "The most that resampling may draw.  [default: 40]"),
    "gate": ("GATE", "regression, strict or report."),
    "accept": (None, "Pass a red check, and say so in the report."),
    "base_url": ("URL", "An OpenAI-compatible endpoint.  [default: $OPENAI_BASE_URL]"),
    "judge_base_url": ("URL", "The judge's endpoint, if it is another."),
    "on_missing_key": ("error|skip", "What a needed model call without a key does."),
    "target_url": ("URL", "An HTTP service that summarises, in place of a prompt."),
    "base_target_url": ("URL", "The same service at the base revision."),
    "target_body": ("JSON", 'Its request body; "{{document}}" stands for the document.'),
    "target_query": ("A=B&C=D", "Its query parameters."),
    "target_field": ("PATH", "The summary's field in its answer.  [default: summary]"),
    "target_command": ("COMMAND", "A program that summarises standard input."),
    "watch": ("PATH", "Run a target only when this path changed. May be repeated."),
    "concurrency": ("N", "Requests at a time.  [default: 16]"),
    "cache_dir": ("FOLDER", "Where answers are kept.  [default: ~/.cache/mustkeep]"),
    "no_cache": (None, "Neither read nor write the cache."),
    "dry_run": (None, "Print the planned calls and tokens, and make none."),
    "max_requests": ("N", "Stop after this many requests, and report what there is."),
    "timeout": ("SECONDS", "Stop after this long, and report what there is."),
    "shard": ("I/N", "Run one of N parts; join their --json files with `merge`."),
    "explain": (None, "Find the part of the edit that costs each failing fact."),
    "explain_budget": ("N", "The most requests that --explain may add.  [default: 300]"),
}
ALL_SETTINGS = tuple(_FLAGS)
REPORT_FILES = {
    "json": "the JSON report",
    "markdown": "the comment",
    "html": "a self-contained HTML report",
    "junit": "a JUnit report",
}


def settings_flags(*names: str) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for name in reversed(names):
            metavar, text = _FLAGS[name]
            command = click.option(
                f"--{name.replace('_', '-')}",
                metavar=metavar,
                is_flag=metavar is None,
                multiple=name == "watch",
                help=text,
            )(command)
        return command

    return decorate


def settings_from(flags: Mapping[str, object]) -> Settings:
    """The settings among a command's flags; the others are left alone."""
    return Settings.parse({name: flags[name] for name in flags if name in _FLAGS}, os.environ)


def report_flags(command: _Command) -> _Command:
    for name, content in reversed(REPORT_FILES.items()):
        kind = click.Path(dir_okay=False, path_type=Path)
        command = click.option(f"--{name}", type=kind, help=f"Write {content} here.")(command)
    return command
