"""How a command ends."""

from enum import IntEnum


class Exit(IntEnum):
    SUCCEEDED = 0
    FAILED = 1
    REFUSED = 2
    STOPPED = 3
    NOT_RUNNING = 4
    TIMED_OUT = 5
    AWAITS_APPROVAL = 6
    INTERRUPTED = 130


class NotRunning(Exception):
    """Dateloom cannot be reached, or cannot do the work now."""
