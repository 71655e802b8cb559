"""What the pages that refresh themselves have in common."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import conditional_page
from django.views.decorators.vary import vary_on_headers

from apps.runs.views.history.live import is_poll


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Http404
    return int(text)


@cache_control(private=True, no_cache=True)
@vary_on_headers("X-Revision")
@conditional_page
def render_live(
    request: HttpRequest, name: str, context: dict[str, Any], folder: str = "operations"
) -> HttpResponse:
    """The page, or for its own refresh only the live part, which is a 304 if nothing changed."""
    return render(request, f"{folder}/{'_' if is_poll(request) else ''}{name}.html", context)


def search_text(request: HttpRequest) -> str:
    return " ".join(request.GET.get("q", "").replace("\0", "").split())[:100]
