"""Results go to standard output, and remarks to standard error."""

import re
import sys
from typing import TextIO

# Every control character but tab, line feed and the start of a colour.
STEERING = re.compile(r"(?!\x1b\[[0-9;]*m)[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _write(stream: TextIO, text: str) -> None:
    # A log or a name must not steer the terminal.
    stream.write(STEERING.sub("", text) if stream.isatty() else text)
    stream.flush()


def show(text: str, end: str = "\n") -> None:
    _write(sys.stdout, text + end)


def remark(text: str) -> None:
    _write(sys.stderr, f"{text}\n")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: list[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
