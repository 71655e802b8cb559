import re
from datetime import UTC, datetime, timedelta

import pytest

from apps.projects.models import Project
from apps.runs.triggers import run_draft
from tests.engine import Engine, flow, instance, log, noop, shell, state, states, sub

URL = "/p/shop/repair/"
DAY = datetime(2024, 3, 1, tzinfo=UTC)


def chain(middle="exit 1", **fields):
    return flow("w", shell("a"), shell("b", middle), shell("c", after=["b"], **fields))


def confirm(client, action="rerun", **data):
    return client.post(URL, {"action": action, "confirm": "1", **data})


def preview(client, action="rerun", **data):
    return client.get(URL, {"action": action, **data}).text


def test_the_preview_follows_the_options_and_changes_nothing(engine, visit):
    engine.apply(chain("true"))
    run, client = engine.run("w"), visit("operator")
    b = instance(run, "b").pk
    assert "Rerun 3 instances" in preview(client, run=run.pk)
    assert "Rerun 0 instances" in preview(client, run=run.pk, only_failed=1)
    assert "Rerun 1 instance<" in preview(client, instance=b)
    again = client.post(URL, {"action": "rerun", "instance": b, "downstream": 1})
    assert "Rerun 2 instances" in again.text
    assert state(run) == "succeeded"


def test_only_what_failed_is_rerun(engine, visit):
    engine.apply(chain())
    run = engine.run("w")
    response = confirm(visit("operator"), run=run.pk, only_failed=1)
    assert "runs-changed" in response["HX-Trigger"]
    assert states(run) == {"a": "succeeded", "b": "queued", "c": "waiting"}


def test_pause_resume_stop_and_mark(engine, visit):
    engine.apply(chain())
    run, client = engine.trigger("w"), visit("operator")
    steps = {"pause": "paused", "resume": "queued", "stop": "stopped", "mark": "succeeded"}
    for action, expected in steps.items():
        assert confirm(client, action, instance=instance(run, "b").pk).status_code == 204
        assert states(run)["b"] == expected


@pytest.mark.parametrize(("version", "said"), [("original", "old east"), ("latest", "new west")])
def test_a_difference_is_shown_and_needs_a_choice(engine, visit, version, said):
    def deploy(word, region):
        params = [
            {"name": "region", "value": region},
            {"name": "place", "value": "${region}"},
            {"name": "unread", "value": region},
            {"name": "key", "value": f"hush-{region}", "secret": True},
        ]
        engine.apply(flow("w", shell("a", f"echo {word} ${{place}} # <b>")), params=params)

    deploy("old", "east")
    run, client = engine.run("w"), visit("operator")
    assert 'name="version"' not in preview(client, run=run.pk)
    deploy("new", "west")
    shown = preview(client, run=run.pk)
    assert "+echo new ${place} # &lt;b&gt;" in shown
    assert "Global parameter region" in shown
    assert not re.search(r"unread|hush|required checked", shown)
    assert confirm(client, run=run.pk).status_code == 422
    assert confirm(client, run=run.pk, version=version).status_code == 204
    engine.work()
    assert log(run, "a") == f"{said}\n"


def test_a_new_version_of_a_sub_workflow_is_a_difference(engine, visit):
    parent = flow("w", {"name": "start", "kind": "subworkflow", "workflow": "child"})
    engine.apply(flow("child", shell("inner", "exit 1")), parent)
    run = engine.run("w")
    engine.apply(flow("child", shell("inner", "exit 0")), parent)
    assert "Sub-workflow child · inner: script" in preview(visit("operator"), run=run.pk)


def test_a_changed_variable_of_another_workflow_is_a_difference(time_machine, engine, visit):
    time_machine.move_to(DAY - timedelta(hours=1))

    def deploy(value):
        script = f'echo n={value} > "$DATELOOM_OUTPUT"'
        edge = [{"workflow": "up", "task": "make"}]
        engine.apply(
            flow("up", shell("make", script, outputs=[{"name": "n"}]), schedule="0 0 * * *"),
            flow("down", shell("use", "echo ${n}", after=edge), schedule="0 0 * * *"),
        )

    deploy(1)
    time_machine.move_to(DAY + timedelta(hours=1))
    engine.schedule()
    engine.work()
    run = engine.workflow("down").runs.get()
    deploy(2)
    assert "variable n" not in preview(visit("operator"), run=run.pk)
    engine.run("up", DAY)
    assert "use: variable n" in preview(visit("operator"), run=run.pk)


