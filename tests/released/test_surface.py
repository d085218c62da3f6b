"""What was written against the first release keeps working. Anything may be added."""

import inspect

import pytest

import grader
from tests.released.story import SAVED, flags, saved
from tests.support.github_runner import metadata

SURFACE = saved("surface.json")


def test_the_action_keeps_its_inputs_their_defaults_and_its_outputs():
    inputs = metadata()["inputs"]
    assert (
        SURFACE["inputs"].items() <= {n: each.get("default") for n, each in inputs.items()}.items()
    )
    assert not [name for name, each in inputs.items() if each.get("required")]
    assert set(SURFACE["outputs"]) <= set(metadata()["outputs"])


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_a_command_keeps_its_flags(repo, command):
    done = repo.mustkeep(*command.split(), "--help")
    assert SURFACE["flags"][command].items() <= flags(done.stdout).items()


@pytest.mark.parametrize("name", SURFACE["exports"])
def test_an_exported_name_keeps_its_signature_attributes_and_bases(name):
    old, new = SURFACE["exports"][name], getattr(grader, name)
    assert name in grader.__all__
    assert all(issubclass(new, getattr(grader, base)) for base in old.get("bases", []))
    assert set(old.get("attributes", [])) <= {*dir(new), *getattr(new, "__dataclass_fields__", ())}
    if "parameters" in old:
        parameters = inspect.signature(new).parameters.values()
        written = {str(each.replace(annotation=each.empty)): each for each in parameters}
        positional = [text for text, each in written.items() if each.kind != each.KEYWORD_ONLY]
        assert positional[: len(old["parameters"])] == old["parameters"]
        assert set(old["keywords"]) <= set(written)
        added = set(written) - {*old["parameters"], *old["keywords"]}
        assert all("=" in text or text.startswith("*") for text in added)


def test_the_result_of_check_fixture_keeps_its_attributes():
    result = grader.check_fixture(SAVED / "project/fixtures/loose/bare.json5", "Nothing is owed.")
    assert (result.passed, [each.label for each in result.failures]) == (False, ["fine"])
    assert set(SURFACE["checkedSummary"]) <= set(dir(result))
    assert set(SURFACE["checkedFact"]) <= set(dir(result.facts[0]))
