/*
 * <graph-view> (templates/canvas/_graph.html) draws any directed graph.
 *
 * show({nodes, edges}, paint) takes nodes {id, name, width, height, ghost?} and edges {from, to, dashed?, fixed?};
 * paint(node) gives a node's content. It sends graph-select {node?, edge?}, graph-pick {node} for a click or Space,
 * graph-open {node} and graph-menu {node, at}; when `editable`, also graph-connect {from, to} and graph-remove {node?, edge?}.
 */
import { gettext } from "../i18n.js";
import { element } from "../dom.js";
import { drawEdge, edgeElement, edgeKey, middleOf, route } from "./edges.js";
import { attachFind } from "./find.js";
import { attachKeys } from "./keys.js";
import { arrange } from "./layout.js";
import { Linking } from "./linking.js";
import { Viewport } from "./viewport.js";

const ZOOM_STEP = 1.25;

class GraphView extends HTMLElement {
  // By id and by key: {node, element} and {edge, element}.
  nodes = new Map();
  edges = new Map();
  boxes = new Map();
  selected = null;
  selectedEdge = null;
  #shape = "";

  connectedCallback() {
    if (this.frame) return;
    this.frame = this.querySelector(".graph-frame");
    this.layer = this.querySelector(".graph-layer");
    this.lines = this.querySelector(".graph-lines");
    this.editable = this.hasAttribute("editable");
    this.viewport = new Viewport(this.frame, this.layer);
    this.linking = new Linking(this);
    attachKeys(this);
    attachFind(this);
    this.#listen();
    new ResizeObserver(() => this.#keepInSight()).observe(this.frame);
  }

  show({ nodes, edges }, paint) {
    const hadFocus = this.frame.matches(":focus-within");
    const had = this.selected;
    this.#showNodes(nodes, paint);
    this.#showEdges(edges);
    const shape = JSON.stringify([nodes.map(({ id, height }) => [id, height]), [...this.edges.keys()]]);
    if (shape !== this.#shape) this.#place(nodes, edges);
    this.#shape = shape;
    if (this.linking.from && !this.nodes.has(this.linking.from.id)) this.linking.cancel();
    const edge = this.selectedEdge && this.edges.get(edgeKey(this.selectedEdge))?.edge;
    this.#mark(this.nodes.get(had?.id)?.node, edge);
    if (had && !this.selected) this.send("select");
    if (hadFocus && !this.frame.matches(":focus-within")) this.focus();
  }

  /** With `focus`, the node is also brought into sight. */
  select(id, { edge, focus = false } = {}) {
    this.#mark(this.nodes.get(id)?.node, edge);
    if (focus && this.selected) this.viewport.reveal(this.boxes.get(id));
    if (focus) this.focus();
    this.linking.follow();
    this.send("select", { node: this.selected, edge });
  }

  focus() {
    (this.nodes.get(this.selected?.id)?.element ?? this.frame).focus({ preventScroll: true });
  }

  send(name, detail = {}) {
    this.dispatchEvent(new CustomEvent(`graph-${name}`, { bubbles: true, detail }));
  }

  /** A line over the graph, which stays until the next action. */
  say(message = "", kind = "info") {
    const line = this.querySelector(".graph-message");
    line.replaceChildren(message && element("p", { class: `notice ${kind}` }, message));
  }

  edgesOf(id) {
    return [...this.edges.values()].map(({ edge }) => edge).filter(({ from, to }) => from === id || to === id);
  }

  describe({ from, to }) {
    return `${this.nodes.get(from).node.name} → ${this.nodes.get(to).node.name}`;
  }

  act(name) {
    const actions = {
      "zoom-in": () => this.viewport.zoom(ZOOM_STEP),
      "zoom-out": () => this.viewport.zoom(1 / ZOOM_STEP),
      fit: () => this.viewport.fit([...this.boxes.values()]),
      remove: () => this.editable && this.send("remove", this.selectedEdge ? { edge: this.selectedEdge } : { node: this.selected }),
    };
    actions[name]();
  }

  nodeAt(target) {
    return this.contains(target) ? target.closest(".graph-node")?.entry.node : undefined;
  }

  #showNodes(nodes, paint) {
    const old = this.nodes;
    this.nodes = new Map();
    for (const node of nodes) {
      const entry = old.get(node.id) ?? this.#newNode(node);
      old.delete(node.id);
      const text = JSON.stringify(node);
      if (entry.text !== text) {
        const handle = this.editable && !node.ghost ? [element("span", { class: "graph-handle", title: gettext("Drag to draw an edge") })] : [];
        entry.element.replaceChildren(...paint(node), ...handle);
        Object.assign(entry.element.style, { width: `${node.width}px`, height: `${node.height}px` });
        entry.element.dataset.name = node.name;
      }
      this.nodes.set(node.id, Object.assign(entry, { node, text }));
    }
    for (const entry of old.values()) entry.element.remove();
  }

  #newNode(node) {
    const attributes = { class: `graph-node${node.ghost ? " ghost" : ""}`, role: "button", tabindex: -1 };
    const entry = { element: this.layer.appendChild(element("div", attributes)) };
    entry.element.entry = entry;
    return entry;
  }

