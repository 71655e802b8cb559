"""What is asked of the database before a job starts. Most jobs ask nothing."""

from dataclasses import replace

from django.conf import settings

from apps.environments.services import recipe_named
from apps.errors import Refused
from apps.executors import lifecycle
from apps.executors.failure import Failure
from apps.executors.job import Job
from apps.executors.targets import target_for
from apps.projects.models import Member, Role


def admit(job: Job) -> Job:
    if job.kind == "sql":
        return replace(job, target=target_for(job, job.source)) if job.source else job
    try:
        if not (lifecycle.confined() or settings.DATELOOM_ALLOW_UNCONFINED):
            _refuse_second_author(job.project_id)
        return replace(job, recipe=recipe_named(job.environment)) if job.environment else job
    except Refused as refusal:
        raise Failure(str(refusal)) from None


def _refuse_second_author(project_id: int) -> None:
    """A developer can change any of a project's scripts, so who owns one settles nothing."""
    authors = Member.objects.filter(
        project=project_id, role__gte=Role.DEVELOPER, user__is_superuser=False
    )
    if author := authors.values_list("user__username", flat=True).order_by("pk").first():
        raise Failure(
            "This system cannot confine Shell and Python tasks, so they could read all that "
            f"Dateloom stores, and {author}, who is not a site admin, can write them in this "
            "project. Ask an admin to run workers on Linux with Landlock or, if every developer "
            "is trusted, to set DATELOOM_ALLOW_UNCONFINED=true."
        )
