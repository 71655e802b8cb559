"""From what authors wrote to the plan that the engine runs."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property, partial

from django.http import Http404
from django.utils.translation import get_language, pgettext
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json, digest_of
from apps.environments import services as environments
from apps.errors import Problem, Refused
from apps.languages import cached_by_language
from apps.params.context import Context
from apps.params.evaluator import Reveal
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.resolver import resolve
from apps.params.rows import check_script, dialog_rows
from apps.params.template import Template
from apps.params.values import check_parameter, references
from apps.projects.models import User
from apps.projects.parameters import check_shared, reveal_for
from apps.sources.models import DataSource
from apps.studio.models import Code, Version
from apps.studio.plans import Node, Plan
from apps.studio.readings import Reading, Readings, dialect_of, known_tables
from apps.studio.remembered import LONGEST_SCRIPT, Remembered, Times, place_for
from apps.studio.scoping import Scoping, outer_names
from apps.studio.specs import MAX_TASKS, Kind, TaskSpec
from apps.tables.definition import Definition, Setting
from apps.tables.names import table_key


@dataclass
class Compiled:
    """One task, as the editor shows it and as a version holds it."""

    reading: Reading
    rows: list[Parameter]
    scopes: Scopes
    problems: list[Problem]
    # Variables that it reads without an edge from their producer, which the pages offer to add.
    missing_edges: dict[str, int]

    @property
    def template(self) -> Template:
        return self.reading.template


@cached_by_language(1024)
def _defined_script(definition: Definition | None, setting: Setting) -> tuple[str, list[Problem]]:
    if definition is None:
        return "", [Problem(_("This task is not defined yet. Open it, and fill it in."))]
    problems = definition.problems(setting)
    return definition.script(setting) if all(p.warning for p in problems) else "", problems


def _within_reach(rows: list[Parameter], scopes: Scopes) -> Iterator[Parameter]:
    """The rows, and any parameter of a name that is mentioned, even one that another hides."""
    seen: set[str] = set()
    parameters = list(rows)
    while parameters:
        yield (parameter := parameters.pop())
        for name in {parameter.name, *references(parameter)} - seen:
            seen.add(name)
            parameters += [scope[name] for scope in scopes.values() if name in scope]


@dataclass
class Compiler:
    scoping: Scoping
    plan_time: datetime
    # Values typed for a temporary run.
    prompts: Mapping[str, Parameter] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    codes: dict[str, Code] = field(default_factory=dict)
    readings: Readings = field(default_factory=Readings)
    # Left empty, they are looked up.
    sources: Mapping[int | None, DataSource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.outline = self.scoping.outline
        self.workflow = self.outline.workflow
        self.sources = self.sources or self.scoping.sources

    def context(self, task_id: int, name: str, owner: str = "owner") -> Context:
        return Context(self.plan_time, self.outline.settings.timezone, task_id, name, owner)

    @cached_property
    def _environments(self) -> set[str]:
        return set(environments.names())

    def task(self, task_id: int, spec: TaskSpec) -> Compiled:
        """Whatever this reads must be among `_inputs`."""
        if task_id not in self.outline.tasks:
            raise Http404("The task was moved or deleted a moment ago.")
        source = self.sources.get(spec.settings.source_id)
        dialect = dialect_of(source)
        script, faults = (
            _defined_script(spec.settings.definition, spec.settings.setting(dialect))
            if spec.kind.is_defined
            else (spec.script, [])
        )
        reading = self.readings[script, spec.kind, dialect]
        template, saved = reading.template, [*self.scoping.ignored_rows(task_id), *spec.params]
        rows = dialog_rows(template, saved, self.scoping.names(task_id))
        scopes = {**self.scoping.scopes(task_id), Source.PROMPT: self.prompts}
        context = self.context(task_id, spec.name)
        missing = {
            name: producer
            for name, producer in self.scoping.missing_edges(task_id, rows).items()
            if name not in self.prompts
        }
        # The variable that each row lacks, itself or inside its value.
        lacks = {r.name: n for r in rows for n in ({r.name} | references(r)) & missing.keys()}
        problems = [
            self._offer_edge(problem, lacks[problem.name], missing)
            if problem.name in lacks
            else problem
            for problem in check_script(template, saved, scopes, context)
        ]
        problems += faults
        problems += self._variable_problems(task_id, spec, rows)
        problems += self._secret_problems(spec, rows, scopes, context)
        if spec.kind.runs_sql and source is None:
            problems.append(Problem(_("Choose a data source for this SQL."), name="source_id"))
        if (chosen := spec.settings.environment) and chosen not in self._environments:
            problems.append(Problem(environments.no_such_environment(chosen), name="environment"))
        problems = [replace(problem, task_id=task_id) for problem in problems]
        return Compiled(reading, rows, scopes, problems, missing)

    def plan(self, specs: Mapping[int, TaskSpec]) -> Plan:
        """Compile these tasks of the outline, adding to `problems`."""
        if len(specs) > MAX_TASKS:
            raise Refused(
                _("A workflow can have at most {most:,} tasks. Split this one.").format(
                    most=MAX_TASKS
                )
            )
        self.problems += self.scoping.rival_producers()
        for parameter in self.outline.settings.params:
            self.problems += check_shared(parameter)
        self.scoping.world.look_upstream(specs.values(), self.outline.tasks)
        order = tuple(task_id for task_id in self.outline.order if task_id in specs)
        nodes = {task_id: self._node(task_id, specs[task_id], specs) for task_id in order}
        return Plan(settings=self.outline.settings, order=order, nodes=nodes)

    def freeze(self, plan: Plan, *, user: User, number: int | None, note: str = "") -> Version:
        statements.insert(*self.codes.values(), ignore_conflicts=True)
        version = Version(
            workflow=self.workflow, number=number, plan=as_json(plan), note=note, created_by=user
        )
        statements.insert(version)
        return version

    def _node(self, task_id: int, spec: TaskSpec, included: Collection[int]) -> Node:
        digest = digest_of(as_json(spec))
        parents = tuple(p for p in self.outline.parents[task_id] if p in included)
        place = place_for((digest, parents, self._inputs(task_id, spec)))
        for node, code, times in place:
            if self._times.agree_with(times):
                self.codes[node.code] = code
                return node
        compiled = self.task(task_id, spec)
        self.problems += [self._in_task(spec.name, problem) for problem in compiled.problems]
        reading = compiled.reading
        self.codes[reading.code] = code = Code(reading.code, spec.script, reading.stored)
        mentioned = outer_names(compiled.rows) | {row.name for row in compiled.rows}
        node = Node(
            name=spec.name,
            kind=spec.kind,
            params=spec.params,
            settings=spec.settings,
            digest=digest,
            code=reading.code,
            rows=tuple(compiled.rows),
            parents=parents,
            slot_edges=tuple(self.outline.slot_edges(task_id)),
            producers={n: p for n, p in self.scoping.variables(task_id).items() if n in mentioned},
            tables=self._tables(spec, reading) if spec.kind.runs_sql else (),
        )
        reached = list(_within_reach(compiled.rows, compiled.scopes))
        # A secret's text can change while its parameter stays the same.
        has_secret = any(parameter.secret_id for parameter in reached)
        if not (compiled.problems or has_secret or len(spec.script) > LONGEST_SCRIPT):
            place[:] = [Remembered(node, code, self._times.of(reached))]
        return node

    def _inputs(self, task_id: int, spec: TaskSpec) -> Hashable:
        """All that a sound task is compiled from, besides its spec, parents and plan time."""
        source, environment = self.sources.get(spec.settings.source_id), spec.settings.environment
        outside = self.scoping.outside_variables(task_id)
        return (
            task_id,
            self._shared_inputs,
            source.dialect if source else None,
            environment and environment in self._environments,
            tuple(self.outline.slot_edges(task_id)),
            tuple(self.scoping.variables(task_id).items()),
            tuple((name, *producers) for name, producers in outside.items()),
        )

    @cached_property
    def _shared_inputs(self) -> str:
        scopes = self.prompts, self.scoping.workflow_params, self.scoping.globals
        parameters = [[vars(parameter) for parameter in scope.values()] for scope in scopes]
        return digest_of([get_language(), self.outline.settings.timezone, parameters])

    @cached_property
    def _times(self) -> Times:
        return Times(self.context(0, ""))

    def _tables(self, spec: TaskSpec, reading: Reading) -> tuple[str, ...]:
        if definition := spec.settings.definition:
            return tuple(map(table_key, definition.writes()))
        return self._known_tables.get(reading.code) or reading.tables

    @cached_property
    def _known_tables(self) -> dict[str, tuple[str, ...]]:
        return known_tables(self.workflow)

    def _in_task(self, name: str, problem: Problem) -> Problem:
        line = _("line {line}").format(line=problem.line)
        has_line = problem.line is None or line in problem.message.lower()
        place = name if has_line else _("{name}, line {line}").format(name=name, line=problem.line)
        return replace(problem, message=f"{place}: {problem.message}")

    def _offer_edge(self, problem: Problem, name: str, missing: Mapping[str, int]) -> Problem:
        producer = self.scoping.task_name(missing[name])
        message = _(
            "{name} is a variable of {producer}, and this task is not downstream of it. "
            "Add an edge from {producer}."
        ).format(name=name, producer=producer)
        return replace(problem, message=message, fix=None)

    def _variable_problems(
        self, task_id: int, spec: TaskSpec, rows: list[Parameter]
    ) -> Iterator[Problem]:
        names = [output.name for output in spec.settings.outputs]
        definition = spec.settings.definition
        if names and not (definition.sets_variables if definition else spec.kind.has_script):
            yield Problem(_("Only SQL, Python and Shell tasks produce variables."), name="outputs")
        for index, name in enumerate(names):
            yield from check_parameter(Parameter(name=name, value=""))
            if name in names[:index]:
                yield Problem(
                    _("The variable {name} is declared twice.").format(name=name), name="outputs"
                )
        results = definition.result_names if definition else ()
        for output in spec.settings.outputs:
            if isinstance(output.output, str) and output.output not in results:
                message = _("The variable {name} is taken from {output}, which is no output here.")
                yield Problem(message.format(**output.model_dump()), name="outputs")
        wanted = outer_names(rows)
        for name, producers in self.scoping.outside_variables(task_id).items():
            if name in wanted and len(set(producers)) > 1:
                tasks = pgettext("between two names", " and ").join(
                    map(self.scoping.task_name, producers)
                )
                yield Problem(
                    _("{tasks} each produce {name}. Rename one of them.").format(
                        tasks=tasks, name=name
                    ),
                    name=name,
                )

    @cached_property
    def _reveal(self) -> Reveal:
        """Reads a secret once, however many tasks use it."""
        return cache(partial(reveal_for, self.workflow.project_id, self.workflow.pk))

    def _secret_problems(
        self, spec: TaskSpec, rows: list[Parameter], scopes: Scopes, context: Context
    ) -> list[Problem]:
        if not any(parameter.secret_id for parameter in _within_reach(rows, scopes)):
            return []
        hidden = resolve(rows, scopes, context)
        revealed = resolve(rows, scopes, context, self._reveal)
        passed = [r.name for r in hidden if r.secret] if spec.kind is Kind.SUBWORKFLOW else []
        return [
            Problem(
                _("{name} holds a secret. Let the sub-workflow read it itself.").format(name=name),
                name=name,
            )
            for name in passed
        ] + [
            problem
            for before, after in zip(hidden, revealed, strict=True)
            if not before.problems
            for problem in after.problems
        ]
