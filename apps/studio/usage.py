"""Which submitted tasks use a shared parameter, and which shadow it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from apps.errors import Problem, refuse_errors
from apps.languages import listed
from apps.params.built_ins import BUILT_INS
from apps.params.parameter import Parameter, Source
from apps.params.values import check_parameter, references
from apps.projects.parameters import by_name
from apps.studio.plans import Node, Plan
from apps.studio.scoping import outer_names


@dataclass
class Usage:
    readers: list[int] = field(default_factory=list)
    # Tasks in which something nearer has the same name, with the scope that wins there.
    shadowers: dict[int, Source] = field(default_factory=dict)


def usage_in(plan: Plan, globals_: Mapping[str, Parameter], source: Source, name: str) -> Usage:
    """How the plan's tasks treat `name` of the workflow or global scope."""
    workflow = by_name(plan.settings.params)
    usage = Usage()
    for task_id, node in plan.nodes.items():
        reads = _static_reads(node, workflow, globals_)
        if (source, name) in reads:
            usage.readers.append(task_id)
        elif any(row.name == name and not row.inherited and not row.ignore for row in node.rows):
            usage.shadowers[task_id] = Source.TASK
        elif name in node.producers:
            usage.shadowers[task_id] = Source.VARIABLE
        elif (Source.WORKFLOW, name) in reads:
            usage.shadowers[task_id] = Source.WORKFLOW
    return usage


def _static_reads(
    node: Node, workflow: Mapping[str, Parameter], globals_: Mapping[str, Parameter]
) -> set[tuple[Source, str]]:
    reads: set[tuple[Source, str]] = set()
    wanted = [(Source.WORKFLOW, name) for name in outer_names(node.rows) - node.producers.keys()]
    while wanted:
        source, name = wanted.pop()
        if source is Source.WORKFLOW and name not in workflow:
            source = Source.GLOBAL
        parameter = (workflow if source is Source.WORKFLOW else globals_).get(name)
        if parameter and (source, name) not in reads:
            reads.add((source, name))
            wanted += [(Source.GLOBAL if n == name else source, n) for n in references(parameter)]
    return reads


def settable(plan: Plan, globals_: Mapping[str, Parameter]) -> dict[str, tuple[Parameter, Usage]]:
    """The parameters that a trigger may give values for: the workflow's, and globals it reads."""
    workflow = by_name(plan.settings.params)
    read = {
        name for node in plan.nodes.values() for _, name in _static_reads(node, workflow, globals_)
    }
    found = {n: (Source.GLOBAL, globals_[n]) for n in sorted(read - workflow.keys())}
    found = {name: (Source.WORKFLOW, p) for name, p in workflow.items()} | found
    return {
        name: (parameter, usage_in(plan, globals_, source, name))
        for name, (source, parameter) in found.items()
    }


def given_name_problems(
    plan: Plan, globals_: Mapping[str, Parameter], names: Collection[str]
) -> list[Problem]:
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
    globals_: Mapping[str, Parameter],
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
