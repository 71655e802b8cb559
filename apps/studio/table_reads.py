"""Finds where a script's words name a table to read from. apps.studio.tables makes the words."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

_WORD = re.compile(r"[^\W\d][\w$]*")
_VERBS = {"select", "delete", "update", "merge", "insert"}
# In these statements FROM is followed by something other than a table.
_OTHER_STATEMENTS = {"copy", "revoke", "show", "fetch", "move", "import", "install", "prepare"}
_AFTER_TABLES = {
    *("where", "prewhere", "group", "having", "window", "qualify", "order", "limit", "offset"),
    *("union", "intersect", "except", "values", "set", "returning", "into", "view", "for"),
    *("settings", "cluster", "distribute", "sort", "loop"),
}
_BEFORE_A_NAME = {"only", "lateral"}
_MOST_PARTS = 4


@dataclass
class _Level:
    """A statement, or what is inside one pair of brackets."""

    # Empty in a function's arguments, where FROM names no table: extract(day from at).
    verb: str = ""
    wants_table: bool = False
    # A comma here is followed by another table.
    in_list: bool = False
    wants_cte: bool = False
    recursive: bool = False
    # The CTE being defined. Unless it is recursive, its name still means a table inside it.
    defining: str = ""
    ctes: list[str] = field(default_factory=list)


def names_read(words: Sequence[str], spelled: Callable[[str], str]) -> Iterator[str]:
    """Each with its dots. `words` begins and ends with a semicolon.

    `spelled` gives the same text for two words that are the same name, quoted or not.
    """
    return _Walk(words, spelled).names()


class _Walk:
    def __init__(self, words: Sequence[str], spelled: Callable[[str], str]) -> None:
        self.written, self.spelled = words, spelled
        self.words = [word.lower() for word in words]
        self.levels = [_Level()]
        self.ctes: Counter[str] = Counter()

    def names(self) -> Iterator[str]:
        for at in range(1, len(self.words) - 1):
            word, level = self.words[at], self.levels[-1]
            wanted, level.wants_table = level.wants_table, False
            if word == ";":
                self.levels, self.ctes = [_Level()], Counter()
            elif word in ("(", "[", "{"):
                self.levels.append(_Level(wants_table=wanted, in_list=wanted))
            elif word in (")", "]", "}"):
                self._close(following=self.words[at + 1])
            elif level.wants_cte:
                self._begin_cte(level, word, following=self.words[at + 1])
            elif wanted and word in _BEFORE_A_NAME:
                level.wants_table = True
            elif wanted and word not in ("select", "with", "values", "from", "pivot", "unpivot"):
                yield from self._table_at(at)
            elif self.words[at - 1] != "." and self.words[at + 1] != ".":
                self._keyword(level, at)

    def _table_at(self, at: int) -> Iterator[str]:
        end = at + 1
        while self.words[end] == "." and end + 2 < len(self.words) and end - at < 2 * _MOST_PARTS:
            end += 2
        is_function = self.words[end] == "("
        word = self.words[at]
        is_no_table = end == at + 1 and (self.ctes[self.spelled(word)] or word == "dual")
        if _WORD.fullmatch(word) and not is_function and not is_no_table:
            yield "".join(self.written[at:end])

    def _keyword(self, level: _Level, at: int) -> None:
        previous, word, following = self.words[at - 1 : at + 2]
        if word == ",":
            level.wants_table, level.wants_cte = level.in_list, bool(level.defining)
        elif word in _VERBS or (previous == ";" and word in _OTHER_STATEMENTS):
            level.verb, level.in_list, level.defining = word, False, ""
        elif word == "with":
            level.wants_cte = True
        elif word == "from":
            self._from(level, at)
        elif word in ("join", "straight_join"):
            level.wants_table = level.in_list = previous not in ("array", "select")
        elif word == "using" and level.verb in ("deleting", "merge") and following != "(":
            level.wants_table = level.in_list = True
        elif word in ("pivot", "unpivot") and previous in (";", "(", "as"):
            level.wants_table, level.in_list = True, False
        elif word in _AFTER_TABLES:
            level.in_list = False

    def _from(self, level: _Level, at: int) -> None:
        before = self.words[max(at - 2, 0) : at]
        if level.verb == "delete":
            level.verb = "deleting"
        elif before not in (["is", "distinct"], ["not", "distinct"]):
            # DuckDB's queries may begin with FROM.
            in_query = len(self.levels) == 1 or level.verb or level.ctes or before[-1] == "("
            level.wants_table = bool(in_query) and level.verb not in _OTHER_STATEMENTS
            level.in_list, level.defining = level.wants_table, ""

    def _begin_cte(self, level: _Level, word: str, following: str) -> None:
        if word == "recursive":
            level.recursive = True
            return
        level.wants_cte = False
        level.defining = self.spelled(word) if following in ("as", "(") else ""
        if level.recursive:
            self._define(level)

    def _define(self, level: _Level) -> None:
        level.ctes.append(level.defining)
        self.ctes[level.defining] += 1

    def _close(self, following: str) -> None:
        if len(self.levels) > 1:
            self.ctes.subtract(self.levels.pop().ctes)
        if self.levels[-1].defining and following != "as":
            self._define(self.levels[-1])
