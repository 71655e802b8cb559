"""The rules that every producer of a dynamic variable follows."""

from apps.executors.failure import Failure
from apps.executors.limits import VALUE_CHARACTERS
from apps.executors.masking import Masker, storable


def checked_value(
    name: str, value: str | None, default: str | None, masker: Masker, *, why_missing: str
) -> str:
    if value is None:
        value = default
    if value is None:
        raise Failure(
            f"Variable {name} has no value: {why_missing}. Produce one, or give it a default."
        )
    if len(value) > VALUE_CHARACTERS:
        raise Failure(
            f"Variable {name} is longer than {VALUE_CHARACTERS:,} characters. "
            "Pass large data in a table or a file."
        )
    if masker.finds(value):
        raise Failure(
            f"Variable {name} would hold a secret. Use the secret in the task that needs it."
        )
    if storable(value) != value:
        raise Failure(f"Variable {name} holds a NUL or bytes that are not UTF-8. Encode it first.")
    return value
