import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.lineage.selectors import search_tables
from apps.projects.parameters import ParameterEntry
from apps.studio import drafts, tree
from apps.studio.changes import list_changes
from apps.studio.specs import Edge, Kind
from apps.studio.views.settings.line_difference import side_by_side
from tests.engine import flow, params, shell
from tests.pages.test_submit import press_submit, rewrite, url


def page(client, workflow, **query):
    return client.get(url(workflow, "workflow_versions"), query)


def changes(response):
    return {change.name: change.what for change, *_ in response.context["changes"]}


def ask_restore(client, workflow, version, task=None):
    address = f"{url(workflow, 'restore_version')}?version={version}"
    address += f"&task={task.pk}" if task else ""
    dialog = client.get(address)
    seen = re.search(r'name="seen" value="(\w+)"', dialog.text)[1]
    return dialog.text, lambda: client.post(address, {"seen": seen})


@pytest.fixture
def workflow(engine):
    """Version 2 changes a and the schedule, and drops b. Version 3 adds c."""
    a, b = shell("a", "echo one"), shell("b", after=["a"])
    engine.apply(flow("w", a, b, shell("last", after=["b"]), schedule="0 2 * * *"))
    tasks = [shell("a", "echo two", retries=3), shell("last")]
    engine.apply(flow("w", *tasks, schedule="0 3 * * *"))
    engine.apply(flow("w", *tasks, shell("c"), schedule="0 3 * * *"))
    return engine.workflow("w")


def test_it_compares_any_two_and_the_draft(engine, visit, workflow):
    client = visit("viewer")
    latest = page(client, workflow)
    assert changes(latest) == {"c": "added"}
    assert all(words in latest.text for words in ("admin ·", "Applied", "<del>b</del>", "+ c"))
    assert "/restore/" not in latest.text

    both = page(client, workflow, **{"from": 3, "to": 1})
    assert changes(both) == {
        "Workflow settings": "changed",
        "a": "changed",
        "last": "changed",
        "b": "added",
        "c": "removed",
    }
    assert all(words in both.text for words in ("<mark>two</mark>", "Retries", "03:00"))

    task = engine.task("a")
    rewrite(engine.user, task, "echo '<b>'")
    narrowed = page(client, workflow, task=task.pk)
    assert [row.version.number for row in narrowed.context["listed"]] == [2, 1]
    assert "&lt;b&gt;" in narrowed.text
    assert "<mark>one" in client.get(url(workflow, "version_difference", task.pk), {"from": 1}).text
    for query in ({"to": 9}, {"from": "x"}, {"task": "x"}, {"to": "9" * 30}):
        assert page(client, workflow, **query).status_code == 404


def test_it_offers_only_restores_that_change_the_draft(visit, workflow, monkeypatch):
    client = visit("developer")
    both = page(client, workflow, **{"from": 1, "to": 3})
    offered = {change.name: numbers for change, _, numbers in both.context["changes"]}
    assert offered == {"Workflow settings": [], "a": [1], "b": [1], "last": [1], "c": []}
    assert re.findall(r'"Restore version (\d)"', both.text) == ["2", "1"]

    monkeypatch.setattr("apps.studio.views.versions.page.MOST_LISTED", 2)
    assert "Show the other 2" in page(client, workflow, to=1).text
    assert len(changes(page(client, workflow, to=1, all=1))) == 4


def test_restoring_a_workflow_undoes_deletions_moves_and_swapped_names(engine, visit, workflow):
    user, client = engine.user, visit("developer")
    a, last = engine.task("a"), engine.task("last")
    tree.rename_task(user=user, task=a, name="b")
    tree.move_task(user=user, task=last, workflow=None)
    tree.create_task(user=user, workflow=workflow, name="a", kind=Kind.SHELL)
    dialog, confirm = ask_restore(client, workflow, 1)
    assert re.findall(r"<p>(\w+), edited by admin", dialog) == ["a", "b"]
    assert all(words in dialog for words in ("Brought back", "Moved back from last", "Deleted"))

    revision = a.script_revision
    assert confirm().status_code == 302
    a.refresh_from_db()
    assert (a.name, a.script, a.script_revision) == ("a", "echo one", revision + 1)
    assert engine.workflow("w").version.number == 3
    keys = [f"{change.key}:{change.digest}" for change in list_changes(engine.workflow("w"))]
    client.post(url(workflow), {"change": keys})
    assert changes(page(client, workflow, **{"from": 1, "to": "draft"})) == {}
    assert list_changes(engine.workflow("w")) == []


