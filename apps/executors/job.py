"""What an executor is given, and what it gives back."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from apps.executors.limits import RESULT_ROWS, TEMPORARY_RESULT_ROWS
from apps.params.parameter import ValueType

if TYPE_CHECKING:
    from apps.environments.recipe import Recipe
    from apps.executors.halt import Halt
    from apps.executors.log import Log
    from apps.executors.masking import Masker
    from apps.sources.models import DataSource
    from apps.sources.session import Target


class OutputSpec(BaseModel):
    """A dynamic variable, as its producer declares it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    # SQL only. No column means the one named like the variable, or the only one there is.
    column: str = ""
    # SQL only: which result set, counted from 1, or a dataflow's output by name. None is the last.
    output: (
        Annotated[int, Field(ge=1)] | Annotated[str, Field(min_length=1, max_length=200)] | None
    ) = None
    default: str | None = None


@dataclass(frozen=True, slots=True)
class Job:
    kind: Literal["sql", "python", "shell"]
    script: str = field(repr=False)
    project_id: int
    timezone: str
    # The Unix time whose offset a server gets that does not know the zone. Without one, now.
    offset_at: float | None = field(default=None, kw_only=True)
    # Bash assignments that are sourced, from a private file, before a Shell script.
    prelude: str = field(default="", repr=False)
    # The script with its placeholders, for errors to quote in place of the prelude's variables.
    as_written: str = field(default="", repr=False)
    # Those variables as the script reads them, each with its placeholder, for bash's complaints.
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    source: "DataSource | None" = None
    # The connection of that source to use. `execute` looks it up.
    target: "Target | None" = field(default=None, repr=False)
    autocommit: bool = False
    outputs: Sequence[OutputSpec] = ()
    # False away from the default queue, where the project's files exist only if mounted.
    has_files: bool = True
    # A temporary run, or a child of one, uses each source's development connection.
    temporary: bool = False
    # Python: each parameter's value and type, for the helper module.
    values: Mapping[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    # Python and Shell: the name of a Python environment to use instead of the worker's own.
    environment: str = ""
    # What that environment holds. `execute` looks it up.
    recipe: "Recipe | None" = None
    # Stands in for its kind's runner: a logical table readies its physical table first.
    runner: "Callable[[Job, Outcome, Log, Masker, Halt], None] | None" = field(
        default=None, repr=False
    )

    @property
    def max_rows(self) -> int:
        return TEMPORARY_RESULT_ROWS if self.temporary else RESULT_ROWS


@dataclass(frozen=True, slots=True)
class ResultSet:
    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    truncated: bool = False
    note: str = ""
    # Which of the script's statements made it, from 1. 0 where that is not known.
    statement: int = 0
    # A picture that a Python task showed, as a data: URL.
    figure: str = ""
    # Whether it came from its source's development connection.
    development: bool = False


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    value: str
    type: ValueType = ValueType.VARCHAR


@dataclass(slots=True)
class Outcome:
    state: Literal["succeeded", "failed", "stopped"]
    error: str = ""
    error_line: int | None = None
    # The end of the log: whatever `write_log` has not been given.
    log: str = ""
    results: list[ResultSet] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)


class StopSignal:
    """Lets any thread stop a job, before or while it runs."""

    def __init__(self) -> None:
        # A worker makes it before its claim, so a lapse of the lease since then bars the job.
        self.made_at = time.monotonic()
        self._lock = threading.Lock()
        self._set = False
        self._listeners: list[Callable[[], object]] = []

    def set(self) -> None:
        with self._lock:
            if not self._set:
                self._set = True
                for listener in self._listeners:
                    listener()

    def is_set(self) -> bool:
        return self._set

    @contextmanager
    def calling(self, listener: Callable[[], object]) -> Iterator[None]:
        """Call `listener`, which must not block, if the signal is set before this block ends."""
        with self._lock:
            self._listeners.append(listener)
            if self._set:
                listener()
        try:
            yield
        finally:
            with self._lock:
                self._listeners.remove(listener)
