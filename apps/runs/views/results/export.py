"""A result set as a file: the rows that were kept, or all of them again."""

import tempfile
from collections.abc import Generator
from pathlib import Path

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from apps.errors import Refused
from apps.executors.failure import Failure
from apps.executors.job import ResultSet
from apps.executors.limits import VALUE_CHARACTERS
from apps.projects import audit
from apps.projects.access import require_role, role_in, signed_in
from apps.projects.models import Role
from apps.runs.models import Attempt
from apps.runs.replay import Replay
from apps.runs.views.history.loading import load_attempt
from apps.runs.views.results.downloads import FORMATS, Download
from apps.runs.views.results.outline import load_outline
from apps.transactions import writes


@require_http_methods(["GET", "POST"])
def export(request: HttpRequest, project: str, pk: int, result_id: int) -> HttpResponseBase:
    """GET gives the menu, and POST the file."""
    attempt = load_attempt(request, project, pk)
    result, count = load_outline(attempt, result_id)
    if not result.columns:
        raise Http404
    if request.method == "GET":
        return _menu(request, attempt, result, count)
    full = "full" in request.POST
    suffix = request.POST.get("full" if full else "kept", "")
    name = f"{attempt.instance.name}-run-{attempt.instance.run_id}"
    if attempt.results.count() > 1:
        name += f"-result-{attempt.results.filter(pk__lte=result_id).count()}"
    try:
        if suffix not in FORMATS:
            raise Refused(_("Choose CSV, Excel or Parquet."))
        if full:
            return Download(_full_file(request, attempt, result, suffix), name, suffix)
        name += f"-first-{count}-rows" * result.truncated
        name += "-long-cells-cut" * _has_cut_cells(result)
        kept = ResultSet(**attempt.results.get(pk=result_id).data)
        return Download(_kept_file(kept, suffix), name, suffix)
    except (Refused, Failure) as cause:
        return render(request, "results/export_refused.html", {"cause": cause}, status=422)


def _menu(request: HttpRequest, attempt: Attempt, result: ResultSet, count: int) -> HttpResponse:
    has_cut_cells = _has_cut_cells(result)
    context = {
        "result": result,
        "count": count,
        "has_cut_cells": has_cut_cells,
        "formats": FORMATS,
        "obstacle": (result.truncated or has_cut_cells) and _obstacle(request, attempt, result),
    }
    return render(request, "results/export_menu.html", context)


def _obstacle(request: HttpRequest, attempt: Attempt, result: ResultSet) -> str:
    if (role_in(request.user, attempt.instance.project_id) or Role.VIEWER) < Role.DEVELOPER:
        return _("It takes running the statement again, which needs the developer role.")
    try:
        Replay(attempt, result).check()
    except Refused as refusal:
        return str(refusal)
    return ""


def _has_cut_cells(result: ResultSet) -> bool:
    return f"cut at {VALUE_CHARACTERS:,}" in result.note


def _kept_file(result: ResultSet, suffix: str) -> Generator[bytes, None, None]:
    from apps.executors.exports.files import write_file
    from apps.executors.exports.kept import kept_rows

    reader = kept_rows(result.columns, result.types, result.rows, typed=suffix == "parquet")
    return write_file(suffix, reader, result.types, Path(tempfile.gettempdir()))


def _full_file(
    request: HttpRequest, attempt: Attempt, result: ResultSet, suffix: str
) -> Generator[bytes, None, None]:
    project_id = attempt.instance.project_id
    require_role(request.user, project_id, Role.DEVELOPER)
    replay = Replay(attempt, result)
    writes(audit.record)(
        signed_in(request),
        "result.export",
        f"run:{attempt.instance.run_id}",
        project_id=project_id,
        task=attempt.instance.name,
        source=replay.source.name,
    )
    return replay.file(suffix)
