import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.engine import flow, shell

# The calendar opens on the latest months, so these days are always on it, and due.
DAYS = [datetime.now(UTC).date() - timedelta(days=back) for back in (12, 11, 10)]


def day(page, when):
    return page.locator(f'.slot-day[data-business="{when}"]')


def open_calendar(server, name, page, script):
    tasks = shell("pull"), shell("load", script, after=["pull"])
    server.apply(name, flow("sales", *tasks, schedule="0 2 * * *"))
    page.goto(f"/p/{name}/workflows/")
    page.get_by_role("link", name="Calendar of sales").click()
    page.wait_for_load_state()


def test_dragged_dates_are_backfilled_and_a_failed_cell_is_rerun(server, name, page, tmp_path):
    repaired = tmp_path / "repaired"
    script = f"echo no table; test ${{bizdate}} != {DAYS[1]:%Y%m%d} -o -e '{repaired}'"
    open_calendar(server, name, page, script)
    day(page, DAYS[0]).hover()
    page.mouse.down()
    day(page, DAYS[2]).hover()
    expect(page.locator(".slot-day[data-picked]")).to_have_count(3)
    page.mouse.up()

    expect(page.get_by_role("region", name="Preview")).to_contain_text(f"{DAYS[0]} to {DAYS[2]}")
    page.get_by_role("button", name="Start 6 instances").click()
    expect(page.get_by_text(f"Held at {DAYS[1]}")).to_be_visible()
    heat_map, panel = page.locator(".heat-map"), page.locator(".side-panel")
    expect(heat_map.locator(".unmade")).to_have_count(2)
    page.locator("a.failure").click()
    panel.get_by_role("button", name="Close").click()
    heat_map.get_by_role("link", name="Failed").click()
    expect(panel).to_contain_text("no table")

    repaired.touch()
    panel.get_by_role("button", name="Rerun").click()
    page.get_by_role("dialog").get_by_role("button", name="Rerun 1 instance").click()
    expect(heat_map.get_by_role("link", name="Succeeded")).to_have_count(6)
    expect(page.get_by_text("6 of 6 succeeded")).to_be_visible()

    page.get_by_role("link", name="Graph").click()
    expect(page.locator('.graph-node[data-state="succeeded"]')).to_have_count(2)
    page.get_by_role("link", name="Calendar").click()
    expect(page.locator('button.slot-day[data-state="succeeded"]')).to_have_count(3)


def test_the_calendar_is_used_by_keyboard(server, name, page):
    open_calendar(server, name, page, "true")
    day(page, DAYS[2]).press("Enter")
    expect(page.locator(".side-panel")).to_contain_text("Backfill this day")
    page.keyboard.press("Escape")
    expect(day(page, DAYS[2])).to_be_focused()
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(f"from={DAYS[0]}&to={DAYS[2]}"))
