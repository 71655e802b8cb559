"""Bars what Landlock does not cover: changing another process's limits, or one's own mark.

Any process may lower the limits of its account's other processes, which can end them.
"""

import os
import struct
from functools import cache
from typing import NamedTuple

from apps.executors.process_tree import RLIMIT_LOCKS

LOAD, AND, JUMP_IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
ALLOW, REFUSE = 0x7FFF0000, 0x00050001
# Offsets in the kernel's description of a call. Each argument is two words, the low one first.
NUMBER, ARCHITECTURE, FIRST, SECOND, THIRD = 0, 4, 16, 24, 32
WITHOUT_X32 = 0x3FFFFFFF


class Calls(NamedTuple):
    architecture: int
    seccomp: int
    prlimit: int
    setrlimit: int


# A machine's own numbers, then those of its 32-bit programs.
MACHINES = {
    "x86_64": (Calls(0xC000003E, 317, 302, 160), Calls(0x40000003, 354, 340, 75)),
    "aarch64": (Calls(0xC00000B7, 277, 261, 164), Calls(0x40000028, 383, 369, 75)),
}


@cache
def call_and_filter() -> tuple[int, bytes] | None:
    """The number of the call that installs a filter, and the filter. None on other machines."""
    tables = MACHINES.get(os.uname().machine)
    if not tables or struct.calcsize("P") != 8:
        return None
    steps = [step for calls in tables for step in _steps(calls)] + [(RETURN, 0, 0, ALLOW)]
    return tables[0].seccomp, b"".join(struct.pack("=HBBI", *step) for step in steps)


def _steps(calls: Calls) -> list[tuple[int, int, int, int]]:
    """Each is an operation, how many steps to skip if true and if false, and an operand."""
    return [
        (LOAD, 0, 0, ARCHITECTURE),
        (JUMP_IF_EQUAL, 0, 16, calls.architecture),
        (LOAD, 0, 0, NUMBER),
        (AND, 0, 0, WITHOUT_X32),
        (JUMP_IF_EQUAL, 0, 2, calls.setrlimit),
        (LOAD, 0, 0, FIRST),
        (JUMP_IF_EQUAL, 9, 10, RLIMIT_LOCKS),
        (JUMP_IF_EQUAL, 0, 9, calls.prlimit),
        # With no new limit, it only reads.
        (LOAD, 0, 0, THIRD),
        (JUMP_IF_EQUAL, 0, 2, 0),
        (LOAD, 0, 0, THIRD + 4),
        (JUMP_IF_EQUAL, 5, 0, 0),
        # Process 0 is the caller.
        (LOAD, 0, 0, FIRST),
        (JUMP_IF_EQUAL, 0, 2, 0),
        (LOAD, 0, 0, SECOND),
        (JUMP_IF_EQUAL, 0, 1, RLIMIT_LOCKS),
        (RETURN, 0, 0, REFUSE),
        (RETURN, 0, 0, ALLOW),
    ]
