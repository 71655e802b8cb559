"""Every object reaches a page or an API call through one of these."""

from typing import TypeVar

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from apps.projects.models import Member, Project, Role, User

M = TypeVar("M", bound=Model)


def role_in(user: User | AnonymousUser, project_id: int) -> Role | None:
    if not isinstance(user, User) or not user.is_active:
        return None
    if user.is_superuser:
        return Role.ADMIN
    member = Member.objects.filter(project=project_id, user=user).first()
    return Role(member.role) if member else None


def require_role(user: User | AnonymousUser, project_id: int, needed: Role) -> Role:
    """Outsiders get a 404, so they cannot learn what exists."""
    role = role_in(user, project_id)
    if role is None:
        raise Http404
    if role < needed:
        raise PermissionDenied(
            f"This needs the {needed.label.lower()} role, and yours here is {role.label.lower()}."
        )
    return role


def load_project(user: User | AnonymousUser, name: str, needed: Role = Role.VIEWER) -> Project:
    project = get_object_or_404(Project, name=name)
    require_role(user, project.pk, needed)
    return project


def load(
    user: User | AnonymousUser, objects: QuerySet[M], needed: Role = Role.VIEWER, **lookup: object
) -> M:
    """Load one object of any model that has a `project_id`."""
    found = get_object_or_404(objects, **lookup)
    require_role(user, found.project_id, needed)  # type: ignore[attr-defined]
    return found


def require_site_admin(user: User | AnonymousUser) -> User:
    if not (isinstance(user, User) and user.is_active and user.is_superuser):
        raise PermissionDenied("Only site admins may do this.")
    return user


def signed_in(request: HttpRequest) -> User:
    """The request's user, typed as one."""
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user
