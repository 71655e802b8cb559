"""The tables that a SQL script reads and writes.

They are read from sqlglot's tokens, not from its trees: a placeholder may stand for any piece of
a statement, so a good script often does not parse, and tokens take a fraction of the time.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from apps.params.template import Template
from apps.studio.table_reads import names_read
from apps.tables.names import NEXT_TABLE

MAX_TABLES = 1_000
# How far after the last of these words a table's name may end. The rest is not tokenized.
_WRITING_REACH = 4_000
_USING_REACH = 50_000
_VERBS = "into|overwrite|create|update|delete|truncate|copy"
_WRITING = re.compile(rf"\b(?:{_VERBS})\b", re.I)
_USING = re.compile(rf"\b(?:{_VERBS}|from|join|using|pivot|unpivot)\b", re.I)
_QUERY = re.compile(r"\sselect\s", re.I)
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
    + rf")(?P<names>{_NAME}(?(several)(?: , {_NAME})*))",
    re.I,
)


class Part(NamedTuple):
    """A catalog, schema or table, without its quotes and with placeholders as written."""

    text: str
    quoted: bool = False


Name = tuple[Part, ...]


class Tables(NamedTuple):
    """None is temporary, or a CTE."""

    read: list[Name]
    written: list[Name]


def tables_used(template: Template) -> Tables:
    script = _Script(template, _USING, _USING_REACH)
    read = names_read(script.words, script.spelled)
    return Tables(script.lasting(read), script.lasting(script.written))


def tables_written(template: Template) -> tuple[str, ...]:
    """In lower case, without quotes, and with placeholders as written. None is temporary."""
    script = _Script(template, _WRITING, _WRITING_REACH)
    return tuple(dict.fromkeys(map(_plain, script.lasting(script.written))))


def _plain(name: Name) -> str:
    return ".".join(part.text for part in name).lower()


class _Script:
    """As plain words. Others stand in for placeholders and quoted names, until the end."""

    def __init__(self, template: Template, up_to: re.Pattern[str], reach: int) -> None:
        self._originals: list[str] = []
        self._quoted: set[str] = set()
        text = self._masked(template)
        last = deque(up_to.finditer(text), 1)
        verb_end = last[0].end() if last else 0
        text, tokens = text[: verb_end + reach] if last else "", []
        if up_to is _WRITING and (query := _QUERY.search(text, verb_end)):
            tokens = list(self._words(text[: query.end()], template.dialect))
        # Unless that word was in a comment or a string, the query after it names no more.
        if text and not (tokens and tokens[-1].lower() == "select"):
            tokens = list(self._words(text, template.dialect))
        joined = f"; {' '.join(tokens)} ;"
        self.words = joined.split()
        self.written: list[str] = []
        self._temporary: set[str] = set()
        for match in _WRITES.finditer(joined):
            names = match["names"].replace(" ", "").split(",")
            self.written += names
            if match["temporary"] or match["into_temporary"]:
                self._temporary.update(_plain(self._name(name)) for name in names)

    def lasting(self, dotted: Iterable[str]) -> list[Name]:
        names = dict.fromkeys(map(self._name, dict.fromkeys(dotted)))
        own = (name for name in names if not name[-1].text.startswith(NEXT_TABLE))
        return [name for name in own if _plain(name) not in self._temporary][:MAX_TABLES]

    def spelled(self, word: str) -> str:
        return self._restored(word).lower()

    def _name(self, dotted: str) -> Name:
        return tuple(Part(self._restored(word), word in self._quoted) for word in dotted.split("."))

    def _stand_in(self, text: str) -> str:
        self._originals.append(text)
        return f"__dl{len(self._originals) - 1}__"

    def _restored(self, text: str) -> str:
        def original(match: re.Match[str]) -> str:
            is_ours = len(match[1]) < 9 and int(match[1]) < len(self._originals)
            return self._originals[int(match[1])] if is_ours else match[0]

        return _STAND_IN.sub(original, text)

    def _masked(self, template: Template) -> str:
        pieces, position = [], 0
        for placeholder in template.placeholders:
            written = template.script[placeholder.start : placeholder.end]
            pieces += [template.script[position : placeholder.start], self._stand_in(written)]
            position = placeholder.end
        return "".join(pieces) + template.script[position:]

    def _words(self, script: str, dialect: str, *, inner: bool = False) -> Iterator[str]:
        # sqlglot is large, and a server that submits no SQL never needs it.
        from sqlglot import Dialect, TokenError, TokenType

        tokenizer = Dialect.get_or_raise(dialect).tokenizer()
        # An unclosed string ends the tokens; those before it still count.
        with suppress(TokenError):
            tokenizer.tokenize(script)
        previous = ""
        for token in tokenizer.tokens:
            if token.token_type is TokenType.IDENTIFIER:
                word = self._stand_in(self._restored(token.text))
                self._quoted.add(word)
                yield word
            elif not token.token_type.name.endswith("STRING"):
                yield token.text
            elif previous in ("replace", "do") and not inner:
                # sqlglot leaves the rest of these statements as one string.
                yield from self._words(re.sub(r"\$\w*\$", ";", token.text), dialect, inner=True)
            else:
                yield "'"
            previous = token.text.lower()
