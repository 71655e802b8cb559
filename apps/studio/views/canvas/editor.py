"""A draft's graph, for its tab in the IDE."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_GET

from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.studio.changes import list_changes
from apps.studio.specs import Mode
from apps.studio.views.canvas.drawing import MODES, Drawing
from apps.studio.views.ide.loading import load_workflow
from apps.studio.world import draft_outline


@require_GET
def canvas_graph(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.VIEWER)
    drawing = Drawing(draft_outline(workflow), signed_in(request))
    drawing.add_slot_edges()
    drawing.add_dependants()
    changes = {change.key: change.what for change in list_changes(workflow)}
    paused = set(workflow.tasks.filter(paused=True).values_list("pk", flat=True))
    for key, node in drawing.nodes.items():
        node["change"] = changes.get(str(key))
        if key in paused:
            node["mode"] = MODES[Mode.PAUSED]
    status = {
        "name": workflow.name,
        "changes": len(changes),
        "submitted": bool(workflow.version_id),
    }
    return JsonResponse(drawing.as_json() | status)
