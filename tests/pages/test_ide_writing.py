"""The catalog, Format, Explain and Run statement, on real sources."""

import pytest
from django.urls import reverse

from apps.executors import asking
from apps.runs.models import Run
from apps.sources.models import DataSource
from apps.studio.views.catalog.cache import known_tables
from tests.databases import KINDS, scratch_source
from tests.engine import flow, instance, record, sql, state


@pytest.fixture
def ask(visit, engine):
    def post(action, marked, who="developer", **body):
        """| marks the cursor, or both ends of the selection."""
        start, end = marked.find("|"), marked.rfind("|") - (marked.count("|") > 1)
        body |= {"script": marked.replace("|", ""), "start": max(start, 0), "end": max(end, 0)}
        url = f"/p/shop/ide/task/{engine.task('t').pk}/{action}/"
        return visit(who).post(url, body, content_type="application/json")

    return post


@pytest.mark.parametrize("kind", KINDS)
def test_browse_sample_and_explain_on_the_development_connection(kind, engine, project, ask, visit):
    with scratch_source(project, kind, development=True) as source:
        name = "`odd name`" if source.dialect == "mysql" else '"odd name"'
        engine.apply(flow("w", sql("t", "select 1", source="sales")))
        url, client = f"/p/shop/ide/catalog/{source.pk}/", visit("developer")
        assert client.get(url).json().get("tables") == [], client.get(url).text
        made = f"|create table {name} (id int); insert into {name} values (7)|"
        started = ask("statement", made, shown=[source.pk, True]).json()["run"]
        engine.work()
        assert not started["keepsTables"]

        listing = client.get(url, headers={"X-Refresh": "1"}).json()
        [(schema, table, _, _, [column])] = listing["tables"]
        assert (table, column[0]) == ("odd name", "id")
        assert [found.name for found in known_tables(source)] == ["odd name"]
        assert asking.catalog(source, development=False) == []

        assert "Query plan" in ask("explain", f"select 1; -- why\ndelete| from {name};").text
        assert ask("explain", f"analyze delete from {name}").status_code == 400
        assert ask("explain", f"|select 1; delete from {name}|").status_code == 400
        wanted = {"table": f"{schema}.{table}"}
        assert client.get(url + "sample/", wanted).json()["rows"] == [[7]]
        assert "no table x" in client.get(url + "sample/", {"table": "x"}).json()["message"]
        assert visit("operator").get(url + "sample/", wanted).status_code == 403
        assert "Sample rows" not in visit("viewer").get(url + "table/", wanted).text


def test_a_statement_runs_alone_and_fails_on_the_editors_line(engine, project, ask):
    rows = [{"name": "unused", "value": "1"}, {"name": "n", "value": "2"}]
    script = "select '😀', ${n} as total;\n\nselect 1,\n  nothing;"
    engine.apply(flow("w", sql("t", script, params=rows, outputs=[{"name": "total"}])))
    shown = [project.sources.get().pk, False]
    answer = ask("statement", script + "|", shown=shown).json()
    ask("statement", "select 5", shown=shown)
    engine.work()
    failed, passed = Run.objects.order_by("pk")
    assert (answer["range"], answer["run"]["keepsTables"]) == ([29, 49], True)
    assert instance(failed, "t").attempt.error_line == 4
    assert instance(failed, "t").attempt.script.strip() == "select 1,\n  nothing;"
    assert (state(passed), record(passed, "t")) == ("succeeded", {})


def test_the_dialog_opens_for_parameters_or_a_connection_other_than_shown(engine, project, ask):
    engine.apply(flow("w", sql("t", "select 1")))
    pk = project.sources.get().pk
    assert ask("statement", "select '${bizdate}'", shown=[pk, False]).json()["run"] is None
    assert ask("statement", "select 1", shown=[pk, True]).json()["run"] is None
    assert ask("statement", "select 1", "operator", shown=[pk, False]).status_code == 403
    assert not Run.objects.exists()


def test_both_dialogs_name_the_connection(engine, project, visit):
    DataSource.objects.create(project=project, name="sales", kind="sqlite", development={})
    python = {"name": "p", "kind": "python", "script": "pass"}
    engine.apply(flow("w", sql("t", "select 1"), sql("u", "select 1", source="sales"), python))
    client = visit("developer")

    def dialog(name):
        return client.post(f"/p/shop/ide/task/{engine.task(name).pk}/run-dialog/").text

    production = "<strong>production</strong> connection of warehouse"
    development = "<strong>development</strong> connection of sales"
    assert production in dialog("t")
    assert development in dialog("u")
    assert "sales · development" in dialog("p")
    whole = client.get(reverse("run_workflow_draft", args=["shop", engine.workflow("w").pk])).text
    assert production in whole
    assert development in whole


def test_format_takes_the_selection_and_syntax_counts_as_the_browser_does(engine, ask):
    engine.apply(flow("w", sql("t", "select 1")))
    formatted = ask("format", "select 1,2;|\nselect 3,4 from t\n|").json()["script"]
    assert formatted == "select 1,2;\nselect 3, 4\nfrom t\n"
    assert "cuts a word" in ask("format", "select 'a |select 1,2|'").json()["message"]
    [problem] = ask("syntax", "select '😀' form t").json()["problems"]
    assert (problem["range"], problem["fix"]) == ([12, 16], "from")
