"""An option's flag, inheritance and help follow from its declaration."""

import click
import pytest

from grader.cli.main import COMMANDS, cli
from grader.config.options import SuiteOptions
from grader.config.suites import with_flags
from grader.core.settings import FLAGS, SECRETS, Settings
from grader.plan.rules import deciding


def test_every_setting_has_a_flag_or_is_a_secret():
    assert SECRETS == [
        "api_key",
        "api_header",
        "judge_api_key",
        "judge_api_header",
        "target_header",
    ]
    assert set(FLAGS) == set(Settings.model_fields) - set(SECRETS)


def options_of(**values):
    return SuiteOptions(**values)


# Head has a say in these alone. To add a name is to let a pull request change its own test.
HEAD_HAS_A_SAY = {
    *("id", "prompt", "command", "model", "vars", "document_var", "prices"),
    *("fixtures", "must_keep", "must_not_contain", "language", "summary_language", "answer"),
    *("documents", "judge", "record", "metrics", "watch"),
}


@pytest.mark.parametrize("name", sorted(vars(SuiteOptions()).keys() - HEAD_HAS_A_SAY))
@pytest.mark.parametrize("at_base", ["base's", None])
def test_an_option_is_read_from_base_unless_it_is_declared_otherwise(name, at_base):
    chosen = deciding(options_of(**{name: at_base}), options_of(**{name: "head's"}))
    assert getattr(chosen, name) == at_base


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
    options = with_flags(options_of(**written), Settings(**flags), revisions=None)
    assert options == options_of(**written | changed)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_list_of_commands_has_the_first_line_of_each_help(name):
    assert cli.get_command(click.Context(cli), name).help.splitlines()[0] == COMMANDS[name]