def test_restoring_a_task_leaves_the_rest_and_refuses_what_it_cannot_do(engine, visit, workflow):
    user, client = engine.user, visit("developer")
    a, last, b = engine.task("a"), engine.task("last"), workflow.tasks.get(name="b")
    _, confirm = ask_restore(client, workflow, 1, a)
    rewrite(user, a, "echo typed meanwhile")
    assert "changed while you were looking" in confirm().text

    rival = tree.create_task(user=user, workflow=workflow, name="b", kind=Kind.SHELL)
    assert "Another task is now named b" in ask_restore(client, workflow, 1, b)[1]().text
    tree.delete_task(user=user, task=rival)
    assert ask_restore(client, workflow, 1, b)[1]().status_code == 302
    assert engine.task("b").settings.after == (Edge(task_id=a.pk),)
    assert engine.task("a").script == "echo typed meanwhile"

    drafts.add_edge(user=user, task=a, edge=Edge(task_id=last.pk))
    assert "in a cycle" in ask_restore(client, workflow, 1, last)[1]().text
    assert engine.task("last").settings.after == ()

    tree.delete_task(user=user, task=engine.task("b"))
    rewrite(user, last, "false")
    assert "1 edge is left out" in ask_restore(client, workflow, 1, last)[0]
    assert (
        visit("operator").post(f"{url(workflow, 'restore_version')}?version=1").status_code == 403
    )


def test_a_script_on_its_own_gets_its_name_back(engine, visit):
    user, client = engine.user, visit("admin")
    task = tree.create_script(user=user, project=engine.project, name="old", kind=Kind.SHELL)
    press_submit(client, task.workflow)
    tree.rename_task(user=user, task=task, name="new")
    assert ask_restore(client, task.workflow, 1)[1]().url.endswith(f"?task={task.pk}")
    assert engine.workflow("old").solo
    assert engine.task("old").is_submitted


def test_a_value_that_became_secret_stays_hidden(engine, visit):
    for value in ("plum-1", "plum-2"):
        task = shell("t", "echo ${key}", params=params(key=value))
        engine.apply(flow("w", task, params=params(token=value)))
    workflow, task, client = engine.workflow("w"), engine.task("t"), visit("developer")
    entry = ParameterEntry(name="key", value="plum-2", secret=True)
    drafts.save_task_parameter(user=engine.user, task=task, entry=entry)
    entry = entry.model_copy(update={"name": "token"})
    drafts.save_workflow_parameter(user=engine.user, workflow=workflow, entry=entry)
    for old, new in ((0, 1), (1, 2), (2, "draft"), ("draft", 1)):
        text = page(client, workflow, **{"from": old, "to": new}).text
        assert "******" in text
        assert "plum" not in text
    rewrite(engine.user, task, "true")
    ask_restore(client, workflow, 1)[1]()
    assert engine.task("t").outline.params[0].secret_id
    assert engine.workflow("w").settings.params[0].secret_id


@given(*[st.lists(st.sampled_from(["a", "a", "a b", "b c"]), min_size=1, max_size=25)] * 2)
def test_the_rows_turn_one_script_into_the_other(old, new):
    rows = [row for row in side_by_side("\n".join(old), "\n".join(new)) if row[0] != row[1]]
    removed = {was.number for was, _ in rows if was and was.mark == "removed"}
    patched = [text for number, text in enumerate(old, 1) if number not in removed]
    for _, now in rows:
        if now and now.mark == "added":
            patched.insert(now.number - 1, now.head + now.differing + now.tail)
    assert patched == new


def test_a_definition_is_compared_traced_and_restored_like_a_script(engine, visit):
    for origin in ("orders", "refunds"):
        table = {"kind": "fact", "name": "facts", "from": origin, "key": "id", "event_time": "at"}
        task = {"name": "t", "kind": "table", "table": table | {"fields": ["id", "at"]}}
        engine.apply(flow("w", task, schedule="0 2 * * *"))
    workflow, client = engine.workflow("w"), visit("developer")
    assert "from: <mark>refunds</mark>" in page(client, workflow).text
    assert [table.name for table in search_tables(engine.project.pk, "", 9)] == ["facts", "refunds"]
    ask_restore(client, workflow, 1)[1]()
    assert engine.task("t").settings.table.from_ == "orders"
