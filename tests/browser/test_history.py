import re

from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.engine import flow, shell, sql


def show_output(page, name, run):
    """The pane on its own, in a box of the size that the IDE gives it."""
    page.goto(f"/p/{name}/runs/")
    page.evaluate(
        """url => {
            document.body.insertAdjacentHTML("afterbegin", '<div style="height: 280px"></div>');
            document.addEventListener("open-task", (event) => (window.opened = event.detail));
            return htmx.ajax("get", url, { target: document.body.firstChild });
        }""",
        f"/p/{name}/runs/{run}/output/",
    )
    return page.locator("run-output")


def test_from_the_history_to_a_values_story_and_a_repair(page, server, name):
    day = {"name": "day", "value": "$[yyyy-MM-dd,-1mon]"}
    script = 'echo "${day} <b>${city}</b>"\nfalse'
    task = shell("load", script, params=[day, {"name": "city", "value": "Xi'an"}])
    workflow = flow("sales", task, params=[{"name": "city", "value": "Lhasa"}])
    server.apply(name, workflow, timezone="Asia/Shanghai")
    page.goto(f"/p/{name}/runs/")
    server.wait(server.trigger(name, "sales", plan_time="2024-03-31T03:00:00+08:00"))
    page.get_by_label("Plan date from").fill("2024/3/31")
    page.get_by_label("Plan date from").press("Enter")
    expect(page).to_have_url(re.compile("from=2024"))
    page.get_by_role("link", name="sales").click()
    page.get_by_role("rowheader").get_by_role("link", name="load").click()

    panel = page.get_by_role("complementary", name="Instance")
    log = panel.get_by_role("textbox", name="Log", exact=True)
    expect(log).to_have_text("2024-02-29 <b>Xi'an</b>")
    expect(page).to_have_url(re.compile("instance="))
    page.reload()
    expect(panel.locator(".failing")).to_have_text("false")
    expect(panel.get_by_role("article")).to_contain_text("2024-03-31 03:00:00+08:00")
    panel.get_by_role("button", name="Xi'an").press("Enter")
    expect(panel.get_by_role("article")).to_contain_text("Workflow Lhasa was shadowed")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()

    page.get_by_label("Tick load").check()
    page.get_by_role("button", name="Mark succeeded").click()
    page.get_by_role("dialog").get_by_role("button", name=re.compile("^Mark")).click()
    expect(page.locator(".page-header .state")).to_have_text("Succeeded")


def test_a_log_streams_is_searched_and_stopped(page, server, name):
    script = "seq 300000\nwhile :; do printf '\\e[31mtick\\e[0m\\n'; sleep 0.1; done"
    server.apply(name, flow("talk", shell("talk", script)))
    pane = show_output(page, name, server.trigger(name, "talk"))
    last = pane.locator(".cm-line").last
    expect(last).to_have_text("tick")
    expect(last).to_be_in_viewport()

    scroller = pane.locator(".cm-scroller")
    scroller.hover()
    page.mouse.wheel(0, -1e8)
    first = pane.locator(".cm-line").get_by_text("1", exact=True)
    expect(first).to_be_in_viewport()
    for _ in range(2):
        page.wait_for_event("response", lambda response: "/log/" in response.url)
    expect(first).to_be_in_viewport()

    pane.get_by_label("Search the log").fill("12345")
    matches = pane.get_by_label("Matches")
    expect(matches).to_have_text("1 of 13")
    pane.get_by_label("Previous match").click()
    expect(matches).to_have_text("13 of 13")
    pane.get_by_role("button", name="Stop").click()
    expect(pane.locator(".output-bar .state")).to_have_text("Stopped")
    expect(pane.get_by_text("212345", exact=True).last).to_be_in_viewport()
    assert pane.locator(".cm-line").count() < 500


SCROLLED_UP_AS_IT_GROWS = """async () => {
    const logo = document.querySelector("link[rel=icon]").href;
    const { LogText } = await import(new URL("js/history/log-text.js", logo));
    const frames = async () => {
        for (let count = 0; count < 5; count++) await new Promise(requestAnimationFrame);
    };
    document.body.innerHTML = '<div class="log-text" style="height: 200px; flex: none"></div>';
    const log = new LogText(document.body.firstChild);
    const scroller = document.querySelector(".cm-scroller");
    await frames();
    log.append("line\\n".repeat(5000));
    await frames();
    const followed = scroller.scrollTop;
    await new Promise(setTimeout);
    log.append("more\\n");
    scroller.scrollTop = 0;
    await frames();
    return [followed, scroller.scrollTop];
}"""


def test_a_log_stays_where_it_was_scrolled_in_the_frame_that_it_grew(page, server, name):
    server.apply(name, flow("talk", shell("talk", "true")))
    page.goto(f"/p/{name}/runs/")
    followed, top = page.evaluate(SCROLLED_UP_AS_IT_GROWS)
    assert followed > 50_000
    assert top == 0


