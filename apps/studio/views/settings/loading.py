from django.http import HttpRequest

from apps.projects.models import Role


def role_for(request: HttpRequest) -> Role:
    """Anyone may read a draft's settings; developers change them."""
    return Role.DEVELOPER if request.method == "POST" else Role.VIEWER
