// A parameter's value, with completion, common dates and a live reading.
import { gettext } from "../i18n.js";
import { on } from "../dom.js";
import { request } from "../request.js";
import * as suggestions from "./suggestions.js";

const PAUSE_MS = 100;
const OFFERS_FRESH_MS = 60_000;
const MOST_OFFERS = 50;
const url = document.querySelector("meta[name=value-reader]").content;
const offersByZone = new Map();
const unread = new Set();
let readTimer;

function offers(zone) {
  if (!offersByZone.has(zone)) {
    const asked = request(`${url}?${new URLSearchParams({ zone })}`, { quiet: true });
    offersByZone.set(zone, asked.catch(() => (offersByZone.delete(zone), { completions: [], dates: [] })));
    setTimeout(() => offersByZone.delete(zone), OFFERS_FRESH_MS);
  }
  return offersByZone.get(zone);
}

/** All the fields of a form are read in one request. */
function readSoon(field, delay = PAUSE_MS) {
  if (!field.reading) return;
  unread.add(field);
  clearTimeout(readTimer);
  readTimer = setTimeout(read, delay);
}

async function read() {
  const fields = [...unread];
  const asked = fields.map((field) => field.question);
  unread.clear();
  const answer = await request(url, { json: { fields: asked }, quiet: true }).catch(() => null);
  fields.forEach((field, index) => {
    const isCurrent = JSON.stringify(field.question) === JSON.stringify(asked[index]);
    if (isCurrent) field.reading.innerHTML = answer?.readings[index] ?? "";
  });
}

class ValueField extends HTMLElement {
  constructor() {
    super();
    this.addEventListener("focusin", () => offers(this.dataset.zone));
    this.addEventListener("focusout", suggestions.close);
    this.addEventListener("keydown", (event) => this.#press(event));
    this.addEventListener("input", (event) => {
      readSoon(this);
      if (event.isTrusted) this.#complete();
    });
    this.addEventListener("mousedown", (event) => event.target.closest("[data-dates]") && event.preventDefault());
    this.addEventListener("click", ({ target }) => {
      const change = target.closest("[data-change]")?.dataset.change;
      if (change) this.#write(JSON.parse(change).value);
      else if (!target.closest("[data-dates]")) return;
      else if (suggestions.isOpen(this.input)) suggestions.close();
      else this.#offerDates();
    });
  }

  connectedCallback() {
    readSoon(this, 0);
  }

  disconnectedCallback() {
    if (suggestions.isOpen(this.input)) suggestions.close();
  }

  get input() {
    return this.querySelector("input, textarea");
  }

  get reading() {
    return this.querySelector("[data-reading]");
  }

  get question() {
    const { zone, workflow } = this.dataset;
    const planTime = this.input.form?.elements.plan_time?.value ?? "";
    return { value: this.input.value, zone, workflow: Number(workflow) || null, plan_time: planTime };
  }

  #press(event) {
    const { key, target, ctrlKey, metaKey } = event;
    if (target !== this.input || event.isComposing) return;
    if (key === " " && ctrlKey) this.#complete({ asked: true });
    else if (ctrlKey || metaKey) return;
    else if (suggestions.isOpen(target)) {
      if (!suggestions.press(key)) return key.length > 1 && key !== "Shift" && suggestions.close();
    } else if (key === "ArrowDown" && target.localName === "input") this.#offerDates();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async #offerDates() {
    this.input.focus();
    const { dates } = await offers(this.dataset.zone);
    if (this.input.matches(":focus")) suggestions.suggest(this.input, dates, ({ insert }) => this.#write(insert), 0);
  }

  async #complete({ asked = false } = {}) {
    const { completions } = await offers(this.dataset.zone);
    const { input } = this;
    if (!input.matches(":focus")) return;
    const before = input.value.slice(0, input.selectionStart);
    const [, opening, word] = before.slice(-200).match(/(\$[{<[]|^\s*)([\p{L}\p{M}\p{N}_.]*)$/u) ?? [];
    const closing = { "${": "}", "$<": ">", "$[": "]" }[opening];
    const isName = closing === "}" || closing === ">";
    if (word === undefined || !(asked || isName || word.length > 1)) return suggestions.close();

    let items = completions;
    if (isName) items = [...this.#otherNames(), ...completions.filter(({ kind }) => kind === "built-in")];
    else if (closing) items = completions.filter(({ kind }) => kind === "function");
    const at = ({ name }) => name.toLowerCase().indexOf(word.toLowerCase());
    items = items.filter((item) => at(item) === 0 || (at(item) > 0 && word.length > 2 && /[_.]/.test(item.name[at(item) - 1])));
    if (!closing && items.some(({ insert }) => insert === word)) return suggestions.close();
    items.sort((one, other) => Math.sign(at(one)) - Math.sign(at(other)));

    const choose = ({ insert }) => {
      let after = input.value.slice(before.length).replace(/^[\p{L}\p{M}\p{N}_.]*/u, "");
      if (closing && after.startsWith(closing)) after = after.slice(1);
      const head = before.slice(0, before.length - word.length) + insert + (closing ?? "");
      this.#write(head + after, head.length);
    };
    suggestions.suggest(input, items.slice(0, MOST_OFFERS), choose, asked || isName ? 0 : -1);
  }

  #otherNames() {
    const names = this.closest(".parameters")?.namesFor(this) ?? [];
    return names.map((name) => ({ name, insert: name, help: gettext("Parameter") }));
  }

  #write(value, caret = value.length) {
    const { input } = this;
    input.value = value;
    input.focus();
    input.setSelectionRange(caret, caret);
    for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true }));
  }
}

customElements.define("value-field", ValueField);

for (const type of ["input", "change"]) {
  on(type, "[name=plan_time]", ({ form }) => form?.querySelectorAll("value-field").forEach((field) => readSoon(field)));
}
