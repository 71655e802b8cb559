"""Format SQL by moving whitespace alone. Every token stays as it was written."""

from dataclasses import dataclass
from itertools import pairwise

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.studio.views.writing.structure import bracket_problem, problem_at
from apps.studio.views.writing.tokens import Sort, Token, code_of, split, tokenize

WIDTH = 80
SHORT = 30
INDENT = "  "
LONGEST = 500_000
DEEPEST = 60

_QUERIES = {"select", "with", "from", "values"}
# Other statements may hold raw text, as Hive's SET does, so they are left as they are.
_LAID_OUT = _QUERIES | {"insert", "replace", "update", "delete", "merge", "create", "("}
_SET_OPERATORS = {"union", "intersect", "except"}
_CLAUSES = _SET_OPERATORS | {"select", "from", "where", "having", "qualify", "window", "limit"}
_CLAUSES |= {"values", "set", "returning", "when"}
_BEFORE_BY = {"group", "order", "distribute", "cluster", "sort"}
_JOIN_WORDS = {"left", "right", "full", "inner", "outer", "cross", "natural", "semi", "anti"}
_JOIN_WORDS |= {"asof", "positional", "join"}
# After these, a clause's word is part of something else: IS DISTINCT FROM, CHARACTER SET.
_KEEPS_NEXT = {"as", "delete", "character", "default", "=", "*"}
_HEADINGS = {"by", "distinct", "all", "recursive"}
_COMPARISONS = {"=", "<>", "!=", "<=", ">=", "||"}
# These also bracket the types of some dialects: array<int>.
_ANGLES = {"<", ">"}
_SEPARATORS = set("()[]{},;")
_CLOSERS = set(")]}")
_CLOSING = {"(": ")", "[": "]", "{": "}", "case": "end"}


@dataclass
class _Group:
    """Brackets, or CASE and END, round other tokens and groups."""

    first: Token
    parts: "list[Token | _Group]"
    last: Token

    @property
    def key(self) -> str:
        return self.first.key

    @property
    def is_query(self) -> bool:
        keys = [part.key for part in self.parts if part.key]
        return self.key == "(" and ((bool(keys) and keys[0] in _QUERIES) or "select" in keys)


_Part = Token | _Group


def format_sql(script: str, dialect: str) -> str:
    if len(script) > LONGEST:
        message = _("Format takes up to {count} characters. Select a part of the script.")
        raise Refused(message.format(count=f"{LONGEST:,}"))
    tokens = tokenize(script, dialect)
    statements = split(script, tokens, dialect)
    for code in filter(None, map(code_of, statements)):
        if problem := bracket_problem(script, code) or _delimiter_problem(script, code):
            message = _("Nothing was formatted. Line {line}: {cause}")
            raise Refused(message.format(line=problem.line, cause=problem.message))
    layout = _Layout(script, tokens)
    for statement in statements:
        layout.statement(statement)
    formatted = layout.text()
    if [token[:2] for token in tokenize(formatted, dialect)] != [token[:2] for token in tokens]:
        raise Refused(_("Formatting could change what this script means, so it is left as it is."))
    return formatted


def _delimiter_problem(script: str, code: list[Token]) -> Problem | None:
    if code[0].key != "delimiter":
        return None
    return problem_at(script, code[0], _("DELIMITER changes where statements end. Select one."))


def _nested(statement: list[Token]) -> list[_Part]:
    levels: list[list[_Part]] = [[]]
    opened: list[Token] = []
    for token in statement:
        # A CASE without its END was a name after all.
        while opened and opened[-1].key == "case" and token.key in (")", "]", "}"):
            levels[-2:] = [[*levels[-2], opened.pop(), *levels[-1]]]
        if token.key in _CLOSING:
            opened.append(token)
            levels.append([])
            if len(opened) > DEEPEST:
                message = _(
                    "Format takes brackets up to {count} deep. Select a part of the script."
                )
                raise Refused(message.format(count=DEEPEST))
        elif opened and token.key == _CLOSING[opened[-1].key]:
            group = _Group(opened.pop(), levels.pop(), token)
            levels[-1].append(group)
        else:
            levels[-1].append(token)
    while opened:
        levels[-2:] = [[*levels[-2], opened.pop(), *levels[-1]]]
    return levels[0]


def _first(part: _Part) -> Token:
    return part.first if isinstance(part, _Group) else part


def _last(part: _Part) -> Token:
    return part.last if isinstance(part, _Group) else part


