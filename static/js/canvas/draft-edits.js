// Changes to a draft's graph, each of which can be undone.
import { gettext } from "../i18n.js";
import { request, showFailure } from "../request.js";
import { toast } from "../toast.js";

const OPPOSITES = { "add-edge": "remove-edge", "remove-edge": "add-edge", "delete-task": "restore-task" };

export class DraftEdits {
  #undos = [];

  /** `url` is the graph's address, below which each edit has its own. */
  constructor(graph, url) {
    Object.assign(this, { graph, url });
  }

  connect(from, to) {
    if (to.ghost) return this.graph.say(gettext("Only a task of this workflow can be made to wait here."), "warning");
    if (this.graph.edgesOf(to.id).some((edge) => edge.from === from.id)) {
      return this.graph.say(gettext("{task} already waits for {upstream}.", { task: to.name, upstream: from.name }));
    }
    this.#make("add-edge", { task: to.id, edge: { task_id: from.id } });
  }

  removeEdge(edge) {
    if (edge.fixed) return this.graph.say(gettext("This edge belongs to the other workflow. Remove it there."), "warning");
    const edit = { task: edge.to, edge: { task_id: edge.upstream, previous: edge.previous } };
    this.#make("remove-edge", edit, gettext("Removed the edge {edge}.", { edge: this.graph.describe(edge) }));
  }

  deleteTask(node) {
    this.#make("delete-task", { task: node.id }, gettext("Deleted {name}.", { name: node.name }));
  }

  async undo(entry = this.#undos.at(-1)) {
    if (!this.#undos.includes(entry)) return;
    this.#undos = this.#undos.filter((other) => other !== entry);
    entry.note?.remove();
    await this.#send(entry.action, entry.edit);
  }

  async #make(action, edit, message) {
    const answer = await this.#send(action, edit);
    if (!answer) return;
    const entry = { action: OPPOSITES[action], edit: answer };
    this.#undos.push(entry);
    if (message) entry.note = toast(message, { action: { label: gettext("Undo"), run: () => this.undo(entry) } });
  }

  async #send(action, json) {
    try {
      const answer = await request(`${this.url}${action}/`, { json, quiet: true });
      document.body.dispatchEvent(new CustomEvent("draft-changed", { bubbles: true }));
      return answer;
    } catch (error) {
      if (error.status === 422 && this.graph.checkVisibility()) this.graph.say(error.message, "error");
      else showFailure(error);
    }
  }
}
