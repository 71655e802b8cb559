"""The main job, all through the pages: write, Run, schedule, Submit, and read the history."""

import re
from datetime import date, timedelta

from playwright.sync_api import expect

from tests.browser.ide import Studio

SCRIPTS = {
    "SQL": "SELECT '${city}', '${time}', '${lastDay}'",
    "Python": "print('${city}', '${time}', '${lastDay}')",
    "Shell": "echo '${city}' '${time}' '${lastDay}'",
}
VALUES = {
    "city": "Shanghai",
    "time": "$[yyyy-MM-dd HH:mm:ss]",
    "lastDay": "add_days('yyyy-MM-dd', -1)",
}
RESULTS = ["Shanghai", "2023-09-20 18:00:00", "2023-09-19"]
A_MINUTE_AND_MORE = 100_000


def write_and_run(studio, kind):
    studio.create(kind, kind)
    studio.page.keyboard.type(SCRIPTS[kind])
    expect(studio.editor).to_have_text(SCRIPTS[kind])
    for name, value in VALUES.items():
        studio.tab.get_by_label(f"Value of {name}", exact=True).fill(value)
    studio.press("Run")
    studio.dialog.get_by_label("Plan time", exact=True).fill("2023-09-20 18:00")
    studio.page.keyboard.press("Enter")
    expect(studio.output.locator(".state")).to_have_text("Succeeded")
    if kind == "SQL":
        expect(studio.output.get_by_role("gridcell")).to_contain_text(RESULTS)
    else:
        expect(studio.output.get_by_role("tabpanel", name="Log")).to_contain_text(" ".join(RESULTS))


def schedule_and_submit(studio):
    studio.tab.get_by_role("tab", name="Schedule").click()
    studio.tab.get_by_label("Repeat", exact=True).select_option("Cron")
    studio.tab.get_by_label("Cron expression").fill("* * * * *")
    studio.press("Submit")
    studio.dialog.get_by_role("button", name="Submit").click()
    expect(studio.tab.locator(".toolbar")).to_contain_text("In production")
    studio.page.keyboard.press("Escape")


def read_history(studio, kind):
    page = studio.page
    page.get_by_role("navigation", name="Project").get_by_role("link", name="Runs").click()
    runs = page.get_by_role("row").filter(has_text=kind).filter(has_text="Scheduled")
    run = runs.filter(has_text="Succeeded").last
    run.wait_for(timeout=A_MINUTE_AND_MORE)
    minute = re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", run.inner_text())[0]
    run.get_by_role("link").first.click()
    page.locator("main a[href*='/instances/']").first.click()
    last_day = date.fromisoformat(minute[:10]) - timedelta(days=1)
    for name, value in zip(VALUES, ["Shanghai", f"{minute}:00", str(last_day)], strict=True):
        page.get_by_role("row").get_by_role("button", name=name, exact=True).click()
        story = page.get_by_role("article", name=f"The story of {name}")
        for fact in (value, VALUES[name], "Task", "set by admin"):
            expect(story).to_contain_text(fact)
    return minute


def test_a_script_is_written_run_scheduled_and_explained(page, name):
    studio = Studio(page, name)
    # All three are submitted first, so that they wait for the same minute.
    for kind in SCRIPTS:
        write_and_run(studio, kind)
        schedule_and_submit(studio)
    for kind in SCRIPTS:
        minute = read_history(studio, kind)

    page.get_by_role("link", name="Open in editor").click()
    expect(studio.dialog.get_by_label("Plan time", exact=True)).to_have_value(f"{minute}:00")
    expect(studio.dialog.get_by_role("combobox", name="time")).to_have_value(f"{minute}:00")
