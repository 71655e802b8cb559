"""Where each placeholder stands in a Python script."""

import tree_sitter_python
from tree_sitter import Language, Node

from apps.params.lexing import Lexed, Located, masked
from apps.params.placeholder import BARE, Place
from apps.params.scanner import Found
from apps.params.syntax_trees import Ancestry, parse

_PYTHON = Language(tree_sitter_python.language())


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
    return lexed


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
