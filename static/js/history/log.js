import { gettext } from "../i18n.js";
import { on } from "../dom.js";
import { Poller } from "./poller.js";

const LONGEST_PAUSE = 1000;

/** Streams an attempt's log from `src`. The editor that shows it is loaded on first use. */
class LogView extends HTMLElement {
  #poller = new Poller((get) => this.#read(get));
  #after = 0;
  #ended = false;
  #text;

  connectedCallback() {
    this.#text ??= import("./log-text.js").then(
      ({ LogText }) => new LogText(this.querySelector(".log-text"), this.querySelector("output")),
    );
    // The live part round it often learns of the end first.
    document.addEventListener("live-updated", this.#catchUp);
    this.#poller.start();
  }

  async disconnectedCallback() {
    document.removeEventListener("live-updated", this.#catchUp);
    this.#poller.stop();
    const text = await this.#text;
    if (this.isConnected || !this.#text) return;
    text.destroy();
    [this.#text, this.#after, this.#ended] = [null, 0, false];
  }

  #catchUp = ({ target }) => {
    if (!this.#ended && target.contains(this)) this.#poller.start();
  };

  async #read(get) {
    const shown = await this.#text;
    const { text, after, ended } = await get(`${this.getAttribute("src")}?after=${this.#after}`);
    [this.#after, this.#ended] = [after, ended];
    if (text) shown.append(text);
    const note = this.querySelector(".log-empty");
    note.hidden = !shown.isEmpty;
    note.textContent = ended ? gettext("Nothing was logged.") : gettext("Nothing is logged yet.");
    return ended ? null : LONGEST_PAUSE;
  }

  async search(words) {
    (await this.#text).search(words);
  }

  async step(by) {
    (await this.#text).step(by);
  }
}

customElements.define("log-view", LogView);

on("input", "log-view input", (input) => input.closest("log-view").search(input.value));
on("click", "log-view [data-step]", (button) => button.closest("log-view").step(Number(button.dataset.step)));
on("keydown", "log-view", (log, event) => {
  const input = log.querySelector("input");
  if (event.key === "Enter" && event.target === input) log.step(event.shiftKey ? -1 : 1);
  else if (event.key === "f" && (event.ctrlKey || event.metaKey)) input.select();
  else return;
  event.preventDefault();
});
