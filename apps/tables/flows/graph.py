"""A dataflow's steps, each compiled after those that it reads."""

import re
from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.errors import Problem, Refused
from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.flows import steps
from apps.tables.flows.dataflow import Dataflow
from apps.tables.flows.rows import Columns, Rows, fault, in_order
from apps.tables.flows.selects import compile_step
from apps.tables.logical.problems import DIALECTS, LONGEST
from apps.tables.logical.table import MAX_FIELDS
from apps.tables.names import table_key

_NOT_IN_AN_ALIAS = re.compile(r"[\W\U00010000-\U0010ffff]+")


class Graph:
    def __init__(self, flow: Dataflow, setting: Setting) -> None:
        self.flow, self.setting, self.dialect = flow, setting, setting.dialect
        self._steps = {step.name: step for step in flow.steps}
        # Each step that compiles, after all that it reads.
        self.rows: dict[str, Rows] = {}
        # By step, each named after a field of it.
        self.faults: dict[str, list[Problem]] = {step.name: [] for step in flow.steps}
        self._met: set[str] = set()
        for step in flow.steps:
            self._compile(step)
        for name, problem in self._loose_ends():
            self.faults[name].append(problem)

    @property
    def problems(self) -> list[Problem]:
        if self.dialect not in DIALECTS:
            message = _("Dataflows run on DuckDB, PostgreSQL and MySQL. Choose another source.")
            return [Problem(message, name="source_id")]
        if not self.flow.steps:
            return [Problem(_("This dataflow has no steps. Add an input."), name="steps")]
        return [
            Problem(
                _("Step {step}: {problem}").format(step=name, problem=problem.message),
                name=f"steps[{index}].{problem.name}".rstrip("."),
            )
            for index, (name, faults) in enumerate(self.faults.items())
            for problem in faults
        ]

    def upstream(self, name: str, without: Collection[str] = ()) -> set[str]:
        found: set[str] = set()
        waiting = [name]
        while waiting:
            new = (self._steps.keys() & self._steps[waiting.pop()].inputs) - found - {*without}
            found |= new
            waiting += new
        return found

    def columns(self, name: str) -> Columns:
        """For forms. A half-finished step that keeps its input's columns is looked through."""
        step = self._steps.get(name)
        if rows := self.rows.get(name):
            return rows.columns
        keeps = isinstance(step, steps.Filter | steps.Derive | steps.Deduplicate | steps.Sort)
        if step and keeps and step.inputs and name not in self.upstream(name):
            return self.columns(step.inputs[0])
        return {}

    def query(
        self,
        name: str,
        *,
        ordered: bool = True,
        with_keys: bool = False,
        stored: Collection[str] = (),
    ) -> exp.Select:
        """All of a step's rows. `with_keys` keeps those of its order that are not columns.

        The earlier steps in `stored` are read from tables, named by their aliases.
        """
        rows, needed = self.rows[name], self.upstream(name, without=stored)
        own = rows.result.query
        if isinstance(self._steps[name], steps.Output) and own == own.select("*", append=False):
            assert isinstance(own, exp.Select)
            query = own.copy()
        else:
            query, needed = rows.select("*"), needed | {name}
        names = [*rows.columns, *(rows.hidden if with_keys else ())]
        query.set("expressions", [sql.column(each) for each in names])
        for step, each in self.rows.items():
            if step in needed:
                alias = exp.TableAlias(this=sql.identifier(each.alias))
                query.with_(alias, each.result.query.copy(), copy=False)
        return in_order(query, rows.result.order if ordered else ())

    def _compile(self, step: steps.AnyStep) -> None:
        if step.name in self._met:
            return
        self._met.add(step.name)
        try:
            self._check_inputs(step)
            for name in step.inputs:
                self._compile(self._steps[name])
            if self.rows.keys() >= set(step.inputs):
                self.rows[step.name] = self._rows_of(step)
        except Refused as refusal:
            self.faults[step.name] += refusal.problems

    def _rows_of(self, step: steps.AnyStep) -> Rows:
        result = compile_step(step, [self.rows[name] for name in step.inputs], self.setting)
        if len(result.columns) > MAX_FIELDS:
            message = _("A step can have at most {count} columns. Keep fewer.")
            raise fault("", message, count=MAX_FIELDS)
        for name in result.columns if self.dialect in LONGEST else ():
            if len(name.encode() if self.dialect == "postgres" else name) > LONGEST[self.dialect]:
                raise fault("", _("The name {name} is too long for this database."), name=name)
        # Under its bare name it would hide a table of that name from the other steps.
        alias = f"step_{len(self.rows) + 1}_{_NOT_IN_AN_ALIAS.sub('_', step.name)[:18]}"
        return Rows(step.name, alias, result, self.dialect)

    def _check_inputs(self, step: steps.AnyStep) -> None:
        fewest, most = step.takes
        for name in filter(None, step.inputs):
            if name not in self._steps:
                raise fault("from", _("There is no step {name}. Choose another."), name=name)
            if isinstance(self._steps[name], steps.Output):
                message = _("{name} is an output, so nothing can follow it. Read the step before.")
                raise fault("from", message, name=name)
        if len(step.inputs) > most:
            raise fault("from", _("It reads too many steps. Remove an edge that leads here."))
        if len(step.inputs) < fewest or "" in step.inputs:
            one, two = _("Connect a step to this one."), _("Connect two steps to this one.")
            raise fault("from", one if fewest == 1 else two)
        if step.name in self.upstream(step.name):
            raise fault("from", _("It reads its own rows, in a circle. Remove an edge."))

    def _loose_ends(self) -> Iterator[tuple[str, Problem]]:
        read = {name for step in self.flow.steps for name in step.inputs}
        writers: dict[str, str] = {}
        for step in self.flow.steps:
            if not isinstance(step, steps.Output):
                if step.name not in read:
                    message = _("Its rows go nowhere. Add an output after it, or delete it.")
                    yield step.name, Problem(message, name="next")
            elif step.writes and step.table:
                first = writers.setdefault(table_key(step.table), step.name)
                if first != step.name:
                    message = _("{step} writes this table too. Join them with a Union step.")
                    yield step.name, Problem(message.format(step=first), name="table")
