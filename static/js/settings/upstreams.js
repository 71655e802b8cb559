// The search box that adds an upstream task, and the buttons that remove one.
import { on } from "../dom.js";
import { request } from "../request.js";
import { clearRefusals } from "./refusals.js";

const PAUSE = 120;

class UpstreamSearch extends HTMLElement {
  #timer;
  #lookup;
  // Enter was pressed before the matches came, so leaving the box must not cancel them.
  #choosing = false;
  // Settles once the list matches what is typed.
  #current = Promise.resolve();

  constructor() {
    super();
    this.addEventListener("input", () => {
      clearRefusals(this);
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#search(), PAUSE);
    });
    this.addEventListener("keydown", (event) => this.#press(event));
    this.addEventListener("focusout", () => this.#choosing || this.#close());
    // The box keeps the focus while the list is clicked.
    this.addEventListener("mousedown", (event) => event.target !== this.#box && event.preventDefault());
    this.addEventListener("click", ({ target }) => {
      if (target === this.#box) this.#search();
      else this.#add(target.closest("[role=option]"));
    });
  }

  get #box() {
    return this.querySelector("input");
  }

  get #list() {
    return this.querySelector("[role=listbox]");
  }

  #search() {
    this.#cancel();
    const { signal } = (this.#lookup = new AbortController());
    const url = `${this.getAttribute("src")}?${new URLSearchParams({ q: this.#box.value })}`;
    const show = (html) => {
      this.#list.innerHTML = html;
      this.#list.hidden = false;
      this.#box.ariaExpanded = true;
      this.#list.scrollIntoView({ block: "nearest" });
      this.#select(this.#list.querySelector("[role=option]"));
    };
    // A failure has had its toast.
    this.#current = request(url, { signal }).then(show, () => {});
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.#lookup?.abort();
  }

  #close() {
    this.#cancel();
    this.#list.hidden = true;
    this.#list.replaceChildren();
    this.#box.ariaExpanded = false;
    this.#select(null);
  }

  #select(option) {
    for (const each of this.#list.querySelectorAll("[role=option]")) each.ariaSelected = each === option;
    this.#box.setAttribute("aria-activedescendant", option?.id ?? "");
    option?.scrollIntoView({ block: "nearest" });
  }

  async #press(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    const options = [...this.#list.querySelectorAll("[role=option]")];
    const at = options.findIndex((option) => option.ariaSelected === "true");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (this.#list.hidden) this.#search();
      else this.#select(options.at((at + step) % options.length));
    } else if (event.key === "Escape" && !this.#list.hidden) {
      event.preventDefault();
      this.#close();
    } else if (event.key === "Enter") {
      if (this.#timer) this.#search();
      this.#choosing = true;
      await this.#current;
      this.#choosing = false;
      this.#add(this.#list.querySelector("[aria-selected=true]"));
      if (document.activeElement !== this.#box) this.#close();
    }
  }

  #add(option) {
    if (!option) return;
    this.#close();
    this.#box.value = "";
    this.closest("draft-form").save(this, option.dataset.url);
  }
}

customElements.define("upstream-search", UpstreamSearch);

on("click", "[data-edge-action]", (button) => {
  const search = button.closest(".dependencies").querySelector("upstream-search");
  search.querySelector("input").focus();
  button.closest("draft-form").save(search, button.dataset.edgeAction);
});
