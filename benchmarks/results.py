"""Scrolling a large result, and exporting larger ones. Run: python -m benchmarks.results"""

import argparse
import http.client
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Page, sync_playwright

from tests.browser.chromium import launch_chromium, sign_in
from tests.browser.ide import Studio
from tests.server import Server

QUERY = """select i as id, 'customer ' || i % 9973 as customer, (i % 100000 / 100)::decimal(12, 2)
  as amount, date '2024-01-01' + (i % 366)::int as day, md5(i::text) as code from range({}) t(i)"""
# The milliseconds between frames, with the rows moving by `step` pixels in each.
SCROLL = """async (box, step) => {
  const times = [];
  for (let frame = 0; frame <= 120; frame++) {
    box.scrollTop = frame * step;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def run(page: Page, task: str) -> str:
    """Run a task in the IDE, and return the address that exports its result."""
    studio = Studio(page, "bench").open(task)
    start = time.perf_counter()
    studio.press("Run")
    studio.dialog.get_by_role("button", name="Run").click()
    studio.output.get_by_role("gridcell").first.wait_for()
    print(f"{task}: from Run to rows in {time.perf_counter() - start:.2f} s")
    return f"{studio.output.locator('[data-src]').last.get_attribute('data-src')}export/"


def scroll(page: Page) -> None:
    grid = page.get_by_role("grid", name="Rows")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(float(each["value"]) for each in metrics if each["name"] == "TaskDuration")

    for label, step in (("wheel", 80), ("dragged scrollbar", 20_000)):
        before = busy()
        frames = sorted(grid.evaluate(SCROLL, step))
        print(
            f"  {label}: frames take {statistics.median(frames):.1f} ms at the median, "
            f"{frames[int(0.95 * len(frames))]:.1f} ms at p95, and "
            f"{1000 * (busy() - before) / len(frames):.1f} ms of the page's CPU time"
        )


def export(page: Page, server: Server, address: str, suffix: str, pause: float = 0) -> None:
    """`pause` stalls the reader after its first bytes, as a slow network would."""
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    headers = {
        "Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
        "X-CSRFToken": cookies["dateloom_csrf"],
        "Content-Type": "application/x-www-form-urlencoded",
    }
    web = psutil.Process(server.processes[0].pid)
    processes = [web, *web.children(recursive=True)]
    for process in processes:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Restarts the peak.
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=3600)
    start, size = time.perf_counter(), 0
    connection.request("POST", address, f"full={suffix}", headers)
    response = connection.getresponse()
    assert response.status == 200, response.read()
    time.sleep(pause)
    while piece := response.read(1 << 20):
        size += len(piece)
    seconds = time.perf_counter() - start
    own, *others = map(peak_megabytes, processes)
    print(
        f"  {suffix}{', stalled' * bool(pause)}: {size / 1e6:,.0f} MB in {seconds:.1f} s; "
        f"peak memory {own} MB in the server, {max(others)} MB in the gateway"
    )


def peak_megabytes(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def measure(page: Page, server: Server, sizes: list[int], excel_rows: int) -> None:
    page.set_default_timeout(120_000)
    sign_in(page, server.url, server.password)
    run(page, "rows_100000")
    scroll(page)
    for size in sizes:
        address = run(page, f"rows_{size}")
        for suffix in ("csv", "parquet", *["xlsx"] * (size <= excel_rows)):
            export(page, server, address, suffix)
        export(page, server, address, "csv", pause=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--excel-rows", type=int, default=1_000_000, help="the most for Excel")
    options = parser.parse_args()
    tasks = [
        {"name": f"rows_{size}", "kind": "sql", "script": QUERY.format(size)}
        for size in {100_000, *options.rows}
    ]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder) / "home").start()
        try:
            server.apply("bench", {"name": "results", "tasks": tasks})
            browser = launch_chromium(playwright)
            page = browser.new_page(base_url=server.url, viewport={"width": 1366, "height": 820})
            measure(page, server, options.rows, options.excel_rows)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
