"""The IDE in Chromium: no typing is lost, and the editor, Run and the tree do their jobs."""

from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.server import eventually


@pytest.fixture
def studio(page, server, name):
    tasks = [
        {"name": "report", "kind": "sql", "script": "SELECT 1"},
        {"name": "load", "kind": "shell", "script": "echo started\nsleep 600"},
    ]
    server.apply(
        name,
        {"name": "sales", "tasks": tasks},
        {"name": "stock", "tasks": [{"name": "count", "kind": "noop"}]},
    )
    return Studio(page, name).open("report")


def save_elsewhere(studio, script):
    address = studio.page.url.replace("studio/?task=", "ide/task/") + "/script/"
    revision = studio.page.request.get(address).json()["revision"]
    token = next(c["value"] for c in studio.page.context.cookies() if c["name"] == "dateloom_csrf")
    body = {"script": script, "revision": revision}
    assert studio.page.request.post(address, data=body, headers={"X-CSRFToken": token}).ok


def test_a_conflict_offers_both_texts_and_loses_neither(studio, page):
    mine = studio.dialog.get_by_role("textbox", name="My text")
    rivals = []

    def let_a_rival_save_first(route):
        if rivals and route.request.method == "POST":
            save_elsewhere(studio, rivals.pop())
        route.continue_()

    page.route("**/script/", let_a_rival_save_first)

    def conflict(theirs, typed):
        rivals.append(theirs)
        studio.append(typed)
        page.keyboard.press("Control+s")
        expect(studio.dialog.get_by_role("textbox", name="Their text")).to_have_text(theirs)

    conflict("SELECT 2", "0")
    expect(mine).to_have_text("SELECT 10")
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    expect(studio.dialog.get_by_role("button", name="Take theirs")).to_be_focused()
    page.keyboard.press("Enter")
    studio.expect_saved()
    expect(studio.editor).to_have_text("SELECT 2")
    page.keyboard.press("Control+z")
    expect(studio.editor).to_have_text("SELECT 10")
    studio.expect_saved()

    conflict("SELECT 3", "0")
    page.keyboard.type(" + 3")
    studio.dialog.get_by_role("button", name="Save the merge").click()
    studio.expect_saved()
    assert studio.stored() == "SELECT 100 + 3"

    conflict("SELECT 4", "0")
    page.keyboard.press("Escape")
    page.reload()
    studio.dialog.get_by_role("button", name="Keep mine").click()
    studio.expect_saved()
    assert studio.stored() == "SELECT 100 + 30"
    page.keyboard.press("Control+z")
    expect(studio.editor).to_have_text("SELECT 4")


def test_typing_outlives_a_dropped_connection_and_a_closed_window(studio, page, name):
    page.context.set_offline(True)
    studio.append(" + 2")
    expect(studio.tab.get_by_role("alert")).to_contain_text("kept in this browser")
    page.context.set_offline(False)
    studio.expect_saved()
    assert studio.stored() == "SELECT 1 + 2"

    page.route("**/script/", lambda route: route.abort())
    studio.append(" + 3")
    expect(studio.status).to_have_text("Not saved: offline")
    page.close()
    reopened = Studio(page.context.new_page(), name)
    expect(reopened.editor).to_have_text("SELECT 1 + 2 + 3")
    reopened.expect_saved()
    assert reopened.stored() == "SELECT 1 + 2 + 3"


def test_a_save_whose_answer_is_lost_is_no_conflict(studio, page):
    page.route("**/script/", lambda route: (route.fetch(), route.abort()))
    studio.append("2")
    expect(studio.status).to_have_text("Not saved: offline")
    studio.append("3")
    page.unroute("**/script/")
    studio.expect_saved()
    assert studio.stored() == "SELECT 123"


def test_typing_outlives_an_expired_sign_in(studio, page, server):
    page.context.clear_cookies(name="dateloom_session")
    studio.append(" + 2")
    expect(studio.status).to_have_text("Not saved: signed out")
    with page.expect_popup() as opened:
        studio.tab.get_by_role("button", name="Sign in again").click()
    opened.value.get_by_label("Username").fill("admin")
    opened.value.get_by_label("Password").fill(server.password)
    opened.value.get_by_role("button", name="Sign in").click()
    studio.expect_saved()
    assert studio.stored() == "SELECT 1 + 2"


def test_tabs_cursor_and_undo_survive_a_move_and_a_reload(studio, page):
    studio.append("0")
    studio.open("load")
    studio.row("report").drag_to(studio.row("stock"))
    expect(page.get_by_role("treeitem")).to_have_text(["sales", "load", "stock", "count", "report"])
    page.reload()
    expect(studio.handle("load")).to_have_attribute("aria-selected", "true")
    studio.handle("report").click()
    expect(studio.editor).to_be_focused()
    expect(studio.tab.get_by_role("button", name="stock")).to_be_visible()
    page.keyboard.press("Control+z")
    page.keyboard.type("5")
    expect(studio.editor).to_have_text("SELECT 15")


