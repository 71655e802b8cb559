"""Run, while people watch a backfill on live pages: `python -m benchmarks.load.watchers`.

Without --home, the install has a tenth of the large one's workflows.
"""

import argparse
import http.client
import json
import re
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import cycle, islice
from urllib.parse import urlsplit

from benchmarks.install import PROJECT
from benchmarks.install.opening import add_home_option, opened
from benchmarks.load.site import attempts_begun, chains, launch
from tests.server import ENDED, Server, eventually
from tests.visitor import Browser

TARGET_SECONDS = 1
SMALLER = ("--workflows=100", "--tasks=1000", "--instances=30000", "--audit-events=5000")
DATES = 1_000
# What ten watchers have open.
PAGES = ("backfill",) * 4 + ("overview", "workflows", "workflow_grid", "runs", "run", "backfills")
# As in static/js/history/live.js, by the state of what is shown.
PAUSES, AT_REST = {"running": 1, "queued": 1, "waiting": 3, "blocked": 3, "paused": 3}, 5


class Watcher(threading.Thread):
    """Opens a page and polls it as static/js/history/poller.js does."""

    def __init__(
        self, server: Server, find_path: Callable[[], str], until: threading.Event
    ) -> None:
        from django.test import Client

        from apps.projects.models import User

        super().__init__(daemon=True)
        client = Client()
        client.force_login(User.objects.get(username="operator"))
        self.cookie = client.cookies.output(attrs=(), header="").strip()
        self.connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)
        self.find_path, self.until = find_path, until
        self.polls: list[float] = []
        self.pause, self.revision, self.state = 0.0, "first", ""

    def get(self, path: str, **headers: str) -> float:
        """Returns the seconds until the next poll."""
        self.connection.request("GET", path, headers={"Cookie": self.cookie, **headers})
        response = self.connection.getresponse()
        markup = response.read().decode()
        assert response.status in (200, 204), (path, response.status)
        if every := re.search(r'data-every="([\d.]+)', markup):
            self.pause = float(every[1])
        elif part := re.search(r'<live-part [^>]*revision="(\w+)" state="(\w+)"', markup):
            self.revision, self.state = part.groups()
            self.pause = PAUSES.get(self.state, AT_REST)
        self.revision = response.headers.get("X-Revision", self.revision)
        return max(self.pause, int(response.headers.get("X-Poll-After", 0)) / 1000)

    def run(self) -> None:
        wait = self.get(path := self.find_path())
        while not self.until.wait(wait):
            began = time.perf_counter()
            wait = self.get(path, **{"X-Revision": self.revision, "X-Requested-With": "fetch"})
            self.polls.append(time.perf_counter() - began)
            # Whoever watched a run to its end opens the next.
            if self.state in ENDED:
                wait = self.get(path := self.find_path())


class Scene:
    def __init__(self, server: Server) -> None:
        from apps.studio.models import Task

        self.server, self.browser = server, Browser(server)
        mine = {"name": "mine", "tasks": [{"name": "mine", "kind": "shell", "script": "echo 1"}]}
        server.apply(PROJECT, {"name": "watched", "tasks": chains("echo ${bizdate}")}, mine)
        tasks = Task.objects.filter(project__name=PROJECT, deleted_at=None)
        self.task = tasks.get(workflow__name="mine")
        self.workflow = tasks.filter(workflow__name="watched")[0].workflow
        first = date(2020, 1, 1)
        dates = {"from": str(first), "to": str(first + timedelta(days=DATES - 1))}
        asked = {"workflow": "watched", "dates": dates, "groups": 4}
        self.backfill = server.call(f"/projects/{PROJECT}/backfills", asked)["id"]
        eventually(self.workflow.runs.filter(step__backfill=self.backfill).exists)

    def path_of(self, page: str) -> str:
        from django.urls import reverse

        ids = {"backfill": [self.backfill], "workflow_grid": [self.workflow.pk]}.get(page, [])
        if page == "run":
            ids = [self.workflow.runs.latest("pk").pk]
        return reverse(page, args=[PROJECT, *ids])

    def press_run(self) -> tuple[float, float]:
        """The seconds until its attempt began, and until the IDE's pane showed its end."""
        from django.urls import reverse

        from apps.runs.models import Attempt

        path, pressed = reverse("ide_run", args=[PROJECT, self.task.pk]), datetime.now(UTC)
        run = json.loads(self.browser.send(path, "{}"))
        eventually(lambda: 'state="succeeded"' in self.browser.send(run["url"]), 60, every=0.05)
        shown, attempt = datetime.now(UTC), Attempt.objects.get(instance__run=run["id"])
        return (attempt.started_at - pressed).total_seconds(), (shown - pressed).total_seconds()

    def time_runs(self, label: str, seconds: float) -> float:
        """Returns the longest wait for a start."""
        began, first, presses = time.monotonic(), attempts_begun(), []
        while time.monotonic() < began + seconds:
            presses.append(self.press_run())
            time.sleep(0.5)
        rate = (attempts_begun() - first) / (time.monotonic() - began)
        starts, ends = zip(*presses, strict=True)
        print(f"{label}: the backfill makes {rate:.0f} instances a second")
        print(f"  Run starts after {spread(starts)}\n  its end shows after {spread(ends)}")
        return float(max(starts))


def spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.0f} ms, at worst {max(seconds) * 1000:.0f} ms"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_home_option(parser)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--places", type=int, default=8)
    options = parser.parse_args()
    with opened(options.home, *SMALLER) as server:
        scene, over = Scene(launch(server, options.places)), threading.Event()
        try:
            scene.press_run()
            scene.time_runs("Nobody watches", options.seconds / 5)
            watchers = defaultdict(list)
            for page in islice(cycle(PAGES), options.people):
                watchers[page].append(Watcher(server, partial(scene.path_of, page), over))
                watchers[page][-1].start()
                time.sleep(0.1)
            longest = scene.time_runs(f"{options.people} watch", options.seconds)
            assert all(each.is_alive() for group in watchers.values() for each in group)
        finally:
            over.set()
            server.call(f"/backfills/{scene.backfill}/stop", {})
        for page, group in watchers.items():
            if polls := [seconds for each in group for seconds in each.polls]:
                every = options.seconds * len(group) / len(polls)
                print(f"  {page}: polled every {every:.1f} s, answers in {spread(polls)}")
            for each in group:
                each.join()
    return int(longest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
