"""Why an instance or a run is not running, as a sentence that leads to the root cause."""

from collections.abc import Iterable
from functools import cached_property
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from apps.projects.templatetags.ui import in_zone, minute_in_zone, relative
from apps.runs.models import MISSED, STUCK, Hold, Run, State
from apps.runs.views.operations.health import Health
from apps.runs.views.operations.links import Links, counted, first_line
from apps.runs.views.operations.standstill import MAX_HOPS, Awaited, Row, Standstill
from apps.sources.models import DataSource
from apps.studio.specs import Mode

NOTHING = SafeString("")
NAMED = 3


def reasons_for(request: HttpRequest) -> "Reasons":
    """One for each request, so that all the rows of a page share what was read."""
    known: dict[str, Reasons] = vars(request)
    if "_reasons" not in known:
        known["_reasons"] = Reasons(Links(request.user))
    return known["_reasons"]


def _listed(items: Iterable[SafeString], count: int) -> SafeString:
    shown = format_html_join(", ", "{}", ((item,) for item in items))
    return format_html("{} and {} more", shown, count - NAMED) if count > NAMED else shown


def _sentence(clause: str) -> SafeString:
    """A clause without its subject. Clauses begin with our own words, never a user's."""
    text = clause.removeprefix("is ").removeprefix("was ")
    return SafeString(text[:1].upper() + text[1:])


