import { gettext } from "../i18n.js";

function inWords(total) {
  const [hours, minutes, seconds] = [total / 3600, (total / 60) % 60, total % 60].map(Math.floor);
  const parts = [
    gettext("{count} h", { count: hours }),
    gettext("{count} min", { count: minutes }),
    gettext("{count} s", { count: seconds }),
  ];
  return (hours ? parts.slice(0, 2) : parts.slice(minutes ? 1 : 2)).join(" ");
}

/** Counts on from the server's `seconds`, so a wrong clock in the browser does no harm. */
class ElapsedTime extends HTMLElement {
  static observedAttributes = ["seconds"];
  #text = this.attachShadow({ mode: "open" });
  #start;
  #timer;

  attributeChangedCallback(_name, _old, seconds) {
    this.#start = Date.now() - seconds * 1000;
    this.#show();
  }

  connectedCallback() {
    this.#timer = setInterval(() => this.#show(), 500);
  }

  disconnectedCallback() {
    clearInterval(this.#timer);
  }

  #show() {
    this.#text.textContent = inWords(Math.max(0, Date.now() - this.#start) / 1000);
  }
}

customElements.define("elapsed-time", ElapsedTime);
