import pytest

from apps.executors import lifecycle


@pytest.fixture
def move_home(settings, tmp_path):
    """Switches to a data folder of its own, whose keys are in a file."""

    def move(name):
        lifecycle.shutdown()
        settings.DATELOOM_HOME = tmp_path / name
        settings.DATELOOM_HOME.mkdir(exist_ok=True)
        settings.ENCRYPTION_KEYS = []
        return settings.DATELOOM_HOME

    yield move
    lifecycle.shutdown()


@pytest.fixture
def home(move_home):
    return move_home("home")
