"""What of a script must run again to give one of its results, with nothing written twice."""

import re

from apps.executors.failure import Failure
from apps.sources.session import Effect, Statement
from apps.texts import gettext as _

_NAME = r"""(?:(?:[\w$]+|"[^"]+"|`[^`]+`)\s*\.\s*)*([\w$]+|"[^"]+"|`[^`]+`)"""
_OBJECT = (
    r"(?:recursive\s+)?(?:table|view|macro|function|sequence|type)\s+(?:if\s+not\s+exists\s+)?"
)
COMMENT_OR_TEXT = re.compile(r"'(?:[^']|'')*'|--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
TEMPORARY = re.compile(
    rf"\b(?:temp(?:orary)?\s+{_OBJECT}|into\s+temp(?:orary)?\s+(?:table\s+)?"
    rf"|{_OBJECT}(?:pg_)?temp\s*\.\s*){_NAME}"
)
CHANGED = re.compile(
    rf"\b(?:into|delete\s+from|update|truncate(?:\s+table)?|^copy)\s+(?!set\b)(?:only\s+)?{_NAME}"
)
SETTING = re.compile(r"(set|reset|use)\b")
# These reach beyond the session, or could lift its read-only mode.
NOT_REPEATED = re.compile(
    r"\b(global|persist\w*|password|transaction|default\s+role|autocommit|constraints|\w*read_only)\b"
)
# A query whose purpose is to set something for the ones after it.
SETS_VARIABLE = re.compile(r"@\w+\s*:=|\binto\s+@|\b(set_config|setseed)\s*\(")


def cannot(cause: str) -> Failure:
    return Failure(_("The full result cannot be had again: {cause}").format(cause=cause))


def statements_for(statements: list[Statement], number: int, *, committed: bool) -> list[Statement]:
    """The session's settings, then statement `number`, counted from 1."""
    if not 1 <= number <= len(statements):
        raise cannot(_("its statement is not in the recorded script. Run it again."))
    earlier, wanted, later = statements[: number - 1], statements[number - 1], statements[number:]
    if wanted.effect is not Effect.READ:
        raise cannot(
            _(
                "its statement does more than read, and a write is never repeated. Select"
                " the rows in a query of their own."
            )
        )
    needed = [*filter(_is_setting, earlier), wanted]
    code = " ".join(map(_code, needed))
    if name := _first_named(code, _names(TEMPORARY, earlier)):
        raise cannot(
            _(
                "it reads {name}, which is temporary and ended with the script. Use a "
                "WITH clause or a lasting table."
            ).format(name=name)
        )
    undone = not committed or any(each.effect is Effect.ROLLBACK for each in later)
    writes = [each for each in (statements if undone else later) if each.effect is not Effect.READ]
    changed = _names(CHANGED, writes).union(*(each.redefines for each in writes))
    if name := _first_named(code, changed):
        raise cannot(
            _(
                "the script did not leave {name} as this statement saw it. Run the query "
                "on its own."
            ).format(name=name)
        )
    return needed


def _code(statement: Statement) -> str:
    return COMMENT_OR_TEXT.sub(" ", statement.text).lower().strip()


def _is_setting(statement: Statement) -> bool:
    code = _code(statement)
    if SETTING.match(code):
        return not NOT_REPEATED.search(code.partition("=")[0]) and statement.effect is Effect.READ
    return statement.effect is Effect.READ and bool(SETS_VARIABLE.search(code))


def _names(pattern: re.Pattern[str], statements: list[Statement]) -> set[str]:
    return {name.strip('"`') for each in statements for name in pattern.findall(_code(each))}


def _first_named(code: str, names: set[str]) -> str | None:
    found = (name for name in sorted(names) if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code))
    return next(found, None)
