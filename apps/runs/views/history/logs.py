"""An attempt's log and result sets, which pages fetch apart from their markup."""

import re

from django.db.models import TextField
from django.db.models.functions import Cast, Right
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from apps.runs.models import State
from apps.runs.views.history.loading import load_attempt, number_in
from apps.upkeep.retention import expiry_of

LONGEST_CODE = 2_100
_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\a\x1b\n]{0,2048}(?:\a|\x1b\\)|[ -/]{0,4}[0-~])?"
)
# What the next chunk may complete.
_UNFINISHED = re.compile(
    r"(?:\r|\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|\][^\a\x1b\n]{0,2048}\x1b?|[ -/]{0,4}))\Z"
)


def plain(text: str) -> str:
    """Without a terminal's codes. Each redraw of a progress bar becomes a line."""
    return _CODE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def unfinished_end(text: str) -> str:
    found = _UNFINISHED.search(text[-LONGEST_CODE:])
    return found[0] if found else ""


@require_GET
def log(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """What follows the chunk `after`. The state is read first, so an ended log is whole."""
    attempt = load_attempt(request, project, pk)
    after = number_in(request, "after") or 0
    chunks = list(attempt.log.filter(pk__gt=after).order_by("pk").values_list("pk", "text"))
    text = "".join(text for _, text in chunks)
    if not chunks and not after and attempt.state != State.RUNNING:
        text = expiry_of(attempt.pk).log_notice
    if chunks and after:
        earlier = attempt.log.filter(pk__lte=after).order_by("-pk")
        ends = earlier.values_list(Right("text", LONGEST_CODE), flat=True)[:16]
        text = unfinished_end("".join(reversed(ends))) + text
    return JsonResponse(
        {
            "text": plain(text.removesuffix(unfinished_end(text))),
            "after": chunks[-1][0] if chunks else after,
            "ended": attempt.state != State.RUNNING,
        },
        json_dumps_params={"ensure_ascii": False},
    )


@require_GET
def download_log(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    attempt = load_attempt(request, project, pk)
    text = "".join(attempt.log.order_by("pk").values_list("text", flat=True))
    if not text and (notice := expiry_of(attempt.pk).log_notice):
        return _gone(notice)
    name = f"{attempt.instance.name}-run-{attempt.instance.run_id}-attempt-{attempt.number}.log"
    response = HttpResponse(plain(text), content_type="text/plain; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, name) or "attachment"
    return response


@require_GET
def result(request: HttpRequest, project: str, pk: int, result_id: int) -> HttpResponse:
    """Passed on as stored: parsing megabytes only to write them again would hold the server."""
    results = load_attempt(request, project, pk).results
    stored = results.values_list(Cast("data", TextField()), flat=True)
    if data := stored.filter(pk=result_id).first():
        return HttpResponse(data, content_type="application/json")
    if notice := expiry_of(pk).results_notice:
        return _gone(notice)
    raise Http404


def _gone(notice: str) -> HttpResponse:
    return HttpResponse(notice, content_type="text/plain; charset=utf-8", status=410)
