from datetime import UTC, datetime

import pytest
import time_machine


class Clock:
    """Stands still, and runs the scheduler whenever it is moved."""

    def __init__(self, engine, traveller):
        self.engine, self.traveller = engine, traveller

    def set(self, text):
        self.traveller.move_to(datetime.fromisoformat(text).replace(tzinfo=UTC))

    def reach(self, text):
        self.set(text)
        self.engine.schedule()

    def wait(self, seconds):
        self.traveller.shift(seconds)
        self.engine.schedule()


@pytest.fixture
def clock(engine):
    with time_machine.travel(datetime(2024, 3, 1, 12, tzinfo=UTC), tick=False) as traveller:
        yield Clock(engine, traveller)


@pytest.fixture
def no_errors_logged(caplog):
    """The engine logs and survives what it did not expect, which would hide it from a test."""
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []
