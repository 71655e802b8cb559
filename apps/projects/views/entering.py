"""Signing in and out, and getting back in without the password."""

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.projects.accounts import set_password
from apps.projects.forms import ForgotForm, NewPasswordForm, SignInForm
from apps.projects.models import User
from apps.projects.resets import mail_reset, user_for_reset
from apps.projects.signing_in import check_password, record_visit, start_session
from apps.projects.throttle import Throttled
from apps.projects.views.responses import posted, refusals_in, render_form


def next_page(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(url, request.get_host(), request.is_secure())
    return url if is_ours and url.startswith("/") and url.isprintable() else "/"


def provider_name() -> str:
    return settings.DATELOOM_OIDC_NAME if settings.DATELOOM_OIDC_ISSUER else ""


def public_url(request: HttpRequest, path: str) -> str:
    site = settings.DATELOOM_URL
    return site + path if site else request.build_absolute_uri(path)


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect(next_page(request))
    form, wait = SignInForm(posted(request)), 0
    if form.is_valid():
        with refusals_in(form):
            try:
                user = check_password(request, **form.cleaned_data)
            except Throttled as throttled:
                wait = throttled.seconds
                raise
            response: HttpResponse = redirect(next_page(request))
            start_session(request, response, user, "password")
            return response
    response = sign_in_page(request, form)
    if wait:
        response.status_code, response["Retry-After"] = 429, str(wait)
    return response


def sign_in_page(request: HttpRequest, form: SignInForm, problem: str = "") -> HttpResponse:
    context = {"form": form, "next": next_page(request), "problem": problem}
    offers = {"provider": provider_name(), "can_mail": bool(settings.DATELOOM_MAIL_URL)}
    return render(request, "projects/sign_in.html", context | offers)


@login_not_required
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, User):
        record_visit(request, request.user, "sign_in.ended", request.user)
    auth.logout(request)
    return redirect("sign_in")


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    if not settings.DATELOOM_MAIL_URL:
        raise Http404
    form, sent = ForgotForm(posted(request)), False
    if form.is_valid():
        with refusals_in(form):
            mail_reset(request, form.cleaned_data["name"])
            sent = True
    return render_form(request, "projects/forgot.html", form, sent=sent)


@login_not_required
@never_cache
def reset_password(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    user = user_for_reset(pk, key)
    if user is None:
        return render(request, "projects/reset.html", status=410)
    form = NewPasswordForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            set_password(actor=user, user=user, password=form.cleaned_data["password"])
            response = redirect("home")
            start_session(request, response, user, "reset link")
            messages.success(request, _("Password changed."))
            return response
    return render_form(request, "projects/reset.html", form, person=user)
