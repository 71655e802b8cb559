"""Where each placeholder stands in a Shell script, and which variables are the script's own."""

import re
from bisect import bisect_left, bisect_right
from functools import cache
from itertools import pairwise
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Query, QueryCursor

from apps.params.lexing import Found, Lexed, Located, masked
from apps.params.placeholder import Place
from apps.params.shell_names import is_standard
from apps.params.shell_quoting import QuotedDocument, Quoting
from apps.params.syntax_trees import Ancestry, parse

_BASH = Language(tree_sitter_bash.language())
_QUERY = Query(_BASH, "(variable_name) @variable (command_name) @command")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_ARITHMETIC = re.compile(
    r"\(\(|\$\[|\blet\s|\s-(?:eq|ne|lt|le|gt|ge|v)\s|\s-[a-zA-Z]*i\s|\w\[[^]@*]|\$\{\w+:[^-=?+]|\$\{!"
)
_PASSED_ON = re.compile(r"""['"]?\$(?:<(\w+)>|(\w+)|\{(\w+)(?:\W.*)?\})['"]?""")
_NEW_COMMAND = ("command_substitution", "process_substitution")
# Commands that set the variables which they name, with their options that take another word.
_SETTERS = {"read": "dinNptu", "mapfile": "dnOsuCc", "readarray": "dnOsuCc"}
_SHELLS = {"bash", "sh", "zsh", "dash", "ksh", "su"}
Use = Literal["text", "arithmetic", "command", "code"]


def lex(script: str, found: list[Found]) -> Lexed:
    return _ShellLexer(script, found).lexed


@cache
def _place(opening: str, use: Use) -> Place:
    return Place(quote="'" if "'" in opening else "", prefix=opening.rstrip("'"), use=use)


