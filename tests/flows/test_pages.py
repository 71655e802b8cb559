from apps.documents import as_json
from apps.sources.views.usage import tasks_using
from apps.studio.drafts import save_definition
from apps.studio.flow_checks import refused_steps
from apps.studio.library import find_dataset
from apps.tables.flows.dataflow import Dataflow
from tests.engine import flow, log, shell
from tests.flows.building import formulas, read, step
from tests.flows.running import submit
from tests.flows.test_datasets import ORDERS, reading


def test_the_source_says_what_only_it_can_know(anywhere, visit):
    anywhere.orders(*ORDERS)
    orders = read("orders", "id", "city")
    submit(anywhere, orders, step("out", "output", "orders"))
    task, client = anywhere.engine.task("mix"), visit("developer")
    steps = [
        orders,
        step("odd", "derive", "orders", columns=formulas(x="no_such_function(id)")),
        step("after", "output", "odd"),
        step("few", "sort", "orders", order="id", limit=2),
        read("orders", "dropped", name="old"),
        read("later", "id"),
    ]
    definition = Dataflow.checked({"steps": steps})
    save_definition(user=anywhere.engine.user, task=task, definition=definition)
    assert Dataflow.checked(as_json(definition)) == definition

    def ask(what, name=""):
        url = f"/p/{task.project.name}/ide/task/{task.pk}/dataflow/{what}/"
        return client.get(url, {"step": name})

    warnings = {name: problem["warning"] for name, problem in ask("check").json()["problems"]}
    assert warnings == {"odd": False, "old": False, "later": True}
    refused = [p.message for p in refused_steps(task.workflow, {str(task.pk)}) if not p.warning]
    assert sorted(message.partition(":")[0] for message in refused) == ["mix, odd", "mix, old"]
    assert ask("sample", "few").json()["rows"] == [[1, "Oslo"], [2, "北京"]]
    assert ask("columns", "old").json()["columns"] == ["id", "at", "city", "amount"]
    visit("viewer")
    assert "LIMIT 2" in ask("outline", "few").json()["sql"]
    assert {ask(what, "few").status_code for what in ("sample", "check", "columns")} == {403}


def test_a_version_keeps_its_dataset_which_follows_its_source(warehouse, visit):
    engine, source, client = warehouse.engine, warehouse.source, visit("developer")
    old = {"name": "d", "source": source.name, "query": "select 'Oslo' as city"}
    tell = shell("tell", "echo ${top}", after=["top"])
    engine.apply(flow("w", reading("top", "d"), tell), datasets=[old])
    source.name = "renamed"
    source.save()
    assert find_dataset(engine.project, "d").source == "renamed"
    assert "the dataset d" in tasks_using(source, engine.project.pk)

    base = f"/p/{engine.project.name}/datasets/"
    revision = client.get(f"{base}edit/?name=d").context["form"]["revision"].value()

    def save(**changes):
        data = old | {"source": "renamed", "sort": "query", "revision": revision} | changes
        return client.post(f"{base}edit/?name=d", data)

    assert "used by top" in save(name="other").text
    assert "used by top" in client.post(f"{base}delete/?name=d").text
    assert "only reads" in save(query="drop table t").text
    assert engine.task("top").is_submitted
    assert save(query="select 'Lima' as city, '${sys_biz_day}' < '3' as dated").status_code == 302
    assert "Somebody changed" in save(query="select 1").text
    assert client.get(f"{base}rows/?name=d").json()["rows"] == [["Lima", True]]
    assert not engine.task("top").is_submitted
    assert "Oslo" in log(engine.run("w"), "tell")
    assert ">top</a>" in visit("viewer").get(base).text
