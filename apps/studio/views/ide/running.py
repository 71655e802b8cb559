"""Run: its dialog, the dialog's live results, and the start of the temporary run."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from apps.errors import Problem, Refused, refuse_errors
from apps.params.context import business_date
from apps.params.parameter import Parameter
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.runs.models import Attempt
from apps.runs.triggers import run_draft
from apps.studio.drafts import check_script_text
from apps.studio.models import Task
from apps.studio.scoping import Scoping
from apps.studio.specs import Kind
from apps.studio.views.ide.analysis import shortened
from apps.studio.views.ide.loading import body_of, listed, load_task, refusing
from apps.studio.views.ide.prompts import Answer, Question, prompts_from, questions, selected_script
from apps.studio.views.ide.reading import Reading
from apps.studio.views.settings.plan_times import read_plan_time, spell_plan_time
from apps.studio.views.tables.history import history_warning
from apps.studio.views.writing.connections import connections_of
from apps.studio.world import draft_outline

# Not a parameter's name, so a problem about it belongs to no row.
PLAN_TIME = "plan time"
# Found anywhere, even in a string: reading the catalog once too often does no harm.
_CHANGES_TABLES = re.compile(
    r"\b(?:create|drop|alter|rename|comment|into|import|copy|call|do|execute)\b|^\s*\$", re.I | re.M
)


class Wanted(BaseModel):
    selection: str = ""
    first_line: int = Field(default=1, ge=1)
    attempt: int | None = Field(default=None, ge=0, lt=2**63)
    plan_time: str = ""
    # Only what the user changed.
    values: dict[str, Answer] = {}
    # Confirms a run that puts today's rows in a past partition.
    overwrite: bool = False


@dataclass
class Proposal:
    """The run that the dialog describes at this moment."""

    task: Task
    wanted: Wanted

    def __post_init__(self) -> None:
        task, wanted = self.task, self.wanted
        check_script_text(wanted.selection)
        self.selection = selected_script(task, wanted.selection, wanted.first_line)
        self.script = self.selection or task.script
        attempts = Attempt.objects.filter(instance__task=task).select_related("instance__run")
        self.attempt = get_object_or_404(attempts, pk=wanted.attempt) if wanted.attempt else None
        self.scoping = Scoping(draft_outline(task.workflow))
        self.questions: list[Question] = questions(self._reading(), self.attempt)
        self.prompts: dict[str, Parameter] = prompts_from(self.questions, wanted.values)

    def plan_time(self) -> datetime | None:
        return read_plan_time(
            self.wanted.plan_time, self.task.workflow.settings.timezone, PLAN_TIME
        )

    def read(self) -> Reading:
        return self._reading(self.plan_time(), self.prompts)

    def _reading(
        self, plan_time: datetime | None = None, prompts: dict[str, Parameter] | None = None
    ) -> Reading:
        is_part = bool(self.selection)
        return Reading(
            self.task, self.script, plan_time, prompts, is_part=is_part, scoping=self.scoping
        )

    def problems(self, reading: Reading) -> list[Problem]:
        if not (self.script.strip() or Kind(self.task.kind).is_defined):
            return [Problem(_("The script is empty. Write something to run."))]
        lines = {p.name: p.line for p in reversed(reading.compiled.template.placeholders)}
        blank = {
            q.name: Problem(q.plea, line=lines.get(q.name), name=q.name)
            for q in self.questions
            if q.is_blank and q.name not in self.prompts
        }
        return [*blank.values(), *(p for p in reading.compiled.problems if p.name not in blank)]


@require_POST
@refusing
def run_dialog(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """A POST, because a selection may be long."""
    task = load_task(request, project, pk, Role.DEVELOPER)
    try:
        wanted = Wanted.model_validate({key: text for key, text in request.POST.items() if text})
    except ValidationError:
        raise Refused(_("That is not an attempt of this task. Open it from its history.")) from None
    proposal, zone = Proposal(task, wanted), task.workflow.settings.timezone
    run = proposal.attempt.instance.run if proposal.attempt else None
    context = {
        "project": task.project,
        "task": task,
        "zone": zone,
        "proposal": proposal,
        "wanted": wanted.model_dump_json(include={"selection", "first_line", "attempt"}),
        "last_line": wanted.first_line + wanted.selection.rstrip().count("\n"),
        "run": run,
        "connections": connections_of(task.project_id, [task.outline]),
        "plan_time": spell_plan_time(run.plan_time, zone, seconds=True) if run else "",
    }
    return render(request, "ide/_run_dialog.html", context)


@require_POST
@refusing
def run_preview(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    proposal = Proposal(load_task(request, project, pk, Role.DEVELOPER), body_of(request, Wanted))
    reading = proposal.read()
    plan_time, zone = reading.context.plan_time, reading.context.timezone
    return JsonResponse(
        {
            "planTime": spell_plan_time(plan_time, zone, seconds=True),
            "businessDate": business_date(plan_time, zone),
            "results": [(r.name, shortened(r.value)) for r in reading.rendered.params],
            "problems": listed(proposal.problems(reading)),
            "overwrites": history_warning(reading),
        }
    )


@require_POST
@refusing
def start_run(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    return JsonResponse(start(request, Proposal(task, body_of(request, Wanted))))


def start(request: HttpRequest, proposal: Proposal) -> dict[str, Any]:
    task = proposal.task
    reading = proposal.read()
    refuse_errors(proposal.problems(reading))
    if not proposal.wanted.overwrite and history_warning(reading):
        raise Refused(_("This run would overwrite history. Confirm that, or change the plan time."))
    run = run_draft(
        user=signed_in(request),
        workflow=task.workflow,
        task_ids=[task.pk],
        plan_time=proposal.plan_time(),
        prompts=list(proposal.prompts.values()),
        script=proposal.selection,
    )
    return {
        "id": run.pk,
        "url": reverse("run_output", args=[task.project.name, run.pk]),
        "keepsTables": task.kind == Kind.SQL and not _CHANGES_TABLES.search(proposal.script),
    }
