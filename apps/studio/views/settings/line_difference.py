"""The lines of a script that changed, with a few round them."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Literal, NamedTuple

CONTEXT = 3
MOST_SHOWN = 1_000
WIDEST = 2_000
# Matching is quadratic at worst, so a longer stretch shows as replaced whole.
MOST_MATCHED = 3_000


class Line(NamedTuple):
    mark: Literal["same", "added", "removed", "gap"]
    text: str = ""
    old: int | None = None
    new: int | None = None


def changed_lines(before: str, after: str) -> list[Line]:
    if before == after:
        return []
    found = _lines(before.split("\n") if before else [], after.split("\n") if after else [])
    lines = [
        line._replace(text=f"{line.text[:WIDEST]}…") if len(line.text) > WIDEST else line
        for line in islice(found, MOST_SHOWN)
    ]
    if next(found, None):
        lines.append(Line("gap", f"Only the first {MOST_SHOWN:,} lines of the difference show."))
    return lines


def _same_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    head = _same_start(old, new)
    tail = _same_start(old[head:][::-1], new[head:][::-1])
    start, cut = max(head - CONTEXT, 0), max(tail - CONTEXT, 0)
    old, new = old[start : len(old) - cut], new[start : len(new) - cut]
    if max(len(old), len(new)) > MOST_MATCHED:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [list(group) for group in SequenceMatcher(None, old, new).get_grouped_opcodes()]
    for index, group in enumerate(groups):
        if index:
            yield Line("gap", "⋯")
        for tag, old_from, old_to, new_from, new_to in group:
            for at in range(old_from, old_to):
                number = start + at + 1
                if tag == "equal":
                    yield Line("same", old[at], number, number - old_from + new_from)
                else:
                    yield Line("removed", old[at], old=number)
            if tag != "equal":
                yield from (
                    Line("added", new[at], new=start + at + 1) for at in range(new_from, new_to)
                )
