// The rows that one business date would get. While it is open, it follows the saved draft.
import { gettext } from "../i18n.js";
import { following } from "../ide/following.js";

const PAUSE = 200;

export class Sample {
  constructor(root, host) {
    const pane = (this.pane = root.querySelector(".table-sample"));
    const [day, opener] = [pane.querySelector("input"), root.querySelector("[data-sample]")];
    this.grid = pane.querySelector("result-grid");
    this.status = pane.querySelector("[role=status]");
    this.ask = following(`${root.dataset.url}sample/`, () => ({ day: day.value }), (rows) => this.#show(rows), (error) => this.#say(error.message, "text-danger"), PAUSE);
    opener?.addEventListener("click", async () => {
      pane.hidden = false;
      this.#say(gettext("Reading…"));
      if (await host.flush()) this.ask();
      else this.#say(gettext("The table has to be saved first."), "text-danger");
    });
    day.addEventListener("change", () => day.value && day.validity.valid && this.ask());
    pane.querySelector("[data-hide]").addEventListener("click", () => {
      pane.hidden = true;
      opener.focus();
    });
  }

  follow() {
    if (!this.pane.hidden) this.ask();
  }

  #show(result) {
    if (!result.rows.length) return this.#say(gettext("This business date has no rows. Try another, or run the tables that this one reads."));
    [this.status.hidden, this.grid.hidden] = [true, false];
    this.grid.show(result);
  }

  #say(words, css = "muted") {
    Object.assign(this.status, { hidden: false, textContent: words, className: css });
    this.grid.hidden = true;
  }
}
