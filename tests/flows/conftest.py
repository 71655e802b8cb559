from tests.tables.conftest import anywhere, warehouse

__all__ = ["anywhere", "warehouse"]
