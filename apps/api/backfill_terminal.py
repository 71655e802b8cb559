"""A backfill's preview and progress, as a terminal shows them."""

import shutil
import time
from collections.abc import Iterator
from itertools import chain
from typing import Protocol
from zoneinfo import ZoneInfo

from apps.api.terminal.exits import Exit
from apps.api.terminal.screen import counted
from apps.backfills.models import Backfill
from apps.backfills.preview import Preview
from apps.backfills.preview_script import render_ahead
from apps.backfills.progress import Progress, held_dates, progress, unsuccessful
from apps.backfills.wording import some_of, stretches
from apps.projects.models import Project, User
from apps.projects.templatetags.ui import duration
from apps.runs import leases
from apps.runs.models import ENDED, State
from apps.studio.schedules.clock import DAY

BAR_WIDTH = 24
LOOK_SECONDS = 0.25
MOST_TASKS_LISTED = 50
MOST_FAILURES_LISTED = 10


class Screen(Protocol):
    def write(self, msg: str, *, ending: str) -> None: ...
    def flush(self) -> None: ...
    def isatty(self) -> bool: ...


def summary(preview: Preview) -> str:
    layout = preview.layout
    tasks, dates = len(layout.blueprint.selected), len(layout.dates)
    about = f", about {duration(preview.estimate.seconds)}" if preview.estimate else ""
    return (
        f"{counted(layout.instance_count, 'instance')}: {counted(tasks, 'task')} on "
        f"{counted(dates, 'date')} in {counted(len(layout.groups), 'group')}{about}."
    )


def details(preview: Preview) -> Iterator[str]:
    layout = preview.layout
    for number, days in enumerate(layout.groups, 1):
        shown = days if len(days) <= 4 else (*days[:2], None, days[-1])
        business = ", ".join(str(day or "…") for day in shown)
        plan = ", ".join(str(day + DAY if day else "…") for day in shown)
        yield f"Group {number}: business dates {business} (plan dates {plan})"
    if fields := layout.blueprint.fields:
        yield f"Fields: {', '.join(fields)}."
    if layout.joint:
        yield f"One instance stands for {counted(len(layout.joint), 'slot')}."
    if hours := preview.hours:
        yield f"Hourly and minutely tasks run at {hours.words}."
    states = (f"{count:,} {state}" for state, count in preview.states.most_common() if count)
    yield f"Slots now: {', '.join(states)}."
    tasks = [t for t in layout.selected.tasks.values() if t.id in layout.blueprint.selected]
    yield "Tasks:"
    for task in tasks[:MOST_TASKS_LISTED]:
        mode = layout.mode_of(task.id).replace("_", " ")
        yield f"  {task.full_name}" + ("" if mode == "normal" else f" ({mode})")
    if len(tasks) > MOST_TASKS_LISTED:
        yield f"  and {len(tasks) - MOST_TASKS_LISTED:,} more, which --csv lists"


def scripts(preview: Preview) -> Iterator[str]:
    """Of each task, that of its first slot."""
    layout, blueprint = preview.layout, preview.layout.blueprint
    left = {t for t in blueprint.selected if blueprint.node(t).kind.executes}
    for run in chain(chain.from_iterable(map(blueprint.runs_on, layout.dates)), blueprint.added):
        for task_id in filter(left.__contains__, run.task_ids):
            name, plan_time = layout.selected.tasks[task_id].full_name, run.tick.plan_time
            zone = ZoneInfo(blueprint.part_of(task_id).calendar.zone_at(plan_time))
            when = f"{run.business_date} (plan time {plan_time.astimezone(zone):%Y-%m-%d %H:%M})"
            if layout.joint and blueprint.is_joint(task_id, run.business_date):
                days = {slot.business_date for slot in layout.joint}
                when = f"{stretches(days)} (one instance)"
            rendered = render_ahead(layout, task_id, run.tick, {})
            yield f"\n== {name} on {when}"
            # A script must not steer the terminal.
            yield "".join(c if c.isprintable() or c in "\n\t" else " " for c in rendered.shown)
            yield from (f"Note: {problem.message}" for problem in rendered.problems)
        left -= set(run.task_ids)
        if not left:
            return


def absent_role() -> str | None:
    """A role without which no backfill gets on."""
    return next(
        (r for r in (leases.WORKER, leases.SCHEDULER) if not leases.alive(r).exists()), None
    )


def follow(backfill: Backfill, screen: Screen) -> Exit:
    """Show progress until it has ended, or only an operator can move it."""
    shown, resting, is_terminal = "", False, screen.isatty()
    try:
        while True:
            began = time.monotonic()
            backfill.refresh_from_db()
            now = progress(backfill)
            line = _line(backfill, now)
            # A log gets a line for each change of state or of tens of percent.
            news = line if is_terminal else f"{now.percent // 10} {_state(backfill)}"
            if news != shown:
                width = shutil.get_terminal_size().columns - 1
                text = f"\r{line[:width]}\x1b[K" if is_terminal else f"{line}\n"
                screen.write(text, ending="")
                screen.flush()
                shown = news
            # Between two steps it can seem to have failed, so that must be seen twice.
            outcome = _outcome(backfill)
            if outcome is Exit.SUCCEEDED or (outcome and resting):
                return outcome
            resting = outcome is not None
            # Counting a large one takes a while, and must leave the database to the workers.
            time.sleep(max(LOOK_SECONDS, 10 * (time.monotonic() - began)))
    finally:
        if is_terminal:
            screen.write("\n", ending="")


def _outcome(backfill: Backfill) -> Exit | None:
    if backfill.state in ENDED:
        return Exit[backfill.state.upper()]
    is_held = backfill.state == State.WAITING and held_dates(backfill)
    return Exit.FAILED if is_held or backfill.state == State.BLOCKED else None


def _state(backfill: Backfill) -> str:
    if backfill.state in ENDED:
        return backfill.state
    if role := absent_role():
        return f"no {role} is running"
    served = {queue for worker in leases.alive(leases.WORKER) for queue in worker.queues}
    queued = unsuccessful(backfill).filter(state=State.QUEUED).exclude(queue__in=served)
    if queue := queued.values_list("queue", flat=True).first():
        return f"no worker serves the queue {queue}"
    return backfill.state


def _line(backfill: Backfill, now: Progress) -> str:
    filled = BAR_WIDTH * now.percent // 100
    parts = [f"{now.succeeded:,}/{now.total:,}", _state(backfill)]
    if now.failed:
        parts.append(f"{now.failed:,} failed")
    if now.time_left:
        parts.append(f"{duration(now.time_left)} left")
    return f"[{'#' * filled:.<{BAR_WIDTH}}] {now.percent:3}%  {', '.join(parts)}"


def ending(backfill: Backfill, user: User) -> Iterator[str]:
    visible = unsuccessful(backfill).filter(project__in=Project.objects.open_to(user))
    failures = visible.filter(state=State.FAILED).select_related("run", "attempt").order_by("pk")
    for instance in failures[:MOST_FAILURES_LISTED]:
        error = instance.attempt.error.partition("\n")[0] if instance.attempt else ""
        yield f"{instance.name} failed on {instance.run.business_date}: {error}"
    if backfill.state == State.BLOCKED:
        yield f"{backfill.name} is blocked by a paused task or an upstream slot."
    elif backfill.state == State.WAITING:
        held = some_of(held_dates(backfill))
        yield f"{backfill.name} is held at {held}. It goes on once the failures are rerun."
    else:
        yield f"{backfill.name} {'was ' * (backfill.state == State.STOPPED)}{backfill.state}."
