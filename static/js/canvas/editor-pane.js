// The pane beside the canvas: tabs whose fragments load when they are first shown.
import { element } from "../dom.js";
import { withId } from "./addresses.js";

// Holding an arrow key passes many tasks; only the last needs loading.
const SETTLE = 90;
const TYPING = 300;

const fragment = (url) => element("div", { "hx-get": url, "hx-trigger": "load", "hx-target": "this", "hx-swap": "innerHTML" });

export class EditorPane {
  #task = null;
  #timer;
  #slotsUrl;
  #slotsTimer;
  #workflowTab = "parameters";

  constructor(root) {
    this.root = root;
    const list = root.querySelector("[role=tablist]");
    list.addEventListener("click", ({ target }) => target.closest("[data-tab]") && this.open(target.closest("[data-tab]").dataset.tab));
    list.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const tabs = [...list.querySelectorAll("[data-tab]:not([hidden])")];
      const next = tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
      next.focus();
      next.click();
    });
    this.slots = root.querySelector(".edge-slots");
    this.slots.addEventListener("input", () => this.#loadSlots(TYPING));
    this.open(this.#workflowTab);
  }

  open(name) {
    if (name !== "task") this.#workflowTab = name;
    for (const tab of this.root.querySelectorAll(":scope > .tabs > [data-tab]")) {
      const isOpen = tab.dataset.tab === name;
      Object.assign(tab, { ariaSelected: isOpen, tabIndex: isOpen ? 0 : -1 });
      this.#panel(tab.dataset.tab).hidden = !isOpen;
    }
    const panel = this.#panel(name);
    if (panel.dataset.url && !panel.firstChild) this.#load(panel, panel.dataset.url);
  }

  /** `open` also brings the Task tab to the front. */
  showTask(node, { open }) {
    const panel = this.#panel("task");
    this.root.querySelector("[data-tab=task]").hidden = !node;
    if (!node) this.open(this.#workflowTab);
    else if (open) this.open("task");
    if (node) panel.querySelector("[data-task-name]").textContent = node.name;
    panel.querySelector("[data-do=open]").hidden = !(node?.has_script || node?.child);
    if (node?.id === this.#task?.id) return;
    this.#task = node;
    clearTimeout(this.#timer);
    const [values, settings] = panel.querySelectorAll("[data-task-url]");
    settings.replaceChildren();
    values.replaceChildren();
    values.parentElement.hidden = !node?.passes_values;
    if (!node) return;
    this.#timer = setTimeout(() => {
      for (const place of node.passes_values ? [settings, values] : [settings]) {
        this.#load(place, withId(place.dataset.taskUrl, node.id));
      }
    }, SETTLE);
  }

  /** The slots that an edge waits for on a sample date; nothing for an edge within a run. */
  showSlots(url, title) {
    this.slots.hidden = !url;
    if (url === this.#slotsUrl) return;
    this.#slotsUrl = url;
    this.slots.querySelector("h3").textContent = title;
    this.slots.lastElementChild.replaceChildren();
    this.#loadSlots(SETTLE);
    if (url) this.slots.parentElement.scrollTop = 0;
  }

  #loadSlots(delay) {
    clearTimeout(this.#slotsTimer);
    if (!this.#slotsUrl) return;
    const url = `${this.#slotsUrl}&${new URLSearchParams({ sample: this.slots.querySelector("input").value })}`;
    this.#slotsTimer = setTimeout(() => this.#load(this.slots.lastElementChild, url), delay);
  }

  #panel(name) {
    return this.root.querySelector(`:scope > [data-panel=${name}]`);
  }

  #load(place, url) {
    // A new element, so that a late answer about the last one has nowhere to land.
    place.replaceChildren(fragment(url));
    htmx.process(place.firstChild);
  }
}
