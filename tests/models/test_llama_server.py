"""The client and the installed command, against a server and a model that are not ours."""

import json

import pytest

from grader.core.errors import RequestRejectedError, StopError
from grader.core.settings import Settings
from grader.models.client import Client
from grader.models.meter import Meter
from tests.support import llama_server
from tests.support.calls import ask

pytestmark = pytest.mark.real_model

DOCUMENT = "Halden Freight will buy the Vesk harbour terminal for $1.8 billion in March 2028."
PROJECT = {
    "mustkeep.yml": {
        "model": {"name": "smollm2", "temperature": 0.2, "maxTokens": 40},
        "samples": 5,
        "maxSamples": 5,
        "suites": [{"prompt": "prompt.md", "fixtures": "fixtures"}],
    },
    "prompt.md": "Summarise this in one sentence, with the price: {{document}}",
    "fixtures/sale.json": {
        "text": DOCUMENT,
        "mustKeep": [{"label": "price", "kind": "number", "value": 1.8e9}],
    },
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not (llama_server.SERVER.exists() or llama_server.installer()):
        pytest.skip("llama-server comes from conda-forge: install micromamba, mamba or conda")
    llama_server.install()
    with llama_server.serving(tmp_path_factory.mktemp("llama") / "log") as address:
        yield address


def client_at(url, key=llama_server.KEY):
    return Client(Settings(base_url=url, api_key=key), Meter())


def test_compare_finds_what_a_lower_token_limit_loses(url, repo, tmp_path):
    base = repo.commit(PROJECT)
    config = PROJECT["mustkeep.yml"]
    repo.commit({"mustkeep.yml": config | {"model": config["model"] | {"maxTokens": 6}}})
    command = ("compare", "--base", base, "--base-url", url, "--json", tmp_path / "report.json")

    done = repo.mustkeep(*command, env={"OPENAI_API_KEY": llama_server.KEY})

    assert done.returncode == 1, done.stdout + done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    (suite,) = report["suites"]
    (document,) = suite["documents"]
    statuses = {row["label"]: row["status"] for row in document["facts"]}
    assert statuses == {"price": "lost", "complete": "lost"}
    assert all(sample["truncated"] for sample in document["headSamples"])
    assert suite["model"]["snapshots"] == [llama_server.WEIGHTS.name]
    assert report["usage"]["outputTokens"] > 0


def test_the_server_holds_an_answer_to_its_schema(url):
    fields = {"present": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": ["present"]}
    named = {"name": "verdict", "strict": True, "schema": schema | {"additionalProperties": False}}
    wanted = {"type": "json_schema", "json_schema": named}
    request = ask("Is the sky blue?", response_format=wanted, temperature=0, max_tokens=60)
    assert list(json.loads(client_at(url).complete(request)[0].text)) == ["present"]


def test_a_document_beyond_the_context_is_rejected(url):
    with pytest.raises(RequestRejectedError, match="too long"):
        client_at(url).complete(ask("word " * 2 * llama_server.CONTEXT_TOKENS))


def test_a_wrong_key_stops_the_run(url):
    with pytest.raises(StopError, match="refused the key"):
        client_at(url, "sk-wrong-0123456789").complete(ask())
