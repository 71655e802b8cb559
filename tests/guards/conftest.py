import resource

import pytest

from tests.server import Server

MEMORY_CAP = 2 * 2**30
SMALL_LIMITS = {"DATELOOM_TASK_MEMORY_MB": "100", "DATELOOM_TASK_PROCESSES": "20"}


@pytest.fixture(scope="package")
def capped(tmp_path_factory):
    """A server that cannot allocate past a cap, and whose tasks have small limits."""
    server = Server(tmp_path_factory.mktemp("guards") / "home", **SMALL_LIMITS).migrated()
    try:
        server.start()
        resource.prlimit(server.processes[0].pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield server
    finally:
        server.stop()
