"""Syntax errors in Python and Shell, found by their own parsers. Nothing is run."""

import re
import subprocess
import warnings

from django.conf import settings
from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.params.lexing import masked
from apps.params.scanner import scan
from apps.params.template import Template

BASH_SECONDS = 2
_FILE = "<draft>"
_BASH_ERROR = re.compile(r"^[^:\n]*: line (\d+): (?!warning)(.*)", re.M)

warnings.filterwarnings("ignore", module=_FILE)


def python_problems(template: Template) -> list[Problem]:
    script = template.script
    text = masked(script, scan(script, malformed=False), lambda f: "_" * (f.end - f.start))
    try:
        compile(text, _FILE, "exec", dont_inherit=True)
    except SyntaxError as error:
        if settings.DATELOOM_PYTHON and _is_newer_python(text):
            return []
        lines = script.split("\n")
        number = min(max(error.lineno or 1, 1), len(lines))
        last = max(error.end_lineno or 0, number)
        # Outside a string, a value may be any piece of code, or the start of the block below.
        first = number - isinstance(error, IndentationError)
        if any(not p.place.quote and first <= p.line <= last for p in template.placeholders):
            return []
        line, above = lines[number - 1], sum(map(len, lines[: number - 1])) + number - 1
        start = max(min((error.offset or 1) - 1, len(line) - 1), 0)
        end = max((error.end_offset or 0) - 1, start + 1) if last == number else len(line)
        return [Problem(_said(error.msg), number, above + start, above + min(end, len(line)))]
    except (ValueError, RecursionError, MemoryError):
        # Too strange to judge here; a run says what Python makes of it.
        pass
    return []


def _is_newer_python(text: str) -> bool:
    """Tasks may have a later Python than ours, whose syntax tree-sitter knows."""
    from apps.params import lex_python

    return not lex_python.lex(text, []).unsure


def shell_problems(template: Template) -> list[Problem]:
    script = template.script
    text = masked(script, scan(script, malformed=False), lambda found: "${_}")
    try:
        checked = subprocess.run(
            # A script may turn extglob on, which reading alone would miss.
            ["bash", "--norc", "-n", "-O", "extglob"],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={"LC_ALL": "C", "PATH": "/usr/local/bin:/usr/bin:/bin"},
            timeout=BASH_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return []
    if not (found := _BASH_ERROR.search(checked.stderr)):
        return []
    return [Problem(_said(found[2]), min(int(found[1]), script.rstrip().count("\n") + 1))]


def _said(cause: str) -> str:
    cause = re.sub(r"^syntax error:? ?", "", cause)
    return _("Syntax error: {cause}.").format(cause=cause.rstrip("."))
