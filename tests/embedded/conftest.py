import pytest

from tests.server import Server


@pytest.fixture
def fresh(tmp_path):
    """An install that has not been started."""
    server = Server(tmp_path / "home")
    yield server
    server.stop()
