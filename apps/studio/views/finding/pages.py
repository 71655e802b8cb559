"""Finding a project's pages, by their name in the user's language or by their address."""

from collections.abc import Sequence

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.projects.access import role_in
from apps.projects.models import Project, Role, User
from apps.studio.views.finding.matching import Hit, best, fold


def find_pages(user: User, project: Project, words: Sequence[str], limit: int) -> list[Hit]:
    home = project.get_absolute_url()
    pages = [
        ("code", _("Studio"), "studio/"),
        ("activity", _("Overview"), "overview/"),
        ("workflow", _("Workflows"), "workflows/"),
        ("list-checks", _("Runs"), "runs/"),
        ("calendar-range", _("Backfills"), "backfills/"),
        ("network", _("Lineage"), "lineage/"),
        ("sigma", _("Metrics"), "metrics/"),
        ("sheet", _("Datasets"), "datasets/"),
        ("user-check", _("Approvals"), "approvals/"),
        ("braces", _("Parameters"), "parameters/"),
        ("settings", _("Settings"), "settings/"),
        ("users", _("Members"), "settings/members/"),
        ("database", _("Data sources"), "settings/sources/"),
        ("bell", _("Alerts"), "settings/alerts/"),
    ]
    if role_in(user, project.pk) == Role.ADMIN:
        pages.append(("scroll-text", _("Audit log"), "settings/audit/"))
    named = [
        (fold(title), f"{path} {fold(title)}", Hit(icon, title, home + path))
        for icon, title, path in pages
    ]
    account = Hit("key-round", _("Password and tokens"), reverse("account"))
    named.append((fold(account.title), f"account {fold(account.title)}", account))
    if user.is_superuser:
        for icon, title, name in (
            ("package", _("Python environments"), "environments"),
            ("server", _("Workers"), "workers"),
            ("archive", _("Retention"), "retention"),
        ):
            named.append((fold(title), f"{name} {fold(title)}", Hit(icon, title, reverse(name))))
    return best(words, named, limit) if words else [hit for *_names, hit in named]
