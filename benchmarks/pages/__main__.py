"""Times every page, fragment and API list on the large install, through a real server.

State is on SQLite, or in the database at DATABASE_URL. It exits with 1 if one is over the target.
"""

import argparse
import http.client
import re
import sys
import time
from math import ceil
from urllib.parse import urlsplit

from benchmarks.install.opening import add_home_option, opened
from tests.server import Server

TARGET_MS = 100
# One that is this slow in all is asked no more.
PATIENCE_MS = 3_000


class Visitor:
    def __init__(self, server: Server, username: str) -> None:
        from django.test import Client

        from apps.projects.models import User
        from apps.projects.tokens import issue_token

        user = User.objects.get(username=username)
        # The same requests in this process, where their queries can be seen.
        self.client = Client(SERVER_NAME="localhost", raise_request_exception=False)
        self.client.force_login(user)
        self.headers = {
            "Cookie": self.client.cookies.output(attrs=(), header="").strip(),
            "Authorization": f"Bearer {issue_token(user)}",
            "X-Requested-With": "benchmark",
        }
        self.connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)

    def get(self, path: str) -> tuple[float, int, int]:
        """Milliseconds, the status, and bytes."""
        began = time.perf_counter()
        self.connection.request("GET", path, headers=self.headers)
        response = self.connection.getresponse()
        size = len(response.read())
        return (time.perf_counter() - began) * 1000, response.status, size

    def queries(self, path: str) -> list[dict[str, str]]:
        """Those of a second request, when what is cached for good has been read."""
        from django.db import connection, reset_queries
        from django.test.utils import CaptureQueriesContext

        self.client.get(path, headers=self.headers)
        reset_queries()
        with CaptureQueriesContext(connection) as captured:
            self.client.get(path, headers=self.headers)
        return captured.captured_queries


def measure(visitor: Visitor, name: str, path: str, options: argparse.Namespace) -> bool:
    """Returns whether it is within the target. One that the user may not open counts as that."""
    first, status, size = visitor.get(path)
    times: list[float] = []
    while len(times) < options.repeat and sum(times) < PATIENCE_MS:
        times.append(visitor.get(path)[0])
    p95, queries = sorted(times)[ceil(len(times) * 0.95) - 1], visitor.queries(path)
    remark = "SLOW " * (p95 > TARGET_MS) + f"({status}) " * (status >= 400)
    figures = f"{p95:6.0f}{min(times):6.0f}{first:7.0f}{len(queries):9}{size / 1000:6.0f}"
    print(f"{figures}  {remark}{name}  {path}", flush=True)
    for query in queries if options.sql else ():
        print(f"{float(query['time']) * 1000:12.0f} ms  {query['sql']:.2000}")
    return p95 <= TARGET_MS and status < 500


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for NAME PATH")
    add_home_option(parser)
    parser.add_argument("--repeat", type=int, default=20, help="requests after the first")
    parser.add_argument("--user", default="admin", help="or developer, operator or viewer")
    parser.add_argument("--sql", action="store_true", help="print each query")
    options = parser.parse_args()
    with opened(options.home) as server:
        from benchmarks.pages.visits import visits

        chosen = [visit for visit in visits() if re.search(options.filter, " ".join(visit))]
        visitor = Visitor(server.start(), options.user)
        print("   p95  best  first  queries    kB  (times in ms)")
        missed = sum(not measure(visitor, name, path, options) for name, path in chosen)
    print(f"{len(chosen) - missed} of {len(chosen)} answer within {TARGET_MS} ms (p95).")
    return int(missed > 0)


sys.exit(main())
