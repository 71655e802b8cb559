"""Tasks that compiled without a problem, kept so that a large workflow is not compiled anew.

Nothing here can go stale. A task is filed under everything that it was compiled from, except the
plan time, which always differs. Instead, what the plan time made of its values is compared.
"""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from apps.errors import Refused
from apps.params.built_ins import BUILT_INS
from apps.params.context import Context
from apps.params.parameter import Parameter
from apps.params.value_parts import parse_value
from apps.studio.models import Code
from apps.studio.plans import Node

LONGEST_SCRIPT = 50_000

# The text of each computed part of a value. None if one of them has no result.
Texts = tuple[str, ...] | None


class Remembered(NamedTuple):
    node: Node
    code: Code
    # By value, as it was typed.
    times: dict[str, Texts]


@lru_cache(maxsize=2048)
def place_for(inputs: Hashable) -> list[Remembered]:
    """Empty at first."""
    return []


class Times(dict[str, Texts]):
    """What one plan time makes of each value."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def __missing__(self, value: str) -> Texts:
        parts = (p.computed or BUILT_INS.get(p.reference) for p in parse_value(value).parts)
        try:
            self[value] = tuple(part.evaluate(self.context)[0] for part in parts if part)
        except Refused:
            self[value] = None
        return self[value]

    def of(self, parameters: Iterable[Parameter]) -> dict[str, Texts]:
        values = (p.value for p in parameters if p.value and not p.constant)
        return {value: self[value] for value in values if self[value] != ()}

    def agree_with(self, earlier: dict[str, Texts]) -> bool:
        return all(self[value] == texts for value, texts in earlier.items())
