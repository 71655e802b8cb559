import pytest

from tests.databases import scratch_driver
from tests.uploads.loader import Loader


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uploads")
    with scratch_driver("duckdb", folder) as driver:
        yield Loader(driver, folder)


@pytest.fixture
def small_sample(monkeypatch):
    """So that a short file has rows past its sample."""
    monkeypatch.setattr("apps.executors.uploads.source.SAMPLE_ROWS", 10)
