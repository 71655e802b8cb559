import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.projects.parameters import ParameterEntry
from apps.studio import drafts, tree
from apps.studio.specs import Edge, Kind
from apps.studio.views.settings.line_difference import MOST_SHOWN, changed_lines


@pytest.fixture
def workflow(project, people):
    return tree.create_workflow(user=people["developer"], project=project, name="orders")


@pytest.fixture
def add(workflow, people):
    def add_task(name, script="true", by="developer"):
        return tree.create_task(
            user=people[by], workflow=workflow, name=name, kind=Kind.SHELL, script=script
        )

    return add_task


def url(workflow, name="submit_workflow", *rest):
    return reverse(name, args=["shop", workflow.pk, *rest])


def ticks(response):
    """The names of the ticked changes, with what their boxes send."""
    boxes = re.findall(r'name="change" value="(\S+)" aria-label="(.*?)" checked', response.text)
    return {name: value for value, name in boxes}


def press_submit(client, workflow, **fields):
    chosen = list(ticks(client.get(url(workflow))).values())
    return client.post(url(workflow), {"change": chosen, **fields})


def rewrite(user, task, script):
    task.refresh_from_db()
    drafts.save_script(user=user, task=task, script=script, base_revision=task.script_revision)


def test_it_submits_only_the_users_own_changes(visit, workflow, add):
    mine, theirs = add("mine"), add("theirs", by="admin")
    client = visit("developer")
    dialog = client.get(url(workflow))
    assert list(ticks(dialog)) == ["mine"]
    assert "by admin" in dialog.text
    assert "Manual only" in dialog.text

    response = press_submit(client, workflow, note="First")
    assert "Submitted orders as version 1." in response["HX-Trigger"]
    assert "draft-changed" in response["HX-Trigger"]
    mine.refresh_from_db()
    theirs.refresh_from_db()
    assert (mine.is_submitted, theirs.is_submitted) == (True, False)
    assert workflow.versions.get().note == "First"


def test_sending_it_twice_makes_one_version(visit, workflow, add):
    add("load")
    client = visit("developer")
    chosen = {"change": list(ticks(client.get(url(workflow))).values())}
    client.post(url(workflow), chosen)
    assert "Nothing has changed" in client.post(url(workflow), chosen).text
    assert workflow.versions.count() == 1


def test_a_change_that_a_colleague_touched_meanwhile_loses_its_tick(visit, people, workflow, add):
    task = add("load")
    client = visit("developer")
    chosen = list(ticks(client.get(url(workflow))).values())
    rewrite(people["admin"], task, "echo half done")
    response = client.post(url(workflow), {"change": chosen, "note": "Keep me"})
    assert response.status_code == 422
    assert "load changed while you were looking" in response.text
    assert "by you and admin" in response.text
    assert 'value="Keep me"' in response.text
    assert not ticks(response)
    assert not workflow.versions.exists()


def test_problems_follow_the_ticks(visit, workflow, add):
    add("good")
    bad = add("bad", "true\necho ${city}")
    client = visit("developer")
    dialog = client.get(url(workflow))
    assert "line 2" in dialog.text.lower()
    assert f"?task={bad.pk}" in dialog.text
    assert press_submit(client, workflow).status_code == 422
    review = client.post(url(workflow, "review_submit"), {"change": ticks(dialog)["good"]})
    assert "city" not in review.text
    assert "Tick the changes" in client.post(url(workflow, "review_submit")).text


def test_it_offers_the_missing_edge(visit, people, workflow, add):
    producer, reader = add("count"), add("report", "echo ${total}")
    outputs = {"outputs": [{"name": "total"}]}
    drafts.change_task_settings(user=people["developer"], task=producer, changes=outputs)
    client = visit("developer")
    dialog = client.get(url(workflow))
    mend = url(workflow, "mend_submit", reader.pk, producer.pk)
    assert mend in dialog.text

    mended = client.post(mend, {"change": list(ticks(dialog).values())})
    reader.refresh_from_db()
    assert reader.settings.after == (Edge(task_id=producer.pk),)
    assert list(ticks(mended)) == ["count", "report"]
    assert client.post(url(workflow), {"change": list(ticks(mended).values())}).status_code == 204


def test_the_difference_escapes_html_and_hides_secrets(visit, people, workflow, add):
    user, task = people["developer"], add("load", "echo old ${key}")
    drafts.save_task_parameter(user=user, task=task, entry=ParameterEntry(name="key", value="abc1"))
    client = visit("developer")
    press_submit(client, workflow)
    rewrite(user, task, "echo '<b>' ${key}")
    entry = ParameterEntry(name="key", value="hunter2", secret=True)
    drafts.save_task_parameter(user=user, task=task, entry=entry)
    drafts.change_task_settings(user=user, task=task, changes={"timeout": 300})

    text = client.get(url(workflow, "change_difference", task.pk)).text
    assert all(shown in text for shown in ("<mark>old", "&lt;b&gt;", "******", "5 min"))
    assert not any(hidden in text for hidden in ("<b>", "abc1", "hunter2"))


def test_it_lists_removals_and_settings_and_names_the_next_run(visit, people, workflow, add):
    user, task = people["developer"], add("old")
    client = visit("developer")
    press_submit(client, workflow)
    tree.delete_task(user=user, task=task)
    drafts.set_schedule(user=user, workflow=workflow, schedule={"kind": "daily", "at": "03:00"})
    dialog = client.get(url(workflow))
    assert list(ticks(dialog)) == ["Workflow settings", "old"]
    assert "Removed" in dialog.text
    assert re.search(r"Next run <time.*? 03:00</time>", dialog.text)
    assert "Every day at 03:00" in client.get(url(workflow, "change_difference", "settings")).text


def test_queries_do_not_grow_with_the_changes(visit, workflow, add):
    client, counts = visit("developer"), []
    for batch in range(2):
        for number in range(5):
            add(f"task{batch}{number}")
        with CaptureQueriesContext(connection) as queries:
            client.get(url(workflow))
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("who", "status"), [("operator", 403), ("outsider", 404)])
def test_only_developers_submit(visit, workflow, add, who, status):
    task = add("load")
    client = visit(who)
    assert client.get(url(workflow)).status_code == status
    for rest in (["submit_workflow"], ["review_submit"], ["mend_submit", task.pk, task.pk]):
        assert client.post(url(workflow, *rest)).status_code == status


def test_changed_lines_keep_their_numbers():
    old = [f"line {number}" for number in range(1, 101)]
    lines = changed_lines("\n".join(old), "\n".join([*old[:49], "a", "b", *old[50:]]))
    assert lines[2:7] == [
        ("same", "line 49", 49, 49),
        ("removed", "line 50", 50, None),
        ("added", "a", None, 50),
        ("added", "b", None, 51),
        ("same", "line 51", 51, 52),
    ]


def test_a_huge_difference_is_cut():
    lines = changed_lines("a\nb\n" * 50_000, "b\nc\n" * 50_000)
    assert len(lines) == MOST_SHOWN + 1
    assert "Only the first" in lines[-1].text


def test_a_syntax_error_is_a_warning_for_a_ticked_script(visit, workflow, add):
    add("fine"), add("broken", "true\nif then"), add("theirs", "if then", by="admin")
    client = visit("developer")
    chosen = list(ticks(client.get(url(workflow))).values())
    warning = client.post(url(workflow, "check_submit_syntax"), {"change": chosen}).text
    assert re.findall(r"(\w+), line (\d): Syntax error", warning) == [("broken", "2")]
    assert press_submit(client, workflow).status_code == 204
