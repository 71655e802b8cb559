import { element, on } from "../dom.js";
import { gettext } from "../i18n.js";
import { request } from "../request.js";
import { openExportMenu } from "../results/export.js";
import "../results/grid.js";
import { markChosen } from "./tabs.js";

/** One tab for each result set, fetched when it is opened. The last opens first, and if small comes with the page. */
class ResultSets extends HTMLElement {
  #grid;
  #chart;
  #chosen;
  #shown;
  #view = "table";

  connectedCallback() {
    if (this.#grid) return;
    customElements.upgrade(this);
    this.#grid = this.querySelector("result-grid");
    this.querySelector("[role=tablist]").after(this.#grid.tools);
    this.#grid.addEventListener("rows-arranged", () => this.#arrangePanes());
    this.choose(this.querySelector("[data-src]:last-child"));
  }

  async choose(tab) {
    this.#chosen = tab;
    markChosen(this.querySelectorAll("[data-src]"), tab);
    const given = !tab.nextElementSibling && this.dataset.last;
    const result = given ? JSON.parse(given) : await request(tab.dataset.src).catch(() => null);
    if (!result || this.#chosen !== tab) return;
    this.#shown = { result, url: tab.dataset.src };
    this.querySelector(".result-note").textContent = result.note;
    if (result.figure) {
      this.querySelector(".result-figure").replaceChildren(element("img", { src: result.figure, alt: gettext("The script's figure") }));
      this.querySelector("[data-save-figure]").href = result.figure;
      this.#arrangePanes();
    } else {
      this.#grid.hidden = false;
      this.#grid.show(result);
    }
  }

  async chooseView(view) {
    this.#view = view;
    if (view === "chart") {
      const { ResultChart } = await import("../results/chart.js");
      this.#chart ??= this.insertBefore(new ResultChart(), this.#grid);
    }
    this.#arrangePanes();
  }

  openExports(button) {
    if (this.#shown) openExportMenu(this.querySelector(".export-menu"), button, `${this.#shown.url}export/`);
  }

  #arrangePanes() {
    if (!this.#shown) return;
    const { figure } = this.#shown.result;
    const charted = !figure && this.#view === "chart" && Boolean(this.#chart);
    for (const part of this.querySelectorAll("[data-for-rows], .grid-tools")) part.hidden = Boolean(figure);
    for (const part of this.querySelectorAll(".result-figure, [data-save-figure]")) part.hidden = !figure;
    for (const toggle of this.#grid.tools.querySelectorAll("[aria-pressed]")) toggle.disabled = charted;
    for (const button of this.querySelectorAll("[data-view]")) button.ariaPressed = button.dataset.view === this.#view;
    this.#grid.hidden = Boolean(figure) || charted;
    if (this.#chart) this.#chart.hidden = !charted;
    if (charted) this.#chart.show(this.#grid.columns, this.#grid.rows);
  }
}

customElements.define("result-sets", ResultSets);
on("click", "result-sets [data-src]", (tab) => tab.closest("result-sets").choose(tab));
on("click", "result-sets [data-view]", (button) => button.closest("result-sets").chooseView(button.dataset.view));
on("click", "result-sets [data-export-menu]", (button) => button.closest("result-sets").openExports(button));
