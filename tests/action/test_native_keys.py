from tests.action import suite
from tests.support.provider import api_error
from tests.support.vendors import KEYS


def test_a_providers_key_comes_from_the_steps_env_and_is_never_shown(site, play, vendors):
    key = KEYS["AWS_BEARER_TOKEN_BEDROCK"]
    vendors.respond = lambda _: api_error(400, f"Something about {key}.")
    step = play(site.open(suite.HARMLESS), {"api-key": "", "model": "bedrock:m"})
    [comment] = site.github.comments
    assert {request.path for request in vendors.requests} == {"/bedrock/model/m/converse"}
    assert "Something about" in comment["body"]
    assert key not in comment["body"] + step.summary
