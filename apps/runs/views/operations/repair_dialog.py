"""The dialog that shows what a repair will touch, and then does it."""

from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from apps.documents import digest_of
from apps.languages import listed
from apps.projects.access import load, load_project, require_role, signed_in
from apps.projects.models import Project, Role
from apps.projects.views.responses import close_modal, toast
from apps.runs import repair as services
from apps.runs.models import MISSED, Instance, Slot, Trigger
from apps.runs.reruns import RerunChoice
from apps.runs.views.operations.differences import Difference
from apps.runs.views.operations.pages import whole_number
from apps.runs.views.operations.repairs import MAX_RUNS, RERUN, Part, carry_out, preview
from apps.studio.models import Task

MAX_INSTANCES = 15_000


class Words(NamedTuple):
    title: str
    # These two take `instances`, such as "3 instances in 2 runs".
    button: str
    outcome: str
    nothing_to_do: str


WORDS = {
    RERUN: Words(
        gettext_noop("Rerun"),
        gettext_noop("Rerun {instances}"),
        gettext_noop("Rerunning {instances}."),
        gettext_noop("Nothing to do here: this applies to instances that have ended."),
    ),
    "stop": Words(
        gettext_noop("Stop"),
        gettext_noop("Stop {instances}"),
        gettext_noop("Stopping {instances}."),
        gettext_noop("Nothing to do here: this applies to instances that have not ended."),
    ),
    "mark": Words(
        gettext_noop("Mark succeeded"),
        gettext_noop("Mark {instances} succeeded"),
        gettext_noop("Marked {instances} succeeded."),
        gettext_noop(
            "Nothing to do here: this applies to instances that are not running and have not "
            "succeeded."
        ),
    ),
    "pause": Words(
        gettext_noop("Pause"),
        gettext_noop("Pause {instances}"),
        gettext_noop("Paused {instances}."),
        gettext_noop("Nothing to do here: this applies to instances that have not started."),
    ),
    "resume": Words(
        gettext_noop("Resume"),
        gettext_noop("Resume {instances}"),
        gettext_noop("Resumed {instances}."),
        gettext_noop("Nothing to do here: this applies to instances that are paused."),
    ),
}


def _instances(count: int, runs: int = 1) -> str:
    if runs > 1:
        return _("{count:,} instances in {runs} runs").format(count=count, runs=runs)
    return ngettext("{count:,} instance", "{count:,} instances", count).format(count=count)


def _ids(data: QueryDict, name: str) -> set[int]:
    """Repeated, or with commas: a large selection is more fields than a request may have."""
    return {whole_number(pk.strip()) for each in data.getlist(name) for pk in each.split(",") if pk}


def _plain(message: str) -> HttpResponse:
    return HttpResponse(message, content_type="text/plain", status=400)


def _parts(project: Project, run_ids: set[int], instance_ids: set[int]) -> list[Part]:
    chosen: dict[int, list[int]] = {}
    instances = Instance.objects.filter(project=project, pk__in=instance_ids)
    for pk, run_id in instances.values_list("pk", "run"):
        chosen.setdefault(run_id, []).append(pk)
    wanted = run_ids | chosen.keys()
    runs = project.runs.filter(pk__in=wanted).select_related("workflow")
    parts = [Part(run, None if run.pk in run_ids else chosen[run.pk]) for run in runs]
    # Here, as SQLite would read all the project's runs for their order.
    parts.sort(key=lambda part: (part.run.plan_time, part.run.pk))
    if len(parts) != len(wanted) or sum(map(len, chosen.values())) != len(instance_ids):
        raise Http404
    return parts