def test_delete_by_keyboard_then_undo(studio, page):
    studio.append("0")
    page.get_by_label("Filter workflows and tasks").fill("SAL rep")
    expect(page.get_by_role("treeitem")).to_have_text(["sales", "report"])
    for key in ("ArrowDown", "ArrowDown", "Delete"):
        page.keyboard.press(key)
    expect(studio.handle("report")).to_have_count(0)
    expect(studio.row("report")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(studio.editor).to_have_text("SELECT 10")


def test_the_editor_completes_explains_fixes_and_travels(studio, page):
    studio.append(" /* 😀 ${no} */, ${sys_biz_da")
    page.get_by_role("option", name="sys_biz_day built-in").click()
    marked = studio.editor.locator(".placeholder")
    expect(marked).to_have_text(["${sys_biz_day}"])
    expect(page.get_by_role("button", name="1 warning")).to_be_visible()
    studio.expect_saved()

    def card_opens():
        # A mark that is redrawn under a resting pointer opens its card at the next move.
        page.mouse.move(0, 0)
        marked.hover()
        with suppress(PlaywrightTimeout):
            page.locator(".ide-card").wait_for(timeout=1_000)
            return True

    eventually(card_opens)
    expect(page.locator(".ide-card")).to_contain_text("built-in")
    page.locator(".cm-tooltip").get_by_role("button", name="Write '${sys_biz_day}'").click()
    studio.press("Time travel")
    page.get_by_role("button", name="Day after 29 February").click()
    rendered = page.get_by_role("textbox", name="Rendered script")
    expect(rendered.locator(".placeholder")).to_contain_text(["-02-29"])
    page.get_by_label("Plan time to travel to").fill("2024/1/1")
    studio.append(", '$[yyyy]'")
    expect(rendered).to_have_text("SELECT 1 /* 😀 ${no} */, '2023-12-31', '2024'")


def test_run_refuses_in_its_dialog_and_remembers_what_was_typed(studio, page):
    studio.append(", '${city}'")
    page.keyboard.press("Control+Enter")
    city = studio.dialog.get_by_role("combobox", name="city")
    expect(city).to_be_focused()
    page.keyboard.press("Enter")
    expect(city).to_have_attribute("aria-invalid", "true")
    expect(studio.dialog).to_contain_text("Line 1: city has no value")
    city.fill("Xi'an")
    page.keyboard.press("Control+Enter")
    expect(studio.output.get_by_role("grid")).to_contain_text("Xi'an")

    studio.press("Run")
    expect(city).to_have_value("Xi'an")
    studio.dialog.get_by_role("button", name="Reset", exact=True).click()
    expect(city).to_have_value("")
    page.keyboard.press("Escape")

    studio.editor.press("Control+Home")
    for _ in "SELECT 1":
        page.keyboard.press("Shift+ArrowRight")
    studio.press("Run selection")
    expect(studio.dialog).to_contain_text("Only the selected text runs: line 1.")
    expect(city).to_have_count(0)


def test_the_log_streams_and_stop_works(studio, page):
    studio.open("load").press("Run")
    studio.dialog.get_by_role("button", name="Run").click()
    expect(studio.output.get_by_role("tabpanel", name="Log")).to_contain_text("started")
    page.reload()
    studio.output.get_by_role("button", name="Stop").click()
    expect(studio.output.locator(".state")).to_have_text("Stopped")


def test_a_workflow_opens_and_runs_by_keyboard(studio, page):
    page.get_by_label("Filter workflows and tasks").fill("stock")
    page.keyboard.press("Enter")
    expect(studio.tab.locator("graph-view :focus")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(studio.dialog.get_by_role("heading", name="Run stock")).to_be_visible()


def test_an_enter_that_beats_the_run_dialog_leaves_the_selection_alone(studio, page):
    page.route("**/run-dialog/", lambda route: None)
    studio.editor.press("Control+End")
    for key in ("Shift+ArrowLeft", "Control+Enter", "Enter"):
        page.keyboard.press(key)
    expect(studio.editor).to_have_text("SELECT 1")
    page.keyboard.type("2\n")
    expect(studio.editor.locator(".cm-line")).to_have_text(["SELECT 2", ""])
    page.unroute_all(behavior="ignoreErrors")


def test_escape_then_tab_leaves_the_editor_even_while_it_completes(studio, page):
    studio.append(" ${biz")
    expect(page.get_by_role("option", name="bizdate")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(studio.editor).not_to_be_focused()
