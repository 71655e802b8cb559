"""The lines of a script that changed, with a few round them."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, islice, zip_longest
from typing import Literal, NamedTuple

from django.utils.translation import gettext as _

CONTEXT = 3
MOST_SHOWN = 1_000
WIDEST = 2_000
# Matching is quadratic at worst, so a longer stretch shows as replaced whole.
MOST_MATCHED = 3_000
_WORDS = re.compile(r"\w+|.")


class Line(NamedTuple):
    mark: Literal["same", "added", "removed", "gap"]
    text: str = ""
    old: int | None = None
    new: int | None = None


def changed_lines(before: str, after: str) -> list[Line]:
    # The editor saves plain newlines, which would make every line of an imported script differ.
    old, new = (re.split(r"\r?\n", text) if text else [] for text in (before, after))
    if old == new:
        return []
    found = _lines(old, new)
    lines = [
        line._replace(text=f"{line.text[:WIDEST]}…") if len(line.text) > WIDEST else line
        for line in islice(found, MOST_SHOWN)
    ]
    if next(found, None):
        lines.append(
            Line(
                "gap",
                _("Only the first {most:,} lines of the difference show.").format(most=MOST_SHOWN),
            )
        )
    return lines


def _same_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def _same_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    head = _same_start(old, new)
    return head, _same_start(old[head:][::-1], new[head:][::-1])


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    head, tail = _same_ends(old, new)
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


class Cell(NamedTuple):
    """One side of a row. `differing` is the stretch that the other side has otherwise."""

    mark: str
    number: int | None
    head: str
    differing: str = ""
    tail: str = ""


def side_by_side(before: str, after: str) -> list[tuple[Cell | None, Cell | None]]:
    """Removed lines face the lines that were added in their place."""
    rows: list[tuple[Cell | None, Cell | None]] = []
    lines = changed_lines(before, after)
    for is_change, stretch in groupby(lines, lambda line: line.mark in ("added", "removed")):
        found = list(stretch)
        if is_change:
            old, new = [line for line in found if line.old], [line for line in found if line.new]
            rows += [(_cell(was, now), _cell(now, was)) for was, now in zip_longest(old, new)]
        else:
            rows += [(Cell(x.mark, x.old, x.text), Cell(x.mark, x.new, x.text)) for x in found]
    return rows


def _cell(line: Line | None, facing: Line | None) -> Cell | None:
    if line is None:
        return None
    words, others = _WORDS.findall(line.text), _WORDS.findall(facing.text if facing else "")
    head, tail = _same_ends(words, others)
    if not head and not tail:
        return Cell(line.mark, line.old or line.new, line.text)
    end = len(words) - tail
    pieces = ("".join(piece) for piece in (words[:head], words[head:end], words[end:]))
    return Cell(line.mark, line.old or line.new, *pieces)
