"""Why an instance or a run is not running, as a sentence that leads to the root cause.

A clause is a whole predicate, translated as one. Frames, translated too, put clauses together.
"""

from collections.abc import Iterable
from functools import cached_property
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from apps.projects.templatetags.ui import in_zone, minute_in_zone, relative, state_word
from apps.runs.models import MISSED, STUCK, Hold, Run, State
from apps.runs.views.operations.health import Health
from apps.runs.views.operations.links import Links, first_line
from apps.runs.views.operations.standstill import MAX_HOPS, Awaited, Row, Standstill
from apps.sources.models import DataSource
from apps.studio.models import Workflow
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
    shown = format_html_join(pgettext("between names", ", "), "{}", ((item,) for item in items))
    if count <= NAMED:
        return shown
    return format_html(_("{names} and {count} more"), names=shown, count=count - NAMED)


def _error(row: Row) -> str:
    return first_line(row.error) or _("see its log")


def _sentence(clause: str) -> SafeString:
    """A clause without its subject. In any language it begins with our words, never a user's."""
    text = clause.removeprefix("is ").removeprefix("was ")
    return SafeString(text[:1].upper() + text[1:])


class Reasons:
    def __init__(self, links: Links) -> None:
        self.links, self.health = links, Health()

    @cached_property
    def facts(self) -> Standstill:
        return Standstill(self.links.readable)

    def of_instance(self, run_id: int, instance_id: int) -> SafeString:
        row = self.facts.row(run_id, instance_id)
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
        others = self.facts.count_like(row) - 1
        story = format_html("{} {}", self._name(row, row), self._story(row))
        if not others:
            return story
        frame = ngettext(
            "{story} {count} more task {state} too.",
            "{story} {count} more tasks {state} too.",
            others,
        )
        return format_html(
            frame, story=story, count=f"{others:,}", state=state_word(row.state).lower()
        )

    def _story(self, row: Row) -> SafeString:
        story, root = self._clause(row), self._root(row)
        if root:
            frame = (
                _("{clause}, which {cause}")
                if root == self._named(row)
                else _("{clause}. Root cause: {name} {cause}")
            )
            name = self._name(root, row)
            story = format_html(frame, clause=story, name=name, cause=self._clause(root))
        # It may end with an error, in either language.
        if not story.endswith((".", "。")):
            story = format_html(pgettext("a sentence", "{clause}."), clause=story)
        if others := self.facts.awaited.get(row.pk, [])[1:] if row.hold == Hold.SLOTS else []:
            also = _listed((self._slots(row, awaited) for awaited in others[:NAMED]), len(others))
            story = format_html(_("{story} It also needs {slots}."), story=story, slots=also)
        return format_html("{}{}", story, self._offers(root or row))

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
        for _step in range(3 * MAX_HOPS):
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
            label = _("{name} in run {pk}").format(name=row.name, pk=row.run_id)
            if run and run.workflow.name != row.name:
                label = f"{run.workflow.name} / {label}"
        return self.links.to("instance", row.project_id, row.pk, label)

    def _clause(self, row: Row) -> SafeString:
        """What follows the instance's name in a sentence."""
        if row.state == State.RUNNING and (row.stopping or row.hold == Hold.TIMEOUT):
            if row.stopping and row.acted_by:
                return format_html(_("is being stopped by {user}"), user=row.acted_by)
            return SafeString(_("is being stopped for taking too long"))
        if self._follows_child(row):
            return self._child(row)
        match row.state:
            case State.FAILED:
                return format_html(_("failed: {error}"), error=_error(row))
            case State.STOPPED if row.acted_by:
                return format_html(_("was stopped by {user}"), user=row.acted_by)
            case State.STOPPED:
                return SafeString(_("was stopped"))
            case State.SUCCEEDED if not row.marked:
                return SafeString(pgettext("said of an instance", "succeeded"))
            case State.SUCCEEDED:
                return format_html(_("was marked succeeded by {user}"), user=row.acted_by)
            case State.PAUSED:
                return self._paused(row)
            case State.QUEUED:
                return self._queued(row)
            case State.WAITING | State.BLOCKED:
                return self._held(row)
        return SafeString(_("is running"))

    def _child(self, row: Row) -> SafeString:
        child = self.facts.runs[row.child_id or 0]
        label = _("child run of {workflow}").format(workflow=child.workflow.name)
        link = self.links.to("run", child.project_id, child.pk, label)
        clause = {
            State.RUNNING: _("is following its {child} ({state})"),
            State.FAILED: _("failed with its {child}"),
            State.STOPPED: _("was stopped with its {child}"),
        }.get(State(row.state), _("is blocked with its {child}"))
        return format_html(clause, child=link, state=state_word(child.state).lower())

    def _paused(self, row: Row) -> SafeString:
        if row.acted_by:
            return format_html(_("was paused by {user}"), user=row.acted_by)
        node = self.facts.runs[row.run_id].plan.nodes.get(row.task_id)
        if node and node.settings.mode is Mode.PAUSED:
            return SafeString(_("is paused by the mode in its task's settings"))
        task = self.links.to("task_history", row.project_id, row.task_id, _("its task"))
        return format_html(
            _("is paused, because {task} was paused when the run was made"), task=task
        )

    def _queued(self, row: Row) -> SafeString:
        if row.hold:
            return self._gated(row)
        queue = self.health.queue(row.queue)
        if not queue.workers:
            clause = _("is queued, but no live worker serves the queue {queue}")
        elif queue.busy >= queue.capacity:
            clause = ngettext(
                "is queued, as the workers of the queue {queue} are busy with {count} task",
                "is queued, as the workers of the queue {queue} are busy with {count} tasks",
                queue.busy,
            )
        else:
            clause = _("is queued, and about to start")
        return format_html(clause, queue=queue.name, count=f"{queue.busy:,}")

    def _gated(self, row: Row) -> SafeString:
        holders = self.facts.holders(row)
        names = _listed((self._name(holder, row) for holder in holders[:NAMED]), len(holders))
        if not holders:
            return SafeString(_("is queued, and about to start"))
        if row.hold == Hold.SLOT:
            return format_html(_("is queued while {names} executes the same slot"), names=names)
        if row.hold == Hold.TASK:
            clause = _("is queued, because the task is exclusive and {names} is running")
            return format_html(clause, names=names)
        clause = _("is queued at the cap of the data source {source}, in use by {names}")
        return format_html(clause, source=self._sources.get(row.held_by, ""), names=names)

    @cached_property
    def _sources(self) -> dict[str, str]:
        capped = DataSource.objects.filter(concurrency_cap__gt=0)
        return {Hold.SOURCE.on(pk): name for pk, name in capped.values_list("pk", "name")}

    def _held(self, row: Row) -> SafeString:
        run = self.facts.runs[row.run_id]
        blocked, waiting = _("is blocked by {what}"), _("is waiting for {what}")
        if cause := self.facts.rows.get(row.cause_id or 0):
            return format_html(blocked, what=self._name(cause, row))
        if parents := self.facts.parents(row) if row.pending else []:
            names = (self._name(parent, row) for parent in parents[:NAMED])
            return format_html(waiting, what=_listed(names, len(parents)))
        if awaited := self._awaited(row):
            clause = blocked if awaited.slot.state in STUCK else waiting
            return self._with_fate(format_html(clause, what=self._slots(row, awaited)), awaited)
        if row.hold == Hold.RETRY:
            return format_html(
                _(
                    "is waiting for attempt {number} at {time} ({when}). "
                    "The last one failed: {error}"
                ),
                number=row.tries + 1,
                time=in_zone(row.due_at, run.timezone),
                when=relative(row.due_at),
                error=_error(row),
            )
        if row.hold == Hold.TURN:
            return self._turn(run)
        is_blocked = row.state == State.BLOCKED
        return SafeString(_("is blocked upstream") if is_blocked else _("is waiting upstream"))

    def _turn(self, run: Run) -> SafeString:
        holder = self.facts.turn_holders.get(run.workflow_id)
        if holder is None:
            return SafeString(_("is waiting for its turn, after its older runs"))
        local = holder.plan_time.astimezone(ZoneInfo(holder.timezone))
        label = _("the run of {time}").format(time=f"{local:%Y-%m-%d %H:%M}")
        link = self.links.to("run", holder.project_id, holder.pk, label)
        return format_html(_("is waiting for its turn, which {run} has"), run=link)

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
            return format_html(_("the {when} slot of {task}"), when=when, task=link)
        words = ngettext(
            "{count} of {total} slots of {task}, {when}",
            "{count} of {total} slots of {task}, among them {when}",
            awaited.count,
        )
        return format_html(words, count=awaited.count, total=total, task=link, when=when)

    def _with_fate(self, clause: SafeString, awaited: Awaited) -> SafeString:
        """Adds what became of a slot whose instance cannot speak for it."""
        slot, workflow = awaited.slot, awaited.task.submitted_in
        if slot.instance_id in self.facts.rows:
            return clause
        if slot.instance_id:
            return format_html("{} ({})", clause, state_word(slot.state).lower())
        if awaited.in_backfill:
            frame = _("{clause}, which its backfill has not reached")
        elif slot.state == MISSED and awaited.task.submitted_in_id in self._deleted:
            frame = _("{clause}, whose workflow was deleted")
        elif slot.state == MISSED:
            frame = _("{clause}, which was missed or switched off")
        elif workflow and not workflow.schedule_on:
            frame = _("{clause}, whose schedule is switched off")
        elif slot.plan_time > timezone.now():
            frame = _("{clause}, which is due {when}")
        else:
            frame = _("{clause}, for which the scheduler has not yet made a run")
        return format_html(frame, clause=clause, when=relative(slot.plan_time))

    @cached_property
    def _deleted(self) -> set[int]:
        return set(Workflow.objects.exclude(deleted_at=None).values_list("pk", flat=True))

    def _offers(self, row: Row) -> SafeString:
        awaited = self._awaited(row)
        if not awaited or awaited.slot.state != MISSED or awaited.slot.instance_id:
            return NOTHING
        task, slot = awaited.task, awaited.slot
        mark = self.links.dialog(
            "mark_slots", task.project_id, task.pk, _("Mark succeeded"), waiter=row.pk
        )
        if task.submitted_in_id in self._deleted:
            return mark
        trigger = task.submitted_in_id and self.links.dialog(
            "trigger_workflow",
            task.project_id,
            task.submitted_in_id,
            _("Trigger the slot"),
            plan_time=slot.plan_time,
        )
        backfill = self.links.backfill(task, slot.plan_time, awaited.latest)
        return format_html("{}{}{}", backfill, trigger or "", mark)
