"""Times every command's --help: `python -m benchmarks.commands [--repeat N]`."""

import argparse
import subprocess
import time
from statistics import median

from apps.api.terminal.options import DESCRIPTIONS
from tests.server import MANAGE


def milliseconds(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([*MANAGE, *arguments], check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5)
    repeat = parser.parse_args().repeat
    for arguments in [["--help"], *([command, "--help"] for command in DESCRIPTIONS)]:
        times = [milliseconds(*arguments) for _ in range(repeat)]
        print(f"{' '.join(arguments):24}{median(times):5.0f} ms, at most {max(times):.0f}")


if __name__ == "__main__":
    main()
