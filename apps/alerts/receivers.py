"""Failures and recoveries, heard inside the engine's own transactions."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.dispatch import receiver
from django.utils import timezone

from apps import statements
from apps.alerts.causes import cause_of
from apps.alerts.models import Event, Kind, Rule, Trouble
from apps.alerts.outbox import channels_for, report_trouble
from apps.runs.models import Instance, Run, State, Trigger
from apps.runs.signals import instance_failed, run_settled
from apps.studio.models import Workflow

logger = logging.getLogger(__name__)

# A child run speaks through its parent, which may still retry it.
SILENT = (Trigger.TEMPORARY, Trigger.PARENT)


@contextmanager
def _harmless(run: Run) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except (OperationalError, InterfaceError):
        # A deadlock or a lost database: the whole transition is tried again, and its alert with it.
        raise
    except Exception:
        logger.exception("An alert about run %s could not be stored", run.pk)


@receiver(instance_failed)
def note_failure(run: Run, instance: Instance, error: str, **_: Any) -> None:
    if run.trigger not in SILENT:
        with _harmless(run):
            _report_failure(run, instance, error)


@receiver(run_settled)
def note_success(run: Run, **_: Any) -> None:
    # An old date that succeeds does not say that tonight's trouble is over.
    if run.state == State.SUCCEEDED and run.trigger not in (*SILENT, Trigger.BACKFILL):
        with _harmless(run):
            _report_recovery(run)


def _report_failure(run: Run, instance: Instance, error: str) -> None:
    rules = list(Rule.objects.filter(project=run.project_id, on_failure=True))
    if not rules:
        return
    workflow_ids, names = [run.workflow_id], [_workflow_name(run), instance.name]
    while (inner := _failed_within(instance)) and inner.attempt:
        if not error.endswith(inner.attempt.error):
            break
        instance, error = inner, inner.attempt.error
        workflow_ids.append(inner.run.workflow_id)
        names.append(inner.name)
    report_trouble(
        channels_for(rules, workflow_ids),
        workflow_ids,
        kind=Kind.FAILURE,
        cause=cause_of(error, names),
        error=error,
        subject=" › ".join(dict.fromkeys(names)),
        run_id=run.pk,
        instance_id=instance.pk,
        plan_time=run.plan_time,
        timezone=run.timezone,
    )


def _failed_within(instance: Instance) -> Instance | None:
    failed = Instance.objects.filter(run__parent=instance, state=State.FAILED)
    return failed.select_related("run", "attempt").first()


def _report_recovery(run: Run) -> None:
    troubles = statements.select(Trouble, {"workflow_id": run.workflow_id}, order=("id",))
    if not troubles or _later_run_failed(run):
        return
    # Of two runs that succeed at once, only one deletes anything.
    if not Trouble.objects.filter(pk__in=[t.pk for t in troubles]).delete()[0]:
        return
    rules = list(Rule.objects.filter(project=run.project_id, on_recovery=True))
    last_errors = {
        trouble.channel_id: trouble.error
        for trouble in troubles
        if trouble.channel_id in channels_for(rules, trouble.workflow_ids)
    }
    name = _workflow_name(run)
    Event.objects.bulk_create(
        Event(
            channel_id=channel_id,
            kind=Kind.RECOVERY,
            workflow_id=run.workflow_id,
            run_id=run.pk,
            subject=name,
            plan_time=run.plan_time,
            timezone=run.timezone,
            error=error,
        )
        for channel_id, error in last_errors.items()
    )


def _later_run_failed(run: Run) -> bool:
    """Whether the newest outcome so far is still a failure, whatever older dates do."""
    later = Run.objects.filter(
        workflow=run.workflow_id,
        plan_time__gt=run.plan_time,
        plan_time__lte=timezone.now(),
        finished_at__isnull=False,
    ).exclude(trigger__in=(*SILENT, Trigger.BACKFILL))
    newest = later.order_by("-plan_time", "-pk").values_list("state", flat=True).first()
    return newest == State.FAILED


def _workflow_name(run: Run) -> str:
    return Workflow.objects.values_list("name", flat=True).get(pk=run.workflow_id)
