// A run's live graph and Gantt chart.
import { request, swap } from "../request.js";
import { withId } from "./addresses.js";
import { Live } from "./live.js";
import { showStates, showTasks } from "./task-nodes.js";

function openPanel(chart, instanceId) {
  const url = withId(chart.dataset.panel, instanceId);
  const panel = document.querySelector(".side-panel");
  htmx.trigger(panel, "htmx:abort");
  swap("get", url, { source: panel, target: panel });
}

/** The page round a chart notices that somebody repaired a settled run. */
const ON = "live-stirred";

class RunGraph extends HTMLElement {
  #live;
  #states;
  #version;

  constructor() {
    super();
    for (const type of ["graph-pick", "graph-open"]) {
      this.addEventListener(type, ({ detail: { node } }) => {
        const task = this.#states?.tasks[node.id];
        if (task) openPanel(this, task.instance);
      });
    }
  }

  connectedCallback() {
    this.#live = new Live(this, { url: this.dataset.states, on: ON, show: (states) => this.#show(states) });
  }

  disconnectedCallback() {
    this.#live.stop();
  }

  async #show(states) {
    const graph = this.querySelector("graph-view");
    this.#states = states;
    if (states.version !== this.#version) {
      const shape = await request(this.dataset.shape);
      this.#version = shape.version;
      showTasks(graph, shape);
    }
    showStates(graph, this.#states);
    this.toggleAttribute("data-settled", !states.poll);
    return states.poll;
  }
}

class RunGantt extends HTMLElement {
  #live;

  constructor() {
    super();
    this.addEventListener("click", (event) => {
      const row = event.target.closest(".gantt-row");
      if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      for (const other of this.querySelectorAll("[aria-current]")) other.ariaCurrent = null;
      row.ariaCurrent = "true";
      openPanel(this, row.dataset.instance);
    });
    this.addEventListener("keydown", (event) => {
      const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
      const next = side && event.target.closest(".gantt-row")?.[side];
      if (!next) return;
      event.preventDefault();
      next.focus();
    });
  }

  connectedCallback() {
    const options = { url: this.dataset.url, on: ON, show: (html) => this.#show(html) };
    this.#live = new Live(this, { ...options, first: Number(this.dataset.poll) });
  }

  disconnectedCallback() {
    this.#live.stop();
  }

  /** Rows keep their elements, so that scrolling, focus and a click under way survive. */
  #show(html) {
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("run-gantt");
    for (const part of [".gantt-axis", ".gantt-grid"]) this.querySelector(part).replaceWith(fresh.querySelector(part));
    const [list, freshList] = [this, fresh].map((chart) => chart.querySelector(".gantt-rows"));
    const [rows, freshRows] = [[...list.children], [...freshList.children]];
    const ids = (all) => all.map((row) => row.dataset.instance).join();
    if (ids(rows) !== ids(freshRows)) list.replaceWith(freshList);
    else {
      rows.forEach((row, index) => {
        row.title = freshRows[index].title;
        row.replaceChildren(...freshRows[index].childNodes);
      });
    }
    return Number(fresh.dataset.poll);
  }
}

customElements.define("run-graph", RunGraph);
customElements.define("run-gantt", RunGantt);
