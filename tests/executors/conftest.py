import pytest

from apps.executors import lifecycle


@pytest.fixture(scope="module", autouse=True)
def helpers_end():
    lifecycle.shutdown()
    yield
    lifecycle.shutdown()
