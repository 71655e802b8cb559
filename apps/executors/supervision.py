"""Runs a job, passes its log on, and turns its end into an outcome."""

import logging
from collections.abc import Callable

from apps.executors.failure import Failure
from apps.executors.halt import Halt, Stopped, halting
from apps.executors.job import Job, Outcome, StopSignal
from apps.executors.limits import ERROR_CHARACTERS
from apps.executors.log import Log
from apps.executors.log_pump import passing_on
from apps.executors.masking import Masker

logger = logging.getLogger(__name__)

Runner = Callable[[Job, Outcome, Log, Masker, Halt], None]


def supervise(
    runner: Runner, job: Job, write_log: Callable[[str], None], stop: StopSignal
) -> Outcome:
    masker = Masker(job.secrets)
    log = Log(masker)
    outcome = Outcome("failed")
    try:
        with passing_on(log, write_log), halting(stop, job.timeout) as halt:
            halt.check()
            runner(job, outcome, log, masker, halt)
        outcome.state = "succeeded"
    except Stopped:
        outcome.state = "stopped"
    except Failure as failure:
        outcome.error = masker.shorten(str(failure), ERROR_CHARACTERS)
        outcome.error_line = failure.line
    except Exception as error:
        logger.exception("Could not run a %s task", job.kind)
        outcome.error = masker.shorten(f"The worker could not run this: {error}", ERROR_CHARACTERS)
    log.close()
    outcome.log = log.take()
    return outcome
