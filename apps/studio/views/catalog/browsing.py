"""The catalog's lists, a table's details, and its sample rows."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.cache import patch_cache_control
from django.utils.translation import gettext as _
from django.views.decorators.http import conditional_page, require_GET

from apps.errors import Refused
from apps.executors import asking
from apps.projects.access import load_project, role_in
from apps.projects.models import Project, Role
from apps.sources.models import DataSource
from apps.sources.session import TableInfo
from apps.studio.following import Defined
from apps.studio.views.catalog.cache import FRESH_SECONDS, known_tables, read_tables
from apps.studio.views.catalog.naming import default_schema, naming_rules, sample_query
from apps.studio.views.ide.loading import refusing
from apps.studio.views.writing.connections import listed_sources
from apps.tables.names import table_key

SAMPLE_ROWS = 100
# The least time between readings that viewers and operators can cause.
READERS_PAUSE = 5


def _load(
    request: HttpRequest, project: str, pk: int, role: Role = Role.VIEWER
) -> tuple[Project, DataSource]:
    found = load_project(request.user, project, role)
    return found, get_object_or_404(DataSource.objects.usable_in(found.pk), pk=pk)


def _named_table(request: HttpRequest, source: DataSource) -> TableInfo:
    wanted = request.GET.get("table", "")
    usual = default_schema(source)

    def among(tables: list[TableInfo]) -> TableInfo | None:
        spellings = (wanted.lower(), f"{usual}.{wanted}".lower())
        alike = [table for table in tables if f"{table.schema}.{table.name}".lower() in spellings]
        return min(alike, key=lambda table: f"{table.schema}.{table.name}" != wanted, default=None)

    table = among(known_tables(source)) or among(read_tables(source, max_age=READERS_PAUSE))
    if table is None:
        message = _("{source} has no table {name}. It may have been dropped, or not made yet.")
        raise Refused(message.format(source=source.name, name=wanted[:200]))
    return table


def _described(table: TableInfo, project: Project, source: DataSource) -> TableInfo:
    """A logical table's comments are in its definition, not in the database."""
    names = [f"{table.schema}.{table.name}".lower()]
    names += [table.name.lower()] * (table.schema == default_schema(source))
    for settings in Defined(project.pk).settings.values():
        if (
            (own := settings.table)
            and settings.source_id == source.pk
            and table_key(own.name) in names
        ):
            said = {column.name: column.description for column in own.columns}
            columns = [replace(c, comment=c.comment or said.get(c.name, "")) for c in table.columns]
            return replace(table, comment=table.comment or own.description, columns=columns)
    return table


@require_GET
def sources(request: HttpRequest, project: str) -> HttpResponse:
    usable = DataSource.objects.usable_in(load_project(request.user, project).pk)
    return JsonResponse({"sources": listed_sources(usable)})


@require_GET
@conditional_page
@refusing
def tables(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    found, source = _load(request, project, pk)
    max_age = FRESH_SECONDS
    if request.headers.get("X-Refresh"):
        is_developer = (role_in(request.user, found.pk) or Role.VIEWER) >= Role.DEVELOPER
        max_age = 0 if is_developer else READERS_PAUSE
    listed = [
        (t.schema, t.name, t.kind, t.comment, [(c.name, c.type, c.comment) for c in t.columns])
        for t in read_tables(source, max_age=max_age)
    ]
    response = JsonResponse(
        {"tables": listed, "defaultSchema": default_schema(source), **naming_rules(source.dialect)},
        json_dumps_params={"separators": (",", ":")},
    )
    patch_cache_control(response, private=True, no_cache=True)
    return response


@require_GET
@refusing
def table(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    found, source = _load(request, project, pk)
    shown = _named_table(request, source)
    context = {"project": found, "source": source, "table": _described(shown, found, source)}
    return render(request, "catalog/table.html", context | {"name": f"{shown.schema}.{shown.name}"})


@require_GET
@refusing
def sample(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    found, source = _load(request, project, pk, Role.DEVELOPER)
    shown = _named_table(request, source)
    sql = sample_query(source.dialect, shown.schema, shown.name, SAMPLE_ROWS)
    result = asking.query(
        source, sql, development=True, timezone=found.timezone, max_rows=SAMPLE_ROWS
    )
    return JsonResponse({"columns": result.columns, "types": result.types, "rows": result.rows})
