import { on } from "../dom.js";
import { request } from "../request.js";
import { ResultGrid } from "./result-grid.js";
import { markChosen } from "./tabs.js";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** One tab for each result set, fetched when it is opened. The last one opens first. */
class ResultSets extends HTMLElement {
  #grid;
  #chosen;

  connectedCallback() {
    if (this.#grid) return;
    this.#grid = new ResultGrid(this.querySelector(".result-scroll"), (text) => this.#showCell(text));
    this.choose(this.querySelector("[data-src]:last-child"));
  }

  async choose(tab) {
    this.#chosen = tab;
    markChosen(this.querySelectorAll("[data-src]"), tab);
    const result = await request(tab.dataset.src).catch(() => null);
    if (!result || this.#chosen !== tab) return;
    const size = `${counted(result.rows.length, "row")}, ${counted(result.columns.length, "column")}`;
    this.querySelector(".result-size").textContent = size;
    this.querySelector(".result-note").textContent = result.note;
    this.#showCell(null);
    this.#grid.show(result);
  }

  #showCell(text) {
    Object.assign(this.querySelector(".result-cell"), { textContent: text, hidden: text === null });
  }
}

customElements.define("result-sets", ResultSets);
on("click", "result-sets [data-src]", (tab) => tab.closest("result-sets").choose(tab));
