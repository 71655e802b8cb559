import pytest

from tests.databases import SERVERS, scratch_source
from tests.tables.warehouse import Warehouse


@pytest.fixture(params=["duckdb", *SERVERS])
def anywhere(request, engine):
    """An empty database of each kind."""
    with scratch_source(engine.project, request.param) as source:
        yield Warehouse(engine, source)


@pytest.fixture
def warehouse(engine):
    with scratch_source(engine.project, "duckdb") as source:
        yield Warehouse(engine, source)
