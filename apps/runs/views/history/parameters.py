"""Every parameter and variable of a run, across the latest attempts of its tasks."""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from apps.params.parameter import Source
from apps.params.resolver import Resolved
from apps.runs.models import Run
from apps.runs.views.history.stories import Candidate, Story
from apps.studio.plans import load_plan

# Instances' names, by id.
Tasks = dict[int, str]


@dataclass
class Group:
    """The tasks that got one value in the same way."""

    story: Story
    tasks: Tasks = field(default_factory=dict)


@dataclass
class Name:
    name: str
    groups: list[Group]

    @property
    def value_count(self) -> int:
        return len({group.story.record.value for group in self.groups})


@dataclass
class Variable:
    name: str
    producer: str = ""
    # None if the producer is not in this run.
    producer_id: int | None = None
    value: str | None = None
    readers: Tasks = field(default_factory=dict)
    overriders: Tasks = field(default_factory=dict)
    shadowed: list[Candidate] = field(default_factory=list)


class RunParameters:
    def __init__(self, run: Run) -> None:
        self._groups: dict[str, dict[tuple[object, ...], Group]] = {}
        self._variables: dict[tuple[str, int | None], Variable] = {}
        self.unstarted = 0
        # Thousands of tasks often store the same text, which is then parsed once.
        parse, plan_of = cache(lambda text: json.loads(text or "[]")), cache(load_plan)
        stored_texts = (Cast(f"attempt__{name}", TextField()) for name in ("params", "outputs"))
        rows = run.instances.order_by("pk").values_list(
            "pk", "name", "task", "attempt__version", *stored_texts
        )
        for pk, name, task_id, version_id, params, outputs in rows:
            self.unstarted += version_id is None
            node = plan_of(version_id or run.version_id).nodes.get(task_id)
            made = {output["name"]: output["value"] for output in parse(outputs)}
            for declared in node.settings.outputs if node else ():
                variable = self._variable(declared.name, task_id)
                variable.producer, variable.producer_id = name, pk
                variable.value = made.get(declared.name, variable.value)
            for stored in parse(params):
                story = self._group(stored, {pk: name}).story
                self._note_reads(story, node.producers if node else {}, {pk: name})

    @property
    def names(self) -> list[Name]:
        """Those that differ first, and within a name the commonest value first."""
        names = [
            Name(name, sorted(groups.values(), key=lambda group: -len(group.tasks)))
            for name, groups in self._groups.items()
        ]
        return sorted(names, key=lambda name: (name.value_count == 1, name.name))

    @property
    def variables(self) -> list[Variable]:
        return sorted(self._variables.values(), key=lambda variable: variable.name)

    def _variable(self, name: str, task_id: int | None) -> Variable:
        return self._variables.setdefault((name, task_id), Variable(name))

    def _group(self, stored: dict[str, Any], task: Tasks) -> Group:
        groups = self._groups.setdefault(stored["name"], {})
        producer = stored["set_by"] if stored["source"] == Source.VARIABLE else None
        key = (stored["value"], stored["source"], stored["expression"], producer)
        if key not in groups:
            groups[key] = Group(Story(Resolved.model_validate(stored)))
        groups[key].tasks |= task
        return groups[key]

    def _note_reads(self, story: Story, producers: dict[str, int], task: Tasks) -> None:
        record = story.record
        if record.source is Source.VARIABLE:
            variable = self._variable(record.name, producers.get(record.name))
            variable.readers |= task
            variable.producer = variable.producer or record.set_by
            variable.shadowed = story.shadowed
            if variable.value is None:
                variable.value = record.value
        elif record.name in producers:
            self._variable(record.name, producers[record.name]).overriders |= task
        for name, value in story.variables_inside.items() if producers else ():
            if name in producers:
                variable = self._variable(name, producers[name])
                variable.readers |= task
                if variable.value is None:
                    variable.value = value
