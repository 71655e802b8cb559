"""A script, lexed once. Rendering needs nothing more, so a version stores this."""

from itertools import islice
from typing import Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict

from apps.errors import Problem, Refused
from apps.params.lexing import Lexed
from apps.params.limits import MAX_PLACEHOLDERS, MAX_SCRIPT
from apps.params.placeholder import Placeholder
from apps.params.scanner import scan

Language = Literal["sql", "python", "shell"]


class Template(BaseModel):
    model_config = ConfigDict(frozen=True)

    script: str
    language: Language
    dialect: str = "duckdb"
    placeholders: tuple[Placeholder, ...] = ()
    problems: tuple[Problem, ...] = ()
    # The script did not parse, so what looks like a string may be code.
    unsure: bool = False
    # Shell: the names that the script sets itself.
    assigned: tuple[str, ...] = ()
    # Shell: (start, end, text) changes that let a quoted here-document take variables.
    edits: tuple[tuple[int, int, str], ...] = ()
    does_arithmetic: bool = False


def compile_script(script: str, language: Language, dialect: str = "duckdb") -> Template:
    try:
        lexed = _lex(script, language, dialect)
    except Refused as refusal:
        problems = tuple(refusal.problems)
        return Template(script=script, language=language, dialect=dialect, problems=problems)
    placeholders, line, position = [], 1, 0
    for kind, name, start, end, place in sorted(lexed.placeholders, key=lambda item: item.start):
        line += script.count("\n", position, start)
        position = start
        placeholders.append(
            Placeholder(name=name, start=start, end=end, line=line, kind=kind, place=place)
        )
    return Template(
        script=script,
        language=language,
        dialect=dialect,
        placeholders=tuple(placeholders),
        unsure=lexed.unsure,
        assigned=tuple(sorted(lexed.assigned)),
        edits=tuple(sorted(lexed.edits)),
        does_arithmetic=lexed.does_arithmetic,
    )


def _lex(script: str, language: Language, dialect: str) -> Lexed:
    if len(script) > MAX_SCRIPT:
        raise Refused(
            _("The script has more than {most:,} characters. Split it into tasks.").format(
                most=MAX_SCRIPT
            )
        )
    found = list(islice(scan(script, malformed=language == "sql"), MAX_PLACEHOLDERS + 1))
    if len(found) > MAX_PLACEHOLDERS:
        raise Refused(
            _("The script has more than {most:,} placeholders. Split it.").format(
                most=MAX_PLACEHOLDERS
            )
        )
    # The lexers load large libraries, which a server that only renders never needs.
    if language == "shell" and "$" in script:
        from apps.params import lex_shell

        return lex_shell.lex(script, found)
    if language == "python" and (found or "dateloom" in script):
        from apps.params import lex_python

        return lex_python.lex(script, found)
    if not found:
        return Lexed()
    from apps.params import lex_sql

    return lex_sql.lex(script, found, dialect)
