"""A placeholder, with all that its place in the script means for a value."""

from dataclasses import dataclass
from typing import Literal


# Not models: a script may have thousands, and they are made again on every keystroke.
@dataclass(frozen=True, slots=True)
class Place:
    # What closes the literal that it stands in; empty where it is bare.
    quote: str = ""
    # Backslash escapes work there.
    backslash: bool = False
    # SQL: a doubled quote stands for one.
    doubling: bool = False
    # Python: the string's prefix. Shell: "$" for $'…', "<<" for a quoted here-document.
    prefix: str = ""
    # Texts that would end something further out: a function body, a hint, an f-string.
    forbidden: tuple[str, ...] = ()
    # Shell: what bash does with the text there.
    use: Literal["text", "arithmetic", "command", "code"] = "text"


BARE = Place()


@dataclass(frozen=True, slots=True)
class Placeholder:
    name: str
    start: int
    end: int
    line: int
    # "read" is a form of Shell's own that needs a value (${dt:0:6}); "optional" is one that
    # can do without ($dt, ${dt:-x}). Both stay in the script, and get a shell variable.
    # In Python they are the names in params["dt"] and params.get("dt").
    kind: Literal["name", "time", "malformed", "read", "optional"] = "name"
    place: Place = BARE
