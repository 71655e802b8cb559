"""The short ways in which a document may spell a part of a definition."""

from typing import Any

from pydantic import BeforeValidator


def short_for(field: str) -> BeforeValidator:
    """A text alone is the value of that field."""
    return BeforeValidator(lambda data: {field: data} if isinstance(data, str) else data)


def as_text(data: Any) -> Any:
    """YAML reads `1` and `true` as values, and they are SQL too."""
    return str(data).lower() if isinstance(data, int | float) else data


def listed(data: Any) -> Any:
    return [data] if isinstance(data, str) else data
