"""Cuts a DuckDB script into statements by its own lexer, and says what each one does."""

import re
import threading
from collections.abc import Iterable
from itertools import pairwise

from apps.sources.session import Effect, Statement

EFFECTS = {
    word: effect
    for effect, words in {
        Effect.READ: "select from values table with describe desc show summarize pivot unpivot "
        "explain set reset use",
        Effect.EXTERNAL: "export",
        Effect.STANDALONE: "checkpoint force vacuum detach",
        Effect.BEGIN: "begin start",
        Effect.COMMIT: "commit end",
        Effect.ROLLBACK: "rollback abort",
    }.items()
    for word in words.split()
}
CHANGING_WORDS = {"insert", "update", "delete", "merge", "create", "copy"}
# Matched against a statement's first tokens, joined by NUL.
REDEFINITION = re.compile(
    r"(?:(?:drop|alter|create\0or\0replace(?:\0temp\w*)?)\0(?:table|view)(?:\0if\0exists)?"
    r"|create(?:\0unique)?\0index\0.*?\0on)\0(?:[^\0]+\0\.\0)*([^\0]+)"
)

# duckdb.tokenize works on a connection that all threads share.
_lexer = threading.Lock()


def split(script: str) -> list[Statement]:
    import duckdb

    with _lexer:
        tokens = duckdb.tokenize(script)
    source = script.encode()  # The lexer counts bytes.
    statements = []
    words: list[str] = []
    start, line = 0, 1
    ends = [(len(source), duckdb.token_type.operator)] * 2
    for (offset, kind), (following, _unused) in pairwise(tokens + ends):
        # An unclosed comment swallows the rest of the script, so DuckDB must get to refuse it.
        if kind == duckdb.token_type.comment and not _is_unclosed(source[offset:following]):
            continue
        token = source[offset:following].strip()
        if token and not token.startswith(b";"):
            if not words:
                line += source.count(b"\n", start, offset)
                start = offset
            words.append(token.decode(errors="replace").lower())
        elif words:
            statements.append(_statement(source[start:offset].decode(), line, words))
            words = []
    return statements


def _statement(text: str, line: int, words: list[str]) -> Statement:
    effect = _effect(words)
    if effect is not Effect.WRITE:
        return Statement(text, line, effect)
    redefined = REDEFINITION.match("\0".join(words[:30]))
    return Statement(
        text, line, effect, _names(redefined.groups() if redefined else []), _names(words)
    )


def _names(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word.strip("\"'") for word in words)


def _effect(words: list[str]) -> Effect:
    if words[0] == "drop" and ("cascade" in words or "," in words):
        return Effect.SWEEPING
    if words[0] == "attach":
        # All sessions see it, so its script must run alone.
        return Effect.STANDALONE
    if words[0] == "copy" and "to" in words:
        return Effect.EXTERNAL
    if words[0] in ("with", "explain") and CHANGING_WORDS.intersection(words):
        return Effect.WRITE
    return Effect.READ if words[0].startswith("(") else EFFECTS.get(words[0], Effect.WRITE)


def _is_unclosed(comment: bytes) -> bool:
    return comment.startswith(b"/*") and comment.count(b"/*") > comment.count(b"*/")
