"""Which negations in a summary turn the check red."""

import pytest

from tests.support.suites import CONFIG, HARMLESS, PROMPT, evaluate, fixture

DOCUMENT = (
    "Halden will buy the harbour for $1.8 billion, and the city has issued the permit. "
    "The university is barred from court. The air force has seen only birds."
)


@pytest.mark.parametrize(
    ("fact", "head", "code"),
    [
        ({"phrase": "air force"}, "The air force has never met a UFO.", 0),
        ({"phrase": "university"}, "The university cannot sue.", 0),
        ({"phrase": "Halden"}, "Halden did not comment.", 0),
        ({"phrase": "Halden"}, "There is no word from Halden.", 0),
        ({"phrase": "Halden"}, "Halden will not buy the harbour.", 1),
        ({"phrase": "Halden"}, "Maersk, not Halden, is the buyer.", 1),
        ({"phrase": "permit"}, "The permit was not granted.", 1),
        ({"kind": "number", "value": 1.8e9}, "It will not pay $1.8 billion.", 1),
    ],
)
def test_only_a_denial_of_the_fact_itself_fails(repo, summariser, fact, head, code):
    summariser.respond = lambda request: head if "polite" in request.text else DOCUMENT
    harbour = fixture({"label": "fact", **fact}, text=DOCUMENT)
    repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT, "fixtures/harbour.json": harbour})
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == code
