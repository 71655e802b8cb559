"""A Gantt chart's time axis. Long idle times are cut out, so a repair hours later shows."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

# Seconds since the epoch.
Span = tuple[float, float]

SHORTEST_CUT = 10
SHORTEST_AXIS = 0.01
MOST_CUTS = 6
CUT_PERCENT = 4
MOST_TICKS = 8
STEPS = (
    *(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)),
)
DAY = 86_400


class Axis:
    def __init__(self, spans: Iterable[Span]) -> None:
        busy = _merged(spans)
        worked = sum(end - start for start, end in busy)
        idle = [(before[1], after[0]) for before, after in pairwise(busy)]
        idle = [(start, end) for start, end in idle if end - start > max(worked, SHORTEST_CUT)]
        self._cuts = sorted(sorted(idle, key=lambda span: span[0] - span[1])[:MOST_CUTS])
        self._starts = [busy[0][0], *(end for _, end in self._cuts)]
        self._ends = [*(start for start, _ in self._cuts), busy[-1][1]]
        lengths = [end - start for start, end in zip(self._starts, self._ends, strict=True)]
        self._seconds = max(sum(lengths), SHORTEST_AXIS)
        self._scale = (100 - CUT_PERCENT * len(self._cuts)) / self._seconds
        self._offsets = [0.0]
        for length in lengths[:-1]:
            self._offsets.append(self._offsets[-1] + length * self._scale + CUT_PERCENT)

    def percent(self, moment: float) -> float:
        stretch = bisect_right(self._starts, moment) - 1
        return self._offsets[stretch] + (moment - self._starts[stretch]) * self._scale

    def cuts(self) -> list[tuple[float, float]]:
        """Where each begins, and the seconds that it stands for."""
        return [(self.percent(start), end - start) for start, end in self._cuts]

    def ticks(self, zone: str) -> Iterator[tuple[float, str]]:
        """Round times on the zone's clock, each with its place."""
        least = self._seconds / MOST_TICKS
        step = next((step for step in STEPS if step >= least), math.ceil(least / DAY) * DAY)
        pattern = "%H:%M:%S.%f" if step < 1 else "%H:%M:%S" if step < 60 else "%H:%M"
        if self._ends[-1] - self._starts[0] > DAY / 2:
            pattern = f"%m-%d {pattern}"
        clock = ZoneInfo(zone)
        for start, end in zip(self._starts, self._ends, strict=True):
            offset = datetime.fromtimestamp(start, clock).utcoffset()
            shift = offset.total_seconds() if offset else 0
            first, last = math.ceil((start + shift) / step), math.floor((end + shift) / step)
            for count in range(first, last + 1):
                moment = min(max(count * step - shift, start), end)
                label = datetime.fromtimestamp(round(moment, 2), clock).strftime(pattern)
                yield self.percent(moment), label[:-4] if step < 1 else label


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
