"""Draws a table's rows, leaving out those that the browser already has."""

import hashlib
from collections.abc import Iterator, Mapping

from django.template.loader import get_template
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.errors import Problem
from apps.params.dialog import outer_names
from apps.params.parameter import Parameter, Source, ValueType
from apps.params.resolver import Resolved
from apps.projects.parameters import by_name
from apps.studio.views.parameters.reading import Fix, Note, Preview, plain_message, value_fixes
from apps.studio.views.parameters.table import UNSTORED, Sheet, Table

TYPES = {
    ValueType.VARCHAR: gettext_lazy("any text"),
    ValueType.INTEGER: gettext_lazy("32-bit whole number"),
    ValueType.LONG: gettext_lazy("64-bit whole number"),
    ValueType.FLOAT: gettext_lazy("32-bit decimal"),
    ValueType.DOUBLE: gettext_lazy("64-bit decimal"),
    ValueType.DATE: gettext_lazy("2024-03-01 or 20240301"),
    ValueType.TIME: gettext_lazy("18:00:00 or 180000"),
    ValueType.TIMESTAMP: gettext_lazy("date and time"),
    ValueType.BOOLEAN: gettext_lazy("true or false"),
}


class Rows:
    def __init__(self, table: Table, sheet: Sheet, *, editable: bool) -> None:
        self.table, self.sheet, self.editable = table, sheet, editable
        self.is_task = table.source is Source.TASK
        self.stored = by_name(sheet.rows)
        self.scopes = dict(sheet.scopes)
        self.rows = self.stored | table.unsaved
        if self.is_task:
            self.rows = {name: self.rows[name] for name in self.stored}
        else:
            self.scopes[table.source] = self.rows
        self.outer = outer_names(sheet.scopes)
        own = list(self.rows.values()) if self.is_task else []
        self.preview = Preview(own, self.scopes, sheet.context, sheet.schedule)

    def changed(self, known: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        template = get_template("parameters/_row.html")
        for name, row in self.rows.items():
            # A shared parameter resolves as it would for a task that inherits it.
            asked = row if self.is_task else Parameter(name=name, inherited=True)
            resolved = None if row.ignore else self.preview.now(asked)
            facts = self._facts(row, resolved)
            digest = self._digest(facts, resolved)
            if known.get(name) != digest:
                context = facts | {
                    "digest": digest,
                    "reading": resolved and self.preview.reading(asked, resolved),
                    "scope": self.table.source.value,
                    "types": TYPES,
                    "url": self.table.url,
                    "zone": self.sheet.context.timezone,
                }
                yield name, template.render(context)

    def _facts(self, row: Parameter, resolved: Resolved | None) -> dict[str, object]:
        name, sheet = row.name, self.sheet
        notes = self._notes(row, resolved)
        return {
            "row": row,
            "secret": row.secret_id is not None,
            "stored_secret": row.secret_id not in (None, UNSTORED),
            "origin": resolved.source.value if resolved else "",
            "winner": resolved and self.preview.winner(resolved),
            "shadowed": resolved.shadowed if resolved else [],
            "notes": notes,
            "invalid": row.value is not None and any(not note.warning for note in notes),
            "editable": self.editable,
            "extracted": name in sheet.extracted,
            "touched": name in sheet.touched,
            "can_inherit": self.is_task and (row.inherited or name in self.outer),
            "is_new": name not in self.stored,
            "badge": sheet.badges.get(name, ""),
        }

    def _digest(self, facts: Mapping[str, object], resolved: Resolved | None) -> str:
        """Stands for all that the row shows, without working out its coming results."""
        names = resolved.built_from if resolved else ()
        parts = [scope.get(name) for name in names for scope in (self.rows, *self.scopes.values())]
        times = self.preview.labels if resolved and resolved.steps else None
        shown = (facts, resolved and resolved.value, parts, times, self.sheet.context.timezone)
        return hashlib.blake2b(repr(shown).encode(), digest_size=6).hexdigest()

    def _notes(self, row: Parameter, resolved: Resolved | None) -> list[Note]:
        if reason := self.table.reasons.get(row.name):
            return [Note(line) for line in reason.splitlines()]
        from_script = self.sheet.script_notes.get(row.name, [])
        if any(fix.action == "add-edge" for note in from_script for fix in note.fixes):
            return from_script
        notes = {note.message: note for note in from_script}
        for problem in resolved.problems if resolved else ():
            message = plain_message(problem)
            known = notes.pop(message, None)
            fixes = known.fixes if known and known.fixes else self._fixes(row, problem)
            if self.is_task and row.name.startswith("$") and not problem.warning:
                fixes = [*fixes, Fix(_("Ignore"), {"ignore": True})]
            if row.value is None and not row.inherited and not row.name.startswith("$"):
                notes[message] = Note(_("No value yet."), True, fixes)
            else:
                notes[message] = Note(message, problem.warning, fixes)
        return list(notes.values())

    def _fixes(self, row: Parameter, problem: Problem) -> list[Fix]:
        if row.inherited:
            return [Fix(_("Give it a value here"), {"inherited": False})]
        if row.name.startswith("${"):
            return []
        if row.value is None:
            fixes = [Fix(_("Use an empty string"), {"value": ""})]
            if self.is_task and row.name in self.outer:
                fixes.append(Fix(_("Inherit"), {"inherited": True}))
            if row.name in self.sheet.extracted:
                fixes.append(Fix(_("Ignore"), {"ignore": True}))
            return fixes
        fixes = value_fixes(problem, row.value)
        if problem.start is not None and not problem.warning:
            fixes.append(Fix(_("Keep as typed"), {"constant": True}))
        elif not problem.warning and row.type is not ValueType.VARCHAR:
            fixes.append(Fix(_("Make it VARCHAR"), {"type": ValueType.VARCHAR.value}))
        return fixes