  #showEdges(edges) {
    const old = this.edges;
    this.edges = new Map();
    for (const edge of edges) {
      const key = edgeKey(edge);
      const group = (old.get(key) ?? this.edges.get(key))?.element ?? this.lines.appendChild(edgeElement());
      old.delete(key);
      group.edge = edge;
      group.dataset.name = this.describe(edge);
      group.classList.toggle("dashed", Boolean(edge.dashed));
      this.edges.set(key, { edge, element: group });
    }
    for (const entry of old.values()) entry.element.remove();
  }

  #place(nodes, edges) {
    const { boxes, bends } = arrange(nodes, edges);
    const [dx, dy] = this.#shiftToHoldStill(boxes);
    for (const point of [...boxes.values(), ...bends.flat()]) {
      Object.assign(point, { x: Math.round(point.x + dx), y: Math.round(point.y + dy) });
    }
    this.boxes = boxes;
    for (const [id, { x, y, width, height }] of boxes) {
      Object.assign(this.nodes.get(id).element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
    }
    edges.forEach((edge, index) => {
      drawEdge(this.edges.get(edgeKey(edge)).element, route(boxes.get(edge.from), bends[index], boxes.get(edge.to)));
    });
    this.#keepInSight();
  }

  /** The selected node, or else the one nearest the middle of the frame, stays where it was. */
  #shiftToHoldStill(boxes) {
    const { x, y } = this.viewport.centre();
    const distance = ([id, box]) => (id === this.selected?.id ? 0 : Math.hypot(box.x - x, box.y - y));
    const [anchor] = [...this.boxes].filter(([id]) => boxes.has(id)).sort((a, b) => distance(a) - distance(b));
    if (!anchor) this.viewport.moved = false;
    return anchor ? ["x", "y"].map((axis) => anchor[1][axis] - boxes.get(anchor[0])[axis]) : [0, 0];
  }

  #keepInSight() {
    if (!this.viewport.moved) this.viewport.fit([...this.boxes.values()], { readable: true });
  }

  #mark(node, edge) {
    for (const marked of this.layer.querySelectorAll(".selected, .joined")) {
      marked.classList.remove("selected", "joined");
      if (marked.entry) Object.assign(marked, { tabIndex: -1, ariaCurrent: null });
    }
    [this.selected, this.selectedEdge] = [node ?? null, edge ?? null];
    this.frame.tabIndex = node ? -1 : 0;
    if (node) {
      const { element: box } = this.nodes.get(node.id);
      Object.assign(box, { tabIndex: 0, ariaCurrent: "true" }).classList.add(edge ? "joined" : "selected");
      if (!edge) for (const joined of this.edgesOf(node.id)) this.edges.get(edgeKey(joined)).element.classList.add("joined");
    }
    const line = edge && this.edges.get(edgeKey(edge)).element;
    line?.classList.add("selected");
    const button = this.querySelector('[data-graph="remove"]');
    button.hidden = !(line && this.editable && !edge.fixed);
    if (button.hidden) return;
    const { x, y } = middleOf(line);
    Object.assign(button.style, { left: `${x}px`, top: `${y}px` });
  }

  #listen() {
    this.addEventListener("click", ({ target }) => {
      const action = target.closest("[data-graph]")?.dataset.graph;
      if (action) this.act(action);
    });
    this.frame.addEventListener("pointerdown", (event) => {
      if (event.button === 2 || event.target.closest("button")) return;
      if (event.target.closest(".graph-handle")) this.linking.drag(this.nodeAt(event.target), event);
      else this.viewport.pan(event, () => this.#clicked(event.target));
    });
    this.frame.addEventListener("dblclick", ({ target }) => {
      if (this.nodeAt(target)) this.send("open", { node: this.nodeAt(target) });
    });
    this.frame.addEventListener("contextmenu", (event) => {
      const node = this.nodeAt(event.target);
      if (!node || !this.editable) return;
      event.preventDefault();
      this.select(node.id);
      this.send("menu", { node, at: { x: event.clientX, y: event.clientY } });
    });
  }

  #clicked(target) {
    const node = this.nodeAt(target);
    if (this.linking.from) return this.linking.finish(node);
    const edge = target.closest(".graph-edge")?.edge;
    this.say();
    this.select(node?.id ?? edge?.to, { edge });
    this.focus();
    if (node) this.send("pick", { node });
  }
}

customElements.define("graph-view", GraphView);
