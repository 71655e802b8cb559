"""What a step gives the next one, and how that one's words are matched with it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.errors import Problem, Refused
from apps.tables import expressions as sql
from apps.tables.flows.families import Family, clashes, family_of
from apps.tables.flows.steps import Order

Columns = dict[str, Family]


@contextmanager
def about(field: str) -> Iterator[None]:
    """Name the field of the step's form that a refusal is about."""
    try:
        yield
    except Refused as refusal:
        raise Refused(*(Problem(p.message, name=field) for p in refusal.problems)) from None


def fault(field: str, message: str, /, **values: object) -> Refused:
    return Refused(Problem(message.format(**values) if values else message, name=field))


def ordering(order: Iterable[Order]) -> exp.Order | None:
    """NULL comes last on every database, whichever the direction."""
    keys = [
        exp.Ordered(this=sql.column(key.column), desc=key.descending or None, nulls_first=False)
        for key in order
    ]
    return exp.Order(expressions=keys) if keys else None


def in_order(query: exp.Select, order: Iterable[Order]) -> exp.Select:
    query.set("order", ordering(order))
    return query


@dataclass(frozen=True)
class Result:
    query: exp.Query
    columns: Columns
    # Subqueries keep no order, so it is handed on, with any keys that are no longer columns.
    order: tuple[Order, ...] = ()


@dataclass(frozen=True)
class Rows:
    """A step's result, as another step reads it."""

    step: str
    # Its name in the WITH clause.
    alias: str
    result: Result
    dialect: str

    @property
    def columns(self) -> Columns:
        return self.result.columns

    @property
    def hidden(self) -> list[str]:
        return [key.column for key in self.result.order if key.column not in self.columns]

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {name.lower(): name for name in self.columns}

    def select(self, *values: exp.Expr | str) -> exp.Select:
        return exp.select(*values, copy=False).from_(sql.table(self.alias), copy=False)

    def spelling(self, name: str) -> str | None:
        return self._folded.get(name.lower())

    def find(self, name: str, field: str = "") -> str:
        """The column's own spelling."""
        if not name:
            raise fault(field, _("Choose a column."))
        if found := self.spelling(name):
            return found
        if close := get_close_matches(name.lower(), self._folded, n=1):
            message = _("{step} has no column {name}. Did you mean {other}?")
            raise fault(field, message, step=self.step, name=name, other=self._folded[close[0]])
        message = _("{step} has no column {name}. Choose one of its columns.")
        raise fault(field, message, step=self.step, name=name)

    def keys(self, order: Iterable[Order]) -> tuple[Order, ...]:
        found: dict[str, Order] = {}
        for index, key in enumerate(order):
            name = self.find(key.column, f"order[{index}].column")
            found.setdefault(name, Order(column=name, descending=key.descending))
        return tuple(found.values())

    def expression(self, text: str, field: str) -> tuple[exp.Expr, Family]:
        with about(field):
            if not text:
                raise Refused(_("Write an expression."))
            if name := self.spelling(text):
                return sql.column(name), self.columns[name]
            tree = sql.parse_expression(text, self.dialect)
            for node in sql.own_nodes(tree):
                if isinstance(node, exp.Column):
                    self._bind(node)
            try:
                if message := next(clashes(tree, self.dialect), ""):
                    raise Refused(message)
                return tree, family_of(tree)
            except RecursionError:
                raise Refused(_("This is nested too deeply. Simplify it.")) from None

    def _bind(self, column: exp.Column) -> None:
        first = column.parts[0].name
        is_placeholder = sql.unmasked(first) != first
        # With more parts, it is a member of a struct, or a method's call.
        if is_placeholder or column.is_star or (column.table and self.spelling(first)):
            return
        name = self.find(".".join(part.name for part in column.parts))
        column.set("this", sql.identifier(name))
        for part in ("table", "db", "catalog"):
            column.set(part, None)
        column.meta["family"] = self.columns[name]
