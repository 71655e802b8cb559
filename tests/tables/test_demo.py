from apps.api import demo_warehouse
from apps.api.demo import make_demo
from apps.runs.models import Attempt, Instance
from apps.sources.models import DataSource
from tests.engine import log
from tests.tables.warehouse import Warehouse

BEST = """
select city, sum(amount - discount) from shop_orders join shop_customers c on c.id = customer_id
where status = 'paid' group by city order by 2 desc limit 1
"""


def test_the_demos_warehouse_fills_itself_and_its_variable_reaches_a_shell_task(
    engine, monkeypatch
):
    monkeypatch.setattr(demo_warehouse, "FIRST_DAYS", 2)
    make_demo()
    engine.work()
    assert not (errors := [each.error for each in Attempt.objects.exclude(error="")]), errors
    assert set(Instance.objects.values_list("state", flat=True)) == {"succeeded"}

    source = DataSource.objects.get(project__name="demo")
    [(city, revenue)] = Warehouse(engine, source).sql(BEST)
    announced = Instance.objects.filter(task__name="announce").latest("run__plan_time")
    assert f"{city}, with {revenue} CNY" in log(announced.run, "announce")
