import os

import pytest
from grader.models.clients import Clients

from grader.core.settings import Settings
from grader.models.meter import Meter
from tests.models.calls import QUICK


@pytest.fixture
def meter():
    return Meter()


@pytest.fixture
def clients(provider, meter):
    made = Clients(Settings.parse({}, os.environ), meter, QUICK)
    yield made
    meter.budget.end()


@pytest.fixture
def chat(clients):
    return clients.summariser("m")
