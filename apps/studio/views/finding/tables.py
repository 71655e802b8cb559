"""Finding tables in the cached catalogs and in the lineage. No source is ever asked."""

from collections.abc import Sequence
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.lineage.selectors import search_tables
from apps.projects.models import Project
from apps.sources.models import DataSource
from apps.studio.views.catalog.cache import known_tables
from apps.studio.views.finding.matching import Hit, best, fold


def find_tables(project: Project, words: Sequence[str], limit: int) -> list[Hit]:
    named = [
        _named(
            source.pk, source.name, f"{table.schema}.{table.name}".lstrip("."), table.comment or ""
        )
        for source in DataSource.objects.usable_in(project.pk)
        for table in known_tables(source)
    ]
    named += [
        _named(table.source_id, table.source_name, table.name, None)
        for table in search_tables(project.pk, " ".join(words), limit)
    ]
    return [_hit(project, *table) for table in best(words, named, limit)]


def _named(
    source_id: int, source: str, name: str, comment: str | None
) -> tuple[str, str, tuple[int, str, str, str | None]]:
    """A table of the lineage has no comment, not even an empty one."""
    folded = fold(name)
    path = f"{folded} {fold(comment)}" if comment else folded
    return folded.rpartition(".")[2], path, (source_id, source, name, comment)


def _hit(project: Project, source_id: int, source: str, name: str, comment: str | None) -> Hit:
    arguments: dict[str, int | str] = {"source": source_id, "table": name}
    page = "lineage" if comment is None else "studio"
    url = f"{reverse(page, args=[project.name])}?{urlencode(arguments)}"
    if comment is None:
        return Hit("network", name, url, _("Lineage in {source}").format(source=source))
    detail = " · ".join(filter(None, [comment[:100], source]))
    return Hit("table-2", name, url, detail, event="open-table", arguments=arguments)
