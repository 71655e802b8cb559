"""Puts the values into a script, in one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.params.context import Context
from apps.params.dialog import dialog_rows, outer_names
from apps.params.escaping import Unwritable, keep_apart, write_python, write_sql
from apps.params.evaluator import Reveal, Value
from apps.params.limits import MAX_RENDERED
from apps.params.parameter import MASK, Parameter, Scopes
from apps.params.placeholder import Placeholder
from apps.params.resolver import Resolved, Resolver
from apps.params.shell_values import ShellValues
from apps.params.template import Template
from apps.params.value_types import PLAIN_WORDS, is_plain


@dataclass(frozen=True, slots=True)
class Rendered:
    # What is executed. Empty if there are errors.
    script: str = field(repr=False)
    # Shell: assignments to source before the script.
    prelude: str = field(repr=False)
    # The script for people: values in place, secrets masked.
    shown: str
    params: list[Resolved]
    # Texts to mask in output, longest first.
    secrets: list[str] = field(repr=False)
    problems: list[Problem]
    # Shell: the prelude's variables as the script reads them, each with its placeholder.
    stand_ins: dict[str, str] = field(default_factory=dict)
    # Python: each parameter's value and type, for the helper module.
    values: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)


def render(
    template: Template,
    rows: Sequence[Parameter],
    scopes: Scopes,
    context: Context,
    reveal: Reveal | None = None,
) -> Rendered:
    return Rendering(template, rows, scopes, context, reveal).finish()


def marked(
    placeholder: Placeholder, message: str, *, fix: str | None = None, warning: bool = False
) -> Problem:
    line, start, end = placeholder.line, placeholder.start, placeholder.end
    return Problem(message, line, start, end, fix, warning, placeholder.name)


class Rendering:
    def __init__(
        self,
        template: Template,
        rows: Sequence[Parameter],
        scopes: Scopes,
        context: Context,
        reveal: Reveal | None,
        *,
        before_run: bool = False,
    ) -> None:
        self.template = template
        # Completed here too, so that a placeholder without a row can never slip through.
        rows = dialog_rows(template, rows, outer_names(scopes))
        resolver = Resolver(rows, scopes, context, reveal, before_run=before_run)
        results = [resolver.resolve(row) for row in rows if not row.ignore]
        self.values = {record.name: value for record, value in results if value}
        self._records = {record.name: record for record, _ in results}
        self._secrets = resolver.evaluator.secrets
        self._shell = ShellValues(template)
        self._problems = [*template.problems, *self._row_problems()]

    def finish(self) -> Rendered:
        executed, shown = self._substitute()
        may_run = all(problem.warning for problem in self._problems)
        script, is_python = self.template.script, self.template.language == "python"
        return Rendered(
            script=_splice(script, sorted([*executed, *self.template.edits])) if may_run else "",
            prelude=self._shell.prelude if may_run else "",
            shown=_splice(script, shown),
            params=list(self._records.values()),
            secrets=sorted(self._secrets, key=len, reverse=True),
            problems=self._problems,
            stand_ins=self._shell.stand_ins,
            values={
                name: (value.text, value.type.value)
                for name, value in self.values.items()
                if is_python and may_run
            },
        )

    def _row_problems(self) -> Iterable[Problem]:
        """Each row's problems, moved from its value to its first placeholder."""
        first = {p.name: p for p in reversed(self.template.placeholders)}
        for name, record in self._records.items():
            for problem in record.problems:
                if name not in first:
                    yield replace(problem, start=None, end=None, fix=None)
                    continue
                # A fix to a value also fixes the script only where the value is written there.
                in_script = name.startswith("$") and record.expression in (name, None)
                fix = problem.fix if in_script else None
                yield marked(first[name], problem.message, fix=fix, warning=problem.warning)

    def _substitute(self) -> tuple[list[tuple[int, int, str]], list[tuple[int, int, str]]]:
        script, language = self.template.script, self.template.language
        executed: list[tuple[int, int, str]] = []
        shown: list[tuple[int, int, str]] = []
        growth, size, position, tail = 0, len(script), 0, ""
        for placeholder in self.template.placeholders:
            start, end = placeholder.start, placeholder.end
            value = self.values.get(placeholder.name)
            if not value:
                if placeholder.place.prefix == "<<":
                    executed.append(
                        (start, end, self._shell.as_typed(placeholder, script[start:end]))
                    )
                continue
            size += len(value.text)
            if size > MAX_RENDERED:
                message = _(
                    "With its values the script passes {most:,} characters. Shorten them."
                ).format(most=MAX_RENDERED)
                self._problems.append(marked(placeholder, message))
                break
            spans = self._records[placeholder.name].spans
            text = self._write(placeholder, value)
            if text is None:
                spans.append((start + growth, end + growth))
                continue
            left = right = ""
            if language == "sql" and not placeholder.place.quote and not value.raw:
                before = tail + script[max(position, start - 2) : start]
                left, right = keep_apart(before, text, script[end : end + 1])
                tail = (before + left + text[-2:] + right)[-2:]
            else:
                tail = ""
            position = end
            executed.append((start, end, left + text + right))
            visible = MASK if value.secret else value.text if language == "shell" else text
            shown.append((start, end, left + visible + right))
            spans.append((start + growth + len(left), start + growth + len(left + visible)))
            growth += len(left + visible + right) - (end - start)
        return executed, shown

    def _write(self, placeholder: Placeholder, value: Value) -> str | None:
        template = self.template
        try:
            if not value.text.isascii() and not _is_unicode(value.text):
                raise Unwritable(_("is not valid Unicode text. Type it again"))
            if template.language == "shell":
                return self._shell.write(placeholder, value)
            if placeholder.kind in ("read", "optional"):
                return None
            if value.raw or value.unknown:
                return value.text
            if value.untrusted:
                self._check_bare(placeholder, value)
            write = write_sql if template.language == "sql" else write_python
            text = write(value.text, placeholder, template.script)
        except Unwritable as cause:
            message = _("The value of {name} {cause}.").format(name=placeholder.name, cause=cause)
            self._problems.append(marked(placeholder, message))
            return None
        if value.secret and value.text:
            self._secrets[text] = None
        return text

    def _check_bare(self, placeholder: Placeholder, value: Value) -> None:
        quote = placeholder.place.quote
        if (quote and not self.template.unsure) or is_plain(value.text):
            return
        cause = (
            _(
                "comes from a trigger or a variable and the script has a syntax error, so it "
                "must be {plain}. Correct the script, or give such a value"
            )
            if quote
            else _(
                "comes from a trigger or a variable and stands outside quotes, so it must be "
                "{plain}. Put the placeholder in quotes, or give such a value"
            )
        )
        raise Unwritable(cause.format(plain=_(PLAIN_WORDS)))


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _splice(script: str, edits: Iterable[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, text in edits:
        pieces += [script[position:start], text]
        position = end
    return "".join([*pieces, script[position:]])
