"""Throughput against places and workers, when tasks only wait: `python -m benchmarks.load.workers`.

`full` is the share of what the places could do if starting and ending a task took no time.
"""

import argparse
from itertools import product

from benchmarks.install.opening import bare
from benchmarks.load.site import Feed, Stretch, launch, memory_mib


def connections() -> str:
    from django.db import connection

    if connection.vendor == "sqlite":
        return "-"
    with connection.cursor() as cursor:
        cursor.execute(
            "select count(*) - 1 from pg_stat_activity where datname = current_database()"
        )
        return str(cursor.fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for each combination")
    parser.add_argument("--sleep", type=float, default=0.5, help="the seconds that a task takes")
    parser.add_argument("--places", type=int, nargs="+", default=[8, 32, 64, 128])
    parser.add_argument("--workers", type=int, nargs="+", default=[1], help="needs REDIS_URL")
    options = parser.parse_args()
    with bare() as server:
        if options.workers != [1] and not server.environment["REDIS_URL"]:
            parser.error("Several workers need DATABASE_URL and REDIS_URL.")
        print(f"workers  places  {Stretch.HEADING}  full  memory MiB  connections")
        for workers, places in product(options.workers, options.places):
            launch(server, places, workers)
            feed = Feed(server, f"sleep {options.sleep}", places * workers)
            feed.keep_up(2 + options.sleep)
            stretch = feed.keep_up(options.seconds)
            full = stretch.rate * options.sleep / (places * workers)
            used = f"{memory_mib(server):12.0f}{connections():>13}"
            print(f"{workers:7}{places:8}  {stretch}{full:6.0%}{used}", flush=True)
            feed.stop()
            server.stop()


if __name__ == "__main__":
    main()
