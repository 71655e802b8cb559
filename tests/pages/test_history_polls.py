from threading import Semaphore

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.runs.views.history import live
from apps.runs.views.history.live import LONGEST_PAUSE, SHARE, Pace
from tests.engine import flow, noop, shell


def test_a_poll_is_cheap_and_empty_until_something_moves(engine, visit, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    engine.apply(flow("w", shell("a"), shell("b")), flow("other", noop("c")))
    run, client = engine.trigger("w"), visit("viewer")
    grid, task = f"workflows/{run.workflow_id}/", f"tasks/{engine.task('a').pk}/history/"
    seen = dict.fromkeys(["overview/", "workflows/", "runs/", f"runs/{run.pk}/", grid, task], "no")

    def changed():
        found = set()
        for path, revision in seen.items():
            with CaptureQueriesContext(connection) as queries:
                answer = client.get(f"/p/shop/{path}", headers={"X-Revision": revision})
            assert int(answer["X-Poll-After"]) >= 0
            if answer.status_code == 204:
                assert len(queries) <= 8, path
            else:
                seen[path] = answer["X-Revision"]
                found.add(path)
        return found

    assert changed() == set(seen)
    assert not changed()
    first, second = engine.claim(), engine.claim()
    assert changed() == set(seen)
    engine.finish(first, "failed")
    assert changed() == set(seen)
    engine.finish(second, "failed")
    assert changed() == set(seen)
    engine.act("mark", run, "a")
    assert changed() == set(seen)
    engine.trigger("other")
    changed()
    engine.work()
    assert changed() == set(seen) - {grid, f"runs/{run.pk}/"}


def test_in_a_crowd_only_a_poll_that_already_shows_something_is_put_off(visit, monkeypatch):
    client = visit("viewer")

    def statuses():
        asked = ({}, {"X-Revision": "none"}, {"X-Revision": "old"})
        return [client.get("/p/shop/runs/", headers=each).status_code for each in asked]

    monkeypatch.setattr(live, "answering", Semaphore(1))
    assert statuses() == statuses() == [200, 200, 200]
    live.answering.acquire()
    assert statuses() == [200, 200, 204]


@pytest.mark.parametrize("watchers", [1, 5, 50])
def test_watchers_share_a_part_of_one_core(watchers):
    pace, cost, due, spent = Pace(), 0.04, [0.0] * watchers, 0.0
    while (now := min(due)) < 600:
        spent += cost
        due[due.index(now)] = now + max(1, pace.pause_after(cost, now))
    assert spent / 600 == pytest.approx(min(SHARE, watchers * cost), rel=0.05)


def test_a_cheap_poll_hardly_waits_for_costly_ones():
    pace = Pace()
    assert pace.pause_after(60, 0) == LONGEST_PAUSE
    assert pace.pause_after(0.002, 0) < 1.5