class _ShellLexer:
    def __init__(self, script: str, found: list[Found]) -> None:
        text = masked(script, found, lambda item: "${" + "_" * (item.end - item.start - 3) + "}")
        self.script, self.found = script, found
        self.starts = [item.start for item in found]
        self.opened = set(self.starts)
        self.quoting = quoting = Quoting(text)
        self.lexed = Lexed(does_arithmetic=bool(_ARITHMETIC.search(text)))
        declared = re.findall(r"(?:declare|local|typeset)\s+-\w*A([^\n;(]*)", script)
        self.associative = set(_IDENTIFIER.findall(" ".join(declared)))
        roots = [
            parse(_BASH, t, "%").root_node for t in (quoting.commands(), quoting.document_words())
        ]
        self.commands, self.documents = map(Ancestry, roots)
        variables = []
        for root in roots:
            captures = QueryCursor(_QUERY).captures(root)
            variables += captures.get("variable", [])
            for name in captures.get("command", []):
                self._note_command(name)
        variables.sort(key=lambda node: node.start_byte)
        reads = [read for node in variables if (read := self._visit_variable(node))]
        own = {name for name in {read.name for read in reads} if is_standard(name)}
        own |= self.lexed.assigned
        self.lexed.placeholders += [read for read in reads if read.name not in own]
        for item in found:
            self._add_placeholder(item)
        for document in quoting.quoted_documents:
            self._unquote(document)

    def _path(self, position: int) -> list[Node]:
        spans = self.quoting.in_documents
        index = bisect_right(spans, (position, len(self.script)))
        in_document = index and position < spans[index - 1][1]
        return (self.documents if in_document else self.commands).at(position)

    def _visit_variable(self, node: Node) -> Located | None:
        """Note an assignment, or return a read in one of the shell's own forms."""
        start = node.start_byte
        name = self.script[start : node.end_byte]
        if start - 2 in self.opened or not _IDENTIFIER.fullmatch(name):
            return None
        path = self._path(start)
        for index, parent in enumerate(path[1:3], 1):
            kind = parent.type
            if kind == "simple_expansion":
                dollar = self.script.find("$", parent.start_byte)
                place = _place("", self._use(path[index:], dollar))
                return Located("optional", name, dollar, parent.end_byte, place)
            if kind == "expansion":
                return self._braced_read(name, node, path[index:])
            if kind != "subscript":
                if self._is_assigned(name, node, parent):
                    self.lexed.assigned.add(name)
                break
        return None

    def _text(self, node: Node | None) -> str:
        return self.script[node.start_byte : node.end_byte] if node else ""

    def _found_in(self, start: int, end: int) -> list[Found]:
        return self.found[bisect_left(self.starts, start) : bisect_left(self.starts, end)]

    def _unquote(self, document: QuotedDocument) -> None:
        """Nothing expands in a quoted here-document, so one with placeholders is unquoted."""
        start, end = document.body
        if not (inside := self._found_in(start, end)):
            return
        word = "DATELOOM_END"
        while word in self.script[start:end]:
            word += "_"
        edits = self.lexed.edits
        edits += [
            (*span, word) for span in (document.opening, document.closing) if span[0] < span[1]
        ]
        bounds = [start, *(n for item in inside for n in (item.start, item.end)), end]
        for first, last in zip(bounds[::2], bounds[1::2], strict=True):
            for mark in re.compile(r"[\\$`]").finditer(self.script, first, last):
                edits.append((mark.start(), mark.end(), "\\" + mark[0]))

    def _note_command(self, name: Node) -> None:
        command = self._text(name)
        if command not in (*_SETTERS, "getopts", "printf", "let") or not name.parent:
            return
        arguments = name.parent.children_by_field_name("argument")
        words = [self._text(node).strip("'\"") for node in arguments]
        if command == "getopts":
            names = words[1:2]
        elif command == "printf":
            names = words[1:2] if words[:1] == ["-v"] else []
        elif command == "let":
            names = [re.split(r"\s*(?:[-+*/]?=|\+\+|--)", word)[0] for word in words]
        else:
            takes_word = re.compile(rf"-\w*[{_SETTERS[command]}]")
            names = [w for before, w in pairwise(["", *words]) if not takes_word.fullmatch(before)]
        self.lexed.assigned.update(name for name in names if _IDENTIFIER.fullmatch(name))

    def _is_assigned(self, name: str, node: Node, parent: Node) -> bool:
        if parent.type == "variable_assignment":
            value = parent.child_by_field_name("value")
            # x=${x} and x=${x:-1} pass the parameter on.
            passed = _PASSED_ON.fullmatch(self._text(value))
            return not (passed and name in passed.groups())
        if parent.type == "declaration_command":
            return not self._text(parent.child(0)).startswith(("export", "readonly"))
        after = self.script[node.end_byte : node.end_byte + 8]
        return parent.type == "for_statement" or bool(
            re.match(r"\s*(?:[-+*/%]?=(?!=)|\+\+|--)", after)
            or self.script.endswith(("++", "--"), 0, node.start_byte)
        )

    def _add_placeholder(self, item: Found) -> None:
        literals = self.quoting.literals
        index = bisect_left(literals, (item.start + 1,))
        opening = literals[index - 1][2] if index and item.start < literals[index - 1][1] else ""
        # Anything else is in a comment, or is the shell's own, like \${x}.
        if opening or item.start in self.quoting.expansions:
            use = "text" if opening == "<<" else self._use(self._path(item.start), item.start)
            self.lexed.placeholders.append(Located(*item, _place(opening, use)))

    def _braced_read(self, name: str, node: Node, path: list[Node]) -> Located:
        form = path[0]
        start = self.script.find("$", form.start_byte)
        has_default = re.match(r"(?:\[[^]]*\])?:?[-=+]", self.script[node.end_byte : form.end_byte])
        # Only the whole value is known here, not the piece that ${dt:0:4} cuts from it.
        use = self._use(path, start)
        if use == "arithmetic" and not has_default:
            use = "text"
        kind: Literal["optional", "read"] = "optional" if has_default else "read"
        return Located(kind, name, start, form.end_byte, _place("", use))

    def _use(self, path: list[Node], position: int) -> Use:
        for child, node in pairwise(path):
            kind = node.type
            if kind in _NEW_COMMAND:
                break
            if kind == "command_name":
                return "command"
            if kind == "command":
                return self._use_as_argument(node, position)
            if kind != "string" and self._is_arithmetic(node, child, position):
                return "arithmetic"
        return "text"

    def _is_arithmetic(self, node: Node, child: Node, position: int) -> bool:
        match node.type:
            case "arithmetic_expansion":
                return True
            case "compound_statement" | "test_command":
                return self.script.startswith("((", node.start_byte)
            case "c_style_for_statement":
                return child != node.child_by_field_name("body")
            case "binary_expression":
                return self._text(node.child_by_field_name("operator")) in _COMPARISONS
            case "subscript":
                return self._text(node.child(0)) not in self.associative
            case "array":
                name = self._text(node.parent and node.parent.child(0))
                in_key = re.fullmatch(r"\[[^]]*", self.script[child.start_byte : position])
                return bool(in_key) and name not in self.associative
            case "expansion":
                head = self.script[node.start_byte : child.start_byte + 1]
                return bool(re.match(r"\s*\$\{[\w@*]+(?:\[[^]]*\])?:[^-=?+]", head))
            case "declaration_command":
                return bool(re.match(r"\w+(?:\s+-\w+)*\s+-\w*i", self._text(node)))
        return False

    def _use_as_argument(self, command: Node, position: int) -> Use:
        name = self._text(command.child_by_field_name("name")).rpartition("/")[2]
        if name == "let":
            return "arithmetic"
        if name in ("eval", "trap"):
            return "code"
        if name in _SHELLS or name == "test":
            arguments = command.children_by_field_name("argument")
            for before, after in pairwise(arguments):
                holds = [n.start_byte <= position < n.end_byte for n in (before, after)]
                words = self._text(before), self._text(after)
                if name != "test" and holds[1] and re.fullmatch(r"-\w*c", words[0]):
                    return "code"
                if name == "test" and any(holds) and _COMPARISONS.intersection(words):
                    return "arithmetic"
        return "text"
