"""Holding the tasks' own notes against what was promised."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from benchmarks.faults.site import Site
from benchmarks.faults.workload import Key, Parents

ATTEMPTS = """
    select p.name, w.name, i.name, r.plan_time, a.started_at, a.finished_at, a.state
    from runs_attempt a join runs_instance i on i.id = a.instance_id
    join runs_run r on r.id = i.run_id join studio_workflow w on w.id = r.workflow_id
    join projects_project p on p.id = r.project_id
"""


@dataclass
class Span:
    start: float
    end: float | None
    succeeded: bool = False


def read_attempts(site: Site) -> dict[Key, list[Span]]:
    def moment(stored: object) -> datetime:
        return datetime.fromisoformat(str(stored)).replace(tzinfo=UTC)

    attempts = defaultdict(list)
    for *names, plan_time, start, end, state in site.sql(ATTEMPTS):
        span = Span(
            moment(start).timestamp(), end and moment(end).timestamp(), state == "succeeded"
        )
        attempts[Key(*names, moment(plan_time))].append(span)
    return attempts


def read_ledger(path: Path) -> list[Span]:
    """Each time that an instance's script ran, oldest first."""
    spans: list[Span] = []
    by_shell: dict[str, Span] = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        event, shell, moment = line.replace(",", ".").split()
        if event == "start":
            by_shell[shell] = Span(float(moment), None)
            spans.append(by_shell[shell])
        else:
            by_shell[shell].end = float(moment)
    return spans


def violations(
    expected: Parents, ran: dict[Key, list[Span]], attempts: dict[Key, list[Span]]
) -> Iterator[str]:
    for key, parents in expected.items():
        spans, tries = ran[key], attempts.get(key, [])
        if not spans or spans[-1].end is None:
            yield f"{key} was lost: its script never ran to its end."
            continue
        if (successes := sum(attempt.succeeded for attempt in tries)) != 1:
            yield f"{key} is recorded as having succeeded {successes} times."
        starts = [sum(_within(span.start, attempt) for span in spans) for attempt in tries]
        if max(starts, default=0) > 1:
            yield f"{key} started twice in one attempt."
        if sum(starts) != len(spans):
            yield f"{key} started outside any attempt."
        if any(one.end and one.end > other.start for one, other in pairwise(spans)):
            yield f"{key} ran twice at once."
        for parent in parents:
            ends = [span.end for span in ran[parent] if span.end]
            if not ends or max(ends) > spans[0].start:
                yield f"{key} started before its parent {parent} ended."


def _within(moment: float, attempt: Span) -> bool:
    return attempt.start <= moment and (attempt.end is None or moment <= attempt.end)
