"""Backup and restore in this process, on whichever database the tests run on."""

import json
import os
import random
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from apps.alerts.models import Alert, Channel, Event, Rule, Trouble
from apps.errors import Refused
from apps.executors import asking, folders
from apps.projects.models import Project, Secret, User
from apps.projects.secrets import encryption_keys, reveal_secret, store_secret
from apps.runs import leases
from apps.runs.models import Run
from apps.upkeep import presence
from apps.upkeep.archive import rows, schema
from apps.upkeep.archive.manifest import opened
from apps.upkeep.backup import back_up
from apps.upkeep.home_lock import sole_use_of_home
from apps.upkeep.restore import restore
from tests.engine import flow, instance, shell, sql, state, states, sub

FIRST_RELEASE = Path(__file__).parent / "released/0.1.zip"
CHANGED_BY_RESTORE = {*rows.LEFT_EMPTY, "projects_secret", "projects_auditevent"}


def everything():
    models = apps.get_models(include_auto_created=True)
    return {
        model._meta.db_table: list(model._base_manager.order_by("pk").values())
        for model in models
        if model._meta.db_table not in CHANGED_BY_RESTORE
    }


def empty_install(move_home):
    call_command("flush", interactive=False, inhibit_post_migrate=True)
    return move_home("new")


def altered(archive, name, change):
    copy = archive.with_name("altered.zip")
    with ZipFile(archive) as source, ZipFile(copy, "w") as target:
        for member in source.namelist():
            data = source.read(member)
            target.writestr(member, change(data) if member == name else data)
    return copy


def with_manifest(archive, **changes):
    return altered(archive, "manifest.json", lambda data: json.dumps(json.loads(data) | changes))


def test_history_secrets_sources_and_files_come_back(home, engine, move_home, tmp_path):
    project, files = engine.project, folders.project_files(engine.project.pk)
    project.sources.create(name="notes", kind="sqlite")
    project.sources.create(name="live", kind="sqlite", connection={"path": "live.db"})
    project.sources.create(name="spoilt", kind="sqlite", connection={"path": "spoilt.db"})
    (files / "spoilt.db").write_text("This is no database. " * 50)
    (files / "报表").mkdir()
    odd = os.fsdecode(b"caf\xe9 %41.sh")
    (files / "报表" / odd).write_text("echo")
    (files / "报表" / odd).chmod(0o750)
    (files / "elsewhere").symlink_to(tmp_path)
    fill = "create table t as select 7 as n; select '华东\n' as city"
    engine.apply(flow("w", sql("a", fill), sql("b", fill, source="notes"), shell("c", "echo hi")))
    assert state(engine.run("w")) == "succeeded"
    secret = store_secret(project.pk, "pässword")
    removed = Secret.objects.create(project=project, ciphertext="").pk
    Secret.objects.filter(pk=removed).delete()
    before, archive = everything(), tmp_path / "backup.zip"

    with closing(sqlite3.connect(files / "live.db", isolation_level=None)) as live:
        live.executescript(
            "pragma journal_mode = wal; create table t as select 7 as n; begin; delete from t"
        )
        [warning] = back_up(archive).warnings
    assert "spoilt" in warning
    assert archive.stat().st_mode & 0o777 == 0o600
    old_keys, new = encryption_keys(), empty_install(move_home)
    restore(archive)

    assert everything() == before
    assert reveal_secret(project.pk, secret) == "pässword"
    assert set(encryption_keys()).isdisjoint(old_keys)
    assert store_secret(project.pk, "another") > removed
    files = new / "files" / str(project.pk)
    assert {p.name for p in files.iterdir()} == {"报表", "elsewhere", "live.db", "spoilt.db"}
    assert (files / "报表" / odd).stat().st_mode & 0o777 == 0o750
    assert (files / "elsewhere").readlink() == tmp_path
    for source in project.sources.exclude(name="spoilt"):
        assert asking.query(source, "select n from t", development=False).rows == [[7]]


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(home, engine, tmp_path, monkeypatch):
    def add_project():
        Project.objects.create(name=f"later_{Project.objects.count()}")
        connection.close()

    def write_table(archive, model, write=rows.write_table):
        if model._meta.db_table in ("projects_project", "sources_datasource"):
            writer = threading.Thread(target=add_project)
            writer.start()
            writer.join()
        return write(archive, model)

    monkeypatch.setattr(rows, "write_table", write_table)
    tables = back_up(tmp_path / "backup.zip").manifest.tables
    assert Project.objects.count() == 3
    assert (tables["projects_project"].rows, tables["sources_datasource"].rows) == (1, 1)


