// What a script's editor and a definition's have in common: a draft, its status, and Run's dialog.
import { gettext } from "../i18n.js";
import { toast } from "../toast.js";
import { ask, canDevelop } from "./context.js";
import { Draft } from "./draft.js";
import { showSaveStatus } from "./save-status.js";

/** A subclass has refresh(), replace(text), offerConflict(), run() and focus(). */
export class Drafted {
  #hasOfferedConflict = false;

  constructor(tab) {
    this.tab = tab;
    this.draft = new Draft(tab.item.id, JSON.parse(tab.find(".ide-work > script").textContent), this);
    tab.find("[data-run]")?.addEventListener("click", () => this.run());
  }

  catchUp() {
    this.draft.catchUp();
    this.refresh();
  }

  showStatus() {
    if (!canDevelop) return;
    showSaveStatus(this.tab, this.draft, () => this.offerConflict());
    const isConflict = this.draft.status === "conflict";
    const isInTheWay = this.tab.panel.hidden || document.querySelector("dialog:modal");
    if (isConflict && !this.#hasOfferedConflict && !isInTheWay) this.offerConflict();
    this.#hasOfferedConflict = isConflict;
  }

  openDialog(values) {
    ask("post", `${this.tab.key}/run-dialog/`, values, this.tab.panel);
  }

  async close() {
    if (await this.draft.close()) return;
    toast(gettext("{name} is not saved yet. Your typing comes back when you open it in this browser.", { name: this.tab.item.name }), { kind: "warning" });
  }
}
