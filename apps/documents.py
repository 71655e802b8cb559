"""The base of everything that is stored as JSON."""

import hashlib
import json
from typing import Any, Self

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, ValidationError

from apps.errors import Problem, Refused


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, data: object) -> Self:
        """Validate what a user sent."""
        try:
            return cls.model_validate(data)
        except ValidationError as invalid:
            raise Refused(*map(explain, invalid.errors())) from None


def explain(error: Any) -> Problem:
    """One of pydantic's errors as a sentence. It leaves out the input, which may be a secret."""
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error["loc"]).lstrip(".")
    cause = _("There is no such field") if error["type"] == "extra_forbidden" else error["msg"]
    cause = cause.removeprefix("Value error, ").rstrip(".")
    return Problem(f"{path}: {cause}." if path else f"{cause}.", name=path)


def as_json(document: BaseModel) -> dict[str, Any]:
    # Without defaults, a field added later changes no stored digest.
    return document.model_dump(mode="json", exclude_defaults=True)


def digest_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:32]