def test_what_was_running_ends_without_alerts(home, engine, move_home, tmp_path):
    project, long_ago = engine.project, timezone.now() - timedelta(days=2)
    address = store_secret(project.pk, "unused")
    channel = Channel.objects.create(project=project, name="team", address_id=address)
    Rule.objects.create(project=project, channel=channel, done_within=5, checked_through=long_ago)
    Alert.objects.create(channel=channel, kind="failure")
    engine.apply(
        flow("inner", shell("a")),
        flow("outer", sub("child", "inner")),
        flow("again", shell("b", retries=1), schedule={"cron": "0 3 * * *"}),
    )
    outer, again = engine.trigger("outer"), engine.trigger("again")
    while engine.claim():
        pass
    back_up(tmp_path / "backup.zip")
    empty_install(move_home)

    assert restore(tmp_path / "backup.zip", schedules_off=True).lost_attempts == 2
    assert state(outer) == "failed"
    assert "when the backup was made" in instance(outer, "child").attempt.error
    assert states(again)["b"] in ("waiting", "queued")
    assert not Event.objects.exists() and not Trouble.objects.exists()
    assert Alert.objects.get().state == "outdated"
    assert Rule.objects.get().checked_through > long_ago
    assert not engine.workflow("again").schedule_on


def test_refusals_name_the_cause_and_change_nothing(home, engine, move_home, tmp_path, settings):
    engine.apply(flow("w", shell("a")))
    engine.trigger("w")
    secret = store_secret(engine.project.pk, "pässword")
    (folders.project_files(engine.project.pk) / "a.csv").write_text("a,b")
    archive, old_keys = tmp_path / "backup.zip", encryption_keys()
    manifest = back_up(archive, with_key=False).manifest
    assert old_keys[0].encode() not in ZipFile(archive).read("manifest.json")

    def refused(words, *arguments):
        with pytest.raises(CommandError, match=words):
            call_command(*arguments)

    refused("exists already", "backup", archive)
    refused("no folder", "backup", tmp_path / "nowhere/b.zip")
    refused("scripts read", "backup", home / "files/b.zip")
    refused("is running on this database", "restore", archive)
    leases.retire(engine.worker)
    refused("holds projects or users", "restore", archive)
    with presence.announced("worker", ["default"]):
        move_home("web")
        refused("files are with the worker", "backup", tmp_path / "b.zip")
    new = empty_install(move_home)
    User.objects.create_user("admin")
    before = everything()
    move_home("home")
    refused("holds a project's data", "restore", archive)
    move_home("new")
    with sole_use_of_home():
        refused("already running", "restore", archive)
    refused("No such file", "restore", tmp_path / "missing.zip")
    cut, flipped = tmp_path / "cut.zip", tmp_path / "flipped.zip"
    cut.write_bytes(archive.read_bytes()[:-100])
    refused("cut.zip is damaged", "restore", cut)
    flipped.write_bytes(altered(archive, "", None).read_bytes().replace(b'"shop"', b'"shop!'))
    refused("flipped.zip is damaged", "restore", flipped)
    refused("newer Dateloom", "restore", with_manifest(archive, dateloom_backup=2))
    refused("newer Dateloom", "restore", with_manifest(archive, migrations=[["runs", "9999_x"]]))
    outside = manifest.entries[0].model_dump() | {"path": "files/../keys/more"}
    refused("outside the projects' folders", "restore", with_manifest(archive, entries=[outside]))
    refused("No key here opens 1 of the secrets", "restore", archive)
    assert everything() == before
    assert not list(new.glob("files/*")) and not list(tmp_path.glob("*.partial"))

    settings.ENCRYPTION_KEYS = encryption_keys() + old_keys
    restore(archive)
    settings.ENCRYPTION_KEYS = []
    assert reveal_secret(engine.project.pk, secret) == "pässword"
    assert Run.objects.count() == 1


def test_a_key_from_the_environment_stays_out_and_can_be_given_up(
    home, engine, move_home, tmp_path, settings
):
    settings.ENCRYPTION_KEYS = encryption_keys()
    secret = store_secret(engine.project.pk, "pässword")
    assert back_up(tmp_path / "backup.zip").manifest.keys == []
    empty_install(move_home)
    assert restore(tmp_path / "backup.zip", lost_key=True).unreadable_secrets == 1
    with pytest.raises(Refused, match="another key"):
        reveal_secret(engine.project.pk, secret)


def test_a_flipped_bit_is_refused_or_harmless(tmp_path):
    def contents(path):
        with opened(path) as (archive, manifest):
            names = [f"tables/{name}.jsonl" for name in manifest.tables]
            return [archive.read(name) for name in [*names, manifest.entries[-1].path]]

    sound, flipped, chance = contents(FIRST_RELEASE), tmp_path / "flipped.zip", random.Random(1)
    for _ in range(100):
        data = bytearray(FIRST_RELEASE.read_bytes())
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        flipped.write_bytes(data)
        try:
            assert contents(flipped) == sound
        except Refused as refusal:
            assert "flipped.zip is damaged" in str(refusal)


def test_an_old_archive_goes_into_an_install_that_is_migrated(home, transactional_db):
    restore(FIRST_RELEASE)
    assert schema.applied() == schema.known()
    warehouse = Project.objects.get().sources.get()
    assert (Run.objects.count(), warehouse.connection) == (5, {})


def test_every_migration_can_be_part_of_a_restore():
    migrations = MigrationLoader(None).disk_migrations
    assert [name for name, migration in migrations.items() if not migration.atomic] == []
