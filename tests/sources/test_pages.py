"""Admins add, edit, test, share and delete sources."""

import pytest
from django.urls import reverse

from apps.projects.models import AuditEvent, Project, Role, Secret
from apps.sources.connections import read_connection
from apps.sources.models import DataSource, Share
from tests.databases import KINDS, scratch_source
from tests.engine import flow, instance, sql, state
from tests.sources.private_servers import AUTHORITY, Identity

SALES = {"name": "sales", "host": "db.invalid", "user": "ann", "password": "s3cret-pw"}


def add(client, kind="postgresql", **fields):
    return client.post(f"{reverse('source_add', args=['shop'])}?kind={kind}", fields)


def at(name, source, project="shop"):
    return reverse(f"source_{name}", args=[project, source.pk])


def saved(development=False):
    return DataSource.objects.get(name="sales").target(development).settings


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("postgres://ann:pw@db.invalid:6543/shop?sslmode=require", "pw"),
        (' DATABASE_URL="postgresql+psycopg://ann:p%40w@DB.invalid:6543/shop?ssl=true"\r\n', "p@w"),
        ("psql 'postgresql://ann:1/p@w#?:@db.invalid:6543/shop?sslmode=require'", "1/p@w#?:"),
        ("jdbc:postgresql://db.invalid:6543/shop?user=ann&password=p@w+&sslMode=REQUIRED", "p@w+"),
    ],
)
def test_a_pasted_url_fills_in_the_connection(text, password):
    connection = read_connection(DataSource(kind="postgresql"), False, {"url": text})
    place = {"host": "db.invalid", "port": 6543, "database": "shop", "user": "ann"}
    assert connection.shown == place | {"tls": "require", "holds": ["password"]}
    assert connection.hidden == {"password": password}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"url": "mysql://ann:s3cret-pw@db.invalid"}, "is for mysql"),
        ({"url": "ann:s3cret-pw@db.invalid"}, "not a database URL"),
        ({"host": "postgres://ann:s3cret-pw@db.invalid?passfile=a"}, "passfile cannot be used"),
        ({"host": "/nowhere"}, "Unix socket"),
        ({"name": "Warehouse"}, "already has a source"),
        ({"tls": "require", "ca": "s3cret-pw"}, "not a certificate"),
        ({"ca": AUTHORITY.certificate}, "only when TLS is required"),
        (
            {"tls": "require", "certificate": AUTHORITY.certificate, "key": Identity("b").key},
            "belongs to another",
        ),
    ],
)
def test_a_refusal_names_its_cause_and_echoes_no_secret(visit, typed, cause):
    page = add(visit("admin"), **SALES | typed)
    assert (page.status_code, cause in page.text) == (422, True)
    assert "s3cret-pw" not in page.text and "END PRIVATE KEY" not in page.text
    assert not Secret.objects.exists()


def test_secrets_are_kept_only_for_the_same_server(visit):
    own, admin = Identity("ann", AUTHORITY), visit("admin")
    pasted = "  " + (own.certificate + own.key).replace("\n", "\r\n  ")
    fields = SALES | {"tls": "require", "certificate": pasted}
    add(admin, **fields, key=own.key)
    source = DataSource.objects.get(name="sales")
    assert (saved()["certificate"], saved()["key"]) == (own.certificate, own.key)
    visible = admin.get(at("edit", source)).text + str(list(AuditEvent.objects.values()))
    assert "s3cret-pw" not in visible and "END PRIVATE" not in visible

    blank = fields | {"password": ""}
    admin.post(at("edit", source), blank | {"database": "shop"})
    assert (saved()["database"], saved()["password"]) == ("shop", "s3cret-pw")
    for change in {"host": "other.invalid"}, {"port": 1}, {"tls": "disable", "certificate": ""}:
        for action in "save", "test":
            page = admin.post(at("edit", source), blank | change | {"action": action})
            assert "Enter it again" in page.text
    admin.post(at("edit", source), blank | {"host": "b.invalid:7", "forget": "on", "key": own.key})
    assert (saved()["port"], "password" in saved(), Secret.objects.count()) == (7, False, 1)


