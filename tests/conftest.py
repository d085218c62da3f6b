import gc
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from grader.core.settings import Settings
from grader.grade.judge import open_judge
from grader.models.client import Client
from grader.models.meter import Meter
from tests.support.calls import QUICK
from tests.support.provider import Provider
from tests.support.repo import Repo
from tests.support.suites import files, obedient
from tests.support.vendors import KEYS, Vendors

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # a model's threads would spin while they wait for a core
    os.environ.setdefault("OMP_NUM_THREADS", "1")

gc.set_threshold(100_000)  # as the command does
os.environ["GIT_CONFIG_GLOBAL"] = str(Path(__file__).parent / "support/gitconfig")

CLOSED_PORT = "http://127.0.0.1:9"
PROVIDERS = ("OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "AWS_")
ADDRESSES = (
    *("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"),
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a skip not marked may_skip")


def pytest_collection_modifyitems(items):
    """Puts the real models first, so that one process loads them and none is left for the end."""
    items.sort(key=lambda item: not item.get_closest_marker("real_model"))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    is_expected = hasattr(report, "wasxfail") or item.get_closest_marker("may_skip")
    if report.skipped and not is_expected and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"an unexpected skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    """Holds each test's cache, as pytest lists all its own folders to make another."""
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch, caches, request):
    """Keep every test away from real providers, GitHub, and the user's keys and cache."""
    for name in list(os.environ):
        if name.startswith((*PROVIDERS, "GITHUB_", "INPUT_", "MUSTKEEP_", "RUNNER_")):
            monkeypatch.delenv(name)
    for name in ADDRESSES:
        monkeypatch.setenv(name, CLOSED_PORT)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{CLOSED_PORT}/v1")
    monkeypatch.setenv("GITHUB_API_URL", CLOSED_PORT)
    monkeypatch.setenv("GITHUB_SERVER_URL", CLOSED_PORT)
    monkeypatch.setenv("MUSTKEEP_CACHE_DIR", tempfile.mkdtemp(dir=caches))
    if not request.node.get_closest_marker("real_model"):
        # Only a model's download needs certificates, and each new client would read them all.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(caches))


@pytest.fixture
def provider(_loopback_only, monkeypatch):
    """A loopback OpenAI-compatible server that the environment points to, with a key."""
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        yield server


@pytest.fixture
def vendors(_loopback_only, monkeypatch):
    """A loopback server for every provider, which the environment points to, with their keys."""
    with Vendors() as server:
        for name, value in (server.addresses | KEYS).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def summariser(provider):
    """The provider, as a model that obeys the prompts of tests/support/suites.py."""
    provider.respond = obedient
    return provider


@pytest.fixture
def harbour(repo, summariser):
    """A repository with a small suite on `main`."""
    repo.commit(files())
    return repo


@pytest.fixture
def meter():
    return Meter()


@pytest.fixture
def retry_by(monkeypatch):
    """Cuts the times of retries down to a test's, with any other values that it is given."""

    def set_policy(**changes):
        monkeypatch.setattr("grader.models.retry.POLICY", replace(QUICK, **changes))

    set_policy()
    return set_policy


@pytest.fixture
def client(provider, meter, retry_by):
    yield Client(Settings.parse({}, os.environ), meter)
    meter.end()


@pytest.fixture
def judge(provider):
    """An API judge on the loopback provider."""
    settings = Settings(base_url=provider.url, api_key=provider.key)
    return open_judge("judge-2026-01-01", Client(settings, Meter()))


@pytest.fixture
def answers(provider):
    """Scripts the provider's replies, in order. The last one repeats."""

    def script(*replies):
        provider.respond = lambda _: replies[min(len(provider.requests), len(replies)) - 1]

    return script
