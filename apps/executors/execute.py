"""Runs one rendered script, of any kind."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from django.db import Error

from apps.executors import environments, python, shell, sql
from apps.executors.admission import admit
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, StopSignal
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.executors.supervision import supervise

LANGUAGES = {"python": python.LANGUAGE, "shell": shell.LANGUAGE}


def execute(
    job: Job,
    write_log: Callable[[str], None],
    stop: StopSignal,
    database: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Outcome:
    """Block until nothing of the job runs any more. `write_log` is called in another thread.

    This thread uses Dateloom's own database only at the start, inside `database()`.
    """
    try:
        with database():
            job = admit(job)
    except Error:
        return Outcome("failed", "The task could not start, as the database did not answer.")
    except Failure as failure:
        return Outcome("failed", str(failure))
    runner = job.runner or (sql.run if job.kind == "sql" else _run_script)
    return supervise(runner, job, write_log, stop)


def _run_script(job: Job, outcome: Outcome, log: Log, masker: Masker, halt: Halt) -> None:
    with environments.interpreter_for(job.recipe, log, halt) as interpreter:
        LANGUAGES[job.kind].run(job, outcome, log, masker, halt, interpreter)
