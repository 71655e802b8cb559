"""Reporting workflows that the scheduler has set aside."""

from datetime import datetime

from apps.alerts.causes import cause_of
from apps.alerts.models import Event, Kind, Rule
from apps.alerts.outbox import channels_for, report_trouble
from apps.studio.models import Workflow
from apps.transactions import writes


def check_set_aside(now: datetime) -> None:
    stuck = Workflow.objects.filter(next_due__lte=now, deleted_at=None).exclude(fault="")
    for workflow in stuck.select_related("project").defer("draft", "eras"):
        assert workflow.next_due is not None
        # The scheduler fails again every minute, but stays at the same plan time.
        key = f"aside:{workflow.pk}:{workflow.next_due.isoformat()}"
        rules = Rule.objects.filter(project=workflow.project_id, on_failure=True)
        channel_ids = channels_for(rules, [workflow.pk])
        if Event.objects.filter(channel__in=channel_ids, key=key).count() < len(channel_ids):
            writes(report_trouble)(
                channel_ids,
                [workflow.pk],
                kind=Kind.SET_ASIDE,
                key=key,
                cause=cause_of(workflow.fault, [workflow.name]),
                error=workflow.fault,
                subject=workflow.name,
                plan_time=workflow.next_due,
                # The workflow's own settings may be what cannot be read.
                timezone=workflow.project.timezone,
            )
