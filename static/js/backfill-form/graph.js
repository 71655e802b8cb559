import "../canvas/graph-view.js";
import { showTasks } from "../canvas/task-nodes.js";

/** The selected tasks. Opening one shows its script. */
class PreviewGraph extends HTMLElement {
  static observedAttributes = ["data-shape"];

  constructor() {
    super();
    this.addEventListener("graph-open", ({ detail }) => this.closest("backfill-form").set(`tab=script&row_task=${detail.node.id}`));
  }

  attributeChangedCallback() {
    // By then the graph inside is ready too.
    queueMicrotask(() => showTasks(this.querySelector("graph-view"), JSON.parse(this.dataset.shape)));
  }
}

customElements.define("preview-graph", PreviewGraph);
