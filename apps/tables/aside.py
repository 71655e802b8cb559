"""Scripts that a job sends to its source before its own, to ready a table."""

from dataclasses import replace

from apps.executors import sql
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.tables.describing import Ask, Rows

# Dates that run side by side may all set out to make the same change.
TRIES = 3


def asking_aside(job: Job, masker: Masker, halt: Halt) -> Ask:
    def ask(script: str) -> list[Rows]:
        # Nothing of the answer is stored, and a mask in a name or a type would spoil it.
        aside, quiet = Outcome("failed"), replace(job, script=script, secrets=(), outputs=())
        try:
            sql.run(quiet, aside, Log(masker), masker, halt)
        except Failure as failure:
            raise Failure(_cause(failure)) from None
        return [result.rows for result in aside.results]

    return ask


def _cause(failure: Failure) -> str:
    """Without the place, which is in a script that nobody sees."""
    return (
        str(failure).partition("): ")[2] if failure.line and "): " in str(failure) else str(failure)
    )
