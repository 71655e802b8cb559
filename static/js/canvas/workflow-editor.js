// <workflow-editor> (templates/canvas/editor.html) joins the canvas, its toolbar and its pane.
import { gettext, ngettext } from "../i18n.js";
import { openMenu, openModal } from "../overlays.js";
import { withId } from "./addresses.js";
import { DraftEdits } from "./draft-edits.js";
import { EditorPane } from "./editor-pane.js";
import { Live } from "./live.js";
import { showStates, showTasks, stateBadge } from "./task-nodes.js";

const announce = (source, name, id) => source.dispatchEvent(new CustomEvent(name, { bubbles: true, detail: { id } }));

class WorkflowEditor extends HTMLElement {
  #graph;
  #pane;
  #edits;
  #draft;
  #run;
  #states;
  #listening;
  // A task to select as soon as it is drawn.
  #wanted;

  connectedCallback() {
    if (!this.#graph) this.#build();
    this.#draft = new Live(this, { url: this.dataset.url, on: "draft-changed", show: (draft) => this.#show(draft) });
    this.#listening = new AbortController();
    const listen = (type, handle) => {
      const ifOurs = ({ detail }) => detail.workflow === Number(this.dataset.workflow) && handle(detail.id);
      document.addEventListener(type, ifOurs, { signal: this.#listening.signal });
    };
    listen("task-added", (id) => (this.#wanted = id));
    listen("run-started", (id) => this.#follow(id));
  }

  disconnectedCallback() {
    this.#listening.abort();
    this.#draft.stop();
    this.#run?.stop();
  }

  focus() {
    this.#graph.focus();
  }

  #part(name) {
    return this.querySelector(`[data-canvas=${name}]`);
  }

  #build() {
    const graph = (this.#graph = this.querySelector("graph-view"));
    // A parent is connected before its children are.
    customElements.upgrade(graph);
    this.#pane = new EditorPane(this.#part("pane"));
    this.#edits = new DraftEdits(graph, this.dataset.url);
    const listen = (name, handle) => graph.addEventListener(`graph-${name}`, ({ detail }) => handle(detail));
    listen("select", () => graph.linking.from || this.#showSelection({ open: true }));
    listen("open", ({ node }) => this.#open(node));
    listen("connect", ({ from, to }) => {
      graph.select(to.id);
      graph.focus();
      this.#edits.connect(from, to);
    });
    listen("remove", ({ node, edge }) => {
      if (edge) this.#edits.removeEdge(edge);
      else if (node?.ghost) graph.say(gettext("Select its edge to remove it: click the line, or press S."));
      else if (node) this.#edits.deleteTask(node);
      graph.focus();
    });
    listen("menu", ({ node, at }) => node.ghost || this.#menu(at));
    this.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-do]");
      if (button) this.#do(button.dataset.do, button);
    });
    graph.addEventListener("keydown", (event) => this.#key(event));
  }

  /** A ghost stands for its edge. */
  #edge() {
    const { selected, selectedEdge } = this.#graph;
    return selectedEdge ?? (selected?.ghost ? this.#graph.edgesOf(selected.id)[0] : undefined);
  }

  /** The task whose settings matter: for a ghost or its edge, the one that waits. */
  #task() {
    const { selected, nodes } = this.#graph;
    const id = selected?.ghost ? this.#edge().to : selected?.id;
    const node = nodes.get(id)?.node;
    return node?.ghost ? undefined : node;
  }

  #showSelection(how) {
    const edge = this.#edge();
    this.#pane.showTask(this.#task(), how);
    this.#pane.showSlots(edge?.slots, edge && gettext("Slots of {name}", { name: this.#graph.nodes.get(edge.from).node.name }));
  }

  #show(draft) {
    showTasks(this.#graph, draft);
    showStates(this.#graph, this.#states);
    this.#showSelection({ open: false });
    this.#part("empty").hidden = draft.nodes.length > 0;
    this.#part("status").textContent = draft.changes
      ? ngettext("{count} unsubmitted change", "{count} unsubmitted changes", draft.changes)
      : draft.submitted ? gettext("All submitted") : "";
    for (const control of this.querySelectorAll("[data-once-submitted]")) control.hidden = !draft.submitted;
    if (!this.#graph.nodes.has(this.#wanted)) return;
    this.#graph.select(this.#wanted, { focus: true });
    this.#wanted = undefined;
  }

  #follow(runId) {
    const show = (states) => {
      this.#states = states;
      showStates(this.#graph, states);
      this.#part("run").hidden = !states;
      if (states) this.#part("run-state").replaceChildren(stateBadge(states.state, states.icons));
      return states?.poll;
    };
    this.#run?.stop();
    show(undefined);
    if (runId) this.#run = new Live(this, { url: withId(this.dataset.states, runId), on: "runs-changed", show });
  }

  #open(node) {
    if (node.url) location.assign(node.url);
    else if (node.child) announce(this, "open-workflow", node.child.id);
    else if (node.has_script || node.task) announce(this, "open-task", node.task ?? node.id);
    else if (!node.ghost) this.#togglePane(true);
  }

  #menu(at) {
    const menu = this.#part("menu");
    const task = this.#task();
    if (!menu) return;
    menu.querySelector("[data-do=open]").hidden = !(task.has_script || task.child);
    openMenu(menu, at);
  }

  #togglePane(shown) {
    this.#part("pane").hidden = !shown;
    this.querySelector("[data-do=pane]").ariaPressed = shown;
  }

  #do(action, source) {
    const task = this.#task();
    const { addTask, run } = this.dataset;
    if (source?.closest(".menu")) this.#graph.focus();
    ({
      open: () => this.#open(task),
      menu: () => this.#menu(source),
      add: () => openModal(addTask),
      "add-after": () => openModal(task ? `${addTask}?after=${task.id}` : addTask),
      link: () => this.#graph.linking.start(task),
      "run-one": () => openModal(`${run}?task=${task.id}`),
      "run-down": () => openModal(`${run}?task=${task.id}&downstream=1`),
      delete: () => this.#edits.deleteTask(task),
      undo: () => this.#edits.undo(),
      "clear-run": () => this.#follow(null),
      pane: () => this.#togglePane(this.#part("pane").hidden),
    })[action]();
  }

  #key(event) {
    if (!this.#graph.editable || !event.target.closest(".graph-frame") || event.altKey || event.shiftKey) return;
    const keys = event.ctrlKey || event.metaKey ? { z: "undo" } : { a: "add-after", n: "add" };
    const action = keys[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    this.#do(action);
  }
}

customElements.define("workflow-editor", WorkflowEditor);
