"""A backfill's tasks as the nodes and edges that the canvas draws, before and after it starts."""

from collections.abc import Container, Iterator, Mapping
from itertools import islice

from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint
from apps.backfills.request import MAX_TASKS
from apps.backfills.selection_graph import isolated_among
from apps.studio.specs import Mode
from apps.studio.views.canvas.drawing import KINDS, MODES, Shape


def shape_of(blueprint: Blueprint, names: Mapping[int, str], paused: Container[int] = ()) -> Shape:
    """Of the named tasks. An edge is dashed if it joins runs or passes a task that is left out."""
    drawn = dict(
        islice(((pk, n) for pk, n in names.items() if pk in blueprint.selected), MAX_TASKS)
    )
    edges = [
        {"from": above, "to": pk, "dashed": above not in blueprint.node(pk).parents}
        for pk in drawn
        for above in _nearest_selected(blueprint, pk)
        if above in drawn
    ]
    isolated = _isolated(blueprint)
    nodes = [_node(blueprint, pk, name, pk in isolated, pk in paused) for pk, name in drawn.items()]
    return {"nodes": nodes, "edges": edges}


def _isolated(blueprint: Blueprint) -> set[int]:
    selection = blueprint.request.selection
    own = {pk for pk, home in blueprint.homes.items() if home == selection.workflow_id}
    starts = own & {selection.task_id} if selection.task_id else own
    parents = {pk: _above(blueprint, pk) for pk in blueprint.homes}
    return isolated_among(blueprint.selected, parents, starts, selection.end_ids)


def _node(blueprint: Blueprint, task_id: int, name: str, isolated: bool, paused: bool) -> Shape:
    node = blueprint.node(task_id)
    kind, icon = KINDS[node.kind]
    own = Mode.PAUSED if paused else node.settings.mode
    marks = (_("Isolated") if isolated else "", MODES.get(blueprint.modes.get(task_id, own)))
    mode = " · ".join(str(mark) for mark in marks if mark)
    return {"id": task_id, "name": name, "kind": kind, "icon": icon, "mode": mode, "variables": []}


def _above(blueprint: Blueprint, task_id: int) -> list[int]:
    node = blueprint.node(task_id)
    return [*node.parents, *(edge.task_id for edge in node.slot_edges)]


def _nearest_selected(blueprint: Blueprint, task_id: int) -> Iterator[int]:
    seen, stack = {task_id}, _above(blueprint, task_id)
    while stack:
        if (pk := stack.pop()) in seen:
            continue
        seen.add(pk)
        if pk in blueprint.selected:
            yield pk
        elif pk in blueprint.follower_ids and pk in blueprint.homes:
            stack += _above(blueprint, pk)
