import functools

import pytest

from grader.action import github
from tests.action import suite
from tests.support.github_runner import Job
from tests.support.github_site import Site


@pytest.fixture
def site(tmp_path, provider):
    provider.respond = suite.summarise
    site = Site(tmp_path, suite.FILES)
    with site.github:
        yield site


@pytest.fixture
def job(site, provider):
    return functools.partial(Job, site, key=provider.key)


@pytest.fixture
def act(job):
    """Runs the Action for an event."""
    return lambda trigger, inputs=None: job(trigger).run(inputs, in_process=True)


@pytest.fixture
def play(job, pauses):
    """The same with one sample and both sides checked out, for stories of many runs."""
    quick = {"samples": 1, "max-samples": 1, "explain": "false"}

    def run(trigger, inputs=None):
        return job(trigger, depth=2).run(quick | (inputs or {}), in_process=True)

    return run


@pytest.fixture
def pauses(monkeypatch):
    """The waits between attempts at GitHub, noted and not taken."""
    noted = []
    monkeypatch.setattr(github, "sleep", noted.append)
    return noted
