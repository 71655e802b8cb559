"""Signing in through an OIDC provider, and connecting an account to it."""

from types import ModuleType

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from apps.errors import Refused
from apps.projects import identities
from apps.projects.access import signed_in
from apps.projects.forms import CurrentPasswordForm, SignInForm
from apps.projects.signing_in import confirm_password, record_visit, start_session
from apps.projects.views.entering import next_page, provider_name, public_url, sign_in_page
from apps.projects.views.responses import go_to, posted, refusals_in, render_modal

NEXT, CONNECTING = "oidc_next", "oidc_connecting"
# The page under the modal has a field of the same name.
IN_MODAL = "modal_%s"


def _oidc() -> ModuleType:
    if not settings.DATELOOM_OIDC_ISSUER:
        raise Http404
    from apps.projects import oidc

    return oidc


def _authorization_url(request: HttpRequest) -> str:
    return str(_oidc().authorization_url(request, public_url(request, reverse("oidc_callback"))))


@login_not_required
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link, since the content security policy lets no form lead to another site."""
    if request.user.is_authenticated:
        return redirect(next_page(request))
    try:
        url = _authorization_url(request)
    except Refused as refusal:
        return sign_in_page(request, SignInForm(), str(refusal))
    request.session[NEXT] = next_page(request)
    return redirect(url)


@login_not_required
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    oidc = _oidc()
    if request.user.is_authenticated:
        return _finish_connecting(request)
    destination = request.session.pop(NEXT, None)
    try:
        user = identities.user_for_claims(oidc.verified_claims(request))
    except Refused as refusal:
        if destination:
            record_visit(request, None, "sign_in.failed", None, method="oidc", cause=str(refusal))
        return sign_in_page(request, SignInForm(), str(refusal))
    response = redirect(destination or "/")
    start_session(request, response, user, "oidc")
    return response


def connect(request: HttpRequest) -> HttpResponse:
    _oidc()
    form = CurrentPasswordForm(posted(request), auto_id=IN_MODAL)
    if form.is_valid():
        with refusals_in(form):
            confirm_password(request, signed_in(request), form.cleaned_data["current"])
            url = _authorization_url(request)
            request.session[CONNECTING] = True
            return go_to(request, url)
    title = _("Connect {provider}").format(provider=provider_name())
    intro = _("Next you sign in there. From then on, either way signs you in here.")
    return render_modal(request, form, title=title, intro=intro, submit=_("Continue"))


def _finish_connecting(request: HttpRequest) -> HttpResponse:
    if not request.session.pop(CONNECTING, False):
        return redirect("home")
    try:
        identities.connect(signed_in(request), _oidc().verified_claims(request))
        messages.success(request, _("Connected {provider}.").format(provider=provider_name()))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("account")


def disconnect(request: HttpRequest) -> HttpResponse:
    user, form = signed_in(request), CurrentPasswordForm(posted(request), auto_id=IN_MODAL)
    if form.is_valid():
        with refusals_in(form):
            confirm_password(request, user, form.cleaned_data["current"])
            identities.disconnect(user)
            return go_to(request, reverse("account"), _("Disconnected."))
    title = _("Disconnect {provider}").format(provider=provider_name())
    intro = _("From then on, only your password signs you in.")
    return render_modal(request, form, title=title, intro=intro, submit=_("Disconnect"))
