"""A dataset as form fields."""

import json
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.documents import as_json, digest_of
from apps.projects.models import Project
from apps.sources.models import WAREHOUSE, DataSource
from apps.studio.views.catalog.naming import default_schema
from apps.tables.library import MAX_QUERY_CHARACTERS, Dataset
from apps.tables.names import written_name

_CODE = {"class": "mono", "autocomplete": "off", "spellcheck": "false"}


def revision_of(dataset: Dataset | None) -> str:
    return digest_of(as_json(dataset)) if dataset else ""


class DatasetForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=200)
    source = forms.ChoiceField(label=gettext_lazy("Data source"))
    sort = forms.ChoiceField(
        choices={"table": gettext_lazy("Table"), "query": gettext_lazy("Saved query")}
    )
    table = forms.CharField(
        label=gettext_lazy("Table"),
        required=False,
        max_length=200,
        widget=forms.TextInput(_CODE | {"placeholder": "schema.table", "list": "dataset-tables"}),
    )
    query = forms.CharField(
        label=gettext_lazy("Query"),
        required=False,
        max_length=MAX_QUERY_CHARACTERS,
        widget=forms.Textarea(_CODE | {"rows": 8}),
        help_text=gettext_lazy("One SELECT. Its ORDER BY decides which row is the first."),
    )
    description = forms.CharField(
        label=gettext_lazy("Description"),
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 2}),
    )
    revision = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, project: Project, old: Dataset | None, asked: QueryDict
    ) -> None:
        self.sources = list(DataSource.objects.usable_in(project.pk))
        initial = old.model_dump() if old else self._offered(asked)
        initial |= {"sort": "query" if initial.get("query") else "table"}
        super().__init__(data, initial=initial | {"revision": revision_of(old)})
        self.fields["source"].choices = [(s.name, s.name) for s in self.sources]  # type: ignore[attr-defined]

    def source_ids(self) -> str:
        return json.dumps({source.name: source.pk for source in self.sources})

    def _offered(self, asked: QueryDict) -> dict[str, Any]:
        """The table that an upload has just filled."""
        source = next((s for s in self.sources if str(s.pk) == asked.get("source")), None)
        if source is None:
            return {"source": WAREHOUSE}
        schema, table = asked.get("schema", ""), asked.get("table", "")
        parts = [table] if schema in ("", default_schema(source)) else [schema, table]
        return {"name": table, "source": source.name, "table": written_name(parts)}

    def clean(self) -> None:
        if (sort := self.cleaned_data.get("sort")) and self.cleaned_data.get(sort) == "":
            self.add_error(sort, _("Name the table.") if sort == "table" else _("Write the query."))

    def dataset(self) -> Dataset:
        names = ("name", "source", "description", self.cleaned_data["sort"])
        return Dataset.checked({n: self.cleaned_data[n].replace("\r\n", "\n") for n in names})
