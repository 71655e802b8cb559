from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from apps.executors.job import Outcome, Output, ResultSet
from apps.projects.tokens import issue_token
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.models import Attempt, LogChunk, Result, Run, Slot
from apps.upkeep import retention
from apps.upkeep.models import Expiry
from tests.engine import flow, instance, log, shell, state


def attempt_of(engine, days_ago, origin="manual"):
    """With a log, a result and a variable, and still running unless it has an age."""
    run = engine.trigger("w")
    attempt = engine.claim().attempt
    append_log(attempt.pk, "x" * 100)
    began = timezone.now() - timedelta(days=days_ago or 400)
    Attempt.objects.filter(pk=attempt.pk).update(started_at=began)
    Run.objects.filter(pk=run.pk).update(origin=origin)
    if days_ago:
        results, outputs = [ResultSet(["n"], ["INTEGER"], [[1]])], [Output("n", "7")]
        finish_attempt(attempt, Outcome("succeeded", results=results, outputs=outputs))
        Attempt.objects.filter(pk=attempt.pk).update(finished_at=began)
        engine.pretend()
    return attempt


def expire(expirer):
    while expirer.expire_some():
        pass
    return [set(model.objects.values_list("attempt", flat=True)) for model in (LogChunk, Result)]


def test_only_what_is_due_goes_and_only_once_an_admin_says_so(engine, visit, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_ATTEMPTS", 2)
    monkeypatch.setattr(retention, "BATCH_BYTES", 1)
    engine.apply(flow("w", shell("a")))
    ages = [(None,), (60,), (50,), (40, "temporary"), (10,), (5, "temporary"), (0.5, "temporary")]
    running, oldest, old, old_try, recent, recent_try, new_try = (
        attempt_of(engine, *age).pk for age in ages
    )
    expirer, page = retention.Expirer(), reverse("retention")
    assert [len(kept) for kept in expire(expirer)] == [7, 6]
    logs = retention.sizes(retention.KINDS[0])
    assert logs[False] / logs[True] == 4 / 3

    assert visit("admin").post(page, {"logs": 1}).status_code == 403
    assert visit("root").post(page, {"logs": 0}).status_code == 422
    visit("root").post(page, {"logs": 30, "temporary_results": 1})
    assert 'value="30"' in visit("root").get(page).text
    assert expire(expirer) == [
        {running, old_try, recent, recent_try, new_try},
        {oldest, old, recent, new_try},
    ]
    marked = Expiry.objects.exclude(log_at=None).values_list("pk", flat=True)
    assert set(marked) == {oldest, old}


def test_pages_and_the_api_say_so_and_a_rerun_still_works(engine, visit, people, client):
    tasks = shell("a", outputs=[{"name": "n"}]), shell("b", "echo ${n}", after=["a"])
    engine.apply(flow("w", *tasks, schedule="0 3 * * *"))
    attempt = attempt_of(engine, 9)
    result_id, run = Result.objects.get().pk, attempt.instance.run
    before = list(Slot.objects.values()), list(Attempt.objects.values())
    retention.set_retention(people["root"], logs=1, results=1)
    assert expire(retention.Expirer()) == [set(), set()]
    assert (list(Slot.objects.values()), list(Attempt.objects.values())) == before

    def get(name, *arguments):
        return visit("viewer").get(reverse(name, args=["shop", *arguments]))

    assert "log has expired" in get("attempt_log", attempt.pk).json()["text"]
    assert "results have expired" in get("instance", attempt.instance_id).text
    assert get("download_log", attempt.pk).status_code == 410
    assert get("attempt_result", attempt.pk, result_id).status_code == 410

    engine.rerun(run, "b")
    engine.work()
    assert (state(run), log(run, "b"), instance(run, "b").tries) == ("succeeded", "7\n", 2)

    token = {"Authorization": f"Bearer {issue_token(people['viewer'])}"}
    address = f"/api/v1/instances/{attempt.instance_id}"
    detail = client.get(address, headers=token).json()
    assert detail["log_expired_at"] and detail["results_expired_at"]
    gone = client.get(f"{address}/log", headers=token)
    assert (gone.status_code, "log has expired" in gone.text) == (410, True)


def test_a_later_pass_reads_only_what_has_aged_since(engine, people, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_ATTEMPTS", 1)
    monkeypatch.setattr(retention, "PASS_SECONDS", 0)
    engine.apply(flow("w", shell("a")))
    kept = {attempt_of(engine, 50).pk for _ in range(5)}
    ageing, young = (attempt_of(engine, days, "temporary").pk for days in (0.9, 0.1))
    retention.set_retention(people["root"], temporary_logs=1)
    expirer = retention.Expirer()
    assert expire(expirer)[0] == {*kept, ageing, young}
    long_ago = timezone.now() - timedelta(days=2)
    Attempt.objects.filter(pk=ageing).update(started_at=long_ago, finished_at=long_ago)
    with CaptureQueriesContext(connection) as queries:
        assert expire(expirer)[0] == {*kept, young}
    assert sum("DISTINCT" in query["sql"] for query in queries) == 2
