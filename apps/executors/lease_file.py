"""A worker's deadline, on the host's monotonic clock, in a file that its helpers read."""

import os
import struct
import time

DEADLINE = struct.Struct("d")


def write_deadline(descriptor: int, deadline: float) -> None:
    os.pwrite(descriptor, DEADLINE.pack(deadline), 0)


def seconds_left(descriptor: int) -> float:
    deadline: float = DEADLINE.unpack(os.pread(descriptor, DEADLINE.size, 0))[0]
    return deadline - time.monotonic()
