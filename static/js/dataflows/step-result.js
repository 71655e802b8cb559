// What the selected step gives: its first rows, or its SQL.
import { view } from "../../vendor/codemirror.js";
import "../datasets/first-rows.js";
import { gettext } from "../i18n.js";
import { readOnly, reading, replaceText } from "../ide/editor.js";

export class StepResult {
  #latest = null;

  constructor(root, url, canSample) {
    Object.assign(this, { root, url, sample: root.querySelector("first-rows") });
    this.waiting = gettext("This appears once the step, and those before it, have no problems.");
    const extensions = [reading("sql", gettext("SQL of the step")), readOnly, view.placeholder(this.waiting)];
    this.view = new view.EditorView({ parent: root.querySelector("[data-shows=sql]"), extensions });
    root.querySelector(".tabs").addEventListener("click", ({ target }) => target.dataset.view && this.#choose(target.dataset.view));
    this.#choose(canSample ? "rows" : "sql");
  }

  /** The rows are read again only if the SQL or its `setting` differ. */
  show(name, sql, setting) {
    this.#latest = [name, sql, setting];
    replaceText(this.view, sql, { undoable: false });
    if (!sql) this.sample?.say(this.waiting);
    else if (this.shown === "rows") this.sample?.load(`${this.url}sample/?${new URLSearchParams({ step: name })}`, JSON.stringify(this.#latest));
  }

  /** Another step was selected, and its answer is on the way. */
  forget() {
    this.#latest = null;
    replaceText(this.view, "", { undoable: false });
    this.sample?.say("");
  }

  #choose(shown) {
    this.shown = shown;
    for (const tab of this.root.querySelectorAll("[data-view]")) tab.ariaSelected = tab.dataset.view === shown;
    for (const panel of this.root.querySelectorAll("[data-shows]")) panel.hidden = panel.dataset.shows !== shown;
    if (this.#latest) this.show(...this.#latest);
  }
}
