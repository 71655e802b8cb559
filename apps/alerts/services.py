"""What project admins do to channels and rules."""

from collections.abc import Collection
from datetime import time

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.alerts.addresses import read_address
from apps.alerts.models import Alert, Channel, Delivery, Kind, Rule
from apps.alerts.sending import send
from apps.alerts.wording import compose_test
from apps.errors import Problem, Refused, refuse_errors
from apps.languages import site_language
from apps.projects import audit
from apps.projects.models import Secret, User
from apps.projects.names import clean_name
from apps.projects.secrets import store_secret
from apps.studio.submit import lock_project
from apps.transactions import writes

MOST_CHANNELS = 50
MOST_RULES = 200
LONGEST_WAIT_MINUTES = 7 * 24 * 60


def save_channel(*, user: User, channel: Channel, name: str, address: str) -> None:
    """Add or change a channel. An empty address keeps the stored one."""
    channel.name = clean_name(name, "channel")
    if address:
        # Outside the transaction, as the first call imports apprise.
        channel.service = read_address(address)[0].name
    elif not channel.pk:
        raise Refused(Problem(_("The channel needs an address. Paste one."), name="address"))
    _store_channel(user, channel, address)


@writes
def _store_channel(user: User, channel: Channel, address: str) -> None:
    lock_project(channel.project_id)
    others = Channel.objects.filter(project=channel.project_id).exclude(pk=channel.pk)
    if others.filter(name=channel.name).exists():
        message = _("A channel is already named {name}. Choose another name.").format(
            name=channel.name
        )
        raise Refused(Problem(message, name="name"))
    if others.count() >= MOST_CHANNELS:
        raise Refused(
            _("A project has at most {most} channels. Remove one first.").format(most=MOST_CHANNELS)
        )
    if address:
        channel.address_id = store_secret(channel.project_id, address, replacing=channel.address_id)
    channel.save()
    if address:
        # What the old address refused need not wait out its pause.
        channel.alerts.filter(state=Delivery.WAITING, tries__gt=0).update(due_at=timezone.now())
    _audit(user, "channel.save", channel, service=channel.service, new_address=bool(address))


@writes
def remove_channel(*, user: User, channel: Channel) -> None:
    # Locked, so that no alert is gathered for it meanwhile.
    Channel.objects.select_for_update().filter(pk=channel.pk).first()
    _audit(user, "channel.remove", channel)
    channel.delete()
    Secret.objects.filter(pk=channel.address_id).delete()


def try_channel(*, user: User, channel: Channel, site: str) -> Alert:
    """Send a test message now, once, and record how it went."""
    writes(_audit)(user, "channel.test", channel)
    with site_language():
        error = send(channel, compose_test(channel.project, site))
    return writes(channel.alerts.create)(
        kind=Kind.TEST,
        state=Delivery.GIVEN_UP if error else Delivery.SENT,
        tries=1,
        tried_at=timezone.now(),
        delivery_error=error,
    )


@writes
def save_rule(
    *,
    user: User,
    rule: Rule,
    channel: Channel,
    on_failure: bool = True,
    on_recovery: bool = True,
    done_by: time | None = None,
    done_within: int | None = None,
    workflow_ids: Collection[int] = (),
) -> None:
    has_deadline = done_by is not None or done_within is not None
    problems = []
    if not (on_failure or on_recovery or has_deadline):
        problems.append(Problem(_("This rule would never alert. Tick an event or set a deadline.")))
    if on_recovery and not on_failure:
        message = _("A recovery follows a reported failure. Tick Failure too.")
        problems.append(Problem(message, name="on_recovery"))
    if done_within is not None and not 1 <= done_within <= LONGEST_WAIT_MINUTES:
        message = _(
            "Write a number of minutes from 1 to {longest_wait_minutes:,}, which is a week."
        ).format(longest_wait_minutes=LONGEST_WAIT_MINUTES)
        problems.append(Problem(message, name="done_within"))
    if not rule.pk and rule.project.alert_rules.count() >= MOST_RULES:
        problems.append(
            Problem(
                _("A project has at most {most} rules. Remove one first.").format(most=MOST_RULES)
            )
        )
    refuse_errors(problems)
    rule.channel, rule.workflow_ids = channel, sorted(workflow_ids)
    rule.on_failure, rule.on_recovery = on_failure, on_recovery
    rule.done_by, rule.done_within = done_by, done_within
    # A new rule says nothing of deadlines that have passed.
    rule.checked_through = (rule.checked_through or timezone.now()) if has_deadline else None
    rule.save()
    _audit(user, "rule.save", channel, rule=rule.pk)


@writes
def remove_rule(*, user: User, rule: Rule) -> None:
    _audit(user, "rule.remove", rule.channel, rule=rule.pk)
    rule.delete()


def _audit(user: User, action: str, channel: Channel, **detail: object) -> None:
    subject = f"channel:{channel.name}"
    audit.record(user, f"alert.{action}", subject, project_id=channel.project_id, **detail)
