"""A task's table, whose rows follow its script."""

from collections import defaultdict
from collections.abc import Mapping

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.built_ins import BUILT_INS
from apps.params.dialog import outer_names
from apps.params.parameter import Parameter, Source
from apps.projects.models import User
from apps.projects.parameters import ParameterEntry, by_name
from apps.studio import drafts
from apps.studio.compiler import Compiled, Compiler
from apps.studio.models import Task
from apps.studio.plans import load_plan
from apps.studio.scoping import Scoping
from apps.studio.shared import rename_task_parameter
from apps.studio.specs import Edge, Kind
from apps.studio.usage import given_name_problems, settable
from apps.studio.views.parameters.messages import Action
from apps.studio.views.parameters.reading import Fix, Note, plain_message
from apps.studio.views.parameters.table import Sheet, Table, this_minute
from apps.studio.world import draft_outline


class TaskTable(Table):
    source = Source.TASK

    def __init__(self, user: User, task: Task, script: str | None = None) -> None:
        url = reverse("task_parameters", args=[task.project.name, task.pk])
        super().__init__(user, task.project, url)
        self.task, self.script = task, script

    def compile(self) -> tuple[Compiler, Compiled]:
        spec = self.task.spec
        if self.script is not None and spec.kind.has_script:
            spec = spec.model_copy(update={"script": self.script})
        compiler = Compiler(Scoping(draft_outline(self.task.workflow)), this_minute())
        return compiler, compiler.task(self.task.pk, spec)

    def sheet(self) -> Sheet:
        compiler, compiled = self.compile()
        task, touched = self.task, {row.name for row in self.task.outline.params}
        problems = compiled.problems
        below: dict[str, object] = {"kind": task.kind, "problems": compiled.template.problems}
        if task.kind == Kind.SUBWORKFLOW:
            refused, offer = self._passing(compiled.rows, compiler.scoping.globals)
            problems, below = problems + refused, below | offer
        rows = by_name(compiled.rows)
        notes: dict[str, list[Note]] = defaultdict(list)
        for problem in problems:
            if row := rows.get(problem.name):
                note = _note(problem, row, compiled, touched=row.name in touched)
                if note not in notes[row.name]:
                    notes[row.name].append(note)
        return Sheet(
            compiled.rows,
            compiled.scopes,
            compiler.context(task.pk, task.name, task.owner.username),
            compiler.outline.settings.schedule,
            extracted={placeholder.name for placeholder in compiled.template.placeholders},
            touched=touched,
            script_notes=notes,
            below=below,
        )

    def _passing(
        self, rows: list[Parameter], globals_: Mapping[str, Parameter]
    ) -> tuple[list[Problem], dict[str, object]]:
        """The values that a sub-workflow would refuse, and those that it could still be given."""
        children = self.project.workflows.filter(pk=self.task.settings.child_id or 0)
        child = children.filter(deleted_at=None).first()
        if child is None:
            return [], {}
        problems, takes = [], by_name(child.settings.params)
        if child.version_id:
            plan = load_plan(child.version_id)
            problems = given_name_problems(plan, globals_, [r.name for r in rows if not r.ignore])
            takes = {
                name: parameter
                for name, (parameter, usage) in settable(plan, globals_).items()
                if usage.readers or not usage.shadowers
            }
        given = by_name(rows)
        offered = [p for p in takes.values() if p.name not in given and p.secret_id is None]
        return problems, {"child": child, "offered": offered}

    def row(self, name: str) -> Parameter | None:
        saved = by_name(self.task.outline.params)
        return saved.get(name) or by_name(self.compile()[1].rows).get(name)

    def is_listed(self, name: str) -> bool:
        return name in by_name(self.compile()[1].rows)

    def save(self, entry: ParameterEntry) -> None:
        drafts.save_task_parameter(user=self.user, task=self.task, entry=entry)

    def act(self, action: Action) -> dict[str, object]:
        user, task, name = self.user, self.task, action.name
        compiled = self.compile()[1]
        match action.do:
            case "add":
                name = self.free_name(name)
                inherited = name in outer_names(compiled.scopes)
                value = name if name in BUILT_INS and not inherited else None
                entry = ParameterEntry(name=name, value=value, inherited=inherited)
                drafts.save_task_parameter(user=user, task=task, entry=entry, by_hand=True)
            case "remove":
                drafts.forget_task_parameter(user=user, task=task, name=name)
            case "rename":
                if any(found.name == name for found in compiled.template.placeholders):
                    raise Refused(
                        _("{name} comes from the script. Rename its placeholder there.").format(
                            name=name
                        )
                    )
                name = self.free_name(action.to)
                rename_task_parameter(user=user, task=task, name=action.name, to=name)
            case "add-edge" if name in compiled.missing_edges:
                edge = Edge(task_id=compiled.missing_edges[name])
                drafts.add_edge(user=user, task=task, edge=edge)
            case "fix-script":
                found = [p for p in compiled.problems if (p.name, p.fix) == (name, action.to)]
                return {"fixes": [{"start": p.start, "end": p.end, "fix": p.fix} for p in found]}
        return {"name": name, "changed": True}


def _note(problem: Problem, row: Parameter, compiled: Compiled, *, touched: bool) -> Note:
    fixes = []
    if row.name in compiled.missing_edges:
        fixes = [Fix(_("Add the edge"), action="add-edge")]
    elif row.ignore and not touched:
        # An ignored row's one problem: the name is also a parameter or a built-in.
        outer = row.name in outer_names(compiled.scopes)
        meant = {"inherited": True} if outer else {"value": row.name}
        other = _("The parameter") if outer else _("The built-in")
        fixes = [
            Fix(_("The shell variable"), {"ignore": True}),
            Fix(other, {"ignore": False, **meant}),
        ]
        question = (
            _("{name} is both a shell variable and a parameter. Which is meant?").format(
                name=row.name
            )
            if outer
            else _("{name} is both a shell variable and a built-in. Which is meant?").format(
                name=row.name
            )
        )
        return Note(question, False, fixes)
    elif problem.fix and problem.start is not None:
        fixes = [Fix(_("Write {fix}").format(fix=problem.fix), action="fix-script", to=problem.fix)]
    return Note(plain_message(problem), problem.warning, fixes)
