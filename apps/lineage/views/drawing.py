"""Tasks and tables as the lineage page names and draws them."""

from collections.abc import Collection
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from apps.lineage.graph import Lineage
from apps.lineage.loading import TableKey, Vertex
from apps.projects.models import Project
from apps.sources.models import DataSource
from apps.studio.models import Task

Card = dict[str, Any]


def query_of(vertex: Vertex) -> str:
    if isinstance(vertex, TableKey):
        return urlencode({"source": vertex.source_id, "table": vertex.name})
    return f"task={vertex}"


def cards_of(vertices: Collection[Vertex], project: Project, depth: int) -> dict[Vertex, Card]:
    """`url` puts one in focus, and `studio` opens it in the IDE."""
    tables = [vertex for vertex in vertices if isinstance(vertex, TableKey)]
    sources = DataSource.objects.in_bulk({table.source_id for table in tables})
    usable = set(DataSource.objects.usable_in(project.pk).values_list("pk", flat=True))
    cards: dict[Vertex, Card] = {
        table: {
            "name": table.name,
            "place": sources[table.source_id].name,
            "icon": "table-2",
            "is_table": True,
            "home": project.name if table.source_id in usable and _is_one(table) else None,
        }
        for table in tables
    }
    tasks = Task.objects.filter(pk__in=[vertex for vertex in vertices if isinstance(vertex, int)])
    for pk, name, home, workflow, solo, deleted_at in tasks.values_list(
        "pk", "name", "project__name", "submitted_in__name", "submitted_in__solo", "deleted_at"
    ):
        steps = [home if home != project.name else "", "" if solo else workflow]
        cards[pk] = {
            "name": name,
            "place": " / ".join(filter(None, steps)),
            "icon": "file-code",
            "is_table": False,
            "home": None if deleted_at else home,
        }
    page = reverse("lineage", args=[project.name])
    studio = cache(lambda home: reverse("studio", args=[home]))
    for vertex, card in cards.items():
        query, home = query_of(vertex), card.pop("home")
        card["id"], card["url"] = query, f"{page}?{query}&depth={depth}"
        card["studio"] = home and f"{studio(home)}?{query}"
    return cards


def _is_one(table: TableKey) -> bool:
    return "*" not in table.name and "${" not in table.name


def drawing_of(
    lineage: Lineage, vertices: Collection[Vertex], cards: dict[Vertex, Card], focus: Vertex | None
) -> dict[str, Any]:
    """Each node counts the neighbours that it has outside the drawing."""
    drawn = dict.fromkeys(vertices)
    return {
        "focus": focus and query_of(focus),
        "nodes": [
            cards[vertex] | {"more": len(set(lineage.neighbours(vertex)).difference(drawn))}
            for vertex in drawn
        ],
        "edges": [
            {"from": cards[start]["id"], "to": cards[end]["id"]}
            for start, end in lineage.edges_among(drawn)
        ],
    }
