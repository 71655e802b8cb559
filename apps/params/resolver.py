"""Chooses each parameter's winning value and records why it won."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _
from pydantic import BaseModel

from apps.errors import Problem, Refused
from apps.params.context import Context
from apps.params.evaluator import ORDER, Evaluator, Reveal, Value
from apps.params.parameter import MASK, Parameter, Scopes, Source, ValueType
from apps.params.scanner import malformed_slip, slip_problem


class Shadowed(BaseModel):
    source: Source
    value: str | None
    expression: str | None
    set_by: str = ""
    set_at: str = ""
    secret: bool = False


class Resolved(BaseModel):
    """Safe to store and to show: a secret, and whatever is built from one, is masked."""

    name: str
    value: str | None = None
    source: Source = Source.TASK
    expression: str | None = None
    type: ValueType = ValueType.VARCHAR
    steps: list[tuple[str, str]] = []
    set_by: str = ""
    set_at: str = ""
    shadowed: list[Shadowed] = []
    secret: bool = False
    untrusted: bool = False
    raw: bool = False
    constant: bool = False
    # (start, end) of each place where it stands in the shown script.
    spans: list[tuple[int, int]] = []
    built_from: list[str] = []
    # Offsets in these are into `expression`.
    problems: list[Problem] = []


def resolve(
    rows: Sequence[Parameter], scopes: Scopes, context: Context, reveal: Reveal | None = None
) -> list[Resolved]:
    resolver = Resolver(rows, scopes, context, reveal)
    return [resolver.resolve(row)[0] for row in rows if not row.ignore]


def resolve_scope(source: Source, scopes: Scopes, context: Context) -> list[Resolved]:
    """Preview a workflow's or a project's own table. Nearer scopes play no part."""
    visible = {other: scopes.get(other, {}) for other in ORDER[ORDER.index(source) :]}
    rows = [Parameter(name=n, inherited=True, ignore=p.ignore) for n, p in visible[source].items()]
    if source is Source.TASK:
        rows = list(visible[source].values())
    return resolve(rows, visible, context)


class Resolver:
    def __init__(
        self,
        rows: Sequence[Parameter],
        scopes: Scopes,
        context: Context,
        reveal: Reveal | None,
        *,
        before_run: bool = False,
    ) -> None:
        own = {row.name: row for row in rows if not row.ignore and not row.inherited}
        self.scopes = {**scopes, Source.TASK: own}
        self.evaluator = Evaluator(self.scopes, context, reveal, before_run=before_run)
        # A secret that lost is never read.
        self._preview = Evaluator(self.scopes, context, None)

    def resolve(self, row: Parameter) -> tuple[Resolved, Value | None]:
        name = row.name
        holders = self.evaluator.holders(name)
        if name.startswith("${") or not holders:
            return Resolved(name=name, type=row.type, problems=[_unresolvable(name)]), None
        source = holders[0]
        winner = self.scopes[source][name]
        value: Value | None
        try:
            value = replace(self.evaluator.value(source, name))
            value.check_type(row.type)
            value.raw |= row.raw
            problems = value.warnings
        except Refused as refusal:
            value, problems = None, refusal.problems
        known = value or Value(
            type=winner.type, secret=self.evaluator.is_secret(source, name), raw=row.raw
        )
        resolved = Resolved(
            name=name,
            value=value.shown if value else None,
            source=source,
            expression=self._expression(source, name),
            type=known.type,
            steps=known.steps,
            set_by=winner.set_by,
            set_at=winner.set_at,
            shadowed=[self._shadowed(other, name) for other in holders[1:]],
            secret=known.secret,
            untrusted=known.untrusted,
            raw=known.raw,
            constant=known.constant,
            spans=[],
            built_from=list(known.built_from),
            problems=[_about(name, problem) for problem in problems],
        )
        return resolved, value

    def _expression(self, source: Source, name: str) -> str | None:
        return MASK if self.evaluator.is_secret(source, name) else self.scopes[source][name].value

    def _shadowed(self, source: Source, name: str) -> Shadowed:
        parameter = self.scopes[source][name]
        try:
            value = self._preview.value(source, name)
        except Refused:
            value = None
        return Shadowed(
            source=source,
            value=value.shown if value else None,
            expression=self._expression(source, name),
            set_by=parameter.set_by,
            set_at=parameter.set_at,
            secret=bool(value and value.secret),
        )


def _unresolvable(name: str) -> Problem:
    if name.startswith("${"):
        problem = slip_problem(malformed_slip(name), name, 0)
        return replace(
            problem,
            name=name,
            message=_("{message} Ignore its row to keep it.").format(message=problem.message),
        )
    message = _(
        "{name} is inherited, but no variable, workflow or project parameter has that "
        "name. Add one, or give it a value here."
    ).format(name=name)
    return Problem(message, name=name)


def _about(name: str, problem: Problem) -> Problem:
    # A $[…] row's messages already begin with its text.
    prefix = "" if name.startswith("$") else (_("Parameter {name}:").format(name=name) + " ")
    return replace(problem, name=name, message=prefix + problem.message)
