"""What the value field offers as one types."""

from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext as _

from apps.params.built_ins import BUILT_INS
from apps.params.functions import FUNCTIONS

_EXAMPLES = {"F": "yyyy-MM-dd", "N": "-1", "day": "1"}


@dataclass(frozen=True, slots=True)
class Completion:
    name: str
    kind: Literal["built-in", "function"]
    signature: str
    insert: str
    help: str


def completions() -> list[Completion]:
    entries = [
        Completion(name, "built-in", name, name, built_in.words[0].upper() + built_in.words[1:])
        for name, built_in in BUILT_INS.items()
    ]
    for name, function in FUNCTIONS.items():
        needed = function.required or [n for n in function.names if n == "F"]
        insert = f"{name}({', '.join(_EXAMPLES[argument] for argument in needed)})"
        signature = f"{name}({function.arguments})"
        entries.append(Completion(name, "function", signature, insert, _(function.help)))
    return entries
