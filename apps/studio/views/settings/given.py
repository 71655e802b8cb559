"""The values that a schedule or a trigger may give to a workflow's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.http import QueryDict

from apps.params.parameter import Parameter
from apps.studio.plans import Plan
from apps.studio.usage import settable

PREFIX = "value."


@dataclass
class Offer:
    name: str
    default: str
    value: str
    shadowers: list[str]
    has_readers: bool = True
    is_known: bool = True

    @property
    def field(self) -> str:
        return PREFIX + self.name

    @property
    def is_pointless(self) -> bool:
        return bool(self.shadowers) and not self.has_readers


def offers(plan: Plan, globals_: Mapping[str, Parameter], values: Mapping[str, str]) -> list[Offer]:
    """Any of `values` that no longer has its parameter is listed too, so that it can be cleared."""
    found = {
        name: Offer(
            name,
            default=parameter.value or "",
            value=values.get(name, parameter.value or ""),
            shadowers=[plan.nodes[task_id].name for task_id in usage.shadowers],
            has_readers=bool(usage.readers),
        )
        for name, (parameter, usage) in settable(plan, globals_).items()
        if not parameter.secret_id
    }
    unknown = [Offer(n, "", v, [], is_known=False) for n, v in values.items() if n not in found]
    return [*found.values(), *unknown]


def changed_values(data: QueryDict) -> dict[str, str]:
    """What differs from the default that the form showed, which may since have changed."""
    typed = {key.removeprefix(PREFIX): _lines(data[key]) for key in data if key.startswith(PREFIX)}
    return {n: v for n, v in typed.items() if v != _lines(data.get(f"default.{n}", ""))}


def _lines(text: object) -> str:
    return str(text).replace("\r\n", "\n")
