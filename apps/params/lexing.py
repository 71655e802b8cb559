"""What every language's lexer hands back, and helps that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from apps.params.placeholder import Place


class Found(NamedTuple):
    kind: Literal["name", "time", "malformed"]
    # A name, or for the other kinds the whole text.
    name: str
    start: int
    end: int


class Located(NamedTuple):
    kind: Literal["name", "time", "malformed", "read", "optional"]
    name: str
    start: int
    end: int
    place: Place


@dataclass(slots=True)
class Lexed:
    placeholders: list[Located] = field(default_factory=list)
    unsure: bool = False
    assigned: set[str] = field(default_factory=set)
    edits: list[tuple[int, int, str]] = field(default_factory=list)
    does_arithmetic: bool = False


def masked(script: str, found: Iterable[Found], stand_in: Callable[[Found], str]) -> str:
    """The script with each placeholder swapped for harmless text of the same length."""
    pieces, position = [], 0
    for item in found:
        pieces += [script[position : item.start], stand_in(item)]
        position = item.end
    return "".join([*pieces, script[position:]])


def follows_odd(text: str, position: int) -> bool:
    """Whether a backslash that nothing escapes stands just before the position."""
    start = position
    while start and text[start - 1] == "\\":
        start -= 1
    return (position - start) % 2 == 1
