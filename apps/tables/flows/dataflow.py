"""A dataflow's definition."""

from typing import Annotated, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from apps.errors import Problem
from apps.tables.definition import WHOLE, Definition, Portion, Setting
from apps.tables.flows.steps import MAX_STEPS, Aggregate, AnyStep, Derive, Filter, Input, Output
from apps.tables.library import Dataset, Library, Period


class Dataflow(Definition):
    steps: Annotated[tuple[AnyStep, ...], Field(max_length=MAX_STEPS)] = ()

    @model_validator(mode="after")
    def names_differ(self) -> Self:
        seen = set()
        for step in self.steps:
            if not step.name:
                raise ValueError(_("Every step needs a name"))
            if step.name.lower() in seen:
                raise ValueError(_("The step {name} is listed twice").format(name=step.name))
            seen.add(step.name.lower())
        return self

    @property
    def inputs(self) -> list[Input]:
        return [step for step in self.steps if isinstance(step, Input)]

    @property
    def outputs(self) -> list[Output]:
        return [step for step in self.steps if isinstance(step, Output)]

    @property
    def result_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.outputs)

    def step(self, name: str) -> AnyStep | None:
        return next((step for step in self.steps if step.name == name), None)

    def uses(self) -> set[tuple[str, str]]:
        return {(Dataset.shelf, step.dataset) for step in self.inputs if step.dataset}

    def reads(self, library: Library) -> dict[str, set[Period]]:
        names = [step.table for step in self.inputs] + [each.table for each in library.datasets]
        return {name: {"1d"} for name in names if name}

    def sql_texts(self, library: Library) -> list[str]:
        texts = [dataset.query for dataset in library.datasets]
        for step in self.steps:
            if isinstance(step, Filter):
                texts.append(step.condition)
            elif isinstance(step, Derive | Aggregate):
                texts += (formula.expression for formula in step.columns)
        return texts

    def writes(self) -> tuple[str, ...]:
        return tuple(output.table for output in self.outputs if output.writes and output.table)

    def problems(self, setting: Setting) -> list[Problem]:
        from apps.tables.flows.graph import Graph

        return Graph(self, setting).problems

    def script(self, setting: Setting, portion: Portion = WHOLE) -> str:
        from apps.tables.flows.graph import Graph
        from apps.tables.flows.writing import Writing

        return Writing(Graph(self, setting)).script()
