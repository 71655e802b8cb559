"""A call with a token needs no session, no CSRF check and none of a page's headers."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.common import CommonMiddleware
from django.middleware.locale import LocaleMiddleware
from django.urls import Resolver404, resolve

from apps.projects.middleware import Handler, refuse_nul


def calls_first(get_response: Handler) -> Handler:
    """Takes calls past the middleware after it, which costs as much as a small call does."""
    common: Any = CommonMiddleware(answer)
    in_language: Any = LocaleMiddleware(common)
    answer_call = refuse_nul(in_language)

    def respond(request: HttpRequest) -> HttpResponse:
        has_token = request.META.get("HTTP_AUTHORIZATION", "").startswith("Bearer ")
        is_call = has_token and request.path_info.startswith("/api/v1/")
        return (answer_call if is_call else get_response)(request)

    return respond


def answer(request: HttpRequest) -> HttpResponse:
    try:
        request.resolver_match = view = resolve(request.path_info, "apps.api.urls")
    except Resolver404:
        from apps.api.http import missing

        return missing(request, Http404())
    response: HttpResponse = view.func(request, **view.kwargs)
    if response.status_code == 405:
        from apps.api.http import wrong_method

        return wrong_method(request, response["Allow"])
    return response
