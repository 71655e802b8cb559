"""`web`, `worker` and `scheduler` as separate processes, on PostgreSQL and Redis."""

import os
import secrets
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

from tests.deployed.compose import Composed


@pytest.fixture(scope="session")
def broker_url():
    # A database further along for each test process, so that others' messages stay out of it.
    url = urlsplit(os.environ["TEST_REDIS_URL"])
    process = int(os.environ.get("PYTEST_XDIST_WORKER", "0").removeprefix("gw"))
    return url._replace(path=f"/{int(url.path.strip('/') or 0) + 1 + process}").geturl()


@pytest.fixture
def broker(broker_url):
    with redis.Redis.from_url(broker_url) as client:
        yield client


@pytest.fixture(scope="session")
def site(tmp_path_factory, broker_url):
    """Web and scheduler. Tests start their own workers."""
    url, name = os.environ["TEST_DATABASE_URL"], f"dateloom_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        site = Composed(
            tmp_path_factory.mktemp("deployed"),
            DATABASE_URL=urlsplit(url)._replace(path=f"/{name}").geturl(),
            REDIS_URL=broker_url,
        )
        try:
            site.run("migrate")
            site.up("web", "--host", "127.0.0.1", "--port", "0")
            site.up("scheduler")
            yield site
        finally:
            site.stop()
            admin.execute(f"drop database {name} with (force)")


@pytest.fixture
def start_worker(site):
    workers = []

    def start(*options, service="worker", **settings):
        workers.append(site.up(service, *options, **settings))
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()
