import { on } from "../dom.js";

/** Holds a script, a table of values and their stories, of which one shows at a time. */
class ValueStories extends HTMLElement {
  connectedCallback() {
    const stories = [...this.querySelectorAll(".story")];
    if (!stories.length || stories.some((story) => !story.hidden)) return;
    const telling = (selector) => stories.findIndex((story) => story.querySelector(selector));
    const onFailingLine = this.querySelector(".failing [data-story]")?.dataset.story ?? -1;
    const linked = stories.findIndex((story) => story.dataset.name === new URLSearchParams(location.search).get("value"));
    const first = [linked, telling(".notice.error"), Number(onFailingLine), telling(".thread"), 0];
    this.tell(first.find((index) => index >= 0));
  }

  tell(index) {
    this.querySelectorAll(".story").forEach((story, at) => (story.hidden = at !== index));
    for (const opener of this.querySelectorAll("[data-story]")) {
      opener.ariaCurrent = Number(opener.dataset.story) === index ? "true" : null;
    }
  }
}

/** Scrolls to the failing line and colours the syntax, once it is in sight. */
class RanScript extends HTMLElement {
  #sight = new ResizeObserver(() => this.clientHeight && this.#prepare());
  #uncolour;

  connectedCallback() {
    this.#sight.observe(this);
  }

  disconnectedCallback() {
    this.#sight.disconnect();
    this.#uncolour?.();
  }

  showFailing() {
    const line = this.querySelector(".failing");
    if (line) this.scrollTop = line.offsetTop - this.clientHeight / 2;
  }

  async #prepare() {
    this.#sight.disconnect();
    this.showFailing();
    const { colour } = await import("./syntax.js");
    if (this.isConnected) this.#uncolour = colour([...this.children], this.getAttribute("language"));
  }
}

customElements.define("value-stories", ValueStories);
customElements.define("ran-script", RanScript);

on("click", "value-stories [data-story]", (opener) => {
  const stories = opener.closest("value-stories");
  stories.tell(Number(opener.dataset.story));
  stories.querySelector(".story:not([hidden]) header").scrollIntoView({ block: "nearest" });
});
on("keydown", ".inserted", (value, event) => {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  value.click();
});
