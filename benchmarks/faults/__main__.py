"""Work under faults, judged by what the tasks leave behind. Run: python -m benchmarks.faults"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.faults.deployed import Deployed
from benchmarks.faults.embedded import Embedded
from benchmarks.faults.trial import run_trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lease", type=int, default=6, help="in seconds")
    parser.add_argument("--embedded", action="store_true", help="kill `start` and fill its disk")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        site = (Embedded if options.embedded else Deployed)(
            (options.keep or Path(temporary)).resolve(), options.lease
        )
        report = run_trial(site, options.instances, options.seed)
    for name, figure in report.figures.items():
        print(f"{name:40}{figure:>8,}")
    print("\n".join(report.violations[:50]) or "No promise was broken.")
    return int(bool(report.violations))


if __name__ == "__main__":
    sys.exit(main())
