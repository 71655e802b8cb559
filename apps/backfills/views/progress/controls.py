"""Pause, resume, stop and rerun. Each first says what it touches."""

from collections.abc import Callable
from typing import NamedTuple

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from apps.backfills import services
from apps.backfills.progress import Progress, progress
from apps.backfills.views.progress.loading import load_backfill
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.projects.views.responses import close_modal, posted, refusals_in, render_modal, toast
from apps.runs.models import State


def _pausing(now: Progress) -> str:
    under_way = now.count_of(State.RUNNING, State.QUEUED, State.WAITING)
    if not under_way:
        return ngettext(
            "No other date begins until it is resumed ({count:,} instance).",
            "No other date begins until it is resumed ({count:,} instances).",
            now.unmade,
        ).format(count=now.unmade)
    begun = ngettext(
        "Dates that have begun go on to their end ({count:,} instance).",
        "Dates that have begun go on to their end ({count:,} instances).",
        under_way,
    )
    others = ngettext(
        "The others ({count:,} instance) wait until it is resumed.",
        "The others ({count:,} instances) wait until it is resumed.",
        now.unmade,
    )
    return f"{begun.format(count=under_way)} {others.format(count=now.unmade)}"


def _resuming(now: Progress) -> str:
    effect = ngettext(
        "Each group goes on with its next date: {count:,} instance in all.",
        "Each group goes on with its next date: {count:,} instances in all.",
        now.unmade,
    ).format(count=now.unmade)
    caveat = _("A group that a failure holds stays held until that is repaired.")
    return f"{effect} {caveat}" if now.failed else effect


def _stopping(now: Progress) -> str:
    running = now.count_of(State.RUNNING)
    unstarted = now.total - now.ended - running
    never = ngettext("{count:,} instance", "{count:,} instances", unstarted).format(count=unstarted)
    if not running:
        return _(
            "Nothing is running now, and {unstarted} will never start. "
            "What has succeeded stays. A stopped backfill cannot be resumed."
        ).format(unstarted=never)
    return ngettext(
        "This ends {running:,} instance running now, and {unstarted} will never start. "
        "What has succeeded stays. A stopped backfill cannot be resumed.",
        "This ends {running:,} instances running now, and {unstarted} will never start. "
        "What has succeeded stays. A stopped backfill cannot be resumed.",
        running,
    ).format(running=running, unstarted=never)


def _rerunning(now: Progress) -> str:
    count = now.count_of(State.FAILED, State.STOPPED)
    effect = ngettext(
        "This reruns {count:,} instance that failed or stopped, with the same versions and "
        "values, and then whatever had to wait.",
        "This reruns {count:,} instances that failed or stopped, with the same versions and "
        "values, and then whatever had to wait.",
        count,
    )
    advice = _(
        "To run a fixed script, open the failed cell and choose Rerun, or start a new backfill."
    )
    return f"{effect.format(count=count)} {advice}"


class Control(NamedTuple):
    service: Callable[..., object]
    effect: Callable[[Progress], str]
    label: str
    outcome: str


CONTROLS = {
    "pause": Control(
        services.pause,
        _pausing,
        gettext_noop("Pause"),
        gettext_noop("Paused. No other date begins."),
    ),
    "resume": Control(services.resume, _resuming, gettext_noop("Resume"), gettext_noop("Resumed.")),
    "stop": Control(
        services.stop, _stopping, gettext_noop("Stop"), gettext_noop("Stopped. Nothing new starts.")
    ),
    "rerun": Control(
        services.rerun_failures,
        _rerunning,
        gettext_noop("Rerun failures"),
        gettext_noop("Running again."),
    ),
}


@require_http_methods(["GET", "POST"])
def control_backfill(request: HttpRequest, project: str, pk: int, action: str) -> HttpResponse:
    backfill, control = load_backfill(request, project, pk, Role.OPERATOR), CONTROLS[action]
    form = Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            control.service(user=signed_in(request), backfill=backfill)
            return trigger_client_event(toast(close_modal(), _(control.outcome)), "runs-changed")
    return render_modal(
        request,
        form,
        title=_("{action}: {name}").format(action=_(control.label), name=backfill.name),
        intro=control.effect(progress(backfill)),
        submit=_(control.label),
        danger=action == "stop",
    )
