from datetime import UTC, datetime

import pytest

from benchmarks.faults.embedded import Embedded
from benchmarks.faults.judge import Span, violations
from benchmarks.faults.trial import run_trial
from benchmarks.faults.workload import Key

PARENT, CHILD = (Key("p", "w", name, datetime(2024, 1, 1, tzinfo=UTC)) for name in "ab")


def test_no_promise_breaks_after_kill_9_and_a_full_disk(tmp_path):
    report = run_trial(Embedded(tmp_path, lease=4), instances=100, seed=1)
    assert report.violations == []
    assert report.figures["Attempts"] > report.figures["Instances"]


@pytest.mark.parametrize(
    ("ran", "verdict"),
    [
        ([Span(11, None)], "was lost"),
        ([Span(21, 22), Span(23, 24)], "started twice in one attempt"),
        ([Span(31, 32)], "started outside any attempt"),
        ([Span(11, 22), Span(21, 23)], "ran twice at once"),
        ([Span(10, None), Span(21, 22)], "started before its parent"),
    ],
)
def test_the_judge_sees_each_broken_promise(ran, verdict):
    attempts = {PARENT: [Span(0, 11, True)], CHILD: [Span(10, 20), Span(20.5, 30, True)]}
    [found] = violations(
        {PARENT: [], CHILD: [PARENT]}, {PARENT: [Span(1, 10.5)], CHILD: ran}, attempts
    )
    assert verdict in found
