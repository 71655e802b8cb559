"""Choosing a language, and the texts that scripts need in it."""

from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils import translation
from django.views.decorators.cache import cache_control
from django.views.i18n import JavaScriptCatalog, set_language


@cache
def _catalog(language: str) -> bytes:
    with translation.override(language):
        return JavaScriptCatalog().get(HttpRequest()).content


@login_not_required
@cache_control(max_age=365 * 86_400, immutable=True)
def script_texts(request: HttpRequest, language: str) -> HttpResponse:
    if language not in dict(settings.LANGUAGES):
        raise Http404
    return HttpResponse(_catalog(language), "text/javascript; charset=utf-8")


urlpatterns = [
    path("language/", login_not_required(set_language), name="set_language"),
    path(f"texts/{settings.FINGERPRINT}/<str:language>.js", script_texts, name="script_texts"),
]
