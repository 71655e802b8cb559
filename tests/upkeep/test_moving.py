"""The commands as admins run them. `released/` holds an archive of each format and release."""

import json
from pathlib import Path
from urllib.request import Request, urlopen
from zipfile import ZipFile

import pytest
from django.db import connection

from apps.projects.models import Project, User
from apps.runs.models import Run
from apps.upkeep.backup import back_up
from apps.upkeep.restore import restore
from tests.databases import SERVERS, scratch_database
from tests.engine import Engine, instance, log, state
from tests.server import Server

RELEASED = Path(__file__).parent / "released"
SALES_RUN = 2
# The variable from the warehouse, the global and the length of the secret.
REPORT = "3 华东 9\n"
HISTORY = ("runs_run", "runs_instance", "runs_attempt", "runs_slot", "runs_logchunk", "runs_result")


@pytest.fixture
def other_database():
    """The URL of the kind that the tests are not running on. An empty one is SQLite."""
    if connection.vendor == "postgresql" or "postgresql" not in SERVERS:
        yield ""
        return
    with scratch_database("postgresql") as settings:
        yield SERVERS["postgresql"]._replace(path=f"/{settings['database']}").geturl()


def history(archive):
    def cell(value):
        # PostgreSQL orders a document's keys in its own way.
        return json.loads(value) if isinstance(value, str) and value[:2] in ('{"', "[{") else value

    with ZipFile(archive) as opened:
        tables = json.loads(opened.read("manifest.json"))["tables"]
        return {
            (name, row[0], column): cell(value)
            for name in HISTORY
            for row in map(json.loads, opened.read(f"tables/{name}.jsonl").splitlines())
            for column, value in zip(tables[name]["columns"], row, strict=True)
        }


def test_an_old_archive_moves_between_databases(home, transactional_db, tmp_path, other_database):
    moved, archive = Server(tmp_path / "moved", DATABASE_URL=other_database), tmp_path / "moved.zip"
    moved.command("restore", RELEASED / "0.1.zip", "--schedules-off")
    try:
        moved.start()
        assert "Moved 2 secrets" in moved.command("rotate_key").stdout
        run = moved.trigger("shop", "sales")
        assert moved.wait(run)["state"] == "succeeded"
        assert moved.call(f"/instances/{moved.instances(run)['report']['id']}/log") == REPORT
        scrape = Request(f"{moved.url}/metrics", headers={"Authorization": f"Bearer {moved.token}"})
        with urlopen(scrape) as answer:
            assert b"\ndateloom_workers 1.0\n" in answer.read()
        moved.command("backup", archive)
        moved.environment["DATELOOM_URL"] = moved.url
        assert f"{moved.url} answers" in moved.command("doctor").stdout
    finally:
        moved.stop()
    assert "Traceback" not in moved.output
    restore(archive)
    back_up(tmp_path / "back.zip", with_folders=False)
    released, kept = history(RELEASED / "0.1.zip"), history(archive)
    assert {key: kept[key] for key in released} == released
    assert history(tmp_path / "back.zip") == kept

    engine, old = Engine(Project.objects.get(), User.objects.get()), Run.objects.get(pk=SALES_RUN)
    engine.rerun(old)
    engine.work()
    assert (state(old), log(old, "report")) == ("succeeded", REPORT)
    assert instance(old, "report").tries == 2
