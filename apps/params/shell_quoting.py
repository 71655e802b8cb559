"""Follows bash's quotes, comments and here-documents.

tree-sitter's grammar misreads common ones (<<END|cat, an indented line in the body, $'\\\\'), so
they are settled here, and it is given a simplified script to find the commands in.
"""

import re
from dataclasses import dataclass

from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.params.limits import MAX_SHELL_NESTING

# Most strings hold no more than text and $names, and are passed in one step.
_PLAIN_STRING = r'"(?:[^\\"`$]++|\$\w)*+"'
_IN_CODE = _PLAIN_STRING + r"""|[\\'"`#()]|\$[$({'#]|<<<?|case\s+\S+\s+in\b|esac\b"""
_CODE, _CODE_OR_NEWLINE = re.compile(_IN_CODE), re.compile(_IN_CODE + r"|\n")
_STRING = re.compile(r'[\\"`]|\$[$({]')
_BODY = re.compile(r"[\\`]|\$(?:[$({]|\w+|\[[^]\n]*\])")
_EXPANSION = re.compile(r"""[\\'"`}]|\$[$({']""")
_WITH_PATTERN = re.compile(r"\w+(?:\[[^]]*\])?[#%/^,]")
_DELIMITER = re.compile(r"""(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"`\\])+)""")
_UNTIL = {mark: re.compile(rf"(?:[^\\{mark}]|\\.)*+", re.S) for mark in "'`"}
Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class QuotedDocument:
    opening: Span
    body: Span
    closing: Span


