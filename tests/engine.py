"""Drives the engine one step at a time, on a real database and real executors."""

from django.utils import timezone

from apps.executors.execute import execute
from apps.executors.job import Job, StopSignal
from apps.runs import leases, sweeps
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.claiming import claim_next
from apps.runs.models import Instance, Run
from apps.runs.scheduling import create_due_runs
from apps.runs.triggers import trigger_run
from apps.studio.apply import apply_document
from apps.studio.project_document import ProjectDocument


def shell(name, script="true", **fields):
    return {"name": name, "kind": "shell", "script": script, **fields}


def sql(name, script, **fields):
    return {"name": name, "kind": "sql", "script": script, **fields}


def noop(name, **fields):
    return {"name": name, "kind": "noop", **fields}


def flow(name, *tasks, **fields):
    return {"name": name, "tasks": list(tasks), **fields}


class Engine:
    def __init__(self, project, user):
        self.project, self.user = project, user
        self.worker = leases.register(leases.WORKER, queues=["default"], capacity=4)

    def apply(self, *workflows, **fields):
        document = {"project": self.project.name, "workflows": list(workflows), **fields}
        return apply_document(user=self.user, document=ProjectDocument.checked(document))

    def workflow(self, name):
        return self.project.workflows.get(name=name, deleted_at=None)

    def task(self, name):
        return self.project.tasks.get(name=name, deleted_at=None)

    def trigger(self, name, plan_time=None, **values):
        workflow = self.workflow(name)
        return trigger_run(user=self.user, workflow=workflow, plan_time=plan_time, values=values)

    def run(self, name, plan_time=None, **values):
        """Trigger a workflow, execute all that can be, and return the run."""
        run = self.trigger(name, plan_time, **values)
        self.work()
        return Run.objects.get(pk=run.pk)

    def claim(self):
        return claim_next(self.worker)

    def complete(self, claim):
        outcome = claim.work
        if isinstance(outcome, Job):
            outcome = execute(
                outcome, lambda text: append_log(claim.attempt.pk, text), StopSignal()
            )
        if outcome:
            finish_attempt(claim.attempt, outcome)

    def work(self):
        while claim := self.claim():
            self.complete(claim)

    def schedule(self):
        create_due_runs(timezone.now())
        sweeps.start_delayed(timezone.now())


def state(run):
    return Run.objects.get(pk=run.pk).state


def states(run):
    return dict(Instance.objects.filter(run=run).values_list("name", "state"))


def instance(run, name):
    return Instance.objects.get(run=run, name=name)


def log(run, name):
    return "".join(instance(run, name).attempt.log.order_by("pk").values_list("text", flat=True))


def record(run, name):
    return {resolved["name"]: resolved for resolved in instance(run, name).attempt.params}
