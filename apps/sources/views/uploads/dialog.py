"""The upload dialog, and the steps that it takes."""

import json
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from pydantic import ValidationError

from apps.errors import Refused
from apps.executors.uploads import options
from apps.projects.access import load_project, signed_in
from apps.projects.models import Project, Role
from apps.sources.models import DataSource
from apps.sources.views.uploads.requests import Begin, Choices
from apps.sources.views.uploads.ticket import Upload

TYPES = [
    "VARCHAR",
    "BIGINT",
    "DOUBLE",
    "DECIMAL(18,2)",
    "DECIMAL(38,10)",
    "BOOLEAN",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "TIMESTAMPTZ",
]


@require_GET
def upload(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    context = {
        "project": found,
        "sources": DataSource.objects.usable_in(found.pk),
        "wanted": request.GET.get("source", ""),
        "formats": json.dumps(options.FORMATS),
        "accept": ",".join(options.FORMATS),
        "encodings": options.ENCODINGS,
        "types": TYPES,
        "piece_bytes": options.PIECE_BYTES,
        "limit": options.MAX_BYTES >> 30,
    }
    return render(request, "uploads/dialog.html", context)


def _step(
    view: Callable[[HttpRequest, Project], HttpResponseBase],
) -> Callable[..., HttpResponseBase]:
    @require_POST
    @wraps(view)
    def answer(request: HttpRequest, project: str) -> HttpResponseBase:
        try:
            return view(request, load_project(request.user, project, Role.DEVELOPER))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            message = _("The choice of {field} cannot be used: {cause}.").format(
                field=".".join(map(str, error["loc"])) or "JSON", cause=error["msg"]
            )
        except Refused as refusal:
            message = str(refusal)
        return JsonResponse({"message": message}, status=422)

    return answer


def _upload(request: HttpRequest, project: Project) -> Upload:
    return Upload.resume(signed_in(request), project, request.headers.get("X-Upload", ""))


@_step
def begin(request: HttpRequest, project: Project) -> HttpResponse:
    ticket = Upload.begin(signed_in(request), project, Begin.model_validate_json(request.body))
    return JsonResponse({"ticket": ticket})


@_step
def piece(request: HttpRequest, project: Project) -> HttpResponse:
    offset, length = (
        int(text) if text.isdecimal() and len(text) < 20 else -1
        for text in (request.GET.get("offset", ""), request.headers.get("Content-Length", ""))
    )
    return JsonResponse(_upload(request, project).add_piece(offset, length, request.read))


@_step
def preview(request: HttpRequest, project: Project) -> HttpResponse:
    return JsonResponse(
        _upload(request, project).preview(Choices.model_validate_json(request.body))
    )


@_step
def load(request: HttpRequest, project: Project) -> StreamingHttpResponse:
    steps = _upload(request, project).load(Choices.model_validate_json(request.body))
    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(
        _lines(steps), content_type="application/x-ndjson", headers=headers
    )


def _lines(steps: Generator[dict[str, Any], None, None]) -> Iterator[str]:
    with closing(steps):
        try:
            for step in steps:
                yield json.dumps(step) + "\n"
        except Refused as refusal:
            yield json.dumps({"problems": [{"message": str(refusal)}]}) + "\n"


@_step
def discard(request: HttpRequest, project: Project) -> HttpResponse:
    _upload(request, project).discard()
    return HttpResponse(status=204)
