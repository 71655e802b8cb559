"""Telling whether two errors have one cause."""

import re
from collections.abc import Iterable

from apps.documents import digest_of

LONGEST_ERROR = 1_000
_PLACE = re.compile(r"^Line \d+(?:, statement \d+ \(.*?\))?: ")
# What databases add about the particular statement.
_EXCERPT = re.compile(r"\n\s*(?:LINE \d|Did you mean|Candidate |HINT:|DETAIL:).*", re.DOTALL)
_COMMAND = re.compile(r"`([^\s`]*+).*?` failed")
_PARTICULARS = re.compile(
    r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)  # anything quoted
    | (?<=with\ name\ )\S+
    | \b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b""",
    re.VERBOSE,
)
_WORD = re.compile(r"[a-z0-9_./\\@-]+|[^\W\da-z_]+")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


def cause_of(error: str, names: Iterable[str] = ()) -> str:
    """A key that ignores numbers, dates, paths, quoted or qualified names, and `names`."""
    text = _EXCERPT.sub("", _PLACE.sub("", error[:LONGEST_ERROR]))
    # What a command printed says more than which command it was.
    text = _COMMAND.sub("failed" if "\nLast output:" in text else r"\1 failed", text).lower()
    text = _PARTICULARS.sub(" ", text)
    for name in sorted(names, key=len, reverse=True):
        # A task named "load" or "table" must not change what an ordinary sentence means.
        if not _PLAIN_WORD.fullmatch(name) or _is_introduced(name.lower(), text):
            text = re.sub(rf"(?<![\w./-]){re.escape(name.lower())}(?![\w/-]|\.\w)", " ", text)
    words = (word.strip(".-") for word in _WORD.findall(text))
    return digest_of([word for word in words if _PLAIN_WORD.fullmatch(word)])


def _is_introduced(name: str, text: str) -> bool:
    """Whether a plain word stands where a name would."""
    name = re.escape(name)
    before = r"\b(?:for|of|in|from|task|workflow|table|job|load|loading) "
    return bool(re.search(rf"{before}{name}\b|(?:^|: ){name}(?::| failed)", text))
