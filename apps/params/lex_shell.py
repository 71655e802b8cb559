"""Where each placeholder stands in a Shell script, and which variables are the script's own."""

import re
from bisect import bisect_left
from itertools import pairwise
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Query, QueryCursor

from apps.params.lexing import Lexed, Located, follows_odd, masked
from apps.params.placeholder import Place
from apps.params.scanner import Found
from apps.params.shell_names import is_standard
from apps.params.syntax_trees import ancestry, parse

_BASH = Language(tree_sitter_bash.language())
_QUERY = Query(_BASH, "(variable_name) @variable (command_name) @command (heredoc_start) @heredoc")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_ARITHMETIC = re.compile(
    r"\(\(|\$\[|\blet\s|\s-(?:eq|ne|lt|le|gt|ge|v)\s|\s-[a-zA-Z]*i\s|\w\[[^]@*]|\$\{\w+:[^-=?+]|\$\{!"
)
_NEW_COMMAND = ("command_substitution", "process_substitution")
# Commands that set the variables which they name, with their options that take another word.
_SETTERS = {"read": "dinNptu", "mapfile": "dnOsuCc", "readarray": "dnOsuCc"}
_SHELLS = {"bash", "sh", "zsh", "dash", "ksh", "su"}
Use = Literal["text", "arithmetic", "command", "code"]


def lex(script: str, found: list[Found]) -> Lexed:
    text = masked(script, found, lambda item: "${" + "_" * (item.end - item.start - 3) + "}")
    root = parse(_BASH, text, "%").root_node
    return _ShellLexer(script, text, root, found).lexed


