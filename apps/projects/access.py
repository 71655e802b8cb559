"""Every object reaches a page or an API call through one of these."""

from typing import TypeVar

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from apps import statements
from apps.projects.models import Member, Project, Role, Scope, User

M = TypeVar("M", bound=Model)


def role_in(user: User | AnonymousUser, project_id: int) -> Role | None:
    if not isinstance(user, User) or not user.is_active:
        return None
    if user.is_superuser:
        return _within_token(user, project_id, Role.ADMIN)
    held = statements.values(Member, ("role",), {"project": project_id, "user": user.pk})
    return _within_token(user, project_id, held[0][0]) if held else None


def roles_of(user: User) -> dict[int, Role]:
    """By project id, in one query."""
    if user.is_superuser:
        held = dict.fromkeys(Project.objects.values_list("pk", flat=True), int(Role.ADMIN))
    else:
        held = dict(user.memberships.values_list("project", "role"))
    return {pk: role for pk in held if (role := _within_token(user, pk, held[pk]))}


def _within_token(user: User, project_id: int, role: int) -> Role | None:
    token = user.acting_through
    if token and token.project_ids is not None and project_id not in token.project_ids:
        return None
    return Role(min(role, token.scope) if token else role)


def require_role(user: User | AnonymousUser, project_id: int, needed: Role) -> Role:
    """Outsiders get a 404, so they cannot learn what exists."""
    role = role_in(user, project_id)
    if role is None:
        raise Http404
    token = user.acting_through if isinstance(user, User) else None
    if token and token.scope < needed:
        message = _("This needs a token with the scope {needed}, and this one has {scope}.")
        raise PermissionDenied(
            message.format(needed=Scope(needed).name.lower(), scope=Scope(token.scope).name.lower())
        )
    if role < needed:
        message = _("This needs the {needed} role, and yours here is {role}.")
        raise PermissionDenied(message.format(needed=needed.label.lower(), role=role.label.lower()))
    return role


def load_project(user: User | AnonymousUser, name: str, needed: Role = Role.VIEWER) -> Project:
    for project in statements.select(Project, {"name": name}):
        require_role(user, project.pk, needed)
        return project
    raise Http404


def load(
    user: User | AnonymousUser, objects: QuerySet[M], needed: Role = Role.VIEWER, **lookup: object
) -> M:
    """Load one object of any model that has a `project_id`."""
    found = get_object_or_404(objects, **lookup)
    require_role(user, found.project_id, needed)  # type: ignore[attr-defined]
    return found


def require_site_admin(user: User | AnonymousUser, scope: Scope = Scope.ALL) -> User:
    """`scope` is the least that a token needs."""
    if not (isinstance(user, User) and user.is_active and user.is_superuser):
        raise PermissionDenied(_("Only site admins may do this."))
    token = user.acting_through
    if token and (token.scope < scope or token.project_ids is not None):
        message = _("This needs a token with the scope {scope}, for every project.")
        raise PermissionDenied(message.format(scope=scope.name.lower()))
    return user


def signed_in(request: HttpRequest) -> User:
    """The request's user, typed as one."""
    if not isinstance(request.user, User):
        raise PermissionDenied(_("Sign in first."))
    return request.user
