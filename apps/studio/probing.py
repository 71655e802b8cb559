"""Asks a source about SQL that has a draft's values in it. Use it outside any transaction."""

from typing import Any

from django.utils import timezone

from apps.executors.asking import run_errand
from apps.params.render import Rendering
from apps.params.template import compile_script
from apps.studio.compiler import Compiler
from apps.studio.models import Task
from apps.studio.scoping import Scoping
from apps.studio.specs import TaskSettings
from apps.studio.world import draft_outline
from apps.tables.definition import Setting

PROBE_SECONDS = 30


class Probing:
    """`settings` need not be saved, but must be in step with what they use."""

    def __init__(self, task: Task, settings: TaskSettings, development: bool) -> None:
        self.task, self.settings, self.development = task, settings, development
        self.compiler = Compiler(Scoping(draft_outline(task.workflow)), timezone.now())
        spec = task.spec.model_copy(update={"settings": settings})
        self.compiled = self.compiler.task(task.pk, spec)

    @property
    def setting(self) -> Setting:
        return self.settings.setting(self.compiled.template.dialect)

    def rendered(self, script: str) -> str | None:
        """None if it needs a value that only a run has."""
        template = compile_script(script, "sql", self.setting.dialect)
        context = self.compiler.context(self.task.pk, self.task.name)
        rows, scopes = self.compiled.rows, self.compiled.scopes
        rendering = Rendering(template, rows, scopes, context, None, before_run=True)
        used = (rendering.values.get(placeholder.name) for placeholder in template.placeholders)
        if any(value and value.unknown for value in used):
            return None
        return rendering.finish().script

    def answers(self, scripts: list[str]) -> list[dict[str, Any]]:
        answers = run_errand(
            self.compiler.sources[self.settings.source_id],
            "probe",
            {"scripts": scripts, "secrets": []},
            development=self.development,
            timezone=self.compiler.outline.settings.timezone,
            timeout=PROBE_SECONDS,
        )
        return [answer for answer in answers if isinstance(answer, dict)]
