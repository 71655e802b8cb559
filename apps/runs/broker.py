"""Celery. A message names only a queue: the worker that it wakes asks the database what to do."""

import logging
import threading
from collections.abc import Collection, Iterable
from functools import partial

from celery import Celery
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

WAKE = "dateloom.wake"
# A full worker passes a message on this many times, in case another one has room.
HOPS = 2 if settings.REDIS_URL else 0

app = Celery("dateloom", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://local",
    broker_transport=None if settings.REDIS_URL else "apps.runs.local_transport:Transport",
    broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_publish_retry=False,
    task_ignore_result=True,
    accept_content=["json"],
    # A wake that finds no room returns at once, so there is nothing to gain by holding them back.
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)


def celery_queue(queue: str) -> str:
    return f"dateloom.{queue}"


def wake(queue: str, hops: int = HOPS) -> None:
    """The database has the work already, so a broker that is down only delays it."""
    try:
        app.send_task(WAKE, args=[queue, hops], queue=celery_queue(queue))
    except Exception as error:
        logger.warning("No worker could be woken; the sweep tries again: %s", error)


class _Claiming(threading.local):
    queues: Collection[str] = ()


_claiming = _Claiming()


def will_claim(queues: Collection[str]) -> None:
    """This thread is about to claim from these queues, so one instance there needs no message."""
    _claiming.queues = queues


def wake_on_commit(queues: Iterable[str]) -> None:
    """Takes each ready instance's queue. One message a queue will do: workers wake each other."""
    ready = list(queues)
    if len(ready) == 1 and ready[0] in _claiming.queues:
        _claiming.queues = ()
        return
    for queue in set(ready):
        # Sent any earlier, the message could reach a worker before the rows are visible.
        transaction.on_commit(partial(wake, queue))
