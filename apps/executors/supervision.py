"""Runs a job in a thread of its own, passes its log on, and turns its end into an outcome."""

import logging
import threading
from collections.abc import Callable

from apps.executors.failure import Failure
from apps.executors.halt import Halt, Stopped, halting
from apps.executors.job import Job, Outcome, StopSignal
from apps.executors.limits import ERROR_CHARACTERS, LOG_INTERVAL_SECONDS
from apps.executors.log import Log
from apps.executors.masking import Masker

logger = logging.getLogger(__name__)

Runner = Callable[[Job, Outcome, Log, Masker, Halt], None]


def supervise(
    runner: Runner, job: Job, write_log: Callable[[str], None], stop: StopSignal
) -> Outcome:
    masker = Masker(job.secrets)
    log = Log(masker)
    outcome = Outcome("failed")
    # The job has a thread of its own, so that a slow `write_log` holds up no stop or timeout.
    thread = threading.Thread(
        target=_run, args=(runner, job, outcome, log, masker, stop), name="job", daemon=True
    )
    try:
        thread.start()
    except RuntimeError:
        return Outcome("failed", "The worker has run out of threads. Run fewer tasks at once.")
    while True:
        thread.join(LOG_INTERVAL_SECONDS)
        if not thread.is_alive():
            break
        if text := log.take():
            try:
                write_log(text)
            except Exception:
                logger.exception("Could not store part of a log; it will be offered again")
                log.put_back(text)
    log.close()
    outcome.log = log.take()
    return outcome


def _run(
    runner: Runner, job: Job, outcome: Outcome, log: Log, masker: Masker, stop: StopSignal
) -> None:
    try:
        with halting(stop, job.timeout) as halt:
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
