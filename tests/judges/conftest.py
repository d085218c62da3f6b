import pytest

from grader.core.settings import Settings
from grader.grade.judges import open_judge
from grader.models.client import Client
from grader.models.meter import Meter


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
