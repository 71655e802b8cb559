import pytest

from tests.server import Server


@pytest.fixture
def fresh(tmp_path):
    """An install that has its tables, but has not been started."""
    server = Server(tmp_path / "home").migrated()
    yield server
    server.stop()