class _ShellLexer:
    def __init__(self, script: str, text: str, root: Node, found: list[Found]) -> None:
        self.script, self.root, self.found = script, root, found
        self.starts = [item.start for item in found]
        self.lexed = Lexed(does_arithmetic=bool(_ARITHMETIC.search(text)))
        self.quoted_bodies: dict[int, Node] = {}
        captures = QueryCursor(_QUERY).captures(root)
        for start in captures.get("heredoc", []):
            self._note_heredoc(start)
        for name in captures.get("command", []):
            self._note_command(name)
        reads = [node for node in captures.get("variable", []) if self._note_variable(node)]
        for item in found:
            self._add_placeholder(item)
        for node in reads:
            self._add_read(node)

    def _text(self, node: Node | None) -> str:
        return self.script[node.start_byte : node.end_byte] if node else ""

    def _found_in(self, start: int, end: int) -> list[Found]:
        return self.found[bisect_left(self.starts, start) : bisect_left(self.starts, end)]

    def _note_heredoc(self, start: Node) -> None:
        """Nothing expands in a quoted here-document, so one with placeholders is unquoted."""
        if not re.search(r"['\"\\]", self._text(start)) or not start.parent:
            return
        parts = {node.type: node for node in start.parent.children}
        body, end = parts.get("heredoc_body"), parts.get("heredoc_end")
        if not body or not end or not (inside := self._found_in(body.start_byte, body.end_byte)):
            return
        self.quoted_bodies[body.start_byte] = body
        word = "DATELOOM_END"
        while word in self._text(body):
            word += "_"
        edits = self.lexed.edits
        edits += [(node.start_byte, node.end_byte, word) for node in (start, end)]
        bounds = [body.start_byte, *(n for f in inside for n in (f.start, f.end)), body.end_byte]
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

    def _note_variable(self, node: Node) -> bool:
        """Note an assignment. True if the node reads the variable with a $ instead."""
        name = self._text(node)
        if not _IDENTIFIER.fullmatch(name) or self._found_in(node.start_byte - 2, node.end_byte):
            return False
        parent = node.parent
        if parent and parent.type == "subscript":
            parent = parent.parent
        if not parent:
            return False
        after = self.script[node.end_byte : node.end_byte + 8]
        if parent.type in ("expansion", "simple_expansion"):
            return True
        if parent.type == "variable_assignment":
            value = parent.child_by_field_name("value")
            # x=${x} and x=${x:-1} pass the parameter on.
            passes_on = re.fullmatch(
                rf"['\"]?\$(?:<{name}>|{name}|\{{{name}(?:\W.*)?\}})['\"]?", self._text(value)
            )
            is_set = not passes_on
        elif parent.type == "declaration_command":
            is_set = not self._text(parent.child(0)).startswith(("export", "readonly"))
        else:
            is_set = parent.type == "for_statement" or bool(
                re.match(r"\s*(?:[-+*/%]?=(?!=)|\+\+|--)", after)
                or self.script.endswith(("++", "--"), 0, node.start_byte)
            )
        if is_set:
            self.lexed.assigned.add(name)
        return False

    def _add_placeholder(self, item: Found) -> None:
        path = ancestry(self.root, item.start)
        types = [node.type for node in path]
        if types[0] in ("comment", "heredoc_start", "heredoc_end"):
            return
        quote = prefix = ""
        if any(n.type == "heredoc_body" and n.start_byte in self.quoted_bodies for n in path):
            prefix = "<<"
        elif types[0] in ("raw_string", "ansi_c_string") and not _quotes_are_text(types):
            quote, prefix = "'", "$" if types[0] == "ansi_c_string" else ""
        elif follows_odd(self.script, item.start) or follows_odd(self.script, item.start, "$"):
            # \${x} and $${x} are the shell's own, but "\$${x}" is a dollar sign and a value.
            if self.script[item.start - 2 : item.start] != "\\$":
                return
        place = Place(quote=quote, prefix=prefix, use=self._use(path, item.start))
        self.lexed.placeholders.append(Located(*item, place))

    def _add_read(self, node: Node) -> None:
        name = self._text(node)
        if name in self.lexed.assigned or is_standard(name):
            return
        path = ancestry(self.root, node.start_byte)
        index = next(i for i, n in enumerate(path) if n.type in ("expansion", "simple_expansion"))
        form = path[index]
        start = self.script.find("$", form.start_byte)
        has_default = re.match(r"(?:\[[^]]*\])?:?[-=+]", self.script[node.end_byte : form.end_byte])
        is_needed = form.type == "expansion" and not has_default
        # Only the whole value is known here, not the piece that ${dt:0:4} cuts from it.
        use = self._use(path[index:], start)
        if use == "arithmetic" and form.type == "expansion" and not has_default:
            use = "text"
        self.lexed.placeholders.append(
            Located("read" if is_needed else "optional", name, start, form.end_byte, Place(use=use))
        )

    def _use(self, path: list[Node], position: int) -> Use:
        for child, node in pairwise(path):
            kind = node.type
            if kind in _NEW_COMMAND:
                # In a here-document, the parser reads $((…)) as a command in brackets.
                return "arithmetic" if self.script.startswith("$((", node.start_byte) else "text"
            if self._is_arithmetic(node, child):
                return "arithmetic"
            if kind == "command_name":
                return "command"
            if kind == "command":
                return self._use_as_argument(node, position)
            if kind == "heredoc_body":
                break
        return "text"

    def _is_arithmetic(self, node: Node, child: Node) -> bool:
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
                array = re.escape(self._text(node.child(0)))
                return not re.search(rf"-\w*A\w*\s[^\n;]*\b{array}\b", self._declarations())
            case "expansion":
                head = self.script[node.start_byte : child.start_byte + 1]
                return bool(re.match(r"\s*\$\{[\w@*]+(?:\[[^]]*\])?:[^-=?+]", head))
            case "declaration_command":
                return bool(re.match(r"\w+(?:\s+-\w+)*\s+-\w*i", self._text(node)))
        return False

    def _declarations(self) -> str:
        if self._declared is None:
            self._declared = "\n".join(re.findall(r"(?:declare|local|typeset)\s+-.*", self.script))
        return self._declared

    _declared: str | None = None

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


def _quotes_are_text(types: list[str]) -> bool:
    """As in "${x:-'a'}", where single quotes do not quote."""
    outer = [kind for kind in types[1:] if kind != "concatenation"]
    return outer[:1] == ["expansion"] and outer[1:2] in (["string"], ["heredoc_body"])
