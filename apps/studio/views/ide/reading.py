"""A task's draft as it would be rendered, with nothing run and no secret read."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from apps.params.built_ins import BUILT_INS
from apps.params.parameter import Parameter, Source
from apps.params.render import Rendered, Rendering
from apps.params.scanner import is_name
from apps.studio.compiler import Compiler
from apps.studio.models import Task
from apps.studio.parts import part_of
from apps.studio.scoping import Scoping
from apps.studio.world import draft_outline


class Reading:
    def __init__(
        self,
        task: Task,
        script: str,
        plan_time: datetime | None = None,
        prompts: Mapping[str, Parameter] | None = None,
        *,
        is_part: bool = False,
        scoping: Scoping | None = None,
    ) -> None:
        self.task = task
        self.scoping = scoping or Scoping(draft_outline(task.workflow))
        plan_time = plan_time or timezone.now().replace(microsecond=0)
        self.compiler = compiler = Compiler(self.scoping, plan_time, prompts or {})
        self.sources = compiler.sources
        self.context = compiler.context(task.pk, task.name, task.owner.username)
        whole = task.spec.model_copy(update={"script": script})
        self.compiled = compiler.task(task.pk, part_of(whole, script) if is_part else whole)

    @cached_property
    def rendered(self) -> Rendered:
        found = self.compiled
        return Rendering(
            found.template, found.rows, found.scopes, self.context, None, before_run=True
        ).finish()

    @cached_property
    def names_in_scope(self) -> dict[str, tuple[str, str]]:
        """Each name that a placeholder could use, with its winning source and a word about it."""
        names = {name: ("built-in", built_in.words) for name, built_in in BUILT_INS.items()}
        own = {row.name: row for row in self.task.outline.params if not row.inherited}
        scopes = {**self.compiled.scopes, Source.TASK: own}
        for source in reversed(Source):
            for name, parameter in scopes.get(source, {}).items():
                if is_name(name) and not parameter.ignore:
                    names[name] = (source.value, parameter.value or "")
        return names


def utf16_offsets(text: str) -> Callable[[int], int]:
    """Python counts code points; the browser counts two for each one past U+FFFF."""
    wide = [] if text.isascii() else [at for at, letter in enumerate(text) if letter > "\uffff"]
    return lambda offset: offset + bisect_left(wide, offset)
