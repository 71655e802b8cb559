"""The commands `run`, `logs` and `eval`."""

import time
from argparse import Namespace
from typing import Any

from apps.api.backfill_options import params_from
from apps.api.terminal.client import Client, path_of
from apps.api.terminal.exits import Exit
from apps.api.terminal.screen import remark, show, some
from apps.errors import Refused

ENDINGS = {
    "succeeded": Exit.SUCCEEDED,
    "failed": Exit.FAILED,
    "blocked": Exit.FAILED,
    "paused": Exit.FAILED,
    "stopped": Exit.STOPPED,
}
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 2.0


def evaluate(client: Client, options: Namespace) -> Exit:
    body = {"value": options.value, "plan_time": options.plan_time, "timezone": options.timezone}
    show(client.call("/eval", body)["value"])
    return Exit.SUCCEEDED


def run(client: Client, options: Namespace) -> Exit:
    waits = options.wait or options.follow or options.timeout is not None
    if waits:
        client.require_worker()
    path = path_of("projects", options.project, "workflows", options.workflow, "runs")
    body = {"plan_time": options.plan_time, "params": params_from(options.param)}
    run_id = client.call(path, body, about=f"workflow {options.workflow} in {options.project}")[
        "id"
    ]
    show(str(run_id))
    if client.address:
        remark(f"Run {run_id}: {client.address}{path_of('p', options.project, 'runs', run_id)}/")
    if not waits:
        return Exit.SUCCEEDED
    return _Watch(client, run_id, with_logs=options.follow).until_it_ends(options.timeout)


def logs(client: Client, options: Namespace) -> Exit:
    watch = _Watch(client, options.run, with_logs=True, task=options.task)
    if options.follow:
        return watch.until_it_ends(options.timeout)
    watch.look()
    watch.end_lines()
    return Exit.SUCCEEDED


class _Watch:
    """Prints what is new in a run each time that it looks."""

    def __init__(
        self, client: Client, run_id: int, *, with_logs: bool, task: str | None = None
    ) -> None:
        self.client, self.run_id, self.with_logs, self.task = client, run_id, with_logs, task
        self._seen: dict[int, tuple[str, int]] = {}
        self._cursors: dict[int, int] = {}
        # The start of each task's unfinished line, so that lines of two tasks never mix.
        self._unfinished: dict[str, str] = {}

    def until_it_ends(self, timeout: float | None) -> Exit:
        began = time.monotonic()
        try:
            while True:
                looked = time.monotonic()
                if (state := self.look()) in ENDINGS:
                    break
                now = time.monotonic()
                if timeout is not None and now - began >= timeout:
                    remark(f"Run {self.run_id} is still {state} after {timeout:g} s, and goes on.")
                    return Exit.TIMED_OUT
                self.client.require_worker()
                # Looking at a large run must leave the server to the workers.
                pause = max(SHORTEST_PAUSE, (now - began) / 20, 3 * (now - looked))
                time.sleep(min(pause, LONGEST_PAUSE))
        except KeyboardInterrupt:
            remark(f"Run {self.run_id} goes on. Follow it with `logs {self.run_id} --follow`.")
            raise
        finally:
            self.end_lines()
        if self.task is None:
            remark(f"Run {self.run_id}: {state}.")
        return ENDINGS[state]

    def look(self) -> str:
        """Returns the state of the run, or of the one task."""
        # The state comes first: once it has ended, what is read after it is complete.
        state: str = self.client.call(path_of("runs", self.run_id), about=f"run {self.run_id}")[
            "state"
        ]
        instances = list(self.client.every(path_of("runs", self.run_id, "instances")))
        if self.task is not None:
            names = [instance["task"] for instance in instances]
            if self.task not in names:
                raise Refused(f"Run {self.run_id} has no task {self.task}. It has {some(names)}.")
            instances = [instances[names.index(self.task)]]
            state = instances[0]["state"]
        for instance in instances:
            self._report(instance)
        return state

    def _report(self, instance: dict[str, Any]) -> None:
        name, state = instance["task"], instance["state"]
        progress = state, instance["attempts"]
        is_news = self._seen.get(instance["id"]) != progress
        self._seen[instance["id"]] = progress
        if self.with_logs and instance["attempts"] and (is_news or state == "running"):
            self._print_log(instance["id"], name)
        if is_news and state in ENDINGS:
            self._end_line(name)
            cause = self._cause(instance["id"]) if state == "failed" else ""
            remark(f"{name}: {state}.{cause}")

    def _cause(self, instance_id: int) -> str:
        detail = self.client.call(path_of("instances", instance_id))
        child = f" See `logs {detail['child_run']}`." if detail["child_run"] else ""
        return f" {detail['error']}".rstrip() + child

    def _print_log(self, instance_id: int, name: str) -> None:
        path, more = path_of("instances", instance_id, "log", "tail"), True
        while more:
            tail = self.client.call(path, after=self._cursors.get(instance_id, 0))
            self._cursors[instance_id], more = tail["next"], tail["more"]
            if self.task is not None:
                show(tail["text"], end="")
                continue
            text = self._unfinished.pop(name, "") + tail["text"]
            *lines, self._unfinished[name] = text.split("\n")
            show("".join(f"{name} | {line}\n" for line in lines), end="")

    def _end_line(self, name: str) -> None:
        if rest := self._unfinished.pop(name, ""):
            show(f"{name} | {rest}")

    def end_lines(self) -> None:
        for name in list(self._unfinished):
            self._end_line(name)