def test_an_error_comes_first_and_a_large_result_is_drawn_in_part(page, server, name):
    columns = ", ".join(f"i + {number} as c{number}" for number in range(40))
    script = f"select null as a, '' as b, '<i>c</i>' as c; select {columns} from range(20000) t(i)"
    broken = shell("broken", "true\nfalse", after=["rows"])
    server.apply(name, flow("sales", sql("rows", script), broken))
    pane = show_output(page, name, server.trigger(name, "sales"))
    pane.get_by_role("button", name="Line 2").click()
    assert page.evaluate("opened.line") == 2

    pane.get_by_role("button", name="rows").click()
    expect(pane).to_contain_text("Only the first 10,000 rows are kept.")
    pane.get_by_role("grid", name="Rows").evaluate("box => box.scrollTo(1e6, 1e6)")
    expect(pane.get_by_role("gridcell", name="10038", exact=True)).to_be_in_viewport()
    assert pane.get_by_role("gridcell").count() < 1000
    pane.get_by_role("tab", name="Result 1").click()
    expect(pane.get_by_role("gridcell")).to_have_text(["NULL", "", "<i>c</i>"])


ORDERS = """select * from (values
  ('Lhasa', 9007199254740993, 10.10, '=1+1', '{"id":12345678901234567890}'),
  ('Xian', 9007199254740992, 9.25, '007', null),
  ('Lhasa', 10000000000000000, -3.00, '', null)
) t(city, order_id, amount, note, extra)"""
COPIED = """() => addEventListener("copy", ({ clipboardData: data }) => {
    window.copied = [data.getData("text/plain"), data.getData("text/html")];
})"""
CHARTED = """async (canvas) => {
    const logo = document.querySelector("link[rel=icon]").href;
    const { Chart } = await import(new URL("vendor/chart.js", logo));
    const { config, data } = Chart.getChart(canvas);
    return [config.type, data.labels, data.datasets.map((series) => series.data)];
}"""


def test_run_sort_chart_and_export(page, server, name):
    server.apply(name, flow("sales", sql("orders", ORDERS)))
    studio = Studio(page, name).open("orders")
    studio.press("Run")
    studio.dialog.get_by_role("button", name="Run").click()
    pane, press = studio.output, page.keyboard.press
    ids = pane.locator("[role=gridcell][data-column='1']")
    pane.get_by_role("columnheader", name="order_id").click()
    expect(ids).to_have_text(["9007199254740992", "9007199254740993", "10000000000000000"])

    page.evaluate(COPIED)
    for key in (
        "ArrowDown",
        "Shift+ArrowDown",
        "Shift+ArrowRight",
        "Shift+ArrowRight",
        "Control+c",
    ):
        press(key)
    plain, marked = page.evaluate("copied")
    assert plain == "9007199254740992\t9.25\t007\n9007199254740993\t10.10\t'=1+1"
    assert "<td>9.25</td>" in marked
    assert marked.count("mso-number-format") == 4
    details = pane.get_by_role("region", name="Details")
    press("End")
    press("Enter")
    expect(details).to_contain_text('"id": 12345678901234567890')
    for key in ("Home", "ArrowRight", "i"):
        press(key)
    expect(details).to_contain_text("Sum28014398509481985")
    press("/")
    page.keyboard.type("order_id > 9007199254740992 and note != ''")
    expect(ids).to_have_text(["9007199254740993"])
    pane.get_by_label("Filter the rows").clear()
    expect(ids).to_have_count(3)

    assert not page.evaluate("performance.getEntries().some((e) => e.name.includes('or/chart.js'))")
    pane.get_by_role("button", name="Chart").click()
    chart = pane.get_by_role("img", name="Chart of amount by city")
    assert chart.evaluate(CHARTED) == ["bar", ["Xian", "Lhasa"], [[9.25, 7.1]]]
    expect(pane).to_contain_text("Rows with the same city are added up.")
    pane.get_by_role("button", name="Pie").click()
    assert chart.evaluate(CHARTED)[0] == "pie"

    pane.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        pane.get_by_role("button", name="CSV").click()
    assert re.fullmatch(r"orders-run-\d+\.csv", download.value.suggested_filename)
    assert "Lhasa,9007199254740993,10.10,'=1+1," in download.value.path().read_text()


def test_a_log_that_grows_out_of_sight_draws_only_a_screenful(page, name):
    page.goto(f"/p/{name}/runs/")
    drawn = page.evaluate(
        """async () => {
            const entry = document.querySelector("script[src*='history/index']").src;
            const { LogText } = await import(new URL("log-text.js", entry));
            const box = document.body.appendChild(document.createElement("div"));
            box.hidden = true;
            const log = new LogText(box, document.createElement("output"));
            await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
            log.append("line\\n".repeat(5000));
            return box.querySelectorAll(".cm-line").length;
        }"""
    )
    assert 0 < drawn < 500


def test_the_trigger_dialog_shows_the_schedules_values_at_a_slot(page, server, name):
    params = [{"name": "city", "value": "Oslo"}, {"name": "shop", "value": "north"}]
    inherited = [{"name": each["name"], "inherited": True} for each in params]
    task = shell("load", "echo ${city} ${shop}", params=inherited)
    values = {"city": "Lima", "shop": "south"}
    schedule = {"kind": "daily", "at": "02:00", "values": values}
    server.apply(name, flow("sales", task, params=params, schedule=schedule))
    page.goto(f"/p/{name}/workflows/")
    page.get_by_role("button", name="Trigger").click()
    dialog = page.locator(".trigger-dialog")
    city, shop = (dialog.locator(f"[name='value.{each}']") for each in values)
    shop.fill("west")
    for plan_time, shown in ("2024-03-01 02:00", "Lima"), ("2024-03-01 03:00", "Oslo"):
        dialog.locator("[name=plan_time]").fill(plan_time)
        expect(city).to_have_value(shown)
    expect(shop).to_have_value("west")
