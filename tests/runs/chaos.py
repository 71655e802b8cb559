"""Random projects, and an operator who does random things to them."""

from contextlib import suppress

from apps.errors import Refused
from apps.runs import repair
from apps.runs.models import Instance, Run, Slot
from apps.runs.reruns import RerunChoice
from apps.runs.triggers import trigger_run
from apps.studio.live import switch_schedule
from tests.engine import flow, noop, shell, sql, sub

CAP = 2
SCHEDULED = ("w0", "w1", "w2")


def random_task(rng, name, after, children):
    fields = {
        "after": after,
        "retries": rng.choice([0, 0, 1, 2]),
        "retry_delay": rng.choice([0, 30]),
        "exclusive": rng.random() < 0.25,
        "repeatable": rng.random() < 0.85,
        "priority": rng.randint(-2, 2),
        "mode": rng.choices(["normal", "paused", "dry_run"], [18, 1, 1])[0],
    }
    if children and rng.random() < 0.3:
        return sub(name, rng.choice(children), timeout=rng.choice([None, 45]), **fields)
    return rng.choice(
        [shell(name, **fields), sql(name, "select 1", **fields), noop(name, **fields)]
    )


def random_workflow(rng, name, size, children=(), outside=(), **fields):
    tasks = []
    for index in range(size):
        after = [task["name"] for task in tasks if rng.random() < 0.5]
        if outside and rng.random() < 0.4:
            after.append(rng.choice(outside))
        if "schedule" in fields and rng.random() < 0.15:
            after.append({"task": f"t{rng.randrange(size)}", "period": "previous"})
        tasks.append(random_task(rng, f"t{index}", after, children))
    return flow(name, *tasks, **fields)


def submit_random_project(engine, rng):
    workflows = [random_workflow(rng, "leaf", 2), random_workflow(rng, "branch", 2, ["leaf"])]
    outside = []
    for name in SCHEDULED:
        workflow = random_workflow(
            rng,
            name,
            rng.randint(2, 5),
            ["leaf", "branch"],
            outside,
            schedule=rng.choice(["0 * * * *", "30 * * * *"]),
            allow_overlap=rng.random() < 0.25,
        )
        workflows.append(workflow)
        outside += [f"{name}.{task['name']}" for task in workflow["tasks"]]
    engine.project.sources.update(concurrency_cap=CAP)
    engine.apply(*workflows)


def operate(engine, rng):
    user = engine.user
    instances = list(Instance.objects.select_related("run").order_by("pk"))
    unfinished = [instance for instance in instances if instance.state != "succeeded"]
    chosen = rng.choice(rng.choice([instances, unfinished, unfinished]) or instances)
    run, ids = chosen.run, rng.choice([None, [chosen.pk], [chosen.pk]])
    [what] = rng.choices(
        ["stop", "mark", "pause", "resume", "rerun", "trigger", "switch"], [3, 2, 2, 3, 9, 2, 1]
    )
    if what == "rerun":
        choice = RerunChoice(*(rng.random() < 0.35 for _ in range(4)))
        with suppress(Refused):
            repair.rerun(user=user, run=run, choice=choice, instance_ids=ids)
    elif what == "trigger":
        trigger_run(user=user, workflow=run.workflow, plan_time=run.plan_time)
    elif what == "switch":
        workflow = engine.workflow(rng.choice(SCHEDULED))
        switch_schedule(user=user, workflow=workflow, on=not workflow.schedule_on)
    else:
        repair.act(user=user, run=run, action=repair.Action(what), instance_ids=ids)


def repair_everything(engine):
    """One round of what an operator would do in the morning. Marks only what never had a run."""
    user = engine.user
    missed = Slot.objects.filter(instance=None).exclude(state="succeeded")
    ids = list(missed.values_list("pk", flat=True))
    repair.mark_slots(user=user, project_id=engine.project.pk, slot_ids=ids)
    for run in Run.objects.exclude(state="succeeded").order_by("-pk"):
        with suppress(Refused):
            repair.rerun(user=user, run=run, choice=RerunChoice(only_failed=True, repeat_all=True))
        repair.act(user=user, run=run, action=repair.Action.RESUME)


def repair_until_all_succeeded(engine, come_to_rest):
    for _ in range(10):
        repair_everything(engine)
        come_to_rest()
        if not Run.objects.exclude(state="succeeded").exists():
            return
    stuck = Instance.objects.exclude(state="succeeded")
    raise AssertionError(list(stuck.values_list("run", "name", "state", "held_by")))
