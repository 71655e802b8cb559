"""Drives the engine one step at a time, on a real database and real executors."""

from django.utils import timezone

from apps.executors.execute import execute
from apps.executors.job import Job, Outcome, Output, StopSignal
from apps.runs import leases, repair, sweeps
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.claiming import claim_next
from apps.runs.models import Instance, Run
from apps.runs.reruns import RerunChoice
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


def sub(name, workflow, **fields):
    return {"name": name, "kind": "subworkflow", "workflow": workflow, **fields}


def params(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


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

    def finish(self, claim, state="succeeded", **variables):
        """End a claimed attempt as told, without executing it."""
        outputs = [Output(name, value) for name, value in variables.items()]
        error = "It broke." if state == "failed" else ""
        return finish_attempt(claim.attempt, Outcome(state, error, outputs=outputs))

    def pretend(self, failing=()):
        """Like `work`, but no script is executed. Returns the names that were claimed."""
        names = []
        while claim := self.claim():
            names.append(claim.attempt.instance.name)
            if isinstance(claim.work, Job):
                self.finish(claim, "failed" if names[-1] in failing else "succeeded")
            else:
                self.complete(claim)
        return names

    def act(self, action, run, *names):
        ids = [instance(run, name).pk for name in names] or None
        return repair.act(user=self.user, run=run, action=repair.Action(action), instance_ids=ids)

    def rerun(self, run, *names, **choice):
        ids = [instance(run, name).pk for name in names] or None
        return repair.rerun(user=self.user, run=run, choice=RerunChoice(**choice), instance_ids=ids)

    def scheduled(self, name):
        return list(self.workflow(name).runs.filter(trigger="scheduled").order_by("plan_time"))

    def sweep(self):
        leases.renew(self.worker)
        sweeps.sweep()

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
