"""How every part of Dateloom says no."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Problem:
    """One sentence for a user: the thing, the cause and the next step."""

    message: str
    line: int | None = None
    # Offsets, in code points, into the text that was checked. `fix` replaces that stretch.
    start: int | None = None
    end: int | None = None
    fix: str | None = None
    warning: bool = False
    # The parameter or form field that it is about, and the task that holds it.
    name: str = ""
    task_id: int | None = None


class Refused(Exception):
    """Bad input or a forbidden step. Nothing was changed."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem(p) if isinstance(p, str) else p for p in problems]
        super().__init__("\n".join(problem.message for problem in self.problems))


def refuse_errors(problems: Iterable[Problem]) -> None:
    if errors := [problem for problem in problems if not problem.warning]:
        raise Refused(*errors)


def prefixed(prefix: str, problems: Iterable[Problem]) -> list[Problem]:
    return [replace(problem, message=f"{prefix}: {problem.message}") for problem in problems]
