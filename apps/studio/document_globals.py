"""Writes a document's global parameters."""

from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.projects.access import require_role
from apps.projects.models import Project, Role, Secret, User
from apps.projects.parameters import global_scope, set_global
from apps.studio.document_places import at
from apps.studio.export import spelled_entry, spelled_parameter
from apps.studio.models import Workflow
from apps.studio.project_document import GlobalEntry
from apps.studio.shared import limit_secret, refuse_broken_globals


class GlobalsWriter:
    """Only a change needs the admin's role, so a developer may apply the same files."""

    def __init__(self, user: User, project: Project, entries: Sequence[GlobalEntry]) -> None:
        self.user, self.project, self.entries = user, project, entries
        self.before = global_scope(project.pk)
        # An export would not show every change, such as a secret's new value.
        self.changed = False
        self.new_secrets: list[str] = []

    def write(self) -> None:
        for index, entry in enumerate(self.entries):
            old = self.before.get(entry.name)
            if old and spelled_parameter(old) == spelled_entry(entry.plain, in_task=False):
                continue
            # A global secret is replaced in place, so only its ciphertext shows a new value.
            sealed = Secret.objects.filter(pk=(old and old.secret_id) or 0).values_list(
                "ciphertext"
            )
            was = sealed.first()
            with at(f"params[{index}]"):
                new = set_global(user=self.user, project=self.project, entry=entry.plain).parameter
            if is_new_secret := entry.secret and (was is None or sealed.first() != was):
                self.new_secrets.append(entry.name)
            if new != old or is_new_secret:
                require_role(self.user, self.project.pk, Role.ADMIN)
                self.changed = True

    def limit_secrets(self, workflows: Mapping[str, Workflow]) -> None:
        for index, entry in enumerate(self.entries):
            if entry.workflows is None:
                continue
            with at(f"params[{index}].workflows"):
                if unknown := sorted(set(entry.workflows) - workflows.keys()):
                    raise Refused(_("There is no workflow named {name}.").format(name=unknown[0]))
                allowed = self.project.parameters.get(name=entry.name).workflow_ids
                wanted = {workflows[name].pk for name in entry.workflows}
                # An export names no workflow that is deleted, or was never submitted.
                shown = {w.pk for w in workflows.values() if w.version_id} | wanted
                if allowed is None or shown.intersection(allowed) != wanted:
                    require_role(self.user, self.project.pk, Role.ADMIN)
                    limit_secret(
                        user=self.user, project=self.project, name=entry.name, workflow_ids=wanted
                    )
                    self.changed = True

    def refuse_broken(self) -> None:
        if self.changed:
            with at("params"):
                refuse_broken_globals(self.project, self.before)
