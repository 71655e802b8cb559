"""What the pages that refresh themselves have in common."""

import hashlib
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from apps.runs.views.history.live import is_poll, is_unchanged, revised, unchanged


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Http404
    return int(text)


def render_live(
    request: HttpRequest,
    name: str,
    context: dict[str, Any],
    folder: str = "operations",
    revision: str = "",
) -> HttpResponse:
    """The page, or for a poll only its live part. With no revision, the markup's digest is one."""
    response = render(request, f"{folder}/{'_' if is_poll(request) else ''}{name}.html", context)
    revision = revision or hashlib.sha256(response.content).hexdigest()
    return unchanged() if is_unchanged(request, revision) else revised(request, response, revision)


def search_text(request: HttpRequest) -> str:
    return " ".join(request.GET.get("q", "").replace("\0", "").split())[:100]
