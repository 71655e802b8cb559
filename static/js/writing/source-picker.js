// Which data source a task runs on, and which of its connections Run would use.
import { gettext } from "../i18n.js";
import { announce } from "../ide/context.js";
import { request } from "../request.js";

export class SourcePicker {
  source = null;
  #listed = "";

  constructor(bar) {
    this.bar = bar;
    this.select = bar.querySelector("select");
    this.select.addEventListener("change", () => this.#choose());
  }

  /** Take in the sources that an analysis lists. Returns whether they are news. */
  follow({ sourceId, sources }) {
    const listed = JSON.stringify([sourceId, sources]);
    if (listed === this.#listed) return false;
    this.#listed = listed;
    this.source = sources.find(({ id }) => id === sourceId) ?? null;
    this.select.replaceChildren(...(this.source ? [] : [new Option(gettext("Choose…"), "")]), ...sources.map(({ id, name }) => new Option(name, id)));
    this.select.value = this.source?.id ?? "";
    for (const chip of this.bar.querySelectorAll("[data-development]")) chip.hidden = chip.dataset.development !== String(this.source?.development);
    announce("source-changed");
    return true;
  }

  async #choose() {
    const body = new URLSearchParams({ sent: "source_id", source_id: this.select.value });
    // Until the server has answered, the toolbar vouches for no connection.
    this.source = null;
    await request(this.select.dataset.url, { body }).catch(() => {});
    this.#listed = "";
    announce("draft-changed");
  }
}