class Reasons:
    def __init__(self, links: Links) -> None:
        self.links, self.health = links, Health()

    @cached_property
    def facts(self) -> Standstill:
        return Standstill(self.links.readable)

    def of_instance(self, run_id: int, instance_id: int) -> SafeString:
        self.facts.load([run_id])
        row = self.facts.rows.get(instance_id)
        speaks_for_itself = (State.RUNNING, State.FAILED)
        if row is None or (row.state == State.SUCCEEDED and not row.marked):
            return NOTHING
        if row.state in speaks_for_itself and not (row.child_id or row.stopping):
            return NOTHING
        return _sentence(self._story(row))

    def of_run(self, run_id: int) -> SafeString:
        self.facts.load([run_id], whole=False)
        rows = self.facts.leading(run_id)
        if not rows or any(
            r.state == State.RUNNING and not (r.child_id or r.stopping) for r in rows
        ):
            return NOTHING
        row = rows[0]
        others = sum(other.state == row.state for other in rows) - 1
        more = f" {counted(others, 'more task')} {row.state} too." if others else ""
        return format_html("{} {}{}", self._name(row, row), self._story(row), more)

    def _story(self, row: Row) -> SafeString:
        story, last, root = self._clause(row), row, self._root(row)
        if root and root == self._named(row):
            story, last = format_html("{}, which {}", story, self._clause(root)), root
        elif root:
            name = self._name(root, row)
            story, last = (
                format_html("{}. Root cause: {} {}", story, name, self._clause(root)),
                root,
            )
        others = self.facts.awaited.get(row.pk, [])[1:] if row.hold == Hold.SLOTS else []
        also = _listed((self._slots(row, awaited) for awaited in others[:NAMED]), len(others))
        return format_html(
            "{}{}{}{}",
            story,
            "" if story.endswith(".") else ".",
            format_html(" It also needs {}.", also) if others else "",
            self._offers(last),
        )

    def _named(self, row: Row) -> Row | None:
        """The one instance that a row's clause ends with."""
        if self._waits_for_parents(row):
            parents = self.facts.parents(row)
            return parents[0] if len(parents) == 1 else None
        return None if self._follows_child(row) else self._next(row)

    def _next(self, row: Row) -> Row | None:
        if row.state == State.BLOCKED and row.cause_id:
            return self.facts.rows.get(row.cause_id)
        if self._waits_for_parents(row):
            return self.facts.front(row)
        if awaited := self._awaited(row):
            return self.facts.rows.get(awaited.slot.instance_id or 0)
        if self._follows_child(row):
            return next(iter(self.facts.leading(row.child_id or 0)), None)
        return None

    def _root(self, row: Row) -> Row | None:
        root = None
        # Each run on the way takes at most three steps.
        for _ in range(3 * MAX_HOPS):
            following = self._next(root or row)
            if following is None or following == (root or row):
                break
            root = following
        return root

    def _waits_for_parents(self, row: Row) -> bool:
        return row.state == State.WAITING and row.pending > 0

    def _follows_child(self, row: Row) -> bool:
        child = self.facts.runs.get(row.child_id or 0)
        if child is None:
            return False
        ended_alike = row.state == child.state and row.state in (State.FAILED, State.STOPPED)
        return ended_alike or row.state == State.RUNNING or row.hold == Hold.CHILD

    def _awaited(self, row: Row) -> Awaited | None:
        found = self.facts.awaited.get(row.pk) if row.hold == Hold.SLOTS else None
        return found[0] if found else None

    def _name(self, row: Row, seen_from: Row) -> SafeString:
        label, run = row.name, self.facts.runs.get(row.run_id)
        if row.run_id != seen_from.run_id:
            label = f"{row.name} in run {row.run_id}"
            if run and run.workflow.name != row.name:
                label = f"{run.workflow.name} / {label}"
        return self.links.to("instance", row.project_id, row.pk, label)

    def _clause(self, row: Row) -> SafeString:
        """What follows the instance's name in a sentence."""
        if row.state == State.RUNNING and (row.stopping or row.hold == Hold.TIMEOUT):
            by = f"by {row.acted_by}" if row.stopping and row.acted_by else "for taking too long"
            return format_html("is being stopped {}", by)
        if self._follows_child(row):
            return self._child(row)
        match row.state:
            case State.FAILED:
                return format_html("failed: {}", first_line(row.error) or "see its log")
            case State.STOPPED:
                return format_html("was stopped{}", f" by {row.acted_by}" if row.acted_by else "")
            case State.SUCCEEDED if not row.marked:
                return SafeString("succeeded")
            case State.SUCCEEDED:
                return format_html("was marked succeeded by {}", row.acted_by)
            case State.PAUSED:
                return self._paused(row)
            case State.QUEUED:
                return self._queued(row)
            case State.WAITING | State.BLOCKED:
                return self._held(row)
        return SafeString("is running")

    def _child(self, row: Row) -> SafeString:
        child = self.facts.runs[row.child_id or 0]
        link = self.links.to(
            "run", child.project_id, child.pk, f"child run of {child.workflow.name}"
        )
        if row.state == State.RUNNING:
            return format_html("is following its {} ({})", link, child.state)
        verb = {State.FAILED: "failed", State.STOPPED: "was stopped"}.get(
            State(row.state), "is blocked"
        )
        return format_html("{} with its {}", verb, link)

    def _paused(self, row: Row) -> SafeString:
        if row.acted_by:
            return format_html("was paused by {}", row.acted_by)
        node = self.facts.runs[row.run_id].plan.nodes.get(row.task_id)
        if node and node.settings.mode is Mode.PAUSED:
            return SafeString("is paused by the mode in its task's settings")
        task = self.links.to("task_history", row.project_id, row.task_id, "its task")
        return format_html("is paused, because {} was paused when the run was made", task)

    def _queued(self, row: Row) -> SafeString:
        if row.hold:
            return self._gated(row)
        queue = self.health.queue(row.queue)
        if not queue.workers:
            return format_html("is queued, but no live worker serves the queue {}", queue.name)
        if queue.busy >= queue.capacity:
            return format_html(
                "is queued, as the workers of the queue {} are busy with {}",
                queue.name,
                counted(queue.busy, "task"),
            )
        return SafeString("is queued, and about to start")

    def _gated(self, row: Row) -> SafeString:
        holders = self.facts.holders(row)
        names = _listed((self._name(holder, row) for holder in holders[:NAMED]), len(holders))
        if not holders:
            return SafeString("is queued, and about to start")
        if row.hold == Hold.SLOT:
            return format_html("is queued while {} executes the same slot", names)
        if row.hold == Hold.TASK:
            return format_html("is queued, because the task is exclusive and {} is running", names)
        source = self._sources.get(row.held_by, "")
        return format_html(
            "is queued at the cap of the data source {}, in use by {}", source, names
        )

    @cached_property
    def _sources(self) -> dict[str, str]:
        capped = DataSource.objects.filter(concurrency_cap__gt=0)
        return {Hold.SOURCE.on(pk): name for pk, name in capped.values_list("pk", "name")}

    def _held(self, row: Row) -> SafeString:
        run = self.facts.runs[row.run_id]
        if cause := self.facts.rows.get(row.cause_id or 0):
            return format_html("is blocked by {}", self._name(cause, row))
        if parents := self.facts.parents(row) if row.pending else []:
            names = (self._name(parent, row) for parent in parents[:NAMED])
            return format_html("is waiting for {}", _listed(names, len(parents)))
        if awaited := self._awaited(row):
            verb = "blocked by" if awaited.slot.state in STUCK else "waiting for"
            return format_html("is {} {}{}", verb, self._slots(row, awaited), self._fate(awaited))
        if row.hold == Hold.RETRY:
            return format_html(
                "is waiting for attempt {} at {} ({}). The last one failed: {}",
                row.tries + 1,
                in_zone(row.due_at, run.timezone),
                relative(row.due_at),
                first_line(row.error) or "see its log",
            )
        if row.hold == Hold.TURN:
            return self._turn(run)
        return format_html("is {} upstream", "blocked" if row.state == State.BLOCKED else "waiting")

    def _turn(self, run: Run) -> SafeString:
        holder = self.facts.turn_holders.get(run.workflow_id)
        if holder is None:
            return SafeString("is waiting for its turn, after its older runs")
        label = (
            f"the run of {holder.plan_time.astimezone(ZoneInfo(holder.timezone)):%Y-%m-%d %H:%M}"
        )
        link = self.links.to("run", holder.project_id, holder.pk, label)
        return format_html("is waiting for its turn, which {} has", link)

    def _slots(self, row: Row, awaited: Awaited) -> SafeString:
        task, slot = awaited.task, awaited.slot
        label = task.name
        if task.submitted_in and task.submitted_in.name != task.name:
            label = f"{task.submitted_in.name} / {task.name}"
        if task.project_id != row.project_id:
            label = f"{self.links.readable.get(task.project_id)} / {label}"
        view, pk = ("instance", slot.instance_id) if slot.instance_id else ("task_history", task.pk)
        link = self.links.to(view, task.project_id, pk, label)
        when = slot.period
        if when.endswith("Z"):
            when = minute_in_zone(slot.plan_time, self.facts.runs[row.run_id].timezone)
        total = max(self.facts.window_size(row, task), awaited.count)
        if total == 1:
            return format_html("the {} slot of {}", when, link)
        which = "" if awaited.count == 1 else "among them "
        return format_html("{} of {} slots of {}, {}{}", awaited.count, total, link, which, when)

    def _fate(self, awaited: Awaited) -> str:
        """What became of a slot whose instance cannot speak for it."""
        slot, workflow = awaited.slot, awaited.task.submitted_in
        if slot.instance_id:
            return "" if slot.instance_id in self.facts.rows else f" ({slot.state})"
        if awaited.in_backfill:
            return ", which its backfill has not reached"
        if slot.state == MISSED:
            return ", which was missed or switched off"
        if workflow and not workflow.schedule_on:
            return ", whose schedule is switched off"
        if slot.plan_time > timezone.now():
            return f", which is due {relative(slot.plan_time)}"
        return ", for which the scheduler has not yet made a run"

    def _offers(self, row: Row) -> SafeString:
        awaited = self._awaited(row)
        if not awaited or awaited.slot.state != MISSED or awaited.slot.instance_id:
            return NOTHING
        task, slot = awaited.task, awaited.slot
        trigger = task.submitted_in_id and self.links.dialog(
            "trigger_workflow",
            task.project_id,
            task.submitted_in_id,
            "Trigger the slot",
            plan_time=slot.plan_time,
        )
        mark = self.links.dialog(
            "mark_slots", task.project_id, task.pk, "Mark succeeded", waiter=row.pk
        )
        backfill = self.links.backfill(task, slot.plan_time, awaited.latest)
        return format_html("{}{}{}", backfill, trigger or "", mark)
