"""Project admins' dialogs for channels and rules."""

from django.conf import settings
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from apps.alerts import addresses, services
from apps.alerts.models import Channel, Rule
from apps.alerts.views.forms import ChannelForm, RuleForm
from apps.projects.access import load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import go_to, posted, refusals_in, render_form, render_modal

SERVICES = list(dict.fromkeys(addresses.BY_SCHEME.values()))


def edit_channel(request: HttpRequest, project: str, pk: int | None = None) -> HttpResponse:
    channel = _load_channel(request, project, pk)
    title = _("Change {name}").format(name=channel.name) if pk else _("Add a channel")
    form = ChannelForm(channel, posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.save_channel(user=signed_in(request), channel=channel, **form.cleaned_data)
            return _back(request, project, _("Saved {name}.").format(name=channel.name))
    return render_form(request, "alerts/_channel.html", form, title=title, services=SERVICES)


def remove_channel(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    channel = _load_channel(request, project, pk)
    form = Form(posted(request))
    if form.is_valid():
        services.remove_channel(user=signed_in(request), channel=channel)
        return _back(request, project, _("Removed {name}.").format(name=channel.name))
    intro = _("Its address, its rules and its alerts, sent or not, are removed with it.")
    title = _("Remove {name}?").format(name=channel.name)
    return render_modal(
        request, form, title=title, intro=intro, submit=_("Remove channel"), danger=True
    )


@require_POST
def try_channel(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    site = settings.DATELOOM_URL or request.build_absolute_uri("/").rstrip("/")
    channel = _load_channel(request, project, pk)
    alert = services.try_channel(user=signed_in(request), channel=channel, site=site)
    response = render(request, "alerts/_delivery.html", {"alert": alert})
    return trigger_client_event(response, "alerts-changed")


def edit_rule(request: HttpRequest, project: str, pk: int | None = None) -> HttpResponse:
    rule = _load_rule(request, project, pk)
    form = RuleForm(rule, posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.save_rule(user=signed_in(request), rule=rule, **form.cleaned_data)
            return _back(request, project, _("Saved the rule."))
    title = _("Change the rule") if pk else _("Add a rule")
    return render_form(request, "alerts/_rule.html", form, title=title)


def remove_rule(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    rule = _load_rule(request, project, pk)
    form = Form(posted(request))
    if form.is_valid():
        services.remove_rule(user=signed_in(request), rule=rule)
        return _back(request, project, _("Removed the rule."))
    intro = _("{name} stays, with any other rules that it has.").format(name=rule.channel.name)
    return render_modal(
        request,
        form,
        title=_("Remove this rule?"),
        intro=intro,
        submit=_("Remove rule"),
        danger=True,
    )


def _load_channel(request: HttpRequest, project: str, pk: int | None) -> Channel:
    found = load_project(request.user, project, Role.ADMIN)
    return Channel(project=found) if pk is None else get_object_or_404(found.channels, pk=pk)


def _load_rule(request: HttpRequest, project: str, pk: int | None) -> Rule:
    found = load_project(request.user, project, Role.ADMIN)
    return Rule(project=found) if pk is None else get_object_or_404(found.alert_rules, pk=pk)


def _back(request: HttpRequest, project: str, message: str) -> HttpResponse:
    return go_to(request, reverse("alerts", args=[project]), message)
