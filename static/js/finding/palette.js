// The search dialog. The server renders the hits; this moves among them and opens one.
import { element, icon } from "../dom.js";
import { gettext, ngettext } from "../i18n.js";
import { request } from "../request.js";

const LONGEST_QUERY = 200;

export class Palette {
  #url;
  #input = element("input", {
    role: "combobox",
    "aria-label": gettext("Search everything"),
    "aria-controls": "palette-hits",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    placeholder: gettext("Find a task, table, run, page or line of code"),
    maxlength: LONGEST_QUERY,
    autocomplete: "off",
    spellcheck: "false",
  });
  #list = element("div", { id: "palette-hits", role: "listbox", "aria-label": gettext("Matches") });
  #status = element("p", { role: "status", class: "muted" });
  #dialog = element("dialog", { class: "modal palette", "aria-label": gettext("Search") });
  #options = [];
  #at = 0;
  #searching = null;

  constructor(url) {
    this.#url = url;
    const hint = (key, words, attributes) =>
      element("button", { class: "button ghost small", ...attributes }, element("kbd", {}, key), words);
    const prefixes = { ">": gettext("Tasks"), "@": gettext("Tables"), "#": gettext("Runs"), "/": gettext("Code") };
    const hints = Object.entries(prefixes).map(([prefix, words]) => hint(prefix, words, { "data-prefix": prefix }));
    const shortcuts = hint("?", gettext("Shortcuts"), { "data-shortcuts": true, class: "button ghost small push" });
    this.#dialog.append(element("header", {}, icon("search"), this.#input), this.#list, this.#status, element("footer", {}, ...hints, shortcuts));
    document.body.append(this.#dialog);
    // The server reads every script at its first search. Better now than at the first keystroke.
    request(`${url}?q=/`, { quiet: true }).catch(() => {});

    this.#input.addEventListener("input", ({ isComposing }) => isComposing || this.#search());
    this.#input.addEventListener("compositionend", () => this.#search());
    this.#input.addEventListener("keydown", (event) => this.#press(event));
    this.#dialog.addEventListener("click", (event) => this.#click(event));
    this.#list.addEventListener("pointermove", ({ target }) => {
      const at = this.#options.indexOf(target.closest("[role=option]"));
      if (at >= 0) this.#point(at);
    });
  }

  toggle() {
    if (this.#dialog.open) return this.close();
    this.#dialog.showModal();
    this.#input.select();
    this.#search();
  }

  close() {
    this.#dialog.close();
  }

  /** One request at a time: what is typed meanwhile is asked for as soon as it returns. */
  #search() {
    this.#searching ??= this.#catchUp().finally(() => (this.#searching = null));
  }

  async #catchUp() {
    for (let asked = null; asked !== this.#input.value; ) {
      asked = this.#input.value;
      await request(`${this.#url}?${new URLSearchParams({ q: asked })}`, { quiet: true }).then(
        (html) => this.#show(html, gettext("Nothing matches.")),
        (error) => this.#show("", error.message),
      );
    }
  }

  #show(html, otherwise) {
    this.#list.innerHTML = html;
    this.#options = [...this.#list.querySelectorAll("[role=option]")];
    this.#options.forEach((option, at) => (option.id = `palette-hit-${at}`));
    const count = this.#options.length;
    this.#list.hidden = !count;
    this.#list.scrollTop = 0;
    this.#input.ariaExpanded = count > 0;
    this.#status.classList.toggle("visually-hidden", count > 0);
    this.#status.textContent = count ? ngettext("{count} match", "{count} matches", count) : otherwise;
    this.#point(0);
  }

  #point(at) {
    this.#at = at;
    this.#options.forEach((option, other) => (option.ariaSelected = other === at));
    this.#input.setAttribute("aria-activedescendant", this.#options[at]?.id ?? "");
  }

  async #press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    // A quick typist's keys are meant for the hits of the whole text.
    await this.#searching;
    const count = this.#options.length;
    if (!count || !this.#dialog.open) return;
    if (!step) return this.#options[this.#at].click();
    this.#point((this.#at + step + count) % count);
    this.#options[this.#at].scrollIntoView({ block: "nearest" });
  }

  #click(event) {
    if (event.target === this.#dialog) return this.close();
    const chosen = event.target.closest("[role=option], [data-prefix]");
    if (!chosen || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const { query, prefix, event: type, arguments: detail } = chosen.dataset;
    if (query || prefix) {
      this.#input.value = query ?? prefix + this.#input.value.replace(/^\s*[>@#/]/, "");
      this.#input.focus();
      return this.#search();
    }
    this.close();
    if (!type || chosen.pathname !== location.pathname) return;
    event.preventDefault();
    document.dispatchEvent(new CustomEvent(type, { detail: JSON.parse(detail) }));
  }
}
