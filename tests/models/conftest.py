import os

import pytest

from grader.core.settings import Settings
from grader.models.client import Client
from grader.models.meter import Meter
from tests.models.calls import QUICK


@pytest.fixture
def meter():
    return Meter()


@pytest.fixture
def client(provider, meter):
    yield Client(Settings.parse({}, os.environ), meter, QUICK)
    meter.end()
