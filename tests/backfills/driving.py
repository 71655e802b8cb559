"""Backfills on the stepped engine. Dates are days of January 2024 unless spelled out."""

from apps.backfills.models import Backfill
from apps.backfills.request import Request
from apps.backfills.services import create_backfill
from apps.runs.models import Instance

DAILY, HOURLY = "0 2 * * *", "0 * * * *"


def spelled(day):
    return f"2024-01-{day:02}" if isinstance(day, int) else day


def asking(engine, name, first=11, last=None, *, select=None, **fields):
    """A workflow by its name, or else a task with all of its downstream."""
    if workflow := engine.project.workflows.filter(name=name).first():
        selection = {"workflow_id": workflow.pk}
    else:
        task = engine.task(name)
        selection = {"workflow_id": task.workflow_id, "task_id": task.pk, "downstream": "all"}
    dates = {"first": spelled(first), "last": spelled(last or first)}
    return Request.checked({"selection": selection | (select or {}), "dates": dates} | fields)


def start(engine, *arguments, **fields):
    return create_backfill(user=engine.user, request=asking(engine, *arguments, **fields))


def label(instance):
    return f"{instance.name} {instance.run.business_date.day}"


def claim_all(engine):
    return {label(claim.attempt.instance): claim for claim in iter(engine.claim, None)}


def drain(engine, failing=()):
    """End every instance that can start, without executing it. Returns them in order."""
    labels = []
    for claim in iter(engine.claim, None):
        labels.append(label(claim.attempt.instance))
        engine.finish(claim, "failed" if labels[-1] in failing else "succeeded")
    return labels


def instances(backfill):
    return Instance.objects.filter(run__step__backfill=backfill).select_related("run")


def cells(backfill):
    return {label(instance): instance.state for instance in instances(backfill)}


def state_of(backfill):
    return Backfill.objects.get(pk=backfill.pk).state
