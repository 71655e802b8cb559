import select
from collections.abc import Sequence

LONGEST_WAIT_SECONDS = 3600


def readable(descriptors: list[int], seconds: float, *, writing: Sequence[int] = ()) -> set[int]:
    """Wait for input, a hang-up, or room in one of `writing`."""
    # Unlike select, poll takes descriptors of any number.
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    for descriptor in writing:
        poller.register(descriptor, select.POLLOUT)
    milliseconds = 1000 * min(max(seconds, 0), LONGEST_WAIT_SECONDS)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}
