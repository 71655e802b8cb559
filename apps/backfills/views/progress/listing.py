"""A project's backfills."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET

from apps.backfills.models import Cue
from apps.backfills.progress import progress_of_each
from apps.projects.access import load_project
from apps.projects.models import Project
from apps.runs.views.history.live import is_unchanged, paced, site_revision, unchanged
from apps.runs.views.operations.pages import render_live, search_text

PAGE = 30


@require_GET
@paced
def backfills(request: HttpRequest, project: str) -> HttpResponse:
    """With those of other projects that run tasks here, for whoever may read them."""
    found = load_project(request.user, project)
    # A backfill's state follows its last attempt only once its cue is taken.
    if is_unchanged(request, revision := f"{site_revision()} {Cue.objects.count()}"):
        return unchanged()
    listed = found.touching_backfills.filter(project__in=Project.objects.open_to(request.user))
    if text := search_text(request):
        named = Q(name__icontains=text) | Q(workflow__name__icontains=text)
        listed = listed.filter(named | Q(task__name__icontains=text))
    listed = listed.select_related("project", "workflow", "task", "created_by").order_by("-pk")
    listed = listed.defer("workflow__draft", "task__script").prefetch_related("groups")
    paginator = Paginator(listed, PAGE)
    page = paginator.get_page(request.GET.get("page"))
    counted = progress_of_each(list(page))
    context = {
        "project": found,
        "page": page,
        "rows": [(each, counted[each.pk]) for each in page],
        "text": text,
        "in_production": found.workflows.filter(deleted_at=None, version__isnull=False).exists(),
    }
    return render_live(request, "backfills", context, "backfills/progress", revision)