def _cut(parts: list[_Part], starts: list[int]) -> list[list[_Part]]:
    edges = sorted({0, *starts, len(parts)})
    return [parts[start:end] for start, end in pairwise(edges)]


def _starts_clause(keys: list[str], at: int) -> bool:
    before, key, after = keys[at - 1], keys[at], keys[at + 1]
    if key in _JOIN_WORDS:
        following = next((k for k in keys[at : at + 4] if k == "join" or k not in _JOIN_WORDS), "")
        return following == "join" and before not in _JOIN_WORDS
    if key == "from":
        return before != "delete" and not (before == "distinct" and keys[at - 2] in ("is", "not"))
    if key == "select":
        return True
    if key in ("with", "insert", "update", "delete"):
        return (before == "(" and after != "time") or (key, before) == ("with", "as")
    if key == "on":
        return after in ("conflict", "duplicate")
    return after == "by" if key in _BEFORE_BY else key in _CLAUSES and before not in _KEEPS_NEXT


class _Layout:
    """Decides the whitespace before each token."""

    def __init__(self, script: str, tokens: list[Token]) -> None:
        self.script, self.tokens = script, tokens
        self.index = {token.start: at for at, token in enumerate(tokens)}
        ends = [0, *(token.end for token in tokens)]
        self.written = [script[end : token.start] for end, token in zip(ends, tokens, strict=False)]
        self.gaps = [self._on_one_line(at) for at in range(len(tokens))]
        # Running totals, so that any stretch is measured at once.
        self.widths, self.breaks = [0], [0]
        for at, token in enumerate(tokens):
            opens_query = token.key in ("select", "with") and tokens[at - 1].key == "("
            self.widths.append(self.widths[-1] + len(self.gaps[at]) + len(token.text))
            self.breaks.append(self.breaks[-1] + ("\n" in self.gaps[at] or opens_query))

    def text(self) -> str:
        pieces = [gap + token.text for gap, token in zip(self.gaps, self.tokens, strict=True)]
        return "".join(pieces).lstrip("\n") + "\n" * self.script.endswith("\n")

    def _on_one_line(self, at: int) -> str:
        if not at:
            return ""
        before, token, written = self.tokens[at - 1], self.tokens[at], self.written[at]
        sorts = {before.sort, token.sort}
        # A value may end in a comment, and PostgreSQL joins strings only across a line break.
        is_kept = Sort.COMMENT in sorts or before.sort is Sort.PLACEHOLDER or sorts == {Sort.QUOTED}
        if is_kept and "\n" in written:
            return "\n"
        if Sort.COMMENT in sorts:
            return " "
        if before.key in ("(", "[") or token.key in (")", "]", ",", ";"):
            return " " if written and before.sort is Sort.OPERATOR else ""
        # A value that touches an operator may be the rest of that operator.
        compares = Sort.PLACEHOLDER not in sorts and (self._compares(at - 1) or self._compares(at))
        return " " if written or compares or before.key == "," else ""

    def _compares(self, at: int) -> bool:
        key, following = self.tokens[at].key, self.tokens[at + 1 : at + 2]
        is_value_next = any(token.text[0] in "0123456789'" for token in following)
        return key in _COMPARISONS or (key in _ANGLES and is_value_next)

    def statement(self, statement: list[Token]) -> None:
        code = code_of(statement)
        first = self.index[statement[0].start]
        has_body = any(token.key == ";" for token in code[:-1])
        if code and code[0].key in _LAID_OUT and not has_body:
            self._query(_nested(statement), 0)
        else:
            self.gaps[first : first + len(statement)] = self.written[first : first + len(statement)]
        # A blank line before each statement, but a comment stays on the line that it ends.
        trails = first > 0 and statement[0].sort is Sort.COMMENT and "\n" not in self.written[first]
        self.gaps[first] = " " if trails else "\n\n"
        if trails and len(statement) > 1:
            self.gaps[first + 1] = "\n\n"

    def _break(self, part: _Part, level: int) -> None:
        token = _first(part)
        at = self.index[token.start]
        is_trailing = token.sort is Sort.COMMENT and "\n" not in self.gaps[at]
        before = self.tokens[at - 1]
        # Tokens that touch may be one to the database: 1.5e-3, x'00', @from.
        touches = not self.gaps[at] and not (before.key in _SEPARATORS or token.key in _CLOSERS)
        joins_strings = token.sort is before.sort is Sort.QUOTED
        if not (is_trailing or touches or joins_strings):
            self.gaps[at] = "\n" + INDENT * level

    def _fits(self, parts: list[_Part], level: int) -> bool:
        first, last = self.index[_first(parts[0]).start], self.index[_last(parts[-1]).start] + 1
        is_short = len(INDENT) * level + self.widths[last] - self.widths[first] <= WIDTH
        return is_short and self.breaks[last] == self.breaks[first + 1]

    def _lines(self, parts: list[_Part], starts: list[int], level: int) -> list[list[_Part]]:
        """Begin a line at each start, and at each comment on a line of its own just before it."""
        for start in set(starts):
            while start and self._is_own_line(parts[start - 1]):
                start -= 1
                starts.append(start)
        lines = _cut(parts, starts)
        for line in lines:
            self._break(line[0], level)
        return lines

    def _is_own_line(self, part: _Part) -> bool:
        at = self.index[_first(part).start]
        return _first(part).sort is Sort.COMMENT and (not at or "\n" in self.gaps[at])

    def _query(self, parts: list[_Part], level: int) -> None:
        keys = [part.key for part in parts] + ["", ""]
        starts = [at for at in range(len(parts)) if _starts_clause(keys, at)]
        starts += self._after_commas(parts)[:1]
        for clause in self._lines(parts, starts, level):
            if not self._fits(clause, level):
                self._clause(clause, level)

    def _clause(self, clause: list[_Part], level: int) -> None:
        keys = [part.key for part in clause] + [""]
        if "," in keys and keys[0] != "with":
            heading = 1 + (keys[1] in _HEADINGS)
            self._items(clause[heading:], level + 1)
        elif keys[0] == "with":
            for line in self._lines(clause, self._after_commas(clause), level):
                self._inside(line, level)
        else:
            self._conditions(clause, level)

    def _after_commas(self, parts: list[_Part]) -> list[int]:
        code = [at for at, part in enumerate(parts) if _first(part).sort is not Sort.COMMENT]
        return code[:1] + [at for before, at in pairwise(code) if parts[before].key == ","]

    def _items(self, parts: list[_Part], level: int) -> None:
        for item in self._lines(parts, self._after_commas(parts), level):
            if not self._fits(item, level):
                self._conditions(item, level)

    def _conditions(self, parts: list[_Part], level: int) -> None:
        starts, is_between = [], False
        for at, part in enumerate(parts):
            if at and part.key in ("and", "or", "on") and not is_between:
                starts.append(at)
            is_between = part.key == "between" or (is_between and part.key != "and")
        if not self._fits(parts[: starts[0] if starts else None], level) and starts:
            # ON stays beside the bracket that closes a joined query.
            starts = [at for at in starts if parts[at].key != "on"]
        if self._fits([p for p in parts if _first(p).sort is not Sort.COMMENT] or parts, level):
            starts = []
        first, *others = _cut(parts, starts)
        self._inside(first, level)
        for line in others:
            self._break(line[0], level + 1)
            self._inside(line, level + 1)

    def _inside(self, line: list[_Part], level: int) -> None:
        """Indent the breaks that must stay, and open the groups that are too long."""
        start = 0
        for at, part in enumerate(line):
            if at and "\n" in self.gaps[self.index[_first(part).start]]:
                self.gaps[self.index[_first(part).start]] = "\n" + INDENT * (level + 1)
                start = at
            if not (isinstance(part, _Group) and part.parts):
                continue
            # A short call is not worth three lines, even at the end of a long one.
            is_short = self._fits([part], level=(WIDTH - SHORT) // len(INDENT))
            if not (is_short or self._fits([line[start], part], level)):
                self._open(part, level)
                start = min(at + 1, len(line) - 1)

    def _open(self, group: _Group, level: int) -> None:
        if group.is_query:
            self._query(group.parts, level + 1)
        elif group.key == "case":
            starts = [at for at, part in enumerate(group.parts) if part.key in ("when", "else")]
            subject = starts[0] if starts else 0
            self._inside(group.parts[:subject], level)
            for line in self._lines(
                group.parts[subject:], [s - subject for s in starts], level + 1
            ):
                self._conditions(line, level + 1)
        elif self._fits(group.parts, level + 1) and group.parts[0].key in ("partition", "order"):
            self._break(group.parts[0], level + 1)
        elif group.parts[0].key in ("partition", "order"):
            self._query(group.parts, level + 1)
        else:
            self._items(group.parts, level + 1)
        self._break(group.last, level)
