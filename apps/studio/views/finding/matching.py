"""How typed words meet names and lines. It is Python's job, as databases disagree about case."""

import heapq
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Hit:
    icon: str
    title: str
    url: str
    detail: str = ""
    state: str = ""
    is_code: bool = False
    # What opens it without a page load, if the IDE is showing.
    event: str = ""
    arguments: dict[str, int | str] = field(default_factory=dict)


def fold(text: str) -> str:
    """Without case, and with the full-width letters of Chinese keyboards made plain."""
    return unicodedata.normalize("NFKC", text).casefold()


def best(words: Sequence[str], named: Iterable[tuple[str, str, T]], limit: int) -> list[T]:
    """Each entry is a folded name, a folded path that ends in it, and the thing so named."""
    entries = list(named)
    for word in words:
        entries = [entry for entry in entries if word in entry[1]]
    phrase = " ".join(words)

    def rank(entry: tuple[str, str, T]) -> tuple[bool, bool, bool, int, str]:
        name, path, _ = entry
        is_exact = phrase in (name, path)
        return not is_exact, not name.startswith(phrase), phrase not in name, len(name), path

    return [thing for _, _, thing in heapq.nsmallest(limit, entries, key=rank)]


def marked(text: str, words: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is part of a word that was looked for."""
    folded = [fold(letter) for letter in text]
    origins = [index for index, letters in enumerate(folded) for _ in letters]
    whole = "".join(folded)
    found: set[int] = set()
    for word in words:
        if (start := whole.find(word)) >= 0:
            found.update(origins[start : start + len(word)])
    runs = groupby(enumerate(text), key=lambda pair: pair[0] in found)
    return [("".join(letter for _, letter in run), is_found) for is_found, run in runs]
