"""A small project to look round on a first start."""

from apps.api.demo_warehouse import SHARED, WAREHOUSE, fill_warehouse
from apps.projects.models import User
from apps.projects.services import host_timezone
from apps.runs.triggers import trigger_run
from apps.studio.apply import apply_document
from apps.studio.models import Workflow
from apps.studio.project_document import ProjectDocument

LOAD_ORDERS = """\
-- Stands in for a real feed: invents the shop's orders for whichever of the last 60 days lack them.
-- `day` is a workflow parameter. Its value, sys_biz_day, is the day before the plan time.
create table if not exists orders (
    id bigint, day date, created_at timestamp, city varchar, product varchar, amount decimal(8, 2)
);

insert into orders
with tickets as (
    select date '${day}' - age::integer as day, ticket, hash(day, ticket) as luck
    from range(60) as days(age), range(120) as tickets(ticket)
)
select
    strftime(day, '%Y%m%d')::bigint * 1000 + ticket as id,
    day,
    day + to_seconds((luck % 86400)::integer) as created_at,
    ['Shanghai', 'Beijing', 'Xi''an', 'Shenzhen'][1 + (luck // 7 % 4)::integer] as city,
    ['tea', 'teapot', 'cup', 'tray', 'scarf'][1 + (luck // 97 % 5)::integer] as product,
    (5 + luck // 13 % 19500 / 100)::decimal(8, 2) as amount
from tickets
where luck % 10 < 7 and day not in (select day from orders);
"""

SUMMARIZE = """\
-- Replaces one day, so running it twice does no harm.
create table if not exists daily_sales
    (day date, city varchar, orders integer, revenue decimal(12, 2));

delete from daily_sales where day = '${day}';

insert into daily_sales
select day, city, count(*), sum(amount) from orders where day = '${day}' group by all;

-- Under Settings, the column `revenue` is declared as a variable for the tasks downstream.
select sum(orders) as orders, sum(revenue) as revenue from daily_sales where day = '${day}';
"""

CHECK = """\
# A variable arrives like any other placeholder. This one comes from `summarize`.
revenue = float("${revenue}")

if revenue < ${minimum}:
    raise SystemExit(f"Revenue on ${day} was only {revenue:,.2f}.")
print(f"Revenue on ${day} looks fine: {revenue:,.2f}")
"""

REPORT = """\
# `currency` is a global parameter, and a time expression can stand right in the script.
# $DATELOOM_FILES is the project's lasting folder.
mkdir -p "$DATELOOM_FILES/reports"
echo "Sales on ${day}: ${revenue} ${currency}" | tee "$DATELOOM_FILES/reports/$[yyyyMMdd,-1d].txt"
"""

BEST_SELLERS = """\
-- Press Run (Ctrl-Enter) and try another city, such as Xi'an, or another plan time.
-- Type a new placeholder, and it gets a row under Parameters.
select product, count(*) as orders, sum(amount) as revenue
from orders
where city = '${city}'
  and day between '${first_day}' and '${last_day}'
group by product
order by revenue desc;
"""

DAILY_SALES = {
    "name": "daily_sales",
    "schedule": {"kind": "daily", "at": "02:00"},
    "params": [{"name": "day", "value": "sys_biz_day", "type": "DATE"}],
    "tasks": [
        # Two at once would both add a missing day.
        {"name": "load_orders", "kind": "sql", "script": LOAD_ORDERS, "exclusive": True},
        {
            "name": "summarize",
            "kind": "sql",
            "script": SUMMARIZE,
            "after": ["load_orders"],
            "outputs": [{"name": "revenue", "column": "revenue"}],
        },
        {
            "name": "check",
            "kind": "python",
            "script": CHECK,
            "after": ["summarize"],
            "params": [{"name": "minimum", "value": "1000", "type": "INTEGER"}],
        },
        {"name": "report", "kind": "shell", "script": REPORT, "after": ["summarize"]},
    ],
}
SCRIPT = {
    "name": "best_sellers",
    "kind": "sql",
    "script": BEST_SELLERS,
    "params": [
        {"name": "city", "value": "Shanghai"},
        {"name": "first_day", "value": "$[yyyy-MM-dd, -7d]", "type": "DATE"},
        {"name": "last_day", "value": "add_days('yyyy-MM-dd', -1)", "type": "DATE"},
    ],
}


def make_demo() -> None:
    document = {
        "project": "demo",
        "timezone": host_timezone(),
        "params": [{"name": "currency", "value": "CNY"}],
        "workflows": [DAILY_SALES, WAREHOUSE, {"name": SCRIPT["name"], "tasks": [SCRIPT]}],
        **SHARED,
    }
    admin = User.objects.get(is_superuser=True)
    apply_document(user=admin, document=ProjectDocument.checked(document))
    Workflow.objects.filter(name=SCRIPT["name"]).update(solo=True)
    trigger_run(user=admin, workflow=Workflow.objects.get(name=DAILY_SALES["name"]))
    fill_warehouse(admin, Workflow.objects.get(name=WAREHOUSE["name"]))
