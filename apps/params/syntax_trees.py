"""Shared by the lexers that use tree-sitter."""

import re

from tree_sitter import Language, Node, Parser, Tree

# A long chain of && or + is as deep as it is long, and only the near end matters.
_FURTHEST = 100
_NON_ASCII = re.compile(r"[^\x01-\x7f]")


def parse(language: Language, text: str, filler: str) -> Tree:
    # One byte for each character, so that the tree's offsets are the script's.
    return Parser(language).parse(_NON_ASCII.sub(filler, text).encode())


class Ancestry:
    """The nodes that hold a position, innermost first. Cheapest when positions ascend."""

    def __init__(self, root: Node) -> None:
        self._path = [root]

    def at(self, position: int) -> list[Node]:
        path = self._path
        while len(path) > 1 and not path[-1].start_byte <= position < path[-1].end_byte:
            path.pop()
        leaf = path[-1].descendant_for_byte_range(position, position + 1) or path[-1]
        while path[-1] != leaf and (child := path[-1].child_with_descendant(leaf)):
            path.append(child)
        return path[: -_FURTHEST - 1 : -1]
