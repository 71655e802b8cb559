// <first-rows> shows the rows that an address gives, or why there are none.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { request } from "../request.js";
import "../results/grid.js";

class FirstRows extends HTMLElement {
  #grid = element("result-grid");
  #wanted = null;
  #isOut = false;
  #shown;

  connectedCallback() {
    if (this.dataset.url && !this.#shown) this.load(this.dataset.url);
  }

  /** Nothing is asked again while `key` stays the same, and only one query runs at a time. */
  async load(url, key = url) {
    if (key === this.#shown) return;
    [this.#shown, this.#wanted, this.ariaBusy] = [key, url, true];
    if (!this.#grid.isConnected) this.#note(gettext("Reading…"));
    if (this.#isOut) return;
    this.#isOut = true;
    while (this.#wanted) {
      const [asked, askedFor] = [this.#wanted, this.#shown];
      this.#wanted = null;
      const answer = await request(asked, { quiet: true }).catch((error) => ({ error }));
      if (!this.#wanted && askedFor === this.#shown) this.#show(answer, asked);
    }
    this.#isOut = false;
  }

  say(message) {
    this.#shown = this.#wanted = this.ariaBusy = null;
    this.#note(message);
  }

  #note(...content) {
    this.replaceChildren(element("div", { class: "empty", role: "status" }, ...content));
  }

  #show({ error, ...result }, url) {
    this.ariaBusy = null;
    const again = element("button", { type: "button", class: "button ghost small sample-again" }, icon("refresh-cw"), gettext("Read again"));
    again.addEventListener("click", () => {
      const key = this.#shown;
      this.#shown = null;
      this.load(url, key);
    });
    if (error) this.#note(element("p", {}, error.message), again);
    else {
      this.replaceChildren(this.#grid);
      this.#grid.show(result);
      this.#grid.tools.querySelector(".sample-again")?.remove();
      this.#grid.tools.append(again);
    }
    this.dispatchEvent(new CustomEvent("rows-sampled", { bubbles: true, detail: result }));
  }
}

customElements.define("first-rows", FirstRows);
