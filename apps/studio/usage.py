"""Which submitted tasks use a shared parameter, and which shadow it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import UUID

from django.utils.translation import gettext as _

from apps.errors import Problem, refuse_errors
from apps.languages import listed
from apps.params.built_ins import BUILT_INS
from apps.params.parameter import Parameter, Source
from apps.params.values import check_parameter, references
from apps.projects.parameters import by_name
from apps.studio.plans import Node, Plan, load_plan
from apps.studio.scoping import outer_names

Scope = Mapping[str, Parameter]


@dataclass
class Usage:
    readers: list[int] = field(default_factory=list)
    # Tasks in which something nearer has the same name, with the scope that wins there.
    shadowers: dict[int, Source] = field(default_factory=dict)


class Demand:
    """Which of a plan's tasks look beyond themselves for each name, and which have it nearer."""

    def __init__(self, plan: Plan) -> None:
        self.order = list(plan.nodes)
        self.asking: dict[str, list[int]] = {}
        self.holding: dict[str, dict[int, Source]] = {}
        for task_id, node in plan.nodes.items():
            for name in outer_names(node.rows) - node.producers.keys():
                self.asking.setdefault(name, []).append(task_id)
            own = [row.name for row in node.rows if not row.inherited and not row.ignore]
            held = dict.fromkeys(node.producers, Source.VARIABLE) | dict.fromkeys(own, Source.TASK)
            for name, source in held.items():
                self.holding.setdefault(name, {})[task_id] = source

    def usage(self, workflow: Scope, globals_: Scope, source: Source, name: str) -> Usage:
        """How the tasks treat `name` of the workflow or global scope."""
        readers: set[int] = set()
        shadowers: dict[int, Source] = {}
        for asked, task_ids in self.asking.items():
            if _may_lead_to(name, workflow.get(asked) or globals_.get(asked)):
                reads = _reads(asked, workflow, globals_)
                if (source, name) in reads:
                    readers.update(task_ids)
                elif (Source.WORKFLOW, name) in reads:
                    shadowers |= dict.fromkeys(task_ids, Source.WORKFLOW)
        shadowers |= self.holding.get(name, {})
        return Usage(
            [task_id for task_id in self.order if task_id in readers],
            {t: shadowers[t] for t in self.order if t in shadowers and t not in readers},
        )


@lru_cache(maxsize=4096)
def submitted_demand(version_id: UUID) -> Demand:
    return Demand(load_plan(version_id))


def usage_in(plan: Plan, globals_: Scope, source: Source, name: str) -> Usage:
    return Demand(plan).usage(by_name(plan.settings.params), globals_, source, name)


def rows_touching(node: Node, workflow: Scope, globals_: Scope, name: str) -> set[str]:
    """The task's rows whose values may depend on the shared parameter `name`."""
    return {
        row.name
        for row in node.rows
        if not row.ignore
        and _may_lead_to(
            name, workflow.get(row.name) or globals_.get(row.name) if row.inherited else row
        )
    }


def _may_lead_to(name: str, parameter: Parameter | None) -> bool:
    return parameter is not None and (parameter.name == name or bool(references(parameter)))


def _reads(asked: str, workflow: Scope, globals_: Scope) -> set[tuple[Source, str]]:
    """The shared parameters that a task reads by asking for one name."""
    reads: set[tuple[Source, str]] = set()
    wanted = [(Source.WORKFLOW, asked)]
    while wanted:
        source, name = wanted.pop()
        if source is Source.WORKFLOW and name not in workflow:
            source = Source.GLOBAL
        parameter = (workflow if source is Source.WORKFLOW else globals_).get(name)
        if parameter and (source, name) not in reads:
            reads.add((source, name))
            wanted += [(Source.GLOBAL if n == name else source, n) for n in references(parameter)]
    return reads


def settable(plan: Plan, globals_: Scope) -> dict[str, tuple[Parameter, Usage]]:
    """The parameters that a trigger may give values for: the workflow's, and globals it reads."""
    workflow, demand = by_name(plan.settings.params), Demand(plan)
    read = {name for asked in demand.asking for _source, name in _reads(asked, workflow, globals_)}
    found = {n: (Source.GLOBAL, globals_[n]) for n in sorted(read - workflow.keys())}
    found = {name: (Source.WORKFLOW, p) for name, p in workflow.items()} | found
    return {
        name: (parameter, demand.usage(workflow, globals_, source, name))
        for name, (source, parameter) in found.items()
    }


def given_name_problems(plan: Plan, globals_: Scope, names: Collection[str]) -> list[Problem]:
    """Why a trigger, schedule or sub-workflow task may not give values for these names."""
    known = settable(plan, globals_) if names else {}
    problems = []
    for name in names:
        parameter, usage = known.get(name) or (None, usage_in(plan, globals_, Source.GLOBAL, name))
        if usage.shadowers and not usage.readers:
            tasks = listed(plan.nodes[task_id].name for task_id in usage.shadowers)
            message = _(
                "A value for {name} would change nothing: every task that uses it shadows"
                " it with its own ({tasks}). Let those tasks inherit it from a shared "
                "parameter."
            ).format(name=name, tasks=tasks)
        elif parameter is None:
            choices = (
                _("Choose from {known}.").format(known=listed(known))
                if known
                else _("None takes a value.")
            )
            message = _("There is no parameter named {name}. {choices}").format(
                name=name, choices=choices
            )
        elif parameter.secret_id:
            message = _("{name} is a secret, so it cannot be given a value here.").format(name=name)
        else:
            continue
        problems.append(Problem(message, name=name))
    return problems


def given_parameters(
    plan: Plan,
    globals_: Scope,
    values: Mapping[str, str],
    *,
    set_by: str,
    set_at: str = "",
) -> list[Parameter]:
    """Check the values that come with a trigger or a schedule."""
    problems = given_name_problems(plan, globals_, values)
    defaults = {**globals_, **by_name(plan.settings.params)}
    given = [
        Parameter(name=name, value=value, type=defaults[name].type, set_by=set_by, set_at=set_at)
        for name, value in values.items()
        if name in defaults
    ]
    problems += [
        Problem(
            _(
                "The value for {name} refers to {other}. A value given here may hold built-ins "
                "and time expressions, but no other parameter."
            ).format(name=p.name, other=f"${{{name}}}"),
            name=p.name,
        )
        for p in given
        for name in sorted(references(p) - BUILT_INS.keys())
    ]
    refuse_errors(problems + [problem for p in given for problem in check_parameter(p)])
    return given
