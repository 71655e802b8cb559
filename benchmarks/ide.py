"""How fast the IDE loads, runs and completes, in Chromium. Run: python -m benchmarks.ide"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Page, ViewportSize, sync_playwright

from benchmarks.install import PROJECT
from benchmarks.install.opening import add_home_option, opened
from tests.browser.chromium import launch_chromium, sign_in
from tests.server import Server

LOAD_TARGET_MS = 1_000
RUN_TARGET_MS = 200
COMPLETION_TARGET_MS = 50
LOADS = 3
TRIES = 9
COLUMNS = 20
LAPTOP = ViewportSize(width=1366, height=820)
NETWORKS: dict[str, dict[str, Any]] = {
    "loopback": {},
    "40 ms and 20 Mbit/s": {
        "offline": False,
        "latency": 40,
        "downloadThroughput": 20e6 / 8,
        "uploadThroughput": 5e6 / 8,
    },
}

# To the end of the first frame in which the editor has the focus.
UNTIL_FOCUSED = """window.focused = new Promise((resolve, reject) => {
  const look = () => document.activeElement?.matches(".cm-content")
    ? setTimeout(() => resolve(performance.now()))
    : requestAnimationFrame(look);
  requestAnimationFrame(look);
  setTimeout(() => reject(new Error("The editor did not get the focus.")), 10_000);
});"""
# From the next such event to the end of the first frame that shows a new match of the selector.
STOPWATCH = """([type, selector]) => {
  const old = new Set(document.querySelectorAll(selector));
  window.measured = new Promise((resolve) => addEventListener(type, ({ timeStamp }) => {
    const look = () => [...document.querySelectorAll(selector)].some((node) => !old.has(node))
      ? setTimeout(() => resolve(performance.now() - timeStamp))
      : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""
CELL = ".ide-output [role=gridcell]"
OPTION = ".cm-tooltip-autocomplete [role=option]"


def timed(page: Page, event: str, selector: str, act: Callable[[], None]) -> float:
    # What the last step set going should not count against this one.
    page.wait_for_timeout(900)
    page.evaluate(STOPWATCH, [event, selector])
    act()
    return float(page.evaluate("measured"))


def run_statement(page: Page) -> float:
    return timed(page, "click", CELL, page.get_by_role("button", name="Run statement").click)


def run_from_dialog(page: Page) -> float:
    page.locator("[data-run]").click()
    button = page.get_by_role("dialog").get_by_role("button", name="Run", exact=True)
    return timed(page, "click", CELL, button.click)


def completion(page: Page, text: str) -> float:
    page.get_by_role("textbox", name="Script", exact=True).press("Control+a")
    page.keyboard.insert_text(text[:-1])
    return timed(page, "keydown", OPTION, lambda: page.keyboard.press(text[-1]))


def add_tables(server: Server, tables: int) -> None:
    columns = ", ".join(f"column_{n} integer" for n in range(COLUMNS))
    script = "".join(f"create table table_{n} ({columns});\n" for n in range(tables))
    tasks = {"job": "select 1", "tables": script}
    workflows = [
        {"name": f"{name}_flow", "tasks": [{"name": name, "kind": "sql", "script": text}]}
        for name, text in tasks.items()
    ]
    server.apply("bench", *workflows)
    assert server.wait(server.trigger("bench", "tables_flow"), seconds=900)["state"] == "succeeded"


def report(label: str, target: int, once: Callable[[], float], tries: int = TRIES) -> bool:
    times = [once() for _ in range(tries)]
    median = statistics.median(times)
    print(f"  {label:36}{median:6.0f} ms   best {min(times):.0f}, target {target}")
    return median <= target


def measure_writing(page: Page) -> bool:
    page.goto("/p/bench/studio/")
    page.get_by_role("treeitem", name="job", exact=True).click()
    page.get_by_role("tab", name="Catalog").click()
    page.get_by_role("treeitem", name="table_0", exact=True).wait_for()
    cases: list[tuple[str, int, Callable[[], float]]] = [
        ("Run statement", RUN_TARGET_MS, lambda: run_statement(page)),
        ("Run, from the dialog", RUN_TARGET_MS, lambda: run_from_dialog(page)),
        ("Complete a table", COMPLETION_TARGET_MS, lambda: completion(page, "select * from t")),
        (
            "Complete a column",
            COMPLETION_TARGET_MS,
            lambda: completion(page, "from table_7 a select a."),
        ),
    ]
    met = [report(*case) for case in cases]
    return all(met)


def cold_load(signed_in: BrowserContext, address: str, network: dict[str, Any]) -> float:
    """From the start of navigation, with an empty cache, until the editor takes typing."""
    assert signed_in.browser
    with signed_in.browser.new_context(viewport=LAPTOP) as context:
        context.add_cookies(signed_in.cookies())  # type: ignore[arg-type]
        page = context.new_page()
        page.add_init_script(UNTIL_FOCUSED)
        if network:
            session = context.new_cdp_session(page)
            session.send("Network.enable")
            session.send("Network.emulateNetworkConditions", network)
        page.goto(address, wait_until="commit")
        took = float(page.evaluate("focused"))
        page.keyboard.type("-- ")
        assert page.locator(".cm-line").first.inner_text().startswith("-- ")
        return took


def measure_loads(page: Page, project: str, task: str, label: str) -> bool:
    page.goto(f"/p/{project}/studio/")
    page.get_by_label("Filter workflows and tasks").fill(task)
    page.get_by_role("treeitem", name=task, exact=True).first.click()
    page.wait_for_url("**/?task=*")
    load = partial(cold_load, page.context, page.url)
    met = [
        report(f"{label}, {name}", LOAD_TARGET_MS, partial(load, network), LOADS)
        for name, network in NETWORKS.items()
    ]
    return all(met)


def signed_in(browser: Browser, server: Server) -> Page:
    page = browser.new_context(base_url=server.url, viewport=LAPTOP).new_page()
    sign_in(page, server.url, server.password)
    return page


def measure_demo(browser: Browser, tables: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home")
        try:
            page = signed_in(browser, server.start("--demo"))
            met = measure_loads(page, "demo", "best_sellers", "The demo")
            if tables:
                add_tables(server, tables)
                print(f"With {tables:,} tables of {COLUMNS} columns")
                met &= measure_writing(page)
            return met
        finally:
            server.stop()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_home_option(parser)
    parser.add_argument("--tables", type=int, default=5_000, help="0 times only the loads")
    options = parser.parse_args()
    with opened(options.home, "--instances=10000") as server:
        from apps.studio.models import Task

        tasks = Task.objects.filter(project__name=PROJECT, deleted_at=None)
        label, task = f"{tasks.count():,} tasks", tasks.filter(kind="sql").earliest("pk").name
        with sync_playwright() as playwright:
            browser = launch_chromium(playwright)
            print("A cold load, until the editor takes typing")
            met = measure_loads(signed_in(browser, server.start()), PROJECT, task, label)
            server.stop()
            return 0 if measure_demo(browser, options.tables) and met else 1


if __name__ == "__main__":
    sys.exit(main())
