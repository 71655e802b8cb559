"""The tables that a SQL script writes.

They are read from sqlglot's tokens, not from its trees: a placeholder may stand for any piece of
a statement, so a good script often does not parse, and tokens take a fraction of the time.
"""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from apps.params.template import Template

MAX_TABLES = 1_000
# How far after the last of these words a table's name may end. The rest is not tokenized.
_REACH = 4_000
_VERB = re.compile(r"\b(?:into|overwrite|create|update|delete|truncate|copy)\b", re.I)
_STAND_IN = re.compile(r"__dl(\d+)__", re.I)

_NAME = r"[^\W\d][\w$]*(?: \. [\w$]+){0,3}"
_START = r"(?:[;()]|begin|then|else|loop) "
_TEMPORARY = r"(?P<temporary>(?:global |local )?temp(?:orary)? )?"
_WRITES = re.compile(
    "(?<![^ ])(?:"
    + "|".join(
        [
            rf"create (?:or replace )?{_TEMPORARY}(?:\w+ ){{0,2}}?(?:table|view) "
            r"(?:if not exists )?",
            r"into (?!outfile |dumpfile |strict )(?P<into_temporary>temp(?:orary)? (?=\w))?"
            r"(?:unlogged )?(?:table )?(?:only )?",
            r"insert overwrite (?!local |directory |into )(?:table )?",
            rf"{_START}update (?!set )(?:or \w+ |low_priority |ignore |only )*",
            rf"{_START}delete (?:[\w,.*]+ ){{0,9}}?from (?:only )?",
            rf"{_START}(?P<several>truncate )(?:table )?(?:if exists )?(?:only )?",
            rf"{_START}copy (?={_NAME} (?:\( [^()]*\) )?from )",
        ]
    )
    + rf")(?P<names>{_NAME}(?(several)(?: , {_NAME})*))"
)


def tables_written(template: Template) -> tuple[str, ...]:
    """In lower case, without quotes, and with placeholders as written. None is temporary."""
    # Placeholders and quoted names are replaced by plain words, and put back at the end.
    originals: list[str] = []
    script = _masked(template, originals)
    if not (last_verb := deque(_VERB.finditer(script), 1)):
        return ()
    words = _words(script[: last_verb[0].end() + _REACH], template.dialect, originals)
    written, temporary = {}, set()
    for match in _WRITES.finditer(f"; {' '.join(words)} ;"):
        for name in match["names"].replace(" ", "").split(","):
            table = _restored(name, originals).lower()
            written[table] = True
            if match["temporary"] or match["into_temporary"]:
                temporary.add(table)
    return tuple(table for table in written if table not in temporary)[:MAX_TABLES]


def _stand_in(text: str, originals: list[str]) -> str:
    originals.append(text)
    return f"__dl{len(originals) - 1}__"


def _restored(text: str, originals: list[str]) -> str:
    def original(match: re.Match[str]) -> str:
        is_ours = len(match[1]) < 9 and int(match[1]) < len(originals)
        return originals[int(match[1])] if is_ours else match[0]

    return _STAND_IN.sub(original, text)


def _masked(template: Template, originals: list[str]) -> str:
    pieces, position = [], 0
    for placeholder in template.placeholders:
        written = template.script[placeholder.start : placeholder.end]
        pieces += [template.script[position : placeholder.start], _stand_in(written, originals)]
        position = placeholder.end
    return "".join(pieces) + template.script[position:]


def _words(
    script: str, dialect: str, originals: list[str], *, inner: bool = False
) -> Iterator[str]:
    # sqlglot is large, and a server that submits no SQL never needs it.
    from sqlglot import Dialect, TokenError, TokenType

    tokenizer = Dialect.get_or_raise(dialect).tokenizer()
    # An unclosed string ends the tokens; those before it still count.
    with suppress(TokenError):
        tokenizer.tokenize(script)
    previous = ""
    for token in tokenizer.tokens:
        if token.token_type is TokenType.IDENTIFIER:
            yield _stand_in(_restored(token.text, originals), originals)
        elif not token.token_type.name.endswith("STRING"):
            yield token.text.lower()
        elif previous in ("replace", "do") and not inner:
            # sqlglot leaves the rest of these statements as one string.
            body = re.sub(r"\$\w*\$", ";", token.text)
            yield from _words(body, dialect, originals, inner=True)
        else:
            yield "'"
        previous = token.text.lower()
