"""What a task of a defined kind has in place of a script."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import date
from typing import ClassVar

from apps.documents import Document, as_json, digest_of
from apps.errors import Problem
from apps.tables.clock import Clock
from apps.tables.library import Library, Period


@dataclass(frozen=True)
class Setting:
    """All that a definition's SQL depends on, besides the definition."""

    dialect: str
    library: Library
    # The results that variables are taken from: each by name or number, or None for the last.
    wanted: frozenset[str | int | None] = frozenset()
    # Only for a MySQL session that misses a clock change in the dates being written.
    clock: Clock | None = None


class Portion(Document):
    """What one instance writes, where that is not every field of its own business date."""

    fields: tuple[str, ...] = ()
    dates: tuple[date, ...] = ()


WHOLE = Portion()


class Definition(Document):
    """It may be half finished, like any draft. Subclasses import sqlglot only when they compile."""

    sets_variables: ClassVar[bool] = True

    @property
    def digest(self) -> str:
        return digest_of(as_json(self))

    @property
    def result_names(self) -> tuple[str, ...]:
        """If its results have names: those, in order."""
        return ()

    def uses(self) -> set[tuple[str, str]]:
        """The shelf and name of each shared object."""
        return set()

    @abstractmethod
    def reads(self, library: Library) -> dict[str, set[Period]]:
        """Each table as it is written here, with the periods of it that one date needs."""

    def sql_texts(self, library: Library) -> list[str]:
        """The SQL that authors typed, in which a query may read more tables."""
        return []

    @abstractmethod
    def writes(self) -> tuple[str, ...]: ...

    @abstractmethod
    def problems(self, setting: Setting) -> list[Problem]:
        """What shows without asking the source. A problem's name is the path of its field."""

    @abstractmethod
    def script(self, setting: Setting, portion: Portion = WHOLE) -> str:
        """SQL with its placeholders intact. Call only if there are no problems."""
