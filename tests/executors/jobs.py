import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil

from apps.executors import folders
from apps.executors.execute import execute
from apps.executors.job import Job, StopSignal
from apps.sources.models import DataSource

# Far from the ids that other tests' projects get, since all share one DATELOOM_HOME.
PROJECT = 900_001
ENDLESS_QUERY = "select sum(hash(i)) from range(1000000000000) t(i)"


def run(kind, script, *, stop=None, write_log=None, **options):
    """Without `write_log`, the outcome holds the whole log."""
    options = {"project_id": PROJECT, "timezone": "Asia/Shanghai", **options}
    warehouse = DataSource(name="warehouse", project_id=options["project_id"])
    job = Job(kind, script, **{"source": warehouse, **options})
    written = []
    outcome = execute(job, write_log or written.append, stop or StopSignal())
    outcome.log = "".join(written) + outcome.log
    return outcome


def succeed(kind, script, **options):
    outcome = run(kind, script, **options)
    assert (outcome.state, outcome.error) == ("succeeded", ""), outcome.log
    return outcome


def rows(script, **options):
    return succeed("sql", script, **options).results[-1].rows


@contextmanager
def running(kind, script, *, until, **options):
    """Yield the job's future, its stop signal and its log, once the log holds `until`."""
    stop, written = StopSignal(), []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run, kind, script, stop=stop, write_log=written.append, **options)
        try:
            eventually(lambda: until in "".join(written) or future.done())
            assert not future.done(), future.result()
            yield future, stop, "".join(written)
        finally:
            stop.set()


def eventually(condition):
    patience = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < patience, "It never happened"
        time.sleep(0.01)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def warehouse_process(project_id=PROJECT):
    return gateway_process(folders.warehouse(project_id))


def gateway_process(folder):
    return next(
        p for p in psutil.Process().children() if alive(p.pid) and str(folder) in p.cmdline()[4:5]
    )
