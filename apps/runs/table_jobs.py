"""What an attempt at a logical table has beyond any SQL: its physical table, and its record."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial
from typing import TYPE_CHECKING
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from apps.documents import as_json
from apps.errors import Refused
from apps.executors.job import Job, Outcome
from apps.params.parameter import Parameter
from apps.params.render import Rendered
from apps.params.template import Template, compile_script
from apps.runs.excerpts import portion_in
from apps.runs.models import Attempt, Run, Trigger
from apps.runs.snapshots import load_snapshot
from apps.sources.models import DataSource
from apps.studio.plans import load_plan
from apps.studio.table_history import SubmittedTable
from apps.tables.clock import Clock
from apps.tables.definition import Portion
from apps.tables.logical.changes import approvals, dropped_columns
from apps.tables.logical.staleness import refuse_unknown
from apps.tables.logical.table import BUSINESS_DATE
from apps.tables.models import Partition
from apps.tables.names import table_key
from apps.transactions import writes

if TYPE_CHECKING:
    from apps.tables.logical.runner import Shifted


@lru_cache(maxsize=256)
def _submitted(version_id: UUID, task_id: int) -> SubmittedTable:
    return SubmittedTable(load_plan(version_id), task_id)


@lru_cache(maxsize=256)
def _survey(version_id: UUID, task_id: int, with_paused: bool) -> Template:
    from apps.tables.logical.physical import survey_script
    from apps.tables.logical.probes import shape_query

    submitted = _submitted(version_id, task_id)
    table, setting = submitted.table, submitted.setting
    rows = shape_query(table, setting, with_paused=with_paused)
    return compile_script(survey_script(table, rows, setting.dialect), "sql", setting.dialect)


@lru_cache(maxsize=64)
def version_template(version_id: UUID, task_id: int, portion: Portion) -> Template:
    submitted = _submitted(version_id, task_id)
    setting = submitted.setting
    return compile_script(submitted.table.script(setting, portion), "sql", setting.dialect)


def portion_template(run: Run, task_id: int, portion: Portion) -> Template:
    """Checked again here, as a rerun may have taken a version that the backfill never saw."""
    submitted = _submitted(run.version_id, task_id)
    refuse_unknown(portion.fields, submitted.logic.fields)
    if portion.fields:
        choices = submitted.choices(portion.dates or [run.business_date])
        choices.refuse_if_whole_only()
    if portion.dates:
        globals_ = load_snapshot(run.snapshot_id).globals[run.project_id]
        submitted.check_one_instance(globals_, map(Parameter.model_validate, run.given))
    return version_template(run.version_id, task_id, portion)


def _is_development(run: Run, source: DataSource) -> bool:
    return run.origin == Trigger.TEMPORARY and source.has_development


def table_job(
    run: Run, task_id: int, attempt: Attempt, job: Job, render: Callable[[Template], Rendered]
) -> Job:
    from apps.tables.logical.runner import TableRunner

    if job.source is None:
        return job
    submitted = _submitted(run.version_id, task_id)
    development = _is_development(run, job.source)
    confirmed = approvals(run.project_id, job.source.pk, submitted.table, development)
    approved = frozenset(confirmed.values_list("change", flat=True))
    if not development and (dropped := dropped_columns(approved)):
        # A column stays dropped even if the attempt then fails. This waits for the claim to
        # commit, since an attempt that is ending locks partitions before gates.
        forget = partial(_forget_fields, job.source, table_key(submitted.table.name), dropped)
        transaction.on_commit(lambda: writes(forget)(), robust=True)
    portion, dates = portion_in(run.plan, task_id), _dates(run, task_id, attempt)
    shifted = None
    if submitted.setting.dialect == "mysql":
        clock = Clock(job.timezone, min(dates), max(dates))
        job = replace(job, offset_at=clock.anchor)
        if submitted.table.event_time and clock.changes:
            shifted = _shifted(submitted, portion, clock, render)
    runner = TableRunner(
        submitted.table,
        submitted.setting,
        Portion(fields=portion.fields, dates=dates),
        {
            with_paused: render(_survey(run.version_id, task_id, with_paused)).script
            for with_paused in {False, submitted.table.has_paused_field}
        },
        approved,
        shifted,
    )
    return replace(job, runner=runner)


def _shifted(
    submitted: SubmittedTable,
    portion: Portion,
    clock: Clock,
    render: Callable[[Template], Rendered],
) -> "Shifted":
    from apps.tables.instants import shapes_script
    from apps.tables.logical.runner import Shifted
    from apps.tables.logical.selects import Days, Detail

    table, setting = submitted.table, submitted.setting
    question = shapes_script([Detail(table, setting, Days()).event_parts()])
    texts = question, table.script(replace(setting, clock=clock), portion)
    return Shifted(clock, *(render(compile_script(t, "sql", "mysql")).script for t in texts))


def _dates(run: Run, task_id: int, attempt: Attempt) -> tuple[date, ...]:
    """The partitions that it writes. Any scope can shadow the built-in, so its value decides."""
    if dates := portion_in(run.plan, task_id).dates:
        return dates
    value = next((each["value"] for each in attempt.params if each["name"] == BUSINESS_DATE), "")
    try:
        return (date.fromisoformat(value or ""),)
    except ValueError:
        message = _("{name} names the partition, so it must be a date such as 2024-01-31.")
        raise Refused(message.format(name=BUSINESS_DATE)) from None


def _forget_fields(source: DataSource, table: str, dropped: set[str]) -> None:
    """A field that comes back after its column was dropped is stale everywhere."""
    stored = Partition.objects.filter(source=source, table=table)
    partitions = [each for each in stored if dropped & {n.lower() for n in each.logic["fields"]}]
    for partition in partitions:
        fields = partition.logic["fields"].items()
        partition.logic["fields"] = {n: f for n, f in fields if n.lower() not in dropped}
    Partition.objects.bulk_update(partitions, ["logic"], batch_size=200)


def record_partitions(run: Run, attempt: Attempt, outcome: Outcome) -> None:
    """Call in the transaction that ends an attempt which really succeeded."""
    task_id = attempt.instance.task_id
    submitted = _submitted(attempt.version_id, task_id)
    source = DataSource.objects.filter(pk=submitted.node.settings.source_id or 0).first()
    if source is None:
        return
    development = _is_development(run, source)
    approved = approvals(run.project_id, source.pk, submitted.table, development)
    dropped = dropped_columns(approved.values_list("change", flat=True))
    approved.delete()
    if development:
        return
    name = table_key(submitted.table.name)
    if dropped:
        _forget_fields(source, name, dropped)
    dates, fields = _dates(run, task_id, attempt), portion_in(run.plan, task_id).fields
    logics = dict.fromkeys(dates, submitted.logic)
    if fields and outcome.results:
        old = submitted.partitions(dates)
        # Of a partition with no record, only the fields that were just written are known.
        unknown = submitted.logic.model_copy(update={"fields": {}})
        found = {row[0] for row in outcome.results[-1].rows}
        for day in (day for day in dates if day.isoformat() in found):
            logics[day] = old.get(day, unknown).overlaid(submitted.logic, fields)
    Partition.objects.bulk_create(
        (
            Partition(
                source=source, table=name, ds=day, logic=as_json(logic), attempt_id=attempt.pk
            )
            for day, logic in logics.items()
        ),
        update_conflicts=True,
        unique_fields=["source", "table", "ds"],
        update_fields=["logic", "attempt_id", "written_at"],
    )
