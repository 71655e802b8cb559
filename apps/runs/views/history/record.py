"""What an attempt stored, ready to be shown. Nothing here is resolved again."""

from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import TextField
from django.db.models.functions import Cast, Left
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from apps.params.resolver import Resolved
from apps.runs.models import Attempt
from apps.runs.views.history.stories import Story
from apps.studio.plans import Node, load_plan
from apps.studio.specs import Kind

SMALL_RESULT_CHARACTERS = 50_000


@dataclass
class Line:
    """One line of the author's script. A value in it may hold line breaks of its own."""

    # In the author's script, and as errors count it.
    own_number: int
    number: int
    markup: list[str] = field(default_factory=list)


class Record:
    def __init__(self, attempt: Attempt, task_id: int) -> None:
        self.attempt = attempt
        self.node: Node = load_plan(attempt.version_id).nodes[task_id]
        self.stories = [Story(Resolved.model_validate(stored)) for stored in attempt.params]

    @cached_property
    def result_ids(self) -> list[int]:
        return list(self.attempt.results.order_by("pk").values_list("pk", flat=True))

    @property
    def small_result(self) -> str:
        """The last result as JSON, if it is small enough to come with the page."""
        start = Left(Cast("data", TextField()), SMALL_RESULT_CHARACTERS)
        last = self.attempt.results.filter(pk=self.result_ids[-1])
        text: str = last.values_list(start, flat=True).first() or ""
        return text if len(text) < SMALL_RESULT_CHARACTERS else ""

    @cached_property
    def lines(self) -> list[Line]:
        script = self.attempt.script
        spans = sorted(
            (*span, index) for index, s in enumerate(self.stories) for span in s.record.spans
        )
        # A refused script never got its values, and bash gets all but raw ones in variables.
        got_values = all(p.warning for story in self.stories for p in story.record.problems)
        adds_lines = [
            got_values and (self.node.kind is not Kind.SHELL or story.record.raw)
            for story in self.stories
        ]
        lines, position, added = [Line(1, 1)], 0, 0
        for start, end, index in [*spans, (len(script), len(script), -1)]:
            first, *others = escape(script[position:start]).split("\n")
            lines[-1].markup.append(first)
            for text in others:
                lines.append(Line(len(lines) + 1, len(lines) + 1 + added, [text]))
            if index >= 0:
                lines[-1].markup.append(self._mark(index, script[start:end]))
                added += script.count("\n", start, end) if adds_lines[index] else 0
            position = end
        return lines if len(lines) == 1 or any(lines[-1].markup) else lines[:-1]

    def _mark(self, index: int, text: str) -> str:
        story = self.stories[index]
        return format_html(
            '<span class="inserted" role="button" tabindex="0" data-story="{}" data-source="{}" '
            'title="{} · {}">{}</span>',
            *(index, story.record.source, story.name, story.source, text),
        )

    @cached_property
    def failing_line(self) -> Line | None:
        reached = (
            line for line in self.lines[::-1] if line.number <= (self.attempt.error_line or 0)
        )
        return next(reached, None)

    @property
    def script_markup(self) -> SafeString:
        # Joined here, because a template's loop is slow over thousands of lines.
        return SafeString(
            "".join(
                f'<div class="line{" failing" if line is self.failing_line else ""}" '
                f'data-number="{line.number}">{"".join(line.markup)}</div>'
                for line in self.lines
            )
        )
