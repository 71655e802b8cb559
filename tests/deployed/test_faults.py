from benchmarks.faults.deployed import Deployed
from benchmarks.faults.trial import run_trial


def test_no_promise_breaks_while_processes_and_servers_fail(tmp_path):
    report = run_trial(Deployed(tmp_path, lease=4), instances=100, seed=1)
    assert report.violations == []
