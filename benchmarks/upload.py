"""A CSV upload against DuckDB's own load. Run: python -m benchmarks.upload [--megabytes 1024]"""

import argparse
import http.client
import json
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import psutil

from apps.executors.uploads.options import PIECE_BYTES
from tests.server import Server
from tests.visitor import Browser

TARGET_RATIO = 1.5
ROW_BYTES = 104
ROWS = """
    select i as id, 'customer ' || hash(i) % 100000 as name, hash(i) % 10000000 / 100 as amount,
        date '2020-01-01' + (i % 1500)::int as day,
        timestamp '2020-01-01' + to_seconds(i * 7) as ts,
        i % 2 = 0 as paid, hash(i) % 500 as quantity, md5(i::varchar) as reference
    from range({count}) as numbers(i)
"""


class Sender:
    """The dialog's requests, on one connection."""

    def __init__(self, browser: Browser) -> None:
        self.connection = http.client.HTTPConnection(browser.host, timeout=3600)
        self.headers = {
            "Cookie": "; ".join(f"{name}={c.value}" for name, c in browser.cookies.items()),
            "X-CSRFToken": browser.cookies["dateloom_csrf"].value,
        }

    def post(self, step: str, body: bytes | dict[str, Any]) -> Any:
        data = body if isinstance(body, bytes) else json.dumps(body)
        self.connection.request("POST", f"/p/bench/upload/{step}", data, self.headers)
        response = self.connection.getresponse()
        text = response.read().decode()
        assert response.status == 200, text
        return json.loads(text.splitlines()[-1])

    def send(self, path: Path, source: int) -> None:
        wanted = {"source": source, "name": path.name, "size": path.stat().st_size}
        self.headers["X-Upload"] = self.post("begin/", wanted)["ticket"]
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                self.post(f"piece/?offset={file.tell() - len(piece)}", piece)


def clocks() -> tuple[float, float]:
    """The time, and the CPU time of this process and the server's."""
    spent = time.process_time()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            spent += sum(process.cpu_times()[:2])
    return time.perf_counter(), spent


def peaks() -> list[str]:
    statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in psutil.Process().children(True))
    return [
        f"{int(kb) >> 10} MB" for text in statuses for kb in re.findall(r"VmHWM:\s*(\d+)", text)
    ]


def since(start: tuple[float, float]) -> tuple[float, float]:
    now = clocks()
    return now[0] - start[0], now[1] - start[1]


def measure(folder: Path, megabytes: int) -> dict[str, tuple[float, float]]:
    path, count = folder / "orders.csv", megabytes * 2**20 // ROW_BYTES
    duckdb.sql(ROWS.format(count=count)).to_csv(str(path))
    print(f"{path.stat().st_size / 2**20:,.0f} MB, {count:,} rows")
    times = {}
    with duckdb.connect(folder / "own.duckdb") as own:
        start = clocks()
        own.execute("create table orders as select * from read_csv(?)", [str(path)])
        times["DuckDB alone"] = since(start)

    server = Server(folder / "home").start()
    try:
        server.apply("bench")
        browser = Browser(server)
        source = re.findall(r'<option value="(\d+)"', browser.send("/p/bench/upload/"))[0]
        sender, choices = Sender(browser), {"destination": {"table": "orders"}}
        # The source's process starts on first use, which is no part of a load.
        sender.headers["X-Upload"] = sender.post(
            "begin/", {"source": int(source), "name": "a.csv", "size": 4}
        )["ticket"]
        sender.post("piece/?offset=0", b"a\n1\n")
        sender.post("load/", {"destination": {"table": "warm"}})

        first = clocks()
        sender.send(path, int(source))
        times["Sending"] = since(first)
        start = clocks()
        assert not sender.post("preview/", choices)["problems"]
        times["Preview"] = since(start)
        start = clocks()
        assert sender.post("load/", choices)["loaded"]["rows"] == count
        times["Loading"] = since(start)
        times["Together"] = since(first)
        print(f"Peak memory of the server's processes: {', '.join(peaks())}")
    finally:
        server.stop()
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder), parser.parse_args().megabytes)
    own, own_cpu = times["DuckDB alone"]
    for name, (seconds, cpu) in times.items():
        by_cpu = f"CPU {cpu:7.2f} s {cpu / own_cpu:5.2f}x"
        print(f"{name:13}{seconds:7.2f} s {seconds / own:5.2f}x   {by_cpu}")
    print(f"Target: loading within {TARGET_RATIO}x")
    return int(times["Loading"][0] > own * TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
