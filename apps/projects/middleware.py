import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django.utils.translation import gettext as _

from apps.projects.rendering import project_in_path

Handler = Callable[[HttpRequest], HttpResponse]

LAST_PROJECT_COOKIE = "dateloom_project"
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    # Bars, grids and the editor place things with style attributes, which can select nothing.
    "style-src-attr 'unsafe-inline'; "
    "img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_view(
        self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any
    ) -> HttpResponseBase | None:
        # The API checks its own tokens.
        if request.path_info.startswith("/api/"):
            return None
        redirect = super().process_view(request, view_func, view_args, view_kwargs)
        from_script = "HX-Request" in request.headers or "X-Requested-With" in request.headers
        if redirect and from_script:
            message = _("You are signed out. Sign in again, then carry on here.")
            return HttpResponse(message, content_type="text/plain", status=401)
        return redirect


def page_headers(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        nonce = request.style_nonce = secrets.token_urlsafe(16)  # type: ignore[attr-defined]
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY.format(nonce=nonce))
        # Else Back may show a cached fragment in place of its page.
        patch_vary_headers(response, ["HX-Request"])
        return response

    return respond


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL cannot even look for such text."""

    def respond(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponse(_("The address holds a NUL character."), "text/plain", status=400)
        return get_response(request)

    return respond


def remember_project(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        name = quote(project_in_path(request) or "")
        is_page = response.status_code == 200 and "text/html" in request.headers.get("Accept", "")
        if name and is_page and request.COOKIES.get(LAST_PROJECT_COOKIE) != name:
            response.set_cookie(
                LAST_PROJECT_COOKIE,
                name,
                max_age=365 * 86_400,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return respond
