import select

LONGEST_WAIT_SECONDS = 3600


def readable(descriptors: list[int], seconds: float) -> set[int]:
    """Wait for input or a hang-up. Unlike select, poll takes descriptors of any number."""
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    milliseconds = 1000 * min(max(seconds, 0), LONGEST_WAIT_SECONDS)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}
