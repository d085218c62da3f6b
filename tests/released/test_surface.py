"""What was written against a release keeps working. Anything may be added."""

import inspect

import pytest

import grader
from tests.released.story import SAVED, flags, saved, saved_1_0
from tests.support.github_runner import metadata
from tests.support.suites import invoke

SURFACES = {"first": saved("surface.json"), "1.0": saved_1_0("surface.json")}


def entries(section):
    """Each release's entries of one section, as the parameters of a test."""
    return [
        pytest.param(name, old, id=f"{release}-{name}")
        for release, surface in SURFACES.items()
        for name, old in surface[section].items()
    ]


@pytest.mark.parametrize("surface", SURFACES.values(), ids=SURFACES)
def test_the_action_keeps_its_inputs_their_defaults_and_its_outputs(surface):
    inputs = metadata()["inputs"]
    assert (
        surface["inputs"].items()
        <= {n: declared.get("default") for n, declared in inputs.items()}.items()
    )
    assert not [name for name, declared in inputs.items() if declared.get("required")]
    assert set(surface["outputs"]) <= set(metadata()["outputs"])


@pytest.mark.parametrize(("command", "old"), entries("flags"))
def test_a_command_keeps_its_flags(repo, command, old):
    done = invoke(repo, *command.split(), "--help")
    assert old.items() <= flags(done.stdout).items()


@pytest.mark.parametrize(("name", "old"), entries("exports"))
def test_an_exported_name_keeps_its_signature_attributes_and_bases(name, old):
    new = getattr(grader, name)
    assert name in grader.__all__
    assert all(issubclass(new, getattr(grader, base)) for base in old.get("bases", []))
    assert set(old.get("attributes", [])) <= {*dir(new), *getattr(new, "__dataclass_fields__", ())}
    if "parameters" in old:
        parameters = inspect.signature(new).parameters.values()
        written = {
            str(parameter.replace(annotation=parameter.empty)): parameter
            for parameter in parameters
        }
        positional = [
            text for text, parameter in written.items() if parameter.kind != parameter.KEYWORD_ONLY
        ]
        assert positional[: len(old["parameters"])] == old["parameters"]
        assert set(old["keywords"]) <= set(written)
        added = set(written) - {*old["parameters"], *old["keywords"]}
        assert all("=" in text or text.startswith("*") for text in added)


@pytest.mark.parametrize("surface", SURFACES.values(), ids=SURFACES)
def test_the_result_of_check_fixture_keeps_its_attributes(surface):
    result = grader.check_fixture(SAVED / "project/fixtures/loose/bare.json5", "Nothing is owed.")
    assert result.passed is False
    assert [failure.label for failure in result.failures] == ["fine"]
    assert set(surface["checkedSummary"]) <= set(dir(result))
    assert set(surface["checkedFact"]) <= set(dir(result.facts[0]))
