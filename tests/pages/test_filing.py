"""Folders, copies and script files."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.errors import Refused
from apps.projects.models import Project, Secret
from apps.projects.secrets import reveal_secret
from apps.studio import copies, drafts, folders, script_files, tree
from apps.studio.models import Task, Workflow
from apps.studio.specs import Edge
from tests.engine import flow, shell, sql

TEXT = "-- 每日订单\nselect 1;\n"


@pytest.fixture
def user(people):
    return people["developer"]


@pytest.fixture
def make(project, user):
    def folder_at(path, project=project):
        folder = None
        for name in path.split("/"):
            known = project.folders.filter(path=f"{folder}/{name}" if folder else name).first()
            folder = known or folders.create_folder(
                user=user, project=project, name=name, parent=folder
            )
        return folder

    return folder_at


def paths(project):
    return sorted(project.folders.values_list("path", flat=True))


def test_a_workflow_follows_its_folder(project, user, make):
    sales, other, _ = make("sales"), make("other"), make("sales2")
    workflow = tree.create_workflow(user=user, project=project, name="w", folder=make("sales/日报"))
    folders.rename_folder(user=user, folder=sales, name="Sales")
    folders.move_folder(user=user, folder=sales, parent=other)
    assert Workflow.objects.get().folder.path == "other/Sales/日报"
    folders.delete_folder(user=user, folder=workflow.folder)
    assert Workflow.objects.get().folder.path == "other/Sales"
    folders.delete_folder(user=user, folder=other)
    assert paths(project) == ["Sales", "sales2"]
    with pytest.raises(Refused, match="has been deleted"):
        folders.move_workflow(user=user, workflow=workflow, folder=other)


def test_deleting_a_folder_frees_its_name_for_what_it_holds(project, user, make):
    make("a/a/a")
    folders.delete_folder(user=user, folder=make("a"))
    assert paths(project) == ["a", "a/a"]


def test_a_refused_change_of_folders_changes_nothing(project, user, make):
    deep, _ = make("/".join("abcdefghij")), make("B/c")
    before = paths(project)
    for cause, change in {
        "into itself": lambda: folders.move_folder(user=user, folder=make("a"), parent=deep),
        "10 deep": lambda: folders.move_folder(user=user, folder=make("a"), parent=make("B")),
        "folder b already": lambda: folders.delete_folder(user=user, folder=make("a")),
        "folder A already": lambda: make("A"),
        "cannot be named": lambda: make(".."),
    }.items():
        with pytest.raises(Refused, match=cause):
            change()
    assert paths(project) == before


def test_only_a_developer_files_things_and_only_in_their_project(project, user, make, visit):
    own, foreign = make("own"), make("foreign", Project.objects.create(name="other"))
    workflow = tree.create_workflow(user=user, project=project, name="w")
    move = f"/p/shop/ide/workflow/{workflow.pk}/move/"
    assert visit("operator").post(move, {"folder": own.pk}).status_code == 403
    assert visit("operator").post(f"/p/shop/ide/folder/{own.pk}/delete/").status_code == 403
    client = visit("developer")
    assert client.post(move, {"folder": foreign.pk}).status_code == 422
    assert client.post(f"/p/shop/ide/folder/{foreign.pk}/delete/").status_code == 404
    assert client.post(move, {"folder": own.pk}).status_code == 204
    assert client.get("/p/shop/ide/tree/").json()["workflows"][0]["folder"] == own.pk


def test_a_copied_workflow_has_its_own_edges_and_secrets_and_does_not_run(engine, user):
    secret = [{"name": "key", "value": "hush", "secret": True}]
    first = shell("a", "echo ${key}", params=secret, after=["outer.x"])
    daily = {"schedule": "0 2 * * *"}
    inner = flow("w", first, shell("b", after=["a"]), params=secret, **daily)
    engine.apply(flow("outer", shell("x"), **daily), inner)
    original = engine.workflow("w")
    old = original.tasks.get(name="a")
    drafts.add_edge(user=user, task=old, edge=Edge(task_id=old.pk, previous=True))

    copy = copies.duplicate_workflow(user=user, workflow=original).made
    a, b = copy.tasks.order_by("name")
    assert (copy.name, copy.version, copy.next_due) == ("w_copy", None, None)
    assert copy.settings.schedule == original.settings.schedule
    assert [edge.task_id for edge in a.settings.after] == [Task.objects.get(name="x").pk, a.pk]
    assert [edge.task_id for edge in b.settings.after] == [a.pk]
    holders = (a.outline, copy.settings, old.outline, original.settings)
    ids = {holder.params[0].secret_id for holder in holders}
    assert [reveal_secret(engine.project.pk, pk) for pk in ids] == ["hush"] * 4

    assert copies.duplicate_task(user=user, task=old).made.name == "a_copy"
    Secret.objects.update(ciphertext="of another key")
    again = copies.duplicate_task(user=user, task=old)
    assert (again.made.name, again.lost_secrets) == ("a_copy_2", {"key"})
    assert again.made.outline.params[0].secret_id is None


def test_a_copy_warns_that_it_writes_the_same_table(engine, visit):
    engine.apply(flow("w", sql("load", "insert into sales select 1")))
    response = visit("developer").post(f"/p/shop/ide/task/{engine.task('load').pk}/duplicate/")
    assert "It still writes to sales" in response["HX-Trigger"]


@pytest.fixture
def drop(visit):
    def send(*files, **fields):
        uploads = [SimpleUploadedFile(name, content) for name, content in files]
        return visit("developer").post("/p/shop/ide/files/", {"files": uploads, **fields})

    return send


def test_files_as_people_save_them_give_the_same_tasks(drop):
    response = drop(
        ("a.sql", TEXT.encode()),
        ("a.SQL", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a_2.Sql", TEXT.replace("\n", "\r").encode()),
    )
    assert "so it is a_3" in response["HX-Trigger"]
    made = Task.objects.order_by("pk").values_list("name", "kind", "script")
    assert list(made) == [(name, "sql", TEXT) for name in ("a", "a_3", "a_2")]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_an_encoding_is_chosen_for_each_file_that_needs_one(drop, encoding):
    files = ("new.py", TEXT.encode()), ("old.sh", TEXT.encode(encoding))
    page = drop(*files).text
    assert "old.sh: This is not UTF-8 text" in page
    assert 'name="encoding:old.sh"' in page
    assert "encoding:new.py" not in page
    assert not Workflow.objects.exists()
    drop(*files, **{"encoding:old.sh": encoding})
    assert set(Task.objects.values_list("kind", "script")) == {("python", TEXT), ("shell", TEXT)}


def test_nothing_is_half_made(project, user, drop, monkeypatch):
    workflow = tree.create_workflow(user=user, project=project, name="w")
    files = [("a.sql", b""), ("b.sql", b"")]
    assert "c.txt: Only .sql, .py and .sh" in drop(*files, ("c.txt", b"")).text
    assert "at most 2,000,000 characters" in drop(*files, ("c.sh", b"x" * 2_000_001)).text
    monkeypatch.setattr(tree, "MAX_TASKS", 1)
    assert "at most 1 tasks" in drop(*files, workflow=workflow.pk).text
    monkeypatch.setattr(script_files, "MAX_FILES", 1)
    assert "Nothing was added" in drop(*files).text
    assert not Task.objects.exists()
