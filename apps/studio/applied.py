"""What applying a document did, or would do."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Difference:
    """Two exports, without the workflows that stay as they are. A new project has no `before`."""

    before: dict[str, Any] | None
    after: dict[str, Any]
    # Those that get a new value.
    secrets: list[str]


@dataclass
class Waiting:
    """What reaches production only when a second person approves it."""

    to_submit: list[str]
    to_remove: list[str]
    # The request's page. A dry run makes none.
    path: str | None


@dataclass
class Applied:
    project: str
    submitted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # What changed without a new version: fields of the document, and workflows' folders or owners.
    updated: list[str] = field(default_factory=list)
    # Unchanged workflows whose drafts still differ from production.
    drafts_kept: list[str] = field(default_factory=list)
    waiting: Waiting | None = None
    difference: Difference | None = None
