"""Two attempts at one task, side by side."""

from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET

from apps.runs.models import Attempt, Instance, State, Trigger
from apps.runs.views.history.differences import setting_changes, value_changes
from apps.runs.views.history.loading import chosen_attempt, load_instance, number_in
from apps.runs.views.history.record import Record
from apps.runs.views.operations.production import newest_first
from apps.studio.models import Code
from apps.studio.views.settings.line_difference import side_by_side

NEIGHBOURS = 25


def _attempts() -> QuerySet[Attempt]:
    attempts = Attempt.objects.select_related("instance__run")
    return attempts.annotate(version_number=F("version__number"))


def _last_success(instance: Instance, attempt: Attempt) -> int | None:
    own = instance.attempts.filter(number__lt=attempt.number, state=State.SUCCEEDED, dry_run=False)
    earlier = newest_first(Instance.objects.all(), instance.task_id).filter(
        pk__lt=instance.pk,
        attempt__state=State.SUCCEEDED,
        attempt__dry_run=False,
    )
    if instance.run.origin != Trigger.TEMPORARY:
        # What somebody tried in the editor is no yardstick for production.
        earlier = earlier.exclude(run__origin=Trigger.TEMPORARY)
    return (
        own.order_by("-number").values_list("pk", flat=True).first()
        or earlier.values_list("attempt", flat=True).first()
    )


def _choices(instance: Instance, attempt: Attempt, other_id: int | None) -> QuerySet[Attempt]:
    tried = newest_first(Instance.objects.filter(tries__gt=0), instance.task_id)
    started = tried.values_list("attempt", flat=True)
    ids = {
        *started.filter(pk__lt=instance.pk)[:NEIGHBOURS],
        *started.filter(pk__gt=instance.pk).reverse()[:NEIGHBOURS],
        *instance.attempts.values_list("pk", flat=True),
        other_id,
    }
    choices = _attempts().filter(pk__in=[pk for pk in ids if pk and pk != attempt.pk])
    return choices.defer("script", "params", "outputs").order_by("-instance", "-number")


def _differences(before: Record, after: Record) -> dict[str, Any]:
    code = []
    if before.node.code != after.node.code:
        stored = Code.objects.filter(pk__in=[before.node.code, after.node.code])
        scripts = dict(stored.values_list("pk", "script"))
        code = side_by_side(scripts[before.node.code], scripts[after.node.code])
    values = value_changes(before, after)
    return {
        "sides": [before.attempt, after.attempt],
        "code": code,
        "settings": setting_changes(before, after),
        "changed": [value for value in values if value.cause],
        "unchanged": [value for value in values if not value.cause],
    }


@require_GET
def compare(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    instance = load_instance(request, project, pk)
    attempt = chosen_attempt(request, instance)
    if attempt is None:
        return redirect("instance", project, pk)
    other_id = number_in(request, "with") or _last_success(instance, attempt)
    context: dict[str, Any] = {
        "project": instance.project,
        "instance": instance,
        "attempt": attempt,
        "other_id": other_id,
        "choices": _choices(instance, attempt, other_id),
    }
    if other_id:
        other = get_object_or_404(_attempts(), pk=other_id, instance__task=instance.task_id)
        context |= _differences(Record(other, instance.task_id), Record(attempt, instance.task_id))
    return render(request, "history/compare.html", context)
