"""Walks over graphs of ids."""

from collections.abc import Iterable, Mapping


def reverse(edges: Mapping[int, Iterable[int]]) -> dict[int, list[int]]:
    reversed_edges: dict[int, list[int]] = {node: [] for node in edges}
    for node, targets in edges.items():
        for target in targets:
            reversed_edges.setdefault(target, []).append(node)
    return reversed_edges


def reachable(starts: Iterable[int], edges: Mapping[int, Iterable[int]]) -> set[int]:
    """Every node that is one or more edges away from a start."""
    found: set[int] = set()
    frontier = list(starts)
    while frontier:
        for node in edges.get(frontier.pop(), ()):
            if node not in found:
                found.add(node)
                frontier.append(node)
    return found
