import base64
import json
import signal

from tests.engine import flow, shell, sql
from tests.server import alive, descendants_with, eventually


def log(site, run, task):
    return site.call(f"/instances/{site.instances(run)[task]['id']}/log")


def test_two_workers_share_a_graph_and_each_task_runs_once(site, start_worker):
    start_worker("--workers", "2")
    start_worker("--workers", "2")
    note = 'echo ${sys_task_name} >> "$DATELOOM_FILES/ran"'
    wide = [shell(f"t{n}", note, after=["count"]) for n in range(30)]
    count = sql("count", "select 30 as n", outputs=[{"name": "n"}])
    last = shell("last", 'sort "$DATELOOM_FILES/ran" | uniq -u | wc -l; echo ${n}')
    site.apply("fan", flow("w", count, *wide, last | {"after": [task["name"] for task in wide]}))
    run = site.trigger("fan", "w")
    assert site.wait(run)["state"] == "succeeded"
    assert log(site, run, "last").split() == ["30", "30"]


def test_messages_hold_no_value_and_losing_them_loses_no_run(site, start_worker, broker):
    secret = {"name": "key", "value": "hush-hush", "secret": True}
    task = shell("a", "echo ${word} ${key}", params=[secret], queue="pool")
    site.apply("lost", flow("w", task, params=[{"name": "word", "value": "x"}]))
    run = site.trigger("lost", "w", params={"word": "marmalade"})
    messages = eventually(lambda: broker.lrange("dateloom.pool", 0, -1))
    assert {json.dumps(body_of(message)[0]) for message in messages} == {'["pool", 2]'}
    assert not any(b"hush" in message or b"marmalade" in message for message in messages)

    start_worker()
    broker.flushdb()
    assert site.instances(run)["a"]["state"] == "queued"
    start_worker(service="pool")
    assert site.wait(run)["state"] == "succeeded"
    assert log(site, run, "a") == "marmalade ******\n"


def test_sigterm_lets_running_tasks_end(site, start_worker):
    worker = start_worker()
    site.apply("drain", flow("w", shell("a", "sleep 1; echo done")))
    run = site.trigger("drain", "w")
    descendants_with(worker, "sleep")
    worker.terminate()
    assert worker.wait(20) == 0
    assert log(site, run, "a") == "done\n"


def test_a_frozen_workers_attempt_is_ended_and_retried_elsewhere(site, start_worker):
    frozen = start_worker(DATELOOM_LEASE_SECONDS="6")
    script = 'mkdir "$DATELOOM_FILES/once" 2>/dev/null && sleep 600; echo second'
    site.apply("frozen", flow("w", shell("a", script, retries=1)))
    run = site.trigger("frozen", "w")
    sleepers = [p for p in descendants_with(frozen, "sleep") if p.name() == "sleep"]
    frozen.send_signal(signal.SIGSTOP)
    start_worker()

    assert site.wait(run, every=0.5)["state"] == "succeeded"

    assert alive(sleepers) == []
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()
    frozen.wait(20)
    assert (site.instances(run)["a"]["attempts"], log(site, run, "a")) == (2, "second\n")


def body_of(message):
    return json.loads(base64.b64decode(json.loads(message)["body"]))
