import pytest

from tests.support.vendors import KEYS, Vendors


@pytest.fixture
def vendors(_loopback_only, monkeypatch):
    with Vendors() as server:
        for name, value in (server.addresses | KEYS).items():
            monkeypatch.setenv(name, value)
        yield server
