"""How smooth the canvas is at 500 tasks. Run: python -m benchmarks.canvas"""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

from tests.browser.chromium import launch_chromium, sign_in
from tests.server import Server

TASKS = 500
GANTT_TASKS = 2_000
# For each shape, the parents of task n.
SHAPES: dict[str, Callable[[int], set[int]]] = {
    "chain": lambda n: {n - 1},
    "fan": lambda n: set(range(1, n)) if n == TASKS - 1 else {0},
    "random": lambda n: {random.randrange(n) for _ in range(2)},
}
# The milliseconds between frames while the graph is dragged.
PAN = """async () => {
  const frame = document.querySelector(".graph-frame");
  const send = (type, at) =>
    frame.dispatchEvent(new PointerEvent(type, {bubbles: true, clientX: 600, clientY: 600 - at}));
  const times = [];
  send("pointerdown", 0);
  for (let step = 0; step <= 60; step++) {
    send("pointermove", step * 5);
    times.push(await new Promise(requestAnimationFrame));
  }
  send("pointerup", 300);
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def workflow(name: str, size: int, parents: Callable[[int], set[int]]) -> dict[str, object]:
    tasks = [
        {"name": f"t{n}", "kind": "noop", "after": [f"t{p}" for p in parents(n)] if n else []}
        for n in range(size)
    ]
    return {"name": name, "tasks": tasks}


def until_drawn(page: Page, act: Callable[[], object], selector: str) -> float:
    start = time.perf_counter()
    act()
    page.evaluate(
        """async (selector) => {
          while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
          await new Promise(requestAnimationFrame);
        }""",
        selector,
    )
    return (time.perf_counter() - start) * 1000


def measure(page: Page, shape: str) -> None:
    page.goto(f"/p/{shape}/studio/")
    row = page.get_by_role("treeitem", name=shape, exact=True)
    row.wait_for()
    opening = until_drawn(page, row.click, ".graph-node")
    frames = page.evaluate(PAN)
    page.get_by_label("Find in the graph").focus()
    page.keyboard.type("t200\ne/t400\n")
    drawn = '.graph-edge[data-name="t200 → t400"]'
    edge = until_drawn(page, lambda: page.keyboard.press("Enter"), drawn)
    print(
        f"{shape:>6}: opens in {opening:.0f} ms, adds an edge in {edge:.0f} ms, pans at "
        f"{statistics.median(frames):.0f} ms a frame (worst {max(frames):.0f})"
    )


def measure_run(page: Page, server: Any) -> None:
    server.apply("large", workflow("large", GANTT_TASKS, SHAPES["random"]))
    run_id = server.trigger("large", "large")
    server.wait(run_id, seconds=300, every=0.5)
    for tab, drawn in (("gantt", ".gantt-row"), ("graph", ".graph-node[data-state]")):
        address = f"/p/large/runs/{run_id}/?tab={tab}"
        opening = until_drawn(page, partial(page.goto, address), drawn)
        print(f"{tab:>6}: a run of {GANTT_TASKS:,} instances opens in {opening:.0f} ms")


def main() -> None:
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder) / "home")
        try:
            server.start()
            browser = launch_chromium(playwright)
            page = browser.new_page(base_url=server.url, viewport={"width": 1366, "height": 820})
            sign_in(page, server.url, server.password)
            for shape, parents in SHAPES.items():
                server.apply(shape, workflow(shape, TASKS, parents))
                measure(page, shape)
            measure_run(page, server)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
