"""From "an instance is ready" to "its attempt is recorded", whatever the trigger."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from django.db import DatabaseError
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json
from apps.errors import Refused
from apps.executors.job import Job, Outcome
from apps.runs import flow_jobs, gates, slots, table_jobs
from apps.runs.attempts import begin_attempt
from apps.runs.children import start_child
from apps.runs.creation import BACKFILL_RANKS
from apps.runs.excerpts import portion_in
from apps.runs.inputs import gather_inputs, render_error, render_instance
from apps.runs.models import Attempt, Hold, Instance, Process, Run, State, Trigger
from apps.sources.models import DataSource
from apps.sources.sharing import require_usable
from apps.studio.plans import load_template
from apps.studio.specs import DEFAULT_QUEUE, Kind
from apps.tables.definition import WHOLE
from apps.transactions import writes

logger = logging.getLogger(__name__)

BEST_FIRST = ("rank", "id")


@dataclass
class Claim:
    attempt: Attempt
    # A job to execute, an outcome that is known already, or None: a child run decides.
    work: Job | Outcome | None

    @property
    def is_backfill(self) -> bool:
        return self.attempt.instance.rank in BACKFILL_RANKS


def _claimable(queue: str, ranks: range | None) -> dict[str, object]:
    """One queue at a time, as asking for several would sort all that waits in them."""
    within = {"rank": ranks} if ranks else {}
    return {"state": State.QUEUED, "held_by": "", "queue": queue, **within}


def waiting_queues(queues: Sequence[str], ranks: range | None, most: int) -> list[str]:
    """The queues of the best few instances of each, best first."""
    columns = (*BEST_FIRST, "queue")
    heads = (
        statements.values(Instance, columns, _claimable(q, ranks), order=BEST_FIRST, limit=most)
        for q in queues
    )
    return [queue for *_order, queue in sorted(chain(*heads))]


def claim_next(
    worker: Process,
    ranks: range | None = None,
    *,
    backfill_first: bool = False,
    locked: Run | None = None,
) -> Claim | None:
    """Start the best instance that may run now.

    A caller that has a run `locked` is in a transaction, and the claim becomes part of that.
    """
    claim = _claim_first if locked else writes(_claim_first)
    return claim(worker, ranks, backfill_first, locked)


def _claim_first(
    worker: Process, ranks: range | None, backfill_first: bool, locked: Run | None
) -> Claim | None:
    share = _claim_best(worker, BACKFILL_RANKS, locked) if backfill_first else None
    return share or _claim_best(worker, ranks, locked)


def _claim_best(worker: Process, ranks: range | None, locked: Run | None) -> Claim | None:
    while instance := _lock_best(worker.queues, ranks):
        if locked and locked.pk == instance.run_id:
            instance.run = locked
        else:
            [instance.run] = statements.select(Run, {"id": instance.run_id})
        if claim := _claim(worker, instance.run, instance):
            return claim
    return None


def _lock_best(queues: Sequence[str], ranks: range | None) -> Instance | None:
    for queue in queues if len(queues) == 1 else waiting_queues(queues, ranks, 1):
        wanted = _claimable(queue, ranks)
        for instance in statements.select(
            Instance, wanted, order=BEST_FIRST, limit=1, lock="FOR NO KEY UPDATE SKIP LOCKED"
        ):
            return instance
    return None


def _claim(worker: Process, run: Run, instance: Instance) -> Claim | None:
    node = run.plan.nodes[instance.task_id]
    source = None
    if node.kind.runs_sql and not instance.dry_run:
        source = next(iter(statements.select(DataSource, {"id": node.settings.source_id})), None)
    limits = {} if instance.dry_run else gates.limits_of(instance.task_id, node, source)
    own_slots = slots.lock_own_slots(run, instance)
    busy = next((Hold.SLOT.on(s.pk) for s in own_slots if s.state == State.RUNNING), None)
    if held_by := busy or gates.enter(limits):
        statements.update(Instance, {"id": instance.pk}, held_by=held_by)
        return None

    attempt = Attempt(worker=worker, worker_name=worker.name, gates=list(limits))
    try:
        work = _prepare(run, instance, attempt, source)
    except DatabaseError:
        raise
    except Exception as error:
        # One instance that cannot be prepared must not stop the queue behind it.
        if not isinstance(error, Refused):
            logger.exception("Instance %s could not be prepared", instance.pk)
        work = Outcome(
            "failed", error=_("This task could not be prepared: {error}").format(error=error)
        )
    if work is None:
        attempt.worker = None
    begin_attempt(run, instance, attempt, own_slots)
    return Claim(attempt, work)


def _prepare(
    run: Run, instance: Instance, attempt: Attempt, source: DataSource | None
) -> Job | Outcome | None:
    """Fill in the attempt's record, and say what is left to do."""
    node = run.plan.nodes[instance.task_id]
    inputs = gather_inputs(run, instance, node)
    render = partial(render_instance, run, instance.task_id, inputs)
    template = None
    if node.settings.table and (portion := portion_in(run.plan, instance.task_id)) != WHOLE:
        template = table_jobs.portion_template(run, instance.task_id, portion)
    rendered = render(template)
    instance.kept_variables = [as_json(variable) for variable in inputs.borrowed]
    attempt.upstream_attempt_ids = inputs.attempt_ids
    attempt.script = rendered.shown
    attempt.params = [resolved.model_dump(mode="json") for resolved in rendered.params]
    error, line = render_error(rendered, inputs)
    if instance.dry_run or node.kind is Kind.NOOP:
        return Outcome("succeeded")
    if error:
        return Outcome("failed", error=error, error_line=line)
    if node.kind is Kind.SUBWORKFLOW:
        start_child(run, instance, rendered.params)
        return None
    if node.kind.runs_sql:
        require_usable(source, run.project_id)
    job = Job(
        kind="sql" if node.kind.runs_sql else node.kind.value,  # type: ignore[arg-type]
        script=rendered.script,
        prelude=rendered.prelude,
        as_written=load_template(node.code).script,
        stand_ins=rendered.stand_ins,
        secrets=rendered.secrets,
        project_id=run.project_id,
        timezone=run.timezone,
        offset_at=run.plan_time.timestamp(),
        timeout=node.settings.timeout,
        source=source,
        autocommit=node.settings.autocommit,
        environment=node.settings.environment,
        outputs=node.settings.outputs,
        has_files=node.settings.queue == DEFAULT_QUEUE,
        temporary=run.origin == Trigger.TEMPORARY,
        values=rendered.values,
    )
    if node.settings.table:
        return table_jobs.table_job(run, instance.task_id, attempt, job, render)
    if node.settings.dataflow:
        return flow_jobs.dataflow_job(node.settings, job, render)
    return job
