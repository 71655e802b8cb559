"""What the Run dialog asks for, and which answers become a temporary run's prompts."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _
from pydantic import BaseModel

from apps.params.parameter import Parameter, Source
from apps.params.resolver import Resolved
from apps.runs.models import Attempt, State
from apps.studio.models import Task
from apps.studio.scoping import outer_names
from apps.studio.specs import Kind
from apps.studio.views.ide.analysis import source_of
from apps.studio.views.ide.reading import Reading


class Answer(BaseModel):
    text: str
    constant: bool = False


@dataclass(frozen=True)
class Question:
    name: str
    source: str
    # What the draft has, if anything. Never a secret's text.
    text: str | None = None
    constant: bool = False
    secret: bool = False
    # The task that sets it, for a variable.
    producer: str = ""
    # Stands in for the draft's value unless the user types another.
    preset: Parameter | None = None

    @property
    def filled(self) -> Answer:
        if self.preset:
            return Answer(text=self.preset.value or "", constant=True)
        return Answer(text=self.text or "", constant=self.constant)

    @property
    def is_blank(self) -> bool:
        return self.text is None and not self.secret and not self.name.startswith("${")

    @property
    def plea(self) -> str:
        if self.producer:
            return _(
                "{name} is a variable of {producer}, which does not run. Type a value."
            ).format(name=self.name, producer=self.producer)
        return _("{name} has no value. Type one, or tick constant for an empty string.").format(
            name=self.name
        )


def selected_script(task: Task, selection: str, first_line: int) -> str | None:
    """The selection on its own lines, so that an error's line number is the editor's."""
    if not selection.strip() or Kind(task.kind).is_defined:
        return None
    text = selection.replace("\r\n", "\n")
    above = "\n" * min(first_line - 1, task.script.count("\n"))
    return above + (textwrap.dedent(text) if task.kind == Kind.PYTHON else text)


def questions(reading: Reading, attempt: Attempt | None) -> list[Question]:
    rows, scopes = reading.compiled.rows, reading.compiled.scopes
    own = {row.name: row for row in rows}
    wanted = outer_names(rows)
    producers = {n: p for n, p in reading.scoping.variables(reading.task.pk).items() if n in wanted}
    recorded = _recorded(attempt)
    asked = {}
    for record in reading.rendered.params:
        name = record.name
        winner = scopes.get(record.source, {}).get(name) or own[name]
        if winner.secret_id:
            asked[name] = Question(name, source_of(record), secret=True)
        elif record.source is not Source.VARIABLE:
            text, preset = winner.value, recorded.get(name)
            asked[name] = Question(name, source_of(record), text, winner.constant, preset=preset)
    # Its producer does not run, so each variable is asked for, even one read by another value.
    for name, producer_id in producers.items():
        if name not in asked:
            preset = recorded.get(name) or _last_value(name, producer_id, reading.task)
            producer = reading.scoping.task_name(producer_id)
            asked[name] = Question(
                name, "variable", constant=True, producer=producer, preset=preset
            )
    return list(asked.values())


def prompts_from(asked: list[Question], answers: Mapping[str, Answer]) -> dict[str, Parameter]:
    """An answer that repeats what was filled in is no answer, whatever the browser thought."""
    prompts = {}
    for question in asked:
        name, answer = question.name, answers.get(question.name)
        if question.preset and (answer is None or answer.text == question.preset.value):
            prompts[name] = question.preset
        elif answer and answer != question.filled:
            prompts[name] = Parameter(name=name, value=answer.text, constant=answer.constant)
    return prompts


def _recorded(attempt: Attempt | None) -> dict[str, Parameter]:
    records = map(Resolved.model_validate, attempt.params if attempt else ())
    return {
        record.name: Parameter(
            name=record.name, value=record.value, constant=True, untrusted=record.untrusted
        )
        for record in records
        if record.value is not None and not record.secret
    }


def _last_value(name: str, producer_id: int, reader: Task) -> Parameter | None:
    # Only from this project: the user may have no role in another.
    successes = Attempt.objects.filter(
        instance__task=producer_id,
        instance__project=reader.project_id,
        state=State.SUCCEEDED,
        dry_run=False,
    )
    outputs = successes.order_by("-instance", "-pk").values_list("outputs", flat=True).first()
    for output in outputs or ():
        if output["name"] == name:
            return Parameter(name=name, value=output["value"], constant=True, untrusted=True)
    return None
