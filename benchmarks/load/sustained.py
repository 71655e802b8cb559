"""Shell instances a second for a long time, with memory: `python -m benchmarks.load.sustained`."""

import argparse
import sys

from benchmarks.install.opening import bare
from benchmarks.load.site import Feed, Stretch, attempts_begun, launch, memory_mib, stored_bytes

TARGET_RATE = 200
# Memory is flat if the last reading is within this of the second.
MOST_GROWTH = 1.1
READINGS = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="the target is for 600")
    parser.add_argument("--places", type=int, default=8, help="of each worker")
    parser.add_argument("--workers", type=int, default=1, help="more than one needs REDIS_URL")
    options = parser.parse_args()
    with bare() as server:
        launch(server, options.places, options.workers)
        feed = Feed(server, "echo ${bizdate}", options.places * options.workers)
        empty, stretches, memory = stored_bytes(), [], []
        print(f"after s  {Stretch.HEADING}  memory MiB")
        for number in range(1, READINGS + 1):
            stretches.append(feed.keep_up(options.seconds / READINGS))
            memory.append(memory_mib(server))
            print(
                f"{options.seconds * number / READINGS:7.0f}  {stretches[-1]}{memory[-1]:12.0f}",
                flush=True,
            )
        feed.finish()
        each = (stored_bytes() - empty) / attempts_begun()
    rate = sum(s.instances for s in stretches) / sum(s.seconds for s in stretches)
    print(f"{rate:.0f} instances a second; the target is {TARGET_RATE}.")
    print(f"Memory went from {memory[1]:.0f} to {memory[-1]:.0f} MiB.")
    print(f"An instance stores {each:,.0f} bytes, with its attempt, log, slot and indexes.")
    return int(rate < TARGET_RATE or memory[-1] > memory[1] * MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
