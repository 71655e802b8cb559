from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from apps.alerts import gathering, services
from apps.alerts.alerter import Alerter
from apps.alerts.models import Channel, Rule
from tests.alerts.receiver import Hook


class Alerts:
    """Steps the alerter's duties on a clock that only the test moves."""

    def __init__(self, project, user, clock):
        self.project, self.user, self.clock = project, user, clock
        self.alerter = Alerter("https://loom.example")

    def channel(self, address, name="team"):
        channel = Channel(project=self.project)
        services.save_channel(user=self.user, channel=channel, name=name, address=address)
        return channel

    def rule(self, channel, **fields):
        rule = Rule(project=self.project)
        services.save_rule(user=self.user, rule=rule, channel=channel, **fields)
        return rule

    def step(self, **later):
        self.clock.shift(timedelta(**later))
        self.alerter.check_workflows()
        self.alerter.dispatch_alerts()
        for sender in self.alerter.senders.values():
            sender.join()

    def ripen(self):
        """Gather, and let the window pass."""
        gathering.gather(timezone.now())
        self.clock.shift(gathering.WINDOW)

    def flush(self, **later):
        self.step(**later)
        self.step(seconds=gathering.WINDOW.seconds)


@pytest.fixture
def hook():
    with Hook() as hook:
        yield hook


@pytest.fixture
def alerts(engine):
    with time_machine.travel(datetime(2024, 3, 4, 0, 30, tzinfo=UTC), tick=False) as clock:
        yield Alerts(engine.project, engine.user, clock)


@pytest.fixture
def team(alerts, hook):
    """A channel that hears of every failure and recovery."""
    channel = alerts.channel(hook.url)
    alerts.rule(channel)
    return channel
