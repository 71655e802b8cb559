"""The duties that run beside every scheduler."""

import logging
import threading

from django.db import connection
from django.utils import timezone

from apps.alerts import deadlines, delivery, gathering, set_aside
from apps.runs.scheduler import Repeater

logger = logging.getLogger(__name__)


class Alerter:
    """Each channel with something to send has its own thread, so a dead one delays no other."""

    def __init__(self, site: str) -> None:
        self.site = site
        self.senders: dict[int, threading.Thread] = {}
        self._closing = threading.Event()
        self._threads = [
            Repeater(self.dispatch_alerts, 1, self._closing),
            Repeater(self.check_workflows, 5, self._closing),
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def check_workflows(self) -> None:
        now = timezone.now()
        deadlines.check_deadlines(now)
        set_aside.check_set_aside(now)
        gathering.forget_old(now)

    def dispatch_alerts(self) -> None:
        now = timezone.now()
        gathering.gather(now)
        self.senders = {pk: thread for pk, thread in self.senders.items() if thread.is_alive()}
        for pk in set(delivery.due(now).values_list("channel", flat=True)) - set(self.senders):
            sender = threading.Thread(target=self._drain, args=[pk], name="alerts", daemon=True)
            sender.start()
            self.senders[pk] = sender

    def _drain(self, channel_id: int) -> None:
        try:
            while not self._closing.is_set() and delivery.deliver_next(channel_id, self.site):
                pass
        except Exception:
            logger.exception("Sending to channel %s failed, and is tried again", channel_id)
        finally:
            connection.close()

    def close(self) -> None:
        """A send that is cut off here is made again when its lease runs out."""
        self._closing.set()
        for thread in [*self._threads, *self.senders.values()]:
            thread.join(1)
