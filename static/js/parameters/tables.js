// What the task's, the workflow's and the project's table each add to the common one.
import { gettext } from "../i18n.js";
import { request } from "../request.js";
import { toast } from "../toast.js";
import { fill, focusIn } from "./rows.js";
import { fixScript } from "./script-fix.js";
import { ParameterTable } from "./table.js";

const FOLLOW_EVERY_MS = 10;

class TaskParameters extends ParameterTable {
  #script = null;
  #following = null;

  /** Show the rows of this text, which need not be saved. Call it on every edit. */
  follow(script) {
    if (script === this.#script) return;
    this.#script = script;
    this.#following ??= setTimeout(() => ((this.#following = null), this.refresh()), FOLLOW_EVERY_MS);
  }

  get extras() {
    return { script: this.#script };
  }

  async pressed(button, row) {
    const { action, to } = button.dataset;
    if (action !== "fix-script") return super.pressed(button, row);
    const script = this.#script;
    const answer = await this.act({ do: action, name: row.dataset.name, to });
    if (answer && script === this.#script) await fixScript(this, answer.fixes);
  }
}

class WorkflowParameters extends ParameterTable {
  /** Who uses a parameter is worked out only when somebody asks. */
  async showUsage(row) {
    const { name } = row.dataset;
    const changes = this.edits.get(name);
    const html = await request(`${this.dataset.url}usage/`, { json: { name, changes } }).catch(() => "");
    if (changes === this.edits.get(name)) row.querySelector("[data-panel]").innerHTML = html;
  }

  async pressed(button, row) {
    if (!("usage" in button.dataset)) return super.pressed(button, row);
    const panel = row.querySelector("[data-panel]");
    if (panel.firstChild) return panel.replaceChildren();
    await this.sync().then(() => this.showUsage(row), () => {});
  }

  updated(row) {
    super.updated(row);
    if (row.querySelector("[data-panel]").firstChild) this.showUsage(row);
  }
}

class GlobalParameters extends WorkflowParameters {
  // Its edits wait for Save, so nothing waits for them.
  get isSaving() {
    return false;
  }

  change(row, changes) {
    super.change(row, changes);
    row.querySelector("[data-panel]").replaceChildren();
    row.classList.add("unsaved");
  }

  updated(row) {
    super.updated(row);
    row.classList.toggle("unsaved", this.edits.has(row.dataset.name));
  }

  async submitted(form) {
    if (!form.matches(".parameter")) return super.submitted(form);
    if (!this.edits.has(form.dataset.name)) return;
    await this.sync().then(() => this.showUsage(form), () => {});
    form.querySelector("[data-action=save]")?.focus();
  }

  async pressed(button, row) {
    const { name } = row.dataset;
    const panel = row.querySelector("[data-panel]");
    if ("discard" in button.dataset) {
      this.edits.delete(name);
      panel.replaceChildren();
      row.classList.remove("unsaved");
      fill(row);
      this.syncSoon(0);
    } else if (button.dataset.action === "save") {
      panel.replaceChildren();
      const answer = await this.act({ do: "save", name });
      if (answer?.saved.includes(name)) toast(gettext("Saved {name}. New runs use it from now on.", { name }));
      focusIn(row, "value");
    } else {
      await super.pressed(button, row);
    }
  }
}

customElements.define("task-parameters", TaskParameters);
customElements.define("workflow-parameters", WorkflowParameters);
customElements.define("global-parameters", GlobalParameters);

const tables = () => [...document.querySelectorAll(".parameters")];

document.addEventListener("draft-changed", ({ target }) => {
  for (const table of tables()) if (table !== target) table.refresh();
});

window.addEventListener("beforeunload", (event) => {
  if (tables().some((table) => table.edits.size)) event.preventDefault();
});

// Run and Submit must see what was just typed, so a dialog's request waits for the saves.
window.addEventListener(
  "htmx:confirm",
  async (event) => {
    const { detail } = event;
    const saving = tables().filter((table) => table.isSaving);
    if (detail.target?.id !== "modal" || detail.parametersSaved || !saving.length) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    try {
      await Promise.all(saving.map((table) => table.flush()));
    } catch {
      return toast(gettext("The parameters are not saved yet, so nothing was started. Try again."), { kind: "error" });
    }
    const refused = saving.flatMap((table) => [...table.edits.keys()]);
    if (refused.length) toast(gettext("The change to {refused} is not saved. Its row says why.", { refused: refused.join(", ") }), { kind: "warning" });
    // Sent again, for others who hold requests too.
    detail.parametersSaved = true;
    const again = new CustomEvent(event.type, { bubbles: true, cancelable: true, detail });
    if ((detail.elt.isConnected ? detail.elt : document.body).dispatchEvent(again)) detail.issueRequest();
  },
  true,
);
