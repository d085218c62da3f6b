"""An option's flag, inheritance and help follow from its declaration."""

import click
import pytest

from grader.cli.main import COMMANDS, cli
from grader.core.settings import FLAGS, SECRETS, Settings
from grader.inputs.files.config_records import SuiteOptions, SuiteRecord
from grader.inputs.files.declared import with_flags


def test_every_setting_has_a_flag_or_is_a_secret():
    assert SECRETS == [
        "api_key",
        "api_header",
        "judge_api_key",
        "judge_api_header",
        "target_header",
    ]
    assert set(FLAGS) == set(Settings.model_fields) - set(SECRETS)


def test_every_key_of_a_suite_reaches_its_options():
    assert set(SuiteRecord.model_fields) - {"name", "description"} == set(vars(SuiteOptions()))


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ({}, {}),
        ({"prompt": "other.md", "concurrency": 2}, {}),
        ({"judge": "b", "gate": "report"}, {"judge": "b", "gate": "report"}),
        ({"max_samples": 3}, {"samples": 3, "max_samples": 3}),
        ({"samples": 2, "max_samples": 3}, {"samples": 2, "max_samples": 3}),
    ],
)
def test_a_flag_overrides_the_key_of_its_name(flags, changed):
    written = {"prompt": "p.md", "judge": "a", "samples": 8, "gate": "strict", "watch": ("src",)}
    options = with_flags(SuiteOptions(**written), Settings(**flags), revisions=None)
    assert options == SuiteOptions(**written | changed)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_list_of_commands_has_the_first_line_of_each_help(name):
    assert cli.get_command(click.Context(cli), name).help.splitlines()[0] == COMMANDS[name]
