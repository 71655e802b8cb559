"""How fast the IDE runs and completes, in Chromium. Run: python -m benchmarks.ide [TABLES]"""

import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.server import Server

RUN_TARGET_MS = 200
COMPLETION_TARGET_MS = 50
TRIES = 9
COLUMNS = 20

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


def prepare(server: Server, tables: int) -> None:
    columns = ", ".join(f"column_{n} integer" for n in range(COLUMNS))
    script = "".join(f"create table table_{n} ({columns});\n" for n in range(tables))
    tasks = {"job": "select 1", "tables": script}
    workflows = [
        {"name": f"{name}_flow", "tasks": [{"name": name, "kind": "sql", "script": text}]}
        for name, text in tasks.items()
    ]
    server.apply("bench", *workflows)
    assert server.wait(server.trigger("bench", "tables_flow"), seconds=900)["state"] == "succeeded"


def measure(page: Page, server: Server) -> bool:
    page.goto(f"{server.url.rstrip('/')}/sign-in/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(server.password)
    page.get_by_role("button", name="Sign in").click()
    page.goto(f"{server.url.rstrip('/')}/p/bench/studio/")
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
    met = True
    for label, target, once in cases:
        times = [once() for _ in range(TRIES)]
        median = statistics.median(times)
        print(f"{label:22}{median:6.0f} ms   best {min(times):.0f}, target {target}")
        met &= median <= target
    return met


def main(tables: int = 5_000) -> int:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder) / "home")
        try:
            prepare(server.start(), tables)
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            print(f"With {tables:,} tables of {COLUMNS} columns")
            return 0 if measure(page, server) else 1
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
