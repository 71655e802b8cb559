"""Which connection of a source a job uses."""

from typing import TYPE_CHECKING

from apps.errors import Refused
from apps.executors.failure import Failure
from apps.executors.job import Job
from apps.sources.session import Target

if TYPE_CHECKING:
    from apps.sources.models import DataSource


def target_for(job: Job, source: "DataSource") -> Target:
    try:
        target = source.target(job.temporary)
    except Refused as refusal:
        raise Failure(f"{source.name} cannot be used. {refusal}") from None
    if target.file and not job.has_files:
        raise Failure(f"{target.name} is a file on the default queue. Move this task there.")
    return target


def connection_line(target: Target) -> str:
    which = "development" if target.development else "production"
    return f"Using the {which} connection of {target.name}."
