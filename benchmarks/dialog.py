"""How fast the parameter table follows typing. Run: python -m benchmarks.dialog"""

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from apps.params.template import Language
from benchmarks.render import LINES
from tests.server import Server
from tests.visitor import Browser

TARGET_MS = 150
KEYSTROKES = 9


def digests(html: str) -> dict[str, str]:
    return dict(re.findall(r'data-name="(\w+)" data-digest="(\w+)"', html))


def measure(
    server: Server, browser: Browser, task_id: int, language: Language, lines: int
) -> float:
    """The median time from sending a script with one more placeholder to having its row."""
    plain, with_placeholder = LINES[language]
    script = "\n".join(
        (plain if n % 10 else with_placeholder).replace("N", f"{n:05}") for n in range(lines)
    )
    # Half of the rows inherit, as a task can store only 1,000.
    rows = [
        {"name": f"p{n:05}", "value": f"$[yyyy-MM-dd,-{n % 100}d]"} for n in range(0, lines, 10)
    ]
    task = {"name": "job", "kind": language, "script": script, "params": rows[::2]}
    server.apply(f"bench{task_id}", {"name": "job", "params": rows[1::2], "tasks": [task]})
    path = f"/p/bench{task_id}/parameters/tasks/{task_id}/"
    known = digests(browser.send(path))
    known |= digests("".join(json.loads(browser.send(path, "{}"))["rows"].values()))
    assert len(known) == len(rows)
    times = []
    for keystroke in range(KEYSTROKES):
        typed = with_placeholder.replace("N", f"_new{keystroke}")
        body = json.dumps({"script": f"{typed}\n{script}", "known": known})
        start = time.perf_counter()
        answer = json.loads(browser.send(path, body))
        times.append(time.perf_counter() - start)
        assert f"p_new{keystroke}" in answer["rows"]
        known |= digests("".join(answer["rows"].values()))
    return statistics.median(times) * 1000


def main() -> int:
    met = True
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home")
        try:
            browser = Browser(server.start())
            print(f"{'':8}{'2,000 lines':>12}{'20,000 lines':>14}")
            for index, language in enumerate(LINES):
                # On a new server, tasks are numbered from 1.
                usual = measure(server, browser, 2 * index + 1, language, 2000)
                large = measure(server, browser, 2 * index + 2, language, 20_000)
                print(f"{language:8}{usual:9.0f} ms{large:11.0f} ms   {large / usual:.1f}x")
                met &= usual <= TARGET_MS and large <= 10 * usual
        finally:
            server.stop()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
