"""What a backfill must know of a submitted logical table."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.context import Context
from apps.params.parameter import Parameter, Source
from apps.params.resolver import resolve
from apps.params.scanner import scan
from apps.projects.parameters import by_name
from apps.studio.plans import Node, Plan, load_template
from apps.tables.definition import Setting
from apps.tables.logical.staleness import Choices, Logic, Stale, stale_partitions
from apps.tables.logical.table import Table
from apps.tables.models import Partition
from apps.tables.names import table_key

# They differ in every part that a time expression can show.
_TWO_TIMES = (
    datetime(2021, 3, 2, 4, 5, 6, 7_000, tzinfo=UTC),
    datetime(2034, 8, 26, 15, 40, 50, 900_000, tzinfo=UTC),
)


@dataclass(frozen=True)
class SubmittedTable:
    plan: Plan
    task_id: int
    # Only for a draft, whose code is not stored.
    dialect: str = ""

    @property
    def node(self) -> Node:
        return self.plan.nodes[self.task_id]

    @property
    def table(self) -> Table:
        assert self.node.settings.table
        return self.node.settings.table

    @property
    def setting(self) -> Setting:
        dialect = self.dialect or load_template(self.node.code).dialect
        return Setting(dialect, self.node.settings.library)

    @cached_property
    def logic(self) -> Logic:
        from apps.tables.logical.logic import logic_of

        return logic_of(self.table, self.setting, self.plan.settings.timezone)

    def partitions(self, dates: Collection[date] | None = None) -> dict[date, Logic]:
        """The logic that wrote each one, of these dates or of all."""
        stored = Partition.objects.filter(
            source=self.node.settings.source_id or 0, table=table_key(self.table.name)
        )
        if dates:
            stored = stored.filter(ds__range=(min(dates), max(dates)))
        wanted = None if dates is None else set(dates)
        return {
            day: Logic.model_validate(logic)
            for day, logic in stored.order_by("ds").values_list("ds", "logic")
            if wanted is None or day in wanted
        }

    def stale(self, dates: Collection[date] | None = None) -> dict[date, Stale]:
        return stale_partitions(self.logic, self.partitions(dates))

    def choices(self, dates: Collection[date]) -> Choices:
        return Choices(self.logic, self.partitions(dates).values())

    def overwrites_history(
        self, dates: Collection[date], today: date, globals_: Mapping[str, Parameter]
    ) -> list[date]:
        """Past partitions that would get today's rows, as the source is not filtered by date."""
        from apps.tables.logical.selects import Days, Detail

        table = self.table
        picks_rows = [table.from_, table.filter]
        picks_rows += (
            text for j in table.joins if j.kind == "inner" for text in (j.table, j.condition)
        )
        is_dated = (
            table.is_summary
            or table.event_time
            or Detail(table, self.setting, Days()).reads_own_date
            or self._dated_names(picks_rows, globals_)
        )
        # Yesterday's is the partition that today's rows belong in.
        return [] if is_dated else [d for d in self.partitions(dates) if (today - d).days > 1]

    def check_one_instance(
        self, globals_: Mapping[str, Parameter], given: Iterable[Parameter] = ()
    ) -> None:
        table = self.table
        if not table.event_time:
            message = _("Only an event fact table can be backfilled in one instance.")
            raise Refused(Problem(message, name="one_instance"))
        parts = [
            (field.name, field.expression)
            for field in table.fields
            if not field.paused or field.name == table.event_time
        ]
        parts += ((join.table, f"{join.table} {join.condition}") for join in table.joins)
        parts += [
            (table.from_,) * 2,
            (_("Filter"), table.filter),
            (_("Event time"), table.event_time),
        ]
        for part, text in parts:
            if names := self._dated_names([text], globals_, given):
                message = _(
                    "{part} uses {name}, which differs from date to date, so one instance cannot "
                    "write them all. Backfill date by date, or use the event time instead."
                )
                raise Refused(
                    Problem(message.format(part=part, name=min(names)), name="one_instance")
                )

    def _dated_names(
        self,
        texts: Iterable[str],
        globals_: Mapping[str, Parameter],
        given: Iterable[Parameter] = (),
    ) -> set[str]:
        """The placeholders in these texts whose values move with the plan time, or may."""
        used = {found.name for text in texts for found in scan(text, malformed=False)}
        if not used:
            return used

        def values(at: datetime) -> dict[str, str | None]:
            scopes = {
                Source.VARIABLE: {
                    n: Parameter(name=n, value=str(at.year)) for n in self.node.producers
                },
                Source.TRIGGER: by_name(given),
                Source.WORKFLOW: by_name(self.plan.settings.params),
                Source.GLOBAL: globals_,
            }
            context = Context(at, self.plan.settings.timezone, self.task_id, self.node.name)
            return {each.name: each.value for each in resolve(self.node.rows, scopes, context)}

        given = list(given)
        first, second = map(values, _TWO_TIMES)
        return {n for n in used if first.get(n) != second.get(n) or n in self.node.producers}
