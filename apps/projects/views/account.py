from django.contrib.auth import update_session_auth_hash
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django_htmx.http import trigger_client_event

from apps.projects.access import signed_in
from apps.projects.accounts import set_password
from apps.projects.forms import OwnPasswordForm, TokenForm
from apps.projects.identities import identities_of
from apps.projects.models import Project
from apps.projects.signing_in import confirm_password, remember_browser
from apps.projects.tokens import issue_token, revoke_token
from apps.projects.views.entering import provider_name
from apps.projects.views.responses import go_to, posted, refusals_in, render_form, render_modal


def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = OwnPasswordForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            confirm_password(request, user, form.cleaned_data["current"])
            set_password(actor=user, user=user, password=form.cleaned_data["password"])
            update_session_auth_hash(request, user)
            response = go_to(request, request.path, _("Password changed."))
            remember_browser(response, user)
            return response
    projects = list(Project.objects.open_to(user))
    tokens = [
        (token, [project.name for project in projects if project.pk in (token.project_ids or ())])
        for token in user.tokens.order_by("-pk")
    ]
    provider = {"provider": provider_name(), "connected": identities_of(user).exists}
    return render_form(request, "projects/account.html", form, tokens=tokens, **provider)


@never_cache
def new_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(signed_in(request), posted(request))
    if form.is_valid():
        with refusals_in(form):
            token = issue_token(signed_in(request), **form.cleaned_data)
            response = render(request, "projects/_token.html", {"token": token})
            return trigger_client_event(response, "tokens-changed")
    return render_modal(request, form, title=_("New API token"), submit=_("Create token"))


def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(signed_in(request).tokens, pk=pk)
    if request.method == "POST":
        revoke_token(token)
        return go_to(request, reverse("account"), _("Token revoked."))
    return render_modal(
        request,
        Form(),
        title=_("Revoke {name}?").format(name=token.name)
        if token.name
        else _("Revoke this token?"),
        intro=_("Whatever uses it is refused from now on. This cannot be undone."),
        submit=_("Revoke token"),
        danger=True,
    )
