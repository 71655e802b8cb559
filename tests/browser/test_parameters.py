import re

from playwright.sync_api import expect


def open_task(page, server, name, script, kind="sql", **fields):
    task = {"name": "job", "kind": kind, "script": script, **fields}
    server.apply(
        name, {"name": "daily", "tasks": [task]}, params=[{"name": "region", "value": "east"}]
    )
    page.goto(f"/p/{name}/parameters/")
    page.get_by_role("button", name="Usage and history").click()
    page.get_by_role("link", name="daily.job").click()
    expect(page.get_by_label("Value of region")).to_have_text("east")
    return page.get_by_role("textbox", name="Script")


def row(page, name):
    return page.get_by_role("form", name=f"Parameter {name}", exact=True)


def test_rows_follow_typing_and_run_takes_the_value_just_typed(page, server, name):
    editor = open_task(page, server, name, "select '${region}'")
    editor.fill("select '${city}', ${day}")
    expect(row(page, "region")).to_have_count(0)

    day = page.get_by_label("Value of day")
    day.press_sequentially("sys_biz")
    page.get_by_role("option", name="sys_biz_day").click()
    expect(day).to_have_value("sys_biz_day")
    row(page, "day").get_by_role("button", name="Write '${day}'").click()
    expect(editor).to_have_text("select '${city}', '${day}'")

    day.press("ArrowDown")
    expect(page.get_by_role("option", name="Last month's last day")).to_be_visible()
    day.press("Enter")
    expect(row(page, "day")).to_contain_text("minus 1 day, as yyyy-MM-dd")

    city = page.get_by_label("Value of city")
    city.press_sequentially("in ${reg")
    expect(page.get_by_role("option", name="region")).to_be_visible()
    city.press("Enter")
    expect(row(page, "city")).to_contain_text("in east")
    expect(city).to_be_focused()
    city.fill("Shanghai")
    city.press("Control+Enter")
    expect(page.get_by_role("dialog").get_by_label("city", exact=True)).to_have_value("Shanghai")


def test_a_slow_answer_leaves_later_typing_alone(page, server, name):
    own = [{"name": "city", "value": "a"}]
    open_task(page, server, name, "select '${region}', '${city}'", params=own)
    city, held = page.get_by_label("Value of city"), []
    address = re.compile("/parameters/tasks/")
    page.route(address, lambda route: route.continue_() if held else held.append(route))
    with page.expect_request(address):
        city.fill("Shang")
    city.press_sequentially("hai-$[yyyy]")
    held[0].continue_()
    expect(row(page, "city")).to_contain_text("Shanghai-2")
    expect(city).to_have_value("Shanghai-$[yyyy]")
    expect(city).to_be_focused()


def test_a_row_by_hand_is_renamed_encrypted_and_removed(page, server, name):
    open_task(page, server, name, "echo ${region}", kind="shell")
    table = page.locator("task-parameters")
    table.get_by_role("button", name="New").click()
    page.keyboard.type("tokn\n")
    expect(page.get_by_label("Value of tokn")).to_be_focused()
    page.get_by_label("Options of tokn").click()
    row(page, "tokn").get_by_label("Name").fill("token")
    page.keyboard.press("Enter")

    page.get_by_label("Options of token").click()
    encrypt, value = row(page, "token").get_by_label("Encrypt"), page.get_by_label("Value of token")
    encrypt.check()
    expect(value).to_have_attribute("type", "password")
    value.fill("hunter22")
    value.blur()
    expect(value).to_have_attribute("placeholder", re.compile("Stored"))
    expect(value).to_have_value("")
    encrypt.uncheck()
    expect(row(page, "token")).to_contain_text("No value yet")
    row(page, "token").get_by_role("button", name="Remove").click()
    expect(row(page, "token")).to_have_count(0)


def test_a_global_is_reviewed_before_it_is_saved(page, server, name):
    task = {"name": "job", "kind": "shell", "script": "echo ${region}"}
    server.apply(
        name, {"name": "daily", "tasks": [task]}, params=[{"name": "region", "value": "east"}]
    )
    page.goto(f"/p/{name}/parameters/")
    value = page.get_by_label("Value of region")
    value.fill("south")
    page.get_by_role("button", name="Discard").click()
    expect(value).to_have_value("east")
    value.fill("west")
    page.get_by_role("button", name="Review change").click()
    expect(page.get_by_role("row", name="daily.job east west")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved region.")).to_be_visible()

    page.get_by_role("button", name="New").click()
    page.keyboard.type("key\n")
    page.get_by_label("Options of key").click()
    row(page, "key").get_by_label("Encrypt").check()
    row(page, "key").locator("[type=password]").fill("hunter22")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="All workflows").click()
    page.get_by_label("Only those that I choose").check()
    page.get_by_role("dialog").get_by_label("daily").check()
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="1 workflow")).to_be_visible()
    expect(page.get_by_label("Value of key")).to_have_value("")

    page.reload()
    expect(value).to_have_value("west")
