"""What would come of submitting some changes: their problems, and the next run."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.lineage.offers import missing_edges
from apps.projects.models import User
from apps.studio.changes import SETTINGS, propose
from apps.studio.models import Workflow
from apps.studio.schedules.timeline import Tick
from apps.studio.scoping import Scoping
from apps.studio.specs import Kind, WorkflowSettings
from apps.studio.submit import Review, review, with_moves
from apps.studio.views.ide.reading import Reading
from apps.studio.views.settings.upstreams import timeline_if_submitted
from apps.studio.views.writing.syntax import LONGEST_CHECKED, syntax_problems
from apps.studio.world import draft_outline

MOST_SHOWN = 50
MOST_OFFERED = 20
SYNTAX_SECONDS = 2


@dataclass(frozen=True)
class Finding:
    problem: Problem
    # The producer or writer whose edge would mend it.
    producer_id: int | None = None
    producer_name: str = ""


@dataclass
class Verdict:
    settings: WorkflowSettings
    next_tick: Tick | None
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    left_out: int = 0


def verdict_on(
    user: User, workflow: Workflow, keys: Collection[str], asked: Collection[str] = ()
) -> Verdict:
    """`asked` are the messages of problems that the dialog settles in another way."""
    now, proposal = timezone.now(), propose(workflow, keys)
    timeline = timeline_if_submitted(workflow, proposal.settings)
    verdict = Verdict(proposal.settings, timeline.next_after(now))
    try:
        reviewed = review(user, with_moves([proposal]), now)
    except Refused as refusal:
        verdict.errors = [Finding(problem) for problem in refusal.problems]
        return verdict
    open_problems = (problem for problem in reviewed.problems if problem.message not in asked)
    problems = sorted(dict.fromkeys(open_problems), key=lambda problem: problem.warning)
    for problem in problems[:MOST_SHOWN]:
        (verdict.warnings if problem.warning else verdict.errors).append(
            _finding(problem, reviewed)
        )
    verdict.left_out = len(problems[MOST_SHOWN:])
    verdict.warnings[:0] = _offers(user, reviewed, {int(key) for key in keys if key != SETTINGS})
    return verdict


def syntax_findings(workflow: Workflow, task_ids: Collection[int]) -> list[Finding]:
    """The first error of each script, for as many as can be checked in a moment."""
    deadline, scoping = time.monotonic() + SYNTAX_SECONDS, Scoping(draft_outline(workflow))
    scripts = workflow.tasks.filter(deleted_at=None, kind__in=[k for k in Kind if k.has_script])
    findings: list[Finding] = []
    for task in scripts.filter(pk__in=task_ids).select_related("owner").order_by("name"):
        if time.monotonic() > deadline or len(findings) == MOST_SHOWN:
            break
        if len(task.script) > LONGEST_CHECKED:
            continue
        for problem in syntax_problems(Reading(task, task.script, scoping=scoping))[:1]:
            words = _("{name}, line {line}: {message}").format(
                name=task.name, line=problem.line, message=problem.message
            )
            findings.append(Finding(Problem(words, problem.line, warning=True, task_id=task.pk)))
    return findings


def _offers(user: User, reviewed: Review, changed: Collection[int]) -> list[Finding]:
    nodes, findings = reviewed.compiled[0][1].nodes, []
    message = _("{reader} reads {table}, which {writer} writes, but does not wait for it.")
    for reader, writer, name, table in islice(missing_edges(user, reviewed, changed), MOST_OFFERED):
        words = message.format(reader=nodes[reader].name, table=table, writer=name)
        findings.append(Finding(Problem(words, warning=True, task_id=reader), writer, name))
    return findings


def _finding(problem: Problem, reviewed: Review) -> Finding:
    compiler, plan = reviewed.compiled[0]
    if problem.task_id is not None and (node := plan.nodes.get(problem.task_id)):
        missing = compiler.scoping.missing_edges(problem.task_id, node.rows)
        if producer := missing.get(problem.name):
            return Finding(problem, producer, plan.nodes[producer].name)
    return Finding(problem)
