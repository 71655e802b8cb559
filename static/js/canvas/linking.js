// Drawing an edge: by dragging from a handle, or by starting it and then picking its end.
import { gettext } from "../i18n.js";
import { bottomOf, drawEdge, edgeElement, topOf } from "./edges.js";
import { drag } from "./viewport.js";

export class Linking {
  from = null;
  prompt = ({ name }) => gettext("Which one waits for {name}? Click it, or use the arrows and Enter. Escape cancels.", { name });
  #line = edgeElement();

  constructor(graph) {
    this.graph = graph;
    this.#line.classList.add("drawing");
  }

  start(node) {
    if (!this.graph.editable || !node || node.ghost) return;
    this.from = node;
    this.graph.frame.classList.add("linking");
    this.graph.say(this.prompt(node));
  }

  drag(node, start) {
    this.start(node);
    this.graph.say();
    drag(start, {
      move: (event) => this.#drawTo(this.graph.viewport.point(event)),
      end: (event, dragged) => {
        if (!dragged) return this.start(node);
        const under = event.type === "pointerup" && document.elementFromPoint(event.clientX, event.clientY);
        this.finish(under ? this.graph.nodeAt(under) : undefined);
      },
    });
  }

  follow() {
    const { selected, boxes } = this.graph;
    if (selected && selected.id !== this.from?.id) this.#drawTo(topOf(boxes.get(selected.id)));
    else this.#line.remove();
  }

  finish(to) {
    const { from } = this;
    this.cancel();
    if (from && to && to.id !== from.id) this.graph.send("connect", { from, to });
  }

  cancel() {
    this.from = null;
    this.#line.remove();
    this.graph.frame.classList.remove("linking");
    this.graph.say();
  }

  #drawTo(point) {
    if (!this.from) return;
    drawEdge(this.#line, [bottomOf(this.graph.boxes.get(this.from.id)), point]);
    if (!this.#line.isConnected) this.graph.lines.append(this.#line);
  }
}
