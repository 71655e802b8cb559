"""Metrics, the workers page and `doctor`."""

from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.projects.models import Scope, Secret
from apps.projects.tokens import issue_token
from apps.runs import leases
from apps.runs.models import Attempt, Instance
from apps.studio.models import Workflow
from apps.upkeep import doctor, outcomes
from apps.upkeep.models import Tally
from tests.engine import flow, shell


@pytest.fixture
def busy(engine):
    """One attempt is running, two have ended, and one instance has no worker."""
    tasks = [shell(name) for name in "abc"]
    engine.apply(flow("w", *tasks, shell("d", queue="gpu"), schedule={"cron": "0 3 * * *"}))
    engine.trigger("w")
    running = engine.claim()
    engine.finish(engine.claim())
    engine.finish(engine.claim(), "failed")
    ago = timezone.now() - timedelta(minutes=10)
    Instance.objects.filter(name="d").update(queued_at=ago)
    Attempt.objects.update(started_at=ago)
    Workflow.objects.update(next_due=ago)
    return running


def scrape(client, token):
    return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_metrics_count_each_attempt_once(busy, engine, client, people):
    token = issue_token(people["root"], scope=Scope.READ)

    def read():
        families = text_string_to_metric_families(scrape(client, token).text)
        samples = (sample for family in families for sample in family.samples)
        return {" ".join([s.name[9:], *sorted(s.labels.values())]): s.value for s in samples}

    def ended():
        return [read()[f"attempts_total {key}"] for key in ("manual succeeded", "failed manual")]

    found = read()
    assert (found["workers"], found["schedulers"], found["queue_workers gpu"]) == (1, 0, 0)
    assert (found["queue_depth gpu"], found["queue_running default"]) == (1, 1)
    assert min(found["queue_age_seconds gpu"], found["scheduler_lag_seconds"]) >= 600
    assert ended() == [1, 1]
    outcomes.fold_outcomes()
    assert (ended(), Tally.objects.get().open_ids) == ([1, 1], [busy.attempt.pk])
    engine.finish(busy)
    assert ended() == [2, 1]
    outcomes.fold_outcomes()
    assert (ended(), Tally.objects.get().open_ids) == ([2, 1], [])


def test_only_site_admins_see_the_load(busy, engine, visit, people):
    client = visit("root")
    page = client.get("/site/workers/").text
    assert all(text in page for text in ("1 / 4", "gpu", "No worker<", "No scheduler is running"))
    assert client.get("/metrics").status_code == scrape(client, "dl_wrong").status_code == 401
    for token in (
        issue_token(people["admin"]),
        issue_token(people["root"], projects=[engine.project]),
    ):
        assert scrape(client, token).status_code == 403
    assert visit("admin").get("/site/workers/").status_code == 403


def test_doctor_names_each_failure_and_its_next_step(home, busy, engine, settings, monkeypatch):
    Secret.objects.create(project=engine.project, ciphertext="under a lost key")
    Attempt.objects.update(started_at=timezone.now() + timedelta(hours=1))
    leases.register(leases.SCHEDULER)
    settings.REDIS_URL, settings.DATELOOM_URL = "not a URL", "dateloom"
    monkeypatch.setattr(doctor.shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    with pytest.raises(CommandError, match="7 checks failed"):
        call_command("doctor", stdout=(said := StringIO()))
    for words in (
        "correct REDIS_URL",
        "1 of the secrets, in shop",
        "Make room",
        "in the future",
        "s behind",
        "Run `worker --queues gpu`",
        "not a site's address",
    ):
        assert words in said.getvalue()


def test_doctor_skips_what_needs_a_current_database(home, db, settings):
    settings.REDIS_URL = settings.DATELOOM_URL = ""
    MigrationRecorder.Migration.objects.filter(app="upkeep").delete()
    found = dict(doctor.examine())
    assert "`migrate`" in found["migrations"].next_step
    assert [found[name].verdict for name in ("database", "keys")] == ["ok", "skipped"]
