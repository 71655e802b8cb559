"""The demo's small warehouse: a dimension, a fact, a summary, and a dataflow over them."""

from datetime import timedelta

from django.utils import timezone

from apps.backfills.request import Request
from apps.backfills.services import create_backfill
from apps.params.context import business_date
from apps.projects.models import User
from apps.studio.models import Workflow

# As many as the longest period covers.
FIRST_DAYS = 7

LOAD_SHOP = """\
-- Stands in for a shop's own database: invents its customers, and one day's orders.
create table if not exists shop_customers as
select
    id,
    'Customer ' || id as name,
    ['Shanghai', 'Beijing', 'Xi''an', 'Shenzhen'][1 + (hash(id) % 4)::integer] as city,
    if(id % 5 = 0, 'gold', 'regular') as tier
from range(1, 41) as customers(id);

create table if not exists shop_orders (
    id bigint, created_at timestamp, customer_id bigint,
    amount decimal(8, 2), discount decimal(8, 2), status varchar
);

delete from shop_orders where created_at::date = '${sys_biz_day}';

insert into shop_orders
select
    ${bizdate}::bigint * 1000 + ticket,
    date '${sys_biz_day}' + to_seconds((luck % 86400)::integer),
    1 + luck // 7 % 40,
    20 + luck // 13 % 18000 / 100,
    luck // 17 % 3 * 5,
    if(luck // 19 % 8 = 0, 'refunded', 'paid')
from (select ticket, hash('${sys_biz_day}', ticket) as luck from range(120) as tickets(ticket))
where luck % 10 < 7;
"""

ANNOUNCE = """\
# Both variables come from the output `best` of the dataflow `top_city`.
echo "Best city in the 7 days to ${sys_biz_day}: ${top_city}, with ${top_revenue} ${currency}"
"""

SHARED = {
    "atomic_metrics": [
        {"name": "orders", "table": "fact_orders", "expression": "count(*)"},
        {
            "name": "revenue",
            "table": "fact_orders",
            "expression": "sum(net)",
            "description": "After discounts.",
        },
        {"name": "buyers", "table": "fact_orders", "expression": "count(distinct customer_id)"},
    ],
    "business_filters": [
        {"name": "paid", "condition": "status = 'paid'", "description": "Leaves out refunds."},
        {"name": "gold", "condition": "tier = 'gold'"},
    ],
}
CUSTOMERS = {
    "kind": "dimension",
    "name": "dim_customer",
    "description": "Each customer, as they were on each business date.",
    "from": "shop_customers",
    "key": ["id"],
    "fields": ["id", "name", "city", "tier"],
}
ORDERS = {
    "kind": "fact",
    "name": "fact_orders",
    "description": "One row for each order, in the partition of the day that it was placed.",
    "from": "shop_orders",
    "alias": "o",
    "joins": [{"table": "dim_customer", "alias": "c", "condition": "c.id = o.customer_id"}],
    "key": ["id"],
    "event_time": "created_at",
    "fields": [
        {"name": "id", "expression": "o.id"},
        "created_at",
        "customer_id",
        {"name": "city", "expression": "c.city"},
        {"name": "tier", "expression": "c.tier"},
        "status",
        {"name": "net", "expression": "amount - discount", "description": "What was charged."},
    ],
}
PAID = {"atomic_metric": "revenue", "business_filter": "paid"}
CITY_SALES = {
    "kind": "summary",
    "name": "city_sales",
    "description": "Change a metric and submit: the calendar then shows what to backfill.",
    "grain": ["city"],
    "metrics": [
        {"name": "orders_1d", "atomic_metric": "orders"},
        {"name": "paid_revenue_1d", **PAID},
        {"name": "paid_revenue_7d", **PAID, "period": "7d"},
        {
            "name": "gold_buyers_7d",
            "atomic_metric": "buyers",
            "business_filter": "gold",
            "period": "7d",
        },
    ],
}
TOP_CITY = [
    {
        "name": "sales",
        "kind": "input",
        "table": "city_sales",
        "date_column": "ds",
        "columns": ["city", "orders_1d", "paid_revenue_7d"],
    },
    {"name": "busy", "kind": "filter", "from": "sales", "condition": "orders_1d >= ${least}"},
    {
        "name": "first",
        "kind": "sort",
        "from": "busy",
        "order": [{"column": "paid_revenue_7d", "descending": True}],
        "limit": 1,
    },
    {"name": "best", "kind": "output", "from": "first"},
]
WAREHOUSE = {
    "name": "warehouse",
    "schedule": {"kind": "daily", "at": "03:00"},
    "tasks": [
        {"name": "load_shop", "kind": "sql", "script": LOAD_SHOP},
        {"name": "dim_customer", "kind": "table", "table": CUSTOMERS, "after": ["load_shop"]},
        {"name": "fact_orders", "kind": "table", "table": ORDERS, "after": ["load_shop"]},
        {"name": "city_sales", "kind": "table", "table": CITY_SALES},
        {
            "name": "top_city",
            "kind": "dataflow",
            "dataflow": {"steps": TOP_CITY},
            "params": [{"name": "least", "value": "5", "type": "INTEGER"}],
            "outputs": [
                {"name": "top_city", "output": "best", "column": "city"},
                {"name": "top_revenue", "output": "best", "column": "paid_revenue_7d"},
            ],
        },
        {"name": "announce", "kind": "shell", "script": ANNOUNCE, "after": ["top_city"]},
    ],
}


def fill_warehouse(user: User, workflow: Workflow) -> None:
    """A backfill, so the workers do it once the start is over."""
    last = business_date(timezone.now(), workflow.settings.timezone)
    first = last - timedelta(days=FIRST_DAYS - 1)
    request = {
        "name": "first_week",
        "selection": {"workflow_id": workflow.pk},
        "dates": {"first": str(first), "last": str(last)},
    }
    create_backfill(user=user, request=Request.checked(request))
