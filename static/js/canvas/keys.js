// A graph's keys. Each answers false if it had nothing to do, which leaves the key to the page.
import { gettext } from "../i18n.js";
import { neighbour } from "./layout.js";

function step(graph, key) {
  const edges = graph.selected ? graph.edgesOf(graph.selected.id) : [];
  const topmost = () => [...graph.boxes].sort(([, a], [, b]) => a.y - b.y || a.x - b.x)[0]?.[0];
  const id = graph.selected ? neighbour(graph.boxes, edges, graph.selected.id, key) : topmost();
  if (id !== undefined) graph.select(id, { focus: true });
}

function nextEdge(graph) {
  const edges = graph.selected ? graph.edgesOf(graph.selected.id) : [];
  if (!edges.length || graph.linking.from) return false;
  const edge = edges[edges.indexOf(graph.selectedEdge) + 1];
  graph.select(graph.selected.id, { edge });
  if (edge) graph.say(gettext("Edge {edge}", { edge: graph.describe(edge) }));
}

function escape(graph) {
  if (graph.linking.from) graph.linking.cancel();
  else if (graph.selectedEdge) graph.select(graph.selected?.id);
  else return false;
}

function choose(graph, event) {
  if (graph.linking.from) graph.linking.finish(graph.selected);
  else if (graph.selected) graph.send(event, { node: graph.selected });
}

function menu(graph) {
  if (graph.selected) graph.send("menu", { node: graph.selected, at: graph.nodes.get(graph.selected.id).element });
}

const KEYS = {
  ArrowUp: step,
  ArrowDown: step,
  ArrowLeft: step,
  ArrowRight: step,
  Enter: (graph) => choose(graph, "open"),
  " ": (graph) => choose(graph, "pick"),
  Escape: escape,
  Delete: (graph) => graph.act("remove"),
  Backspace: (graph) => graph.act("remove"),
  e: (graph) => graph.linking.start(graph.selected),
  s: nextEdge,
  m: menu,
  f: (graph) => graph.act("fit"),
  "+": (graph) => graph.act("zoom-in"),
  "=": (graph) => graph.act("zoom-in"),
  "-": (graph) => graph.act("zoom-out"),
  "/": (graph) => graph.querySelector(".graph-find input").focus(),
};

export function attachKeys(graph) {
  graph.frame.addEventListener("keydown", (event) => {
    const { key } = event;
    const action = KEYS[key.length === 1 ? key.toLowerCase() : key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("button")) return;
    if (!graph.linking.from) graph.say();
    if (action(graph, key) !== false) event.preventDefault();
  });
}