class Quoting:
    def __init__(self, text: str) -> None:
        self.text = text
        # Where bash expands a ${…}.
        self.expansions: set[int] = set()
        # (start, end, opening) of '…', $'…' and the body of a quoted here-document (<<).
        self.literals: list[tuple[int, int, str]] = []
        self.quoted_documents: list[QuotedDocument] = []
        # What the bodies of the other here-documents expand.
        self.in_documents: list[Span] = []
        self._simpler: list[tuple[int, int, str]] = []
        self._waiting: list[re.Match[str]] = []
        self._code(0, len(text), 0)
        self.literals.sort()
        self.in_documents.sort()

    def commands(self) -> str:
        """The script without comments and here-documents. Offsets are unchanged."""
        pieces, position = [], 0
        for start, end, text in sorted(self._simpler):
            if start >= position:
                pieces += [self.text[position:start], text.ljust(end - start)]
                position = end
        return "".join([*pieces, self.text[position:]])

    def document_words(self) -> str:
        """What the here-documents expand, as the arguments of one command."""
        pieces, position = [":"], 1
        for start, end in self.in_documents:
            if start >= position:
                pieces += [" " * (start - position), self.text[start:end]]
                position = end
        return "".join(pieces)

    def _code(self, position: int, stop: int, depth: int, closing: str = "") -> int:
        text = self.text
        brackets = cases = 0
        is_arithmetic = closing == "))"
        while match := (_CODE_OR_NEWLINE if self._waiting else _CODE).search(text, position, stop):
            mark, start, position = match[0], match.start(), match.end()
            if len(mark) > 1 and mark[0] == '"':
                continue
            starts_word = not start or text[start - 1] in " \t\n;&|("
            if mark == "#":
                if starts_word and not is_arithmetic and text[start - 2 : start] != "\\ ":
                    position = self._find("\n", position, stop)
                    self._simpler.append((start, position, ""))
            elif mark == "(":
                if text.startswith("(", position) and not is_arithmetic:
                    position = self._code(position, stop, _deeper(depth), "))")
                else:
                    brackets += 1
            elif mark == ")":
                if closing and not brackets and not cases:
                    return position
                brackets = max(0, brackets - 1)
            elif mark[0] in "ce":
                cases = max(0, cases + starts_word * (1 if mark[0] == "c" else -1))
                position = start + 4
            elif mark == "<<":
                delimiter = None if is_arithmetic else _DELIMITER.match(text, position, stop)
                if delimiter and not delimiter[2].rstrip("]").isdigit():
                    self._waiting.append(delimiter)
                    position = delimiter.end()
                    self._simpler.append((start, position, "<_"))
            elif mark == "\n":
                position = self._documents(position, stop, depth)
            else:
                position = self._enter(match, stop, depth, in_quotes=False)
        return stop

    def _enter(self, match: re.Match[str], stop: int, depth: int, *, in_quotes: bool) -> int:
        """Go through whatever the match opens, and return where it ends."""
        text, mark, position = self.text, match[0], match.end()
        match mark:
            case "\\":
                if text.startswith(" ", position):
                    self._simpler.append((position - 1, position + 1, "__"))
                return position + 1
            case "'" | "$'":
                is_plain = mark == "'"
                end = (self._find if is_plain else self._find_unescaped)("'", position, stop)
                self.literals.append((position, end, mark))
                if not is_plain:
                    self._simpler.append((position, end, ""))
                return end + 1
            case '"':
                while (inner := _STRING.search(text, position, stop)) and inner[0] != '"':
                    position = self._enter(inner, stop, _deeper(depth), in_quotes=True)
                return inner.end() if inner else stop
            case "`":
                end = self._find_unescaped("`", position, stop)
                return self._code(position, end, _deeper(depth)) + 1
            case "$(":
                closing = "))" if text.startswith("(", position) else ")"
                return self._code(position, stop, _deeper(depth), closing)
            case "${":
                self.expansions.add(match.start())
                return self._expansion(position, stop, _deeper(depth), in_quotes)
        return position

    def _expansion(self, position: int, stop: int, depth: int, in_quotes: bool) -> int:
        # Single quotes are only text in "${x:-'a'}", but they do quote in "${x#'a'}".
        in_quotes = in_quotes and not _WITH_PATTERN.match(self.text, position)
        while (inner := _EXPANSION.search(self.text, position, stop)) and inner[0] != "}":
            if in_quotes and inner[0].endswith("'"):
                position = inner.end()
            else:
                position = self._enter(inner, stop, depth, in_quotes=in_quotes)
        return inner.end() if inner else stop

    def _documents(self, position: int, stop: int, depth: int) -> int:
        waiting, self._waiting = self._waiting, []
        for delimiter in waiting:
            word = re.sub(r"""['"\\]""", "", delimiter[2])
            tabs = r"\t*" if delimiter[1] else ""
            last = re.compile(rf"^{tabs}({re.escape(word)})(?=\)|$)", re.M)
            found = last.search(self.text, position, stop)
            body = (position, found.start() if found else stop)
            closing = found.span(1) if found else (stop, stop)
            self._simpler.append((position, closing[1], ""))
            if word != delimiter[2]:
                self.literals.append((*body, "<<"))
                self.quoted_documents.append(QuotedDocument(delimiter.span(2), body, closing))
            else:
                while inner := _BODY.search(self.text, position, body[1]):
                    position = self._enter_in_document(inner, body[1], depth)
            position = min(stop, closing[1] + self.text.startswith("\n", closing[1]))
        return position

    def _enter_in_document(self, match: re.Match[str], stop: int, depth: int) -> int:
        if match[0].startswith("$["):
            self.expansions.update(
                match.start() + m.start() for m in re.finditer(r"\$\{", match[0])
            )
        end = self._enter(match, stop, _deeper(depth), in_quotes=True)
        if match[0] != "\\":
            self.in_documents.append((match.start(), end))
        return end

    def _find(self, mark: str, position: int, stop: int) -> int:
        index = self.text.find(mark, position, stop)
        return stop if index < 0 else index

    def _find_unescaped(self, mark: str, position: int, stop: int) -> int:
        contents = _UNTIL[mark].match(self.text, position, stop)
        return contents.end() if contents else stop


def _deeper(depth: int) -> int:
    if depth >= MAX_SHELL_NESTING:
        raise Refused(
            _("Quotes and $(…) are nested more than {most} deep. Close them.").format(
                most=MAX_SHELL_NESTING
            )
        )
    return depth + 1
