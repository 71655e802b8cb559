from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from apps.projects.access import require_site_admin
from apps.projects.models import Scope
from apps.projects.tokens import user_for_token


@login_not_required
@require_GET
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """The numbers cover every project, so the token must too."""
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    user = user_for_token(text) if scheme.lower() == "bearer" else None
    if user is None:
        message = "Send a site admin's token: Authorization: Bearer TOKEN.\n"
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    try:
        require_site_admin(user, Scope.READ)
    except PermissionDenied as refusal:
        return HttpResponse(f"{refusal}\n", "text/plain; charset=utf-8", 403)
    from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

    from apps.upkeep.metrics import exposition

    return HttpResponse(exposition(), CONTENT_TYPE_PLAIN_0_0_4)