def test_what_is_not_repeatable_needs_confirming(engine, visit):
    engine.apply(chain("true", repeatable=False))
    run, client = engine.run("w"), visit("operator")
    c = instance(run, "c").pk
    assert "Not repeatable" in preview(client, run=run.pk)
    assert confirm(client, instance=c).status_code == 422
    confirm(client, run=run.pk)
    assert states(run) == {"a": "queued", "b": "queued", "c": "succeeded"}
    confirm(client, instance=c, repeat_all=1)
    assert states(run)["c"] == "waiting"


def test_an_old_slot_warns_of_a_later_one(engine, visit):
    engine.apply(flow("w", noop("a"), schedule="0 0 * * *"))
    old, new = engine.run("w", DAY), engine.run("w", DAY + timedelta(days=1))
    assert "A later slot has run since" in preview(visit("operator"), run=old.pk)
    assert "A later slot" not in preview(visit("operator"), run=new.pk)


def test_one_refused_run_does_not_lose_the_others(engine, visit):
    engine.apply(flow("gone", shell("x", "exit 1"), noop("y")), chain())
    refused, fine = engine.run("gone"), engine.run("w")
    engine.apply(flow("gone", noop("y")))
    response = confirm(visit("operator"), run=f"{refused.pk},{fine.pk}", version="latest")
    assert f"gone, run {refused.pk} was left as it is" in response.text
    assert "runs-changed" in response["HX-Trigger"]
    assert (state(refused), state(fine)) == ("failed", "running")


def test_a_rerun_reaches_nothing_that_was_not_shown(engine, visit):
    engine.apply(flow("w", shell("a", "exit 1"), shell("b", "exit 1")))
    run, client = engine.trigger("w"), visit("operator")
    engine.complete(engine.claim())
    seen = re.search(r'name="seen" value="(\w+)"', preview(client, run=run.pk))[1]
    engine.work()
    response = confirm(client, run=run.pk, seen=seen)
    assert (response.status_code, state(run)) == (422, "failed")
    assert "Rerun 2 instances" in response.text


def test_roles_and_bad_requests(engine, people, visit):
    engine.apply(chain())
    run = engine.run("w")
    draft = run_draft(user=people["developer"], workflow=engine.workflow("w"))
    other = Engine(Project.objects.create(name="vault"), people["root"])
    other.apply(chain())
    foreign = other.run("w")
    for name, data, status in [
        ("viewer", {"run": run.pk}, 403),
        ("outsider", {"run": run.pk}, 404),
        ("operator", {"run": draft.pk}, 403),
        ("operator", {"run": foreign.pk}, 404),
        ("operator", {"instance": instance(foreign, "b").pk}, 404),
        ("operator", {"run": "seven"}, 404),
        ("operator", {}, 400),
        ("operator", {"run": run.pk, "action": "erase"}, 400),
        ("operator", {"run": list(range(201))}, 400),
        ("developer", {"run": draft.pk}, 204),
    ]:
        assert confirm(visit(name), **data).status_code == status, (name, data)
    assert state(run) == state(foreign) == "failed"


def test_a_global_that_no_task_reaches_is_no_difference(engine, visit):
    def deploy(value):
        own = [{"name": "hidden", "value": "mine"}, {"name": "built", "value": "${built}/x"}]
        task = shell("a", "echo ${hidden} ${built}", params=own)
        params = [{"name": name, "value": value} for name in ("hidden", "built")]
        engine.apply(flow("w", task), params=params)

    deploy("old")
    run = engine.run("w")
    deploy("new")
    shown = preview(visit("operator"), run=run.pk)
    assert re.findall(r"Global parameter (\w+)", shown) == ["built"]


def test_the_preview_says_what_child_runs_will_rerun(engine, visit):
    engine.apply(
        flow("deep", shell("fine"), shell("bad", "exit 1")),
        flow("kid", shell("mail", "exit 1", repeatable=False), sub("down", "deep")),
        flow("w", sub("hand", "kid")),
    )
    run = engine.run("w")
    engine.sweep()
    shown = preview(visit("operator"), run=run.pk)
    assert re.findall(r"(\w+) resumes .*which reruns (.*)\.", shown) == [
        ("hand", "down"),
        ("down", "bad"),
    ]
    assert "only from that run: mail." in shown


def test_the_preview_names_the_tasks_that_latest_adds(engine, visit):
    engine.apply(flow("w", shell("a", "exit 1")))
    run, client = engine.run("w"), visit("operator")
    engine.apply(flow("w", noop("up"), shell("a", after=["up"]), noop("aside")))
    assert "Also runs up, aside, new" in preview(client, run=run.pk)
    assert "Also runs up, new" in preview(client, instance=instance(run, "a").pk)
    confirm(client, instance=instance(run, "a").pk, version="latest")
    assert set(states(run)) == {"up", "a"}
