"""Shared by the lexers that use tree-sitter."""

import re

from tree_sitter import Language, Node, Parser, Tree

_NON_ASCII = re.compile(r"[^\x01-\x7f]")


def parse(language: Language, text: str, filler: str) -> Tree:
    # One byte for each character, so that the tree's offsets are the script's.
    return Parser(language).parse(_NON_ASCII.sub(filler, text).encode())


def ancestry(root: Node, position: int) -> list[Node]:
    """The nodes that hold a position, innermost first."""
    leaf = root.descendant_for_byte_range(position, position + 1) or root
    path = [root]
    while path[-1] != leaf and (child := path[-1].child_with_descendant(leaf)):
        path.append(child)
    return path[::-1]
