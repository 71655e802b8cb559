// Places a graph from top to bottom. A box is {x, y, width, height}, with x and y at its centre.
import { Graph, layout } from "../../vendor/dagre.js";

const GAP = 24;
const ROW_GAP = 44;
// dagre works on every node and every stretch of edge between two rows, and needs most of a
// second for 500 tasks. Past this many of those, a plainer layout keeps each edit instant.
const MOST_DAGRE_CELLS = 300;

/** Returns each node's box by id, and for each edge the points that it bends at. */
export function arrange(nodes, edges) {
  const { rows, depths, parents } = intoRows(nodes, edges);
  const passes = edges.reduce((sum, { from, to }) => sum + Math.abs(depths.get(to) - depths.get(from)), 0);
  const isSmall = nodes.length + passes <= MOST_DAGRE_CELLS;
  return isSmall ? withDagre(nodes, edges) : { boxes: underParents(rows, parents), bends: edges.map(() => []) };
}

function withDagre(nodes, edges) {
  const graph = new Graph().setGraph({ nodesep: GAP, ranksep: ROW_GAP, edgesep: 12 });
  for (const { id, width, height } of nodes) graph.setNode(`n${id}`, { width, height });
  for (const { from, to } of edges) graph.setEdge(`n${from}`, `n${to}`, {});
  layout(graph);
  const boxes = new Map(nodes.map(({ id }) => [id, graph.node(`n${id}`)]));
  // Points alternate between the gaps and the rows that the edge passes; only the rows matter.
  const inRows = (points) => points.slice(1, -1).filter((_, index) => index % 2);
  return { boxes, bends: edges.map(({ from, to }) => inRows(graph.edge(`n${from}`, `n${to}`).points)) };
}

function intoRows(nodes, edges) {
  const parents = new Map(nodes.map(({ id }) => [id, []]));
  const children = new Map(nodes.map(({ id }) => [id, []]));
  for (const { from, to } of edges) {
    parents.get(to).push(from);
    children.get(from).push(to);
  }
  const depths = new Map(nodes.map(({ id }) => [id, 0]));
  const unmet = new Map(nodes.map(({ id }) => [id, parents.get(id).length]));
  const roots = nodes.map(({ id }) => id).filter((id) => !unmet.get(id));
  const ready = [...roots];
  for (const id of ready) {
    for (const child of children.get(id)) {
      depths.set(child, Math.max(depths.get(child), depths.get(id) + 1));
      unmet.set(child, unmet.get(child) - 1);
      if (!unmet.get(child)) ready.push(child);
    }
  }
  for (const id of roots.filter((root) => children.get(root).length)) {
    depths.set(id, Math.min(...children.get(id).map((child) => depths.get(child))) - 1);
  }
  const rows = [];
  for (const node of nodes) (rows[depths.get(node.id)] ??= []).push(node);
  return { rows: rows.filter(Boolean), depths, parents };
}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / (numbers.length || 1);

/** Puts each node as near to the middle of its parents as its neighbours allow. */
function underParents(rows, parents) {
  const boxes = new Map();
  let top = 0;
  for (const row of rows) {
    const wishes = row.map((node) => ({ node, x: mean(parents.get(node.id).map((id) => boxes.get(id)?.x ?? 0)) }));
    wishes.sort((a, b) => a.x - b.x);
    let free = -Infinity;
    for (const wish of wishes) {
      wish.got = Math.max(wish.x, free + wish.node.width / 2);
      free = wish.got + wish.node.width / 2 + GAP;
    }
    const drift = mean(wishes.map(({ x, got }) => got - x));
    const tallest = Math.max(...row.map(({ height }) => height));
    for (const { node: { id, width, height }, got } of wishes) {
      boxes.set(id, { x: got - drift, y: top + tallest / 2, width, height });
    }
    top += tallest + ROW_GAP + Math.min(row.length * 4, 160);
  }
  return boxes;
}

/** The id that an arrow key leads to. Up and down follow an edge if there is one. */
export function neighbour(boxes, edges, id, key) {
  const here = boxes.get(id);
  const [axis, sign] = { ArrowLeft: ["x", -1], ArrowRight: ["x", 1], ArrowUp: ["y", -1], ArrowDown: ["y", 1] }[key];
  const ahead = [...boxes].filter(([, box]) => (box[axis] - here[axis]) * sign > 1);
  const across = (box) => Math.abs(box.x - here.x);
  const down = (box) => Math.abs(box.y - here.y);
  if (axis === "x") return nearest(ahead.filter(([, box]) => down(box) < 1), across);
  // Only the next row, so that every node can be reached.
  const step = Math.min(...ahead.map(([, box]) => down(box)));
  const row = ahead.filter(([, box]) => down(box) < step + 1);
  const joined = new Set(edges.filter(({ from, to }) => from === id || to === id).flatMap(({ from, to }) => [from, to]));
  return nearest(row.filter(([other]) => joined.has(other)), across) ?? nearest(row, across);
}

function nearest(entries, distance) {
  return entries.toSorted(([, a], [, b]) => distance(a) - distance(b))[0]?.[0];
}