@require_http_methods(["GET", "POST"])
def repair(request: HttpRequest, project: str) -> HttpResponse:
    """Only a POST with `confirm` changes anything; any other request previews."""
    found = load_project(request.user, project, Role.OPERATOR)
    data = request.POST if request.method == "POST" else request.GET
    action, run_ids, instance_ids = (
        data.get("action", ""),
        _ids(data, "run"),
        _ids(data, "instance"),
    )
    if action not in WORDS:
        return _plain(_("Choose one of these actions: {names}.").format(names=listed(WORDS)))
    if not run_ids and not instance_ids:
        return _plain(_("Nothing is selected. Tick a run or an instance first."))
    too_many = _("Select at most {most} runs and {instances:,} instances at a time.").format(
        most=MAX_RUNS, instances=MAX_INSTANCES
    )
    if len(run_ids) > MAX_RUNS or len(instance_ids) > MAX_INSTANCES:
        return _plain(too_many)
    parts = _parts(found, run_ids, instance_ids)
    if len(parts) > MAX_RUNS:
        return _plain(too_many)
    if action == RERUN and any(part.run.origin == Trigger.TEMPORARY for part in parts):
        require_role(request.user, found.pk, Role.DEVELOPER)

    version = data.get("version", "")
    choice = RerunChoice(
        downstream=data.get("downstream") == "1",
        only_failed=data.get("only_failed") == "1",
        repeat_all=data.get("repeat_all") == "1",
        latest=version == "latest",
    )
    preview(parts, action, choice)
    context = _context(parts, action) | {
        "project": found,
        "choice": choice,
        "version": version,
        # Later, focus stays on the option that was changed: Space must not land on the button.
        "just_opened": "seen" not in data,
        "run_ids": ",".join(map(str, sorted(run_ids))),
        "instance_ids": ",".join(map(str, sorted(instance_ids))),
    }
    if "confirm" in request.POST:
        if context["differences"] and version not in ("original", "latest"):
            context["error"] = _("Choose the original or the latest version and values.")
        elif data.get("seen", context["seen"]) != context["seen"] or not context["count"]:
            context["error"] = _("Things have moved on since this was shown. Check it again.")
        else:
            return _finish(request, parts, action, choice)
    status = 422 if "error" in context else 200
    return render(request, "operations/repair.html", context, status=status)


def _context(parts: list[Part], action: str) -> dict[str, Any]:
    words = WORDS[action]
    count = sum(len(part.targets) for part in parts)
    differences: dict[tuple[Difference, ...], list[Part]] = {}
    additions: dict[tuple[str, ...], list[Part]] = {}
    for part in parts:
        if part.added:
            additions.setdefault(tuple(part.added), []).append(part)
        if part.differences:
            differences.setdefault(tuple(part.differences), []).append(part)
    # Stop and pause chase a moving run. A rerun or a mark must not reach what was never shown.
    fixed = action in (RERUN, "mark")
    shown = [[i.pk for i in part.targets] + [repr(part.differences)] for part in parts]
    named = _("{name} (run {pk})") if len(parts) > 1 else "{name}"
    return {
        "action": action,
        "title": _(words.title),
        "button": _(words.button).format(instances=_instances(count)),
        "nothing_to_do": _(words.nothing_to_do),
        "count": count,
        "parts": parts,
        "listed": ":200" if len(parts) == 1 else ":12",
        "differences": list(differences.items()),
        "additions": list(additions.items()),
        "unrepeatable": [
            named.format(name=i.name, pk=part.run.pk) for part in parts for i in part.unrepeatable
        ],
        "overtaken": [part for part in parts if part.later_slot],
        "seen": digest_of(shown) if fixed else "",
    }


def _finish(
    request: HttpRequest, parts: list[Part], action: str, choice: RerunChoice
) -> HttpResponse:
    done = carry_out(signed_in(request), parts, action, choice)
    touched = _instances(sum(len(part.targets) for part in done), len(done))
    outcome = _(WORDS[action].outcome).format(instances=touched)
    if refused := [part for part in parts if part.refusal]:
        context = {
            "refused": refused,
            "outcome": outcome if done else "",
            "title": _(WORDS[action].title),
        }
        response = render(request, "operations/repair_outcome.html", context)
    else:
        response = toast(close_modal(), outcome)
    return trigger_client_event(response, "runs-changed", {"repaired": True})


@require_http_methods(["GET", "POST"])
def mark_slots(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """Mark the missed slots of a task that one instance, of any project, waits for."""
    task = load(request.user, Task.objects.filter(project__name=project), Role.OPERATOR, pk=pk)
    waiter = load(
        request.user, Instance.objects.all(), pk=whole_number(request.GET.get("waiter", ""))
    )
    missed = Slot.objects.filter(task=task, waits__instance=waiter, state=MISSED, instance=None)
    slots = list(missed.order_by("period")[:MAX_INSTANCES])
    if request.method == "GET":
        context = {"task": task, "slots": slots, "zone": waiter.run.timezone}
        return render(request, "operations/mark_slots.html", context)
    ids = [slot.pk for slot in slots]
    services.mark_slots(user=signed_in(request), project_id=task.project_id, slot_ids=ids)
    said = ngettext(
        "Marked {count:,} slot succeeded.", "Marked {count:,} slots succeeded.", len(ids)
    )
    response = toast(close_modal(), said.format(count=len(ids)))
    return trigger_client_event(response, "runs-changed")
