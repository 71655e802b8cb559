from types import SimpleNamespace

import pytest

from apps.executors import own_servers
from apps.executors.failure import Failure
from apps.sources.session import Target

OURS = {"ENGINE": "postgresql", "HOST": "localhost", "PORT": "", "NAME": "state", "PASSWORD": "pw"}
THEIRS = {"host": "127.0.0.1", "port": 5432, "database": "state", "user": "anyone"}


def target(settings):
    return Target(
        source_id=1,
        project_id=1,
        name="sales",
        kind="postgresql",
        development=False,
        file="",
        settings=settings,
    )


@pytest.fixture(autouse=True)
def deployed(monkeypatch):
    """Nothing here connects: the rule only compares settings."""
    monkeypatch.setattr(own_servers, "settings", SimpleNamespace(DATABASES={"default": OURS}))


@pytest.mark.parametrize(
    "settings",
    [
        THEIRS,
        THEIRS | {"host": "::1", "password": "guess"},
        THEIRS | {"database": "", "user": "state"},
        {"url": "postgresql+psycopg://anyone@localhost/st%61te"},
        {"url": "postgresql+psycopg://anyone@localhost:1/state?port=5432"},
    ],
)
def test_a_source_cannot_name_our_database_without_its_password(settings):
    with pytest.raises(Failure, match="Dateloom's own database"):
        own_servers.refuse_own_database(target(settings))
    own_servers.refuse_own_database(target(settings | {"password": "pw"}))


def test_another_database_on_the_same_server_is_allowed():
    assert own_servers.refuse_own_database(target(THEIRS | {"database": "sales"})) is None
