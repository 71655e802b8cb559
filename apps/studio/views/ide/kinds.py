"""The one list of kinds of task, as the tree, the New menu, the canvas and the search show them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy

from apps.studio.specs import Kind

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Look:
    label: "StrOrPromise"
    icon: str
    # A colour of tokens.css.
    colour: str = "--muted"
    # Its entry in the New menu. A kind without one cannot stand outside a workflow.
    alone: "StrOrPromise" = ""


LOOKS = {
    Kind.SQL: Look("SQL", "database", "--syntax-function", gettext_lazy("SQL script")),
    Kind.PYTHON: Look("Python", "file-code", "--syntax-number", gettext_lazy("Python script")),
    Kind.SHELL: Look("Shell", "square-terminal", "--syntax-type", gettext_lazy("Shell script")),
    Kind.SUBWORKFLOW: Look(gettext_lazy("Sub-workflow"), "layers"),
    Kind.NOOP: Look(gettext_lazy("No-op"), "circle-dashed"),
    Kind.TABLE: Look(
        gettext_lazy("Logical table"), "table-2", "--syntax-keyword", gettext_lazy("Logical table")
    ),
    Kind.DATASET: Look(gettext_lazy("Dataset"), "sheet", "--syntax-string"),
    Kind.DATAFLOW: Look(
        gettext_lazy("Dataflow"), "git-fork", "--syntax-string", gettext_lazy("Dataflow")
    ),
}
KIND_CHOICES = {kind.value: look.label for kind, look in LOOKS.items()}
