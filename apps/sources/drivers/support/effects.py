"""What a statement does to the transaction round it, from its words."""

import re
from itertools import pairwise

from apps.params.sql_syntax import MYSQL_FAMILY
from apps.sources.session import Effect, Statement

MYSQL_COMMITS = (
    r"(?!(create( or replace)?|drop) temporary |drop prepare |analyze (select|format) )"
    r"(create|alter|drop|rename|truncate|grant|revoke|lock|unlock|analyze|check|optimize|repair"
    r"|flush|reset|install|uninstall|cache index|load index|set password|change|xa"
    r"|(start|stop) (slave|replica)) "
)
# Each pattern is matched against the words, with a space after each.
STANDALONE = {
    "postgres": r"(vacuum|(create|drop) (database|tablespace)|(create|alter|drop) subscription"
    r"|alter system|discard all|(commit|rollback) prepared|reindex|cluster"
    r"|(create( unique)?|drop) index concurrently|alter database \S+ set tablespace"
    r"|alter table .* detach partition .* concurrently) ",
    "redshift": r"(vacuum|(create|drop) (database|external)|alter table .* append from) ",
    "sqlite": r"(vacuum|attach|detach|pragma (.* =|(\S+ \. )?(foreign_keys|wal_checkpoint"
    r"|journal_mode|synchronous))) ",
    **dict.fromkeys(MYSQL_FAMILY, MYSQL_COMMITS),
}
TRANSACTIONS = {
    Effect.BEGIN: re.compile(r"begin (?!not atomic )|start transaction "),
    Effect.COMMIT: re.compile(r"(commit|end) "),
    Effect.ROLLBACK: re.compile(r"(rollback|abort) (?!((work|transaction) )?to )"),
}
QUERIES = {"select", "with", "values", "table", "from", "("}
READS = QUERIES | {"show", "describe", "desc", "explain", "set", "reset", "use", "pragma", "help"}
CHANGES = {"insert", "update", "delete", "merge", "into", "create"}
STARTS_A_QUERY = re.compile(r"(select|with|values|table|from)\b|\(", re.I)


def effect_of(words: list[str], dialect: str) -> Effect:
    head = " ".join(words[:40]) + " "
    if dialect in STANDALONE and re.match(STANDALONE[dialect], head):
        return Effect.STANDALONE
    for effect, pattern in TRANSACTIONS.items():
        if pattern.match(head):
            return effect
    if not words or words[0] not in READS:
        return Effect.WRITE
    runs = words[0] in QUERIES or (words[0] == "explain" and {"analyze", "analyse"} & {*words})
    # MySQL has a function named insert.
    changes = (word in CHANGES and after != "(" for word, after in pairwise([*words, ""]))
    return Effect.WRITE if runs and any(changes) else Effect.READ


def is_query(statement: Statement) -> bool:
    return statement.effect is Effect.READ and bool(STARTS_A_QUERY.match(statement.text))


def called_names(statement: Statement) -> list[str]:
    """Every name that may be a function's, in lower case."""
    return sorted(set(re.findall(r"(?<!\w)(\w++)[\"`]?\s*+\(", statement.text.lower())))
