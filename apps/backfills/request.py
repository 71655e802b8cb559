"""What somebody asks of a backfill, through the form, the API or the command, as they typed it."""

from datetime import time
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from apps.documents import Document

MAX_GROUPS = 12
MAX_LEVELS = 10
MAX_TASKS = 2_000
MAX_OUTPUT_NAMES = 1_000


class Dates(Document):
    kind: Literal["range", "weekdays", "month_days", "list"] = "range"
    # Both ends are included. Weekdays and days of the month are taken within them.
    first: str = ""
    last: str = ""
    weekdays: tuple[Annotated[int, Field(ge=1, le=7)], ...] = ()
    month_days: tuple[Annotated[int, Field(ge=1, le=31)] | Literal["last"], ...] = ()
    text: str = ""
    basis: Literal["business", "plan"] = "business"


class Selection(Document):
    """Starts from one task, or (without one) takes a whole workflow."""

    workflow_id: int
    task_id: int | None = None
    downstream: Literal["none", "list", "all", "projects", "outputs", "children", "ends"] = "none"
    # For `list`: how far to look (None is all the way), and what was unticked there.
    levels: Annotated[int, Field(ge=1, le=MAX_LEVELS)] | None = None
    unticked_ids: tuple[int, ...] = ()
    project_ids: tuple[int, ...] = ()
    # Output names, one a line.
    outputs: str = ""
    excluded_outputs: str = ""
    # The chosen direct children, or end points.
    chosen_ids: tuple[int, ...] = ()
    leave_out_paused: bool = True
    # Producers of variables, added on the preview's offer.
    added_ids: tuple[int, ...] = ()

    @property
    def end_ids(self) -> tuple[int, ...]:
        return self.chosen_ids if self.downstream == "ends" else ()


class Request(Document):
    selection: Selection
    dates: Dates
    name: str = ""
    start_at: AwareDatetime | None = None
    # For hourly and minutely tasks; both ends are included.
    time_from: time = time(0, 0)
    time_to: time = time(23, 59)
    # Whether daily and slower tasks run only if their own time is in that window.
    window_for_all: bool = False
    groups: Annotated[int, Field(ge=1, le=MAX_GROUPS)] = 1
    order: Literal["asc", "desc"] = "asc"
    on_failure: Literal["hold", "go_on"] = "hold"
    only_missing_or_failed: bool = False
    dry_run_start: bool = False
    paused_tasks: Literal["stay", "dry_run", "run"] = "stay"
    dry_run_tasks: Literal["dry_run", "run"] = "dry_run"
    values: dict[str, str] = {}
    # Downstream slots outside the dates that would go stale are added, less these (task, period).
    add_stale_slots: bool = True
    stale_unticked: tuple[tuple[int, str], ...] = ()
    # Whether to add slots of selected upstream tasks that lie outside the dates.
    add_upstream_slots: bool = False
    # Whether to go ahead over failed or unfinished slots of tasks that are not selected.
    ignore_unfinished_upstream: bool = False
    # Confirms that tasks marked not repeatable may run again.
    repeat_all: bool = False
    # For a logical table at the start. None is the whole table; changed fields join any list.
    fields: tuple[str, ...] | None = None
    one_instance: bool = False
    # Confirms that past partitions get today's rows, where a source is not filtered by date.
    overwrite_history: bool = False
