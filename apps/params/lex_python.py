"""Where each placeholder stands in a Python script."""

import re
from collections.abc import Iterator
from itertools import islice

import tree_sitter_python
from tree_sitter import Language, Node

from apps.params.lexing import Found, Lexed, Located, masked
from apps.params.limits import MAX_PLACEHOLDERS
from apps.params.placeholder import BARE, Place
from apps.params.syntax_trees import Ancestry, parse

_PYTHON = Language(tree_sitter_python.language())
_MODULE = re.compile(r"\bdateloom\b")
_READ = re.compile(
    r"""(?<![\w.])(?P<holder>\w+(?:\.params)?)(?:\[|(?P<get>\.get\())\s*"""
    r"""(?P<quote>["'])(?P<name>[^\W\d]\w*(?:\.\w+)*)(?P=quote)\s*[],)]"""
)


def lex(script: str, found: list[Found]) -> Lexed:
    def stand_in(item: Found) -> str:
        return ("0" if script[item.start - 1 : item.start].isdigit() else "_") * (
            item.end - item.start
        )

    root = parse(_PYTHON, masked(script, found, stand_in), "_").root_node
    lexed = Lexed(unsure=root.has_error)
    ancestry = Ancestry(root)
    for item in found:
        path = ancestry.at(item.start)
        if path[0].type != "comment":
            lexed.placeholders.append(Located(*item, _place(script, path)))
    lexed.placeholders += islice(_reads(script, root), MAX_PLACEHOLDERS)
    return lexed


def _reads(script: str, root: Node) -> Iterator[Located]:
    """The names that the script looks up in the helper module's `params`."""
    holders = set(_names_for_params(script, root))
    ancestry = Ancestry(root)
    for found in _READ.finditer(script) if holders else ():
        if found["holder"] in holders and ancestry.at(found.start())[0].type == "identifier":
            start, end = found.span("name")
            yield Located("optional" if found["get"] else "read", found["name"], start, end, BARE)


def _names_for_params(script: str, root: Node) -> Iterator[str]:
    ancestry = Ancestry(root)
    statements = {
        node
        for found in _MODULE.finditer(script)
        for node in ancestry.at(found.start())[:4]
        if node.type in ("import_statement", "import_from_statement")
    }
    for statement in statements:
        if statement.children[-1].type == "wildcard_import":
            yield "params"
        for item in statement.children_by_field_name("name"):
            words = script[item.start_byte : item.end_byte].split()
            if statement.type == "import_from_statement" and words[0] == "params":
                yield words[-1]
            elif statement.type == "import_statement" and words[0] == "dateloom":
                yield f"{words[-1]}.params"


def _place(script: str, path: list[Node]) -> Place:
    strings = [node for node in path if node.type == "string"]
    if not strings:
        return BARE
    openings = [script[node.start_byte : (node.child(0) or node).end_byte] for node in strings]
    quotes = [opening.lstrip("rRbBfFuUtT") for opening in openings]
    inner = next(n.type for n in path if n.type in ("string", "interpolation", "format_specifier"))
    # Before Python 3.12, an f-string's {…} can hold neither a backslash nor the outer quote.
    outer = quotes[1:] if inner == "string" else quotes
    forbidden = ("\\", "\n", *(quote[:1] for quote in outer)) if outer else ()
    if inner != "string":
        braces = ("{", "}") if inner == "format_specifier" else ()
        return Place(forbidden=forbidden + braces)
    prefix = openings[0].removesuffix(quotes[0]).lower()
    return Place(quote=quotes[0], backslash="r" not in prefix, prefix=prefix, forbidden=forbidden)
