import { on } from "../dom.js";
import { LivePart } from "./live.js";
import { markChosen } from "./tabs.js";

/** The IDE's lower pane. It follows the run until the user picks a tab or a task. */
class RunOutput extends LivePart {
  firstWait = 50;
  atRest = null;
  #tab;
  #instance;

  connectedCallback() {
    super.connectedCallback();
    this.addEventListener("live-updated", this.#showTab);
    this.#showTab();
  }

  get address() {
    return this.#instance ? `${super.address}?instance=${this.#instance}` : super.address;
  }

  chooseTab(name) {
    this.#tab = name;
    this.#showTab();
  }

  chooseInstance(id) {
    this.#instance = id;
    this.refresh();
  }

  #showTab() {
    const tabs = [...this.querySelectorAll("[data-tab]")];
    const named = (name) => tabs.find((tab) => tab.dataset.tab === name);
    const chosen = named(this.#tab) ?? named(this.getAttribute("first-tab"));
    markChosen(tabs, chosen);
    for (const pane of this.querySelectorAll("[data-pane]")) {
      pane.hidden = !pane.dataset.pane.split(" ").includes(chosen.dataset.tab);
    }
  }
}

customElements.define("run-output", RunOutput);

on("click", "run-output [data-tab]", (tab) => tab.closest("run-output").chooseTab(tab.dataset.tab));
on("click", "run-output [data-instance]", (task) => task.closest("run-output").chooseInstance(task.dataset.instance));
on("click", "run-output [data-line]", (button) => {
  const detail = { id: Number(button.dataset.taskId), line: Number(button.dataset.line) };
  button.dispatchEvent(new CustomEvent("open-task", { bubbles: true, detail }));
});