def test_a_generic_url_is_shown_without_its_secrets(visit):
    admin, shown = visit("admin"), "trino://ann@db.invalid:8443/hive?source=x"
    add(admin, "generic", name="sales", url=shown.replace("ann", "ann:p@ss") + "&access_token=t0k")
    source = DataSource.objects.get(name="sales")
    assert (source.connection["url"], source.dialect) == (shown, "trino")
    admin.post(at("edit", source), {"name": "sales", "url": shown, "dialect": "mysql"})
    source.refresh_from_db()
    assert (source.target(False).secrets, source.dialect) == (["p@ss", "t0k"], "trino")
    moved = {"name": "sales", "url": shown.replace("db.", "other.")}
    assert "Enter it again" in admin.post(at("edit", source), moved).text


def test_a_development_connection(visit):
    admin = visit("admin")
    add(admin, **SALES)
    address = at("development", DataSource.objects.get(name="sales"))
    assert "the same database" in admin.post(address, SALES).text
    admin.post(address, SALES | {"database": "dev", "password": "other"})
    assert (saved()["password"], saved(True)["password"]) == ("s3cret-pw", "other")
    admin.post(address, {"action": "remove"})
    assert (saved(True), Secret.objects.count()) == (saved(), 1)


def test_only_admins_manage_sources(visit, project):
    add(visit("admin"), **SALES)
    source, developer = DataSource.objects.get(name="sales"), visit("developer")
    assert add(developer, **SALES).status_code == 403
    for name in "edit", "development", "test", "share", "delete":
        assert developer.post(at(name, source)).status_code == 403
    assert "db.invalid" not in developer.get(reverse("sources", args=["shop"])).text
    warehouse = project.sources.get(name="warehouse")
    assert "cannot be deleted" in visit("admin").post(at("delete", warehouse)).text


def test_a_shared_source_is_used_until_it_is_taken_away(engine, visit, people):
    lab = Project.objects.create(name="lab")
    source = lab.sources.create(name="sales", kind="sqlite")
    lab.members.create(user=people["outsider"], role=Role.ADMIN)
    to_shop = {"project": engine.project.pk}
    assert visit("outsider").post(at("share", source, "lab"), to_shop).status_code == 422
    clash = visit("root").post(at("share", lab.sources.get(name="warehouse"), "lab"), to_shop)
    assert "already has a source named warehouse" in clash.text
    visit("root").post(at("share", source, "lab"), to_shop)
    assert "already has" in add(visit("admin"), "sqlite", name="sales").text
    assert "From another project" in visit("admin").get(reverse("sources", args=["shop"])).text
    assert visit("admin").get(at("edit", source)).status_code == 404

    engine.apply(flow("daily", sql("count", "select sqlite_version()", source="sales")))
    assert state(engine.run("daily")) == "succeeded"
    unshare = at("unshare", Share.objects.get())
    assert "daily/count" in visit("admin").post(unshare).text
    refusal = visit("outsider").post(at("delete", source, "lab")).text
    assert "another project use sales" in refusal and "daily" not in refusal

    queued = engine.trigger("daily")
    engine.apply(flow("daily", sql("count", "select 1")))
    visit("admin").post(unshare)
    engine.work()
    assert "no longer shared" in instance(queued, "count").attempt.error
    visit("outsider").post(at("delete", source, "lab"))
    assert [each.name for each in lab.sources.all()] == ["warehouse"]


@pytest.mark.parametrize("kind", KINDS)
def test_tasks_run_on_each_kind(engine, visit, kind):
    script = "create table t (n integer); insert into t values (1); select * from t"
    with scratch_source(engine.project, kind) as source:
        assert "Connected to" in visit("admin").post(at("test", source))["HX-Trigger"]
        engine.apply(flow("daily", sql("load", script, source="sales")))
        run = engine.run("daily")
        assert (instance(run, "load").attempt.error, state(run)) == ("", "succeeded")
