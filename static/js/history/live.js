import { morph } from "../morph.js";
import { Poller } from "./poller.js";

// The longest pause between polls, by state.
const PAUSES = { running: 1000, queued: 1000, waiting: 3000, blocked: 3000, paused: 3000 };
// Somebody else may repair what has ended.
const AT_REST = 5000;
const FIRST_AT_REST = 2000;

/** Keeps itself equal to what `src` renders. The server answers 204 while `revision` holds. */
export class LivePart extends HTMLElement {
  firstWait = 500;
  atRest = AT_REST;
  #poller = new Poller((get) => this.#update(get));

  connectedCallback() {
    document.addEventListener("runs-changed", this.refresh);
    if (this.#pause) this.#poller.start(this.#pause === AT_REST ? FIRST_AT_REST : this.firstWait);
  }

  disconnectedCallback() {
    document.removeEventListener("runs-changed", this.refresh);
    this.#poller.stop();
  }

  refresh = () => {
    this.setAttribute("revision", "none");
    this.#poller.start();
  };

  /** Show another address of the same page. */
  load(address) {
    this.setAttribute("src", address);
    this.refresh();
  }

  get address() {
    return this.getAttribute("src");
  }

  get #pause() {
    return PAUSES[this.getAttribute("state")] ?? this.atRest;
  }

  async #update(get) {
    const markup = await get(this.address, this.getAttribute("revision"));
    if (markup) {
      const stirred = this.getAttribute("state") !== "running";
      const holder = document.createElement("template");
      holder.innerHTML = markup;
      morph(this, holder.content.querySelector(this.localName));
      htmx.process(this);
      this.dispatchEvent(new CustomEvent("live-updated", { bubbles: true }));
      if (stirred) this.dispatchEvent(new CustomEvent("live-stirred", { bubbles: true }));
    }
    return this.#pause;
  }
}

customElements.define("live-part", LivePart);
