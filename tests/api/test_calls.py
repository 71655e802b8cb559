import pytest

from apps.api import authentication
from apps.projects.tokens import issue_token
from tests.engine import flow, shell, sql

PLAN = "2023-09-20T18:00:00+08:00"


@pytest.fixture
def sales(engine, call):
    count = sql("count", "select 3 as n, '${dt}' as day", outputs=[{"name": "rows", "column": "n"}])
    report = shell("report", "echo ${rows} ${region}; exit ${code}", after=["count"])
    params = [{"name": "dt", "value": "sys_biz_day"}, {"name": "code", "value": 0}]
    document = {
        "project": "shop",
        "timezone": "Asia/Shanghai",
        "params": [{"name": "region", "value": "east"}],
        "workflows": [flow("sales", count, report, params=params)],
    }
    assert call("/apply", document)["submitted"] == ["sales"]
    return lambda **body: call("/projects/shop/workflows/sales/runs", body)["id"]


def test_eval(call):
    body = {"value": "$[yyyy-MM-dd HH, -1d]", "plan_time": PLAN, "timezone": "Asia/Tokyo"}
    assert call("/eval", body) == {"value": "2023-09-19 19"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"value": "$[YYYY-MM-DD]"}, "yyyy-MM-dd"),
        ({"value": "x", "timezone": "Asia/Shanghi"}, "Asia/Shanghai"),
        ({"value": "x", "plan_time": "01/02/2024"}, "01/02/2024"),
        ({}, "value: Field required"),
        ({"value": "x", "zone": "UTC"}, "zone: There is no such field"),
        ("{not json", "cannot be read as JSON"),
        ({"value": "a\0b"}, "NUL"),
        ({"value": "\ud800"}, "cannot be read as JSON"),
        pytest.param("[" * 100_000, "recursion limit", id="deep"),
    ],
)
def test_a_refusal_is_a_422_that_names_the_cause(call, body, cause):
    assert cause in call("/eval", body, expect=422)["errors"][0]["message"]


def test_a_run_from_trigger_to_record(engine, call, sales):
    run = sales(plan_time=PLAN, params={"region": "west"})
    count, report = call(f"/runs/{run}/instances")["items"]
    before = call(f"/instances/{report['id']}")
    assert (before["params"], before["outputs"], before["results"]) == ([], {}, [])
    assert call(f"/instances/{report['id']}/log") == ""
    engine.work()

    shown = call(f"/runs/{run}")
    assert [shown[key] for key in ("state", "trigger", "plan_time", "business_date")] == [
        "succeeded",
        "manual",
        PLAN,
        "2023-09-19",
    ]
    counted = call(f"/instances/{count['id']}")
    assert counted["script"] == "select 3 as n, '2023-09-19' as day"
    assert counted["outputs"] == {"rows": "3"}
    assert (counted["results"][0]["columns"], counted["results"][0]["rows"]) == (
        ["n", "day"],
        [[3, "2023-09-19"]],
    )
    region = next(p for p in call(f"/instances/{report['id']}")["params"] if p["name"] == "region")
    assert (region["source"], region["shadowed"]) == (
        "trigger",
        [{"source": "global", "value": "east"}],
    )
    assert call(f"/instances/{report['id']}/log") == "3 west\n"


def test_an_unknown_trigger_value_is_refused(call, sales):
    errors = call("/projects/shop/workflows/sales/runs", {"params": {"dtt": "1"}}, expect=422)
    assert "no parameter named dtt" in errors["errors"][0]["message"]


def test_stop_and_rerun_keep_the_id(engine, call, sales):
    run = sales(params={"code": 3})
    assert call(f"/runs/{run}/stop", "")["state"] == "stopped"
    assert call(f"/runs/{run}/rerun", "")["id"] == run
    engine.work()
    call(f"/runs/{run}/rerun", {"only_failed": True})
    engine.work()
    items = call(f"/runs/{run}/instances")["items"]
    assert [(i["state"], i["attempts"]) for i in items] == [("succeeded", 1), ("failed", 2)]


def test_lists_page_and_count(call, sales):
    ids = [sales() for _ in range(3)]
    page = call("/projects/shop/runs?limit=1&offset=1")
    assert ([item["id"] for item in page["items"]], page["count"]) == ([ids[1]], 3)
    assert call("/projects/shop/runs?state=failed")["count"] == 0
    assert "limit" in call("/projects/shop/runs?limit=1001", expect=422)["errors"][0]["message"]


def test_every_call_checks_the_role(call, sales):
    run = sales()
    instance = call(f"/runs/{run}/instances")["items"][0]["id"]
    reads = ["/projects/shop/runs", f"/runs/{run}", f"/runs/{run}/instances"]
    for path in [*reads, f"/instances/{instance}", f"/instances/{instance}/log"]:
        call(path, who="viewer")
        call(path, who="outsider", expect=404)
    for path in ["/projects/shop/workflows/sales/runs", f"/runs/{run}/stop", f"/runs/{run}/rerun"]:
        call(path, {}, who="outsider", expect=404)
        call(path, {}, who="viewer", expect=403)
        call(path, {}, who="operator")


def test_a_session_or_a_wrong_token_is_not_enough(visit):
    client = visit("root")
    assert client.get("/api/v1/projects/shop/runs").status_code == 401
    wrong = {"Authorization": "Bearer nonsense"}
    assert client.get("/api/v1/projects/shop/runs", headers=wrong).status_code == 401


def test_past_the_rate_the_reply_says_when_to_come_back(client, people, monkeypatch, time_machine):
    monkeypatch.setattr(authentication, "CALLS_A_SECOND", 2)
    time_machine.move_to(1_800_000_000, tick=False)
    headers = {"Authorization": f"Bearer {issue_token(people['viewer'])}"}
    replies = [client.get("/api/v1/projects/shop/runs", headers=headers) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert replies[-1]["Retry-After"] == "1"


def test_health_and_docs_need_no_sign_in(client, db):
    assert client.get("/healthz").status_code == 200
    assert "/api/v1/eval" in client.get("/api/v1/openapi.json").json()["paths"]
    assert "https://" not in client.get("/api/v1/docs").text


def test_a_mistyped_address_or_a_huge_id_gets_the_usual_error(call):
    assert "takes POST, not GET" in call("/eval", expect=405)["errors"][0]["message"]
    for path in ("/run/1", f"/runs/{2**70}", f"/runs/{2**40}"):
        assert "There is nothing at" in call(path, expect=404)["errors"][0]["message"]
