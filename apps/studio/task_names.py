"""How a document, an API call or a command names a task."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from django.utils.translation import gettext as _
from pydantic import Field

from apps.documents import Document
from apps.errors import Refused

T = TypeVar("T")


class TaskName(Document):
    """Without `workflow`, `task` may be `workflow.task`, though either name can hold dots."""

    task: Annotated[str, Field(max_length=300)]
    workflow: str | None = None
    project: str | None = None

    @property
    def dotted(self) -> str:
        return ".".join(filter(None, (self.project, self.workflow, self.task)))

    def resolve(self, find: Callable[[str | None, str, str], T | None], *, within: str) -> T | None:
        """`find` takes project, workflow and task. A bare name is of the workflow `within`."""
        text = self.task
        if self.workflow:
            readings = [(self.workflow, text)]
        else:
            dots = [index for index, letter in enumerate(text) if letter == "."]
            readings = [(within, text), *((text[:dot], text[dot + 1 :]) for dot in dots)]
        found = {r: task for r in readings if (task := find(self.project, *r))}
        if len(found) > 1:
            options = " or ".join(f"{{workflow: {w}, task: {t}}}" for w, t in found)
            raise Refused(
                _("{text} could mean two tasks. Write {options}.").format(
                    text=text, options=options
                )
            )
        return next(iter(found.values()), None)
