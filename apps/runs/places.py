"""How many instances a worker runs at once, and of what sort."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from apps.runs.creation import ALL_BUT_BACKFILL_RANKS, PROMPT_RANKS

# Looking for a backfill before every claim would cost each quick task one more query.
BACKFILL_LOOK_SECONDS = 0.1


class Place(Enum):
    ORDINARY = None
    # One place more, kept for what must start promptly.
    SPARE = PROMPT_RANKS
    # Makes up to other work for an ordinary place that a backfill has, for up to half of them.
    LENT = ALL_BUT_BACKFILL_RANKS

    @property
    def ranks(self) -> range | None:
        ranks: range | None = self.value
        return ranks


class Places:
    def __init__(self, capacity: int) -> None:
        self._changed = threading.Condition()
        self._capacity, self._most_lent = capacity, (capacity + 1) // 2
        self._taken: Counter[Place] = Counter()
        self._look_again: set[Place] = set()
        self._refused: set[Place] = set()
        self._backfilling = 0
        self._no_backfill_until = 0.0
        self._sharing = threading.Lock()
        self.most = capacity + 1 + self._most_lent

    def _size(self, place: Place) -> int:
        if place is Place.LENT:
            return min(self._backfilling, self._most_lent)
        return self._capacity if place is Place.ORDINARY else 1

    def take(self, place: Place) -> bool:
        with self._changed:
            if self._taken[place] >= self._size(place):
                # A holder that has just found nothing must not leave without seeing this work.
                self._look_again.add(place)
                self._refused.add(place)
                return False
            self._taken[place] += 1
            return True

    def was_refused(self, place: Place) -> bool:
        """Whether work has asked for such a place in vain since this was last asked."""
        with self._changed:
            refused = place in self._refused
            self._refused.discard(place)
            return refused

    def may_keep(self, place: Place) -> bool:
        return self._taken[place] <= self._size(place)

    def leave(self, place: Place, *, unless_needed: bool) -> bool:
        with self._changed:
            if unless_needed and place in self._look_again:
                self._look_again.remove(place)
                return False
            self._taken[place] -= 1
            self._changed.notify_all()
            return True

    @contextmanager
    def share(self, place: Place) -> Iterator[bool]:
        """Whether this claim is to prefer a backfill: they are owed one place, whatever waits."""
        unserved = place is Place.ORDINARY and not self._backfilling
        may_wait = time.monotonic() >= self._no_backfill_until
        is_owed = unserved and may_wait and self._sharing.acquire(blocking=False)
        try:
            yield is_owed
        finally:
            if is_owed:
                self._sharing.release()

    def found_no_backfill(self) -> None:
        self._no_backfill_until = time.monotonic() + BACKFILL_LOOK_SECONDS

    @contextmanager
    def backfilling(self) -> Iterator[None]:
        with self._changed:
            self._backfilling += 1
        try:
            yield
        finally:
            with self._changed:
                self._backfilling -= 1

    def wait_until_empty(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not any(self._taken.values()), seconds)
