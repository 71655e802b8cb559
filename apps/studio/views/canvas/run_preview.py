"""What a temporary run would hold, and the values that it can be given."""

from datetime import datetime

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.parameter import Parameter
from apps.studio import graphs
from apps.studio.compiler import Compiler
from apps.studio.models import Task, Workflow
from apps.studio.plans import Plan
from apps.studio.scoping import Scoping, outer_names
from apps.studio.specs import Mode, TaskSpec
from apps.studio.usage import settable
from apps.studio.views.canvas.drawing import KINDS, MODES
from apps.studio.views.writing.connections import connections_of
from apps.studio.world import draft_outline


class RunPreview:
    def __init__(
        self, workflow: Workflow, start: Task | None, *, downstream: bool, now: datetime
    ) -> None:
        outline = draft_outline(workflow)
        self.workflow, self.zone = workflow, outline.settings.timezone
        self.task_ids = {start.pk} if start else None
        if self.task_ids and downstream:
            self.task_ids |= graphs.reachable(self.task_ids, graphs.reverse(outline.parents))
        # In the order of the run: name, icon and mode.
        self.tasks: list[tuple[str, str, str]] = []
        # Each with the tasks that shadow it.
        self.parameters: dict[str, tuple[Parameter, list[str]]] = {}
        # Each with its producer, and whether that is in another workflow.
        self.variables: dict[str, tuple[str, bool]] = {}
        self.problems: list[Problem] = []

        tasks = workflow.tasks.filter(pk__in=self.task_ids) if self.task_ids else workflow.tasks
        rows = tasks.filter(deleted_at=None).values_list("pk", "script", "paused")
        paused = {pk for pk, _script, is_paused in rows if is_paused}
        drafts = {
            pk: TaskSpec(**vars(outline.tasks[pk]), script=script)
            for pk, script, _paused in rows
            if pk in outline.tasks
        }
        self.connections = connections_of(workflow.project_id, drafts.values())
        compiler = Compiler(Scoping(outline), now)
        try:
            plan = compiler.plan(drafts)
        except Refused as refusal:
            self.problems = refusal.problems
            return
        for task_id in plan.order:
            node = plan.nodes[task_id]
            mode = Mode.PAUSED if task_id in paused else node.settings.mode
            # A run of one task tries it whatever its mode.
            word = str(MODES.get(mode, "")) if len(drafts) > 1 else ""
            self.tasks.append((node.name, KINDS[node.kind][1], word))
        self._find_fields(plan, compiler.scoping)
        self.problems = [
            problem
            for problem in compiler.problems
            if not problem.warning and (start is None or problem.task_id in drafts)
        ]

    def _find_fields(self, plan: Plan, scoping: Scoping) -> None:
        for name, (parameter, usage) in settable(plan, scoping.globals).items():
            matters = usage.readers or (self.task_ids is None and not usage.shadowers)
            if matters and not parameter.secret_id and not parameter.ignore:
                shadowers = [plan.nodes[task_id].name for task_id in usage.shadowers]
                self.parameters[name] = (parameter, shadowers)
        for node in plan.nodes.values():
            for name in sorted(outer_names(node.rows) & node.producers.keys()):
                producer = node.producers[name]
                if producer in scoping.outline.tasks and producer not in plan.nodes:
                    self.variables[name] = (scoping.task_name(producer), False)
                elif producer not in plan.nodes:
                    self.variables.setdefault(name, (_("another workflow"), True))
