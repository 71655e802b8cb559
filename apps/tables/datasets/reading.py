"""A dataset task's definition."""

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.tables.definition import WHOLE, Definition, Portion, Setting
from apps.tables.library import Dataset, Label, Library, Period, Text


class Reading(Definition):
    name: Label = ""
    filter: Text = ""

    def uses(self) -> set[tuple[str, str]]:
        return {(Dataset.shelf, self.name)}

    def reads(self, library: Library) -> dict[str, set[Period]]:
        return {dataset.table: {"1d"} for dataset in library.datasets if dataset.table}

    def sql_texts(self, library: Library) -> list[str]:
        return [self.filter, *(dataset.query for dataset in library.datasets)]

    def writes(self) -> tuple[str, ...]:
        return ()

    def problems(self, setting: Setting) -> list[Problem]:
        if not self.name:
            return [Problem(_("Choose the dataset that this task reads."), name="name")]
        try:
            self.script(setting)
        except Refused as refusal:
            return refusal.problems
        return []

    def script(self, setting: Setting, portion: Portion = WHOLE) -> str:
        from apps.tables.datasets.queries import dataset_named, rows_of

        return rows_of(dataset_named(self.name, setting.library), setting.dialect, self.filter)
