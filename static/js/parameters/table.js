// The parameter table. Edits wait here until the server says that it has saved them.
import { gettext } from "../i18n.js";
import { morph } from "../morph.js";
import { openModal } from "../overlays.js";
import { request, showFailure } from "../request.js";
import { toast } from "../toast.js";
import { arrange, changeOf, fill, focusIn, parse, redraw } from "./rows.js";

const TYPING_PAUSE_MS = 180;
const RETRY_MS = 3000;

export class ParameterTable extends HTMLElement {
  /** For each row's name, the changes that are not saved yet. */
  edits = new Map();
  #turns = Promise.resolve();
  #waiting = null;
  #acting = 0;
  #timer;
  #stale = false;
  #failing = false;
  // Half a secret is not worth storing, so its row is sent only once the field is left.
  #typingSecret = null;
  #seen = new IntersectionObserver(() => this.#stale && this.refresh());

  constructor() {
    super();
    this.addEventListener("input", ({ target }) => this.#typed(target));
    this.addEventListener("change", ({ target }) => this.#committed(target));
    this.addEventListener("focusout", ({ target }) => target.type === "password" && this.#committed(target));
    this.addEventListener("submit", (event) => (event.preventDefault(), this.submitted(event.target)));
    this.addEventListener("click", (event) => this.#clicked(event));
    this.addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && target.closest("[data-add]")) this.#showAdd(false);
      // A form with two fields and no submit button ignores Enter.
      if (key === "Enter" && target.name === "rename") target.blur();
    });
  }

  connectedCallback() {
    // A long table comes with its first rows, and asks for the others once it is seen.
    this.#stale ||= "partial" in this.dataset;
    this.#seen.observe(this);
  }

  disconnectedCallback() {
    this.#seen.disconnect();
    this.flush().catch(() => {});
  }

  get rows() {
    return [...this.querySelector("[data-rows]").children];
  }

  get isSaving() {
    return this.edits.size > 0 || this.#acting > 0;
  }

  row(name) {
    return this.rows.find((row) => row.dataset.name === name);
  }

  /** The parameters that a value field may refer to. */
  namesFor(field) {
    const own = this.rows.filter((row) => !row.contains(field)).map((row) => row.dataset.name);
    return [...new Set([...own, ...this.dataset.names.split(" ")])].filter((name) => name && name[0] !== "$");
  }

  /** Resolves once all that was typed has reached the server; rejects if it cannot. */
  async flush() {
    this.#typingSecret = null;
    if (this.isSaving) await this.sync();
  }

  refresh() {
    this.#stale = !this.checkVisibility();
    if (!this.#stale) this.syncSoon(0);
  }

  syncSoon(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.sync().catch(() => {}), delay);
  }

  /** Requests take turns, and those that only bring the table up to date share one. */
  sync() {
    clearTimeout(this.#timer);
    return (this.#waiting ??= this.#inTurn(() => ((this.#waiting = null), this.#exchange())));
  }

  /** Resolves to the server's answer, or to null if it was refused. */
  async act(action) {
    this.#typingSecret = null;
    this.#acting++;
    const answer = await this.#inTurn(() => this.#exchange(action)).catch(() => null);
    this.#acting--;
    if (answer?.refusal) toast(answer.refusal, { kind: "error" });
    return answer?.refusal ? null : answer;
  }

  change(row, changes) {
    const { name } = row.dataset;
    const merged = { ...this.edits.get(name), ...changes };
    const wasSecret = row.querySelector("[type=password]");
    if (wasSecret && (changes.secret === false || changes.inherited)) Object.assign(merged, { value: null, secret: false });
    this.edits.set(name, merged);
    fill(row, merged);
    this.#showStatus();
  }

  /** What else a request carries. */
  get extras() {
    return {};
  }

  submitted(form) {
    if (form.matches("[data-add]")) this.#add(form.elements.name.value, form.elements.encrypt?.checked);
    else this.flush().catch(() => {});
  }

  async pressed(button, row) {
    const { change, action, to } = button.dataset;
    if (change) {
      this.change(row, JSON.parse(change));
      this.syncSoon(0);
    } else if (action) {
      if (action === "remove") this.edits.delete(row.dataset.name);
      await this.act({ do: action, name: row.dataset.name, to });
      if (!row.isConnected) this.querySelector("[data-new]").focus();
    }
  }

  /** Called for each row that the server drew again or saved. */
  updated(row) {
    fill(row, this.edits.get(row.dataset.name));
  }

  #inTurn(work) {
    const turn = this.#turns.then(work);
    this.#turns = turn.catch(() => {});
    return turn;
  }

  async #exchange(action) {
    const sent = new Map([...this.edits].filter(([name]) => name !== this.#typingSecret));
    const known = Object.fromEntries(this.rows.map(({ dataset }) => [dataset.name, dataset.digest]));
    const json = { known, edits: Object.fromEntries(sent), action, ...this.extras };
    let answer;
    try {
      answer = await request(this.dataset.url, { json, quiet: true });
    } catch (error) {
      if (action || (sent.size && !this.#failing)) showFailure(error);
      this.#failing = true;
      this.#showStatus();
      if (this.isConnected && [0, 401, 502, 503].includes(error.status)) this.syncSoon(RETRY_MS);
      throw error;
    }
    this.#failing = false;
    for (const name of answer.saved) if (this.edits.get(name) === sent.get(name)) this.edits.delete(name);
    for (const name of sent.keys()) if (!answer.order.includes(name) && this.edits.get(name) === sent.get(name)) this.edits.delete(name);
    if (answer.unsaved) this.edits.set(answer.name, {});
    this.#draw(answer);
    const saved = answer.saved.length > 0 || answer.changed;
    this.#showStatus(saved);
    if (saved) (this.isConnected ? this : document).dispatchEvent(new CustomEvent("draft-changed", { bubbles: true }));
    return answer;
  }

  #draw({ order, rows: drawn, saved, below, names }) {
    const present = new Map(this.rows.map((row) => [row.dataset.name, row]));
    const rows = order.map((name) => {
      const fresh = Object.hasOwn(drawn, name) && parse(drawn[name]).firstElementChild;
      const row = present.get(name) ?? fresh;
      if (fresh && fresh !== row) redraw(row, fresh);
      if (fresh || saved.includes(name)) this.updated(row);
      return row;
    });
    arrange(this.querySelector("[data-rows]"), rows);
    const slot = this.querySelector("[data-below]");
    const freshSlot = slot.cloneNode();
    freshSlot.append(parse(below));
    morph(slot, freshSlot);
    this.dataset.names = names;
    this.#filter();
  }

  #showStatus(saved = false) {
    const status = this.querySelector("[data-status]");
    if (this.edits.size) status.textContent = this.#failing ? gettext("Not saved. Trying again…") : gettext("Not saved yet");
    else if (saved || status.textContent !== gettext("Saved")) status.textContent = saved ? gettext("Saved") : "";
  }

  #filter() {
    const word = this.querySelector("[data-filter]").value.trim().toLowerCase();
    for (const row of this.rows) row.hidden = !row.dataset.name.toLowerCase().includes(word);
  }

  #typed(control) {
    if (control.matches("[data-filter]")) this.#filter();
    if (control.name !== "value") return;
    this.change(control.form, changeOf(control));
    if (control.type === "password") this.#typingSecret = control.form.dataset.name;
    else this.syncSoon(TYPING_PAUSE_MS);
  }

  #committed(control) {
    const row = control.closest(".parameter");
    if (!row) return;
    if (control.name === "rename") return this.#rename(row, control);
    if (control.name !== "value") this.change(row, changeOf(control));
    this.#typingSecret = null;
    if (this.edits.size) this.syncSoon(0);
  }

  #clicked(event) {
    const button = event.target.closest("button, [data-open-task]");
    if (!button) return;
    const { dataset } = button;
    if ("new" in dataset || "cancel" in dataset) this.#showAdd("new" in dataset);
    else if (dataset.offer) this.#add(dataset.offer);
    else if (dataset.modal) openModal(dataset.modal);
    else if (dataset.openTask) this.#openTask(event, button);
    else if (button.closest(".parameter")) this.pressed(button, button.closest(".parameter"));
  }

  #openTask(event, link) {
    // Inside the studio a tab opens; elsewhere the link leads there.
    if (link.pathname !== location.pathname || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.dispatchEvent(new CustomEvent("open-task", { bubbles: true, detail: { id: Number(link.dataset.openTask) } }));
  }

  #showAdd(shown) {
    const form = this.querySelector("[data-add]");
    form.hidden = !shown;
    form.reset();
    (shown ? form.elements.name : this.querySelector("[data-new]")).focus();
  }

  async #add(name, secret) {
    this.querySelector("[data-filter]").value = "";
    const answer = await this.act({ do: "add", name });
    if (!answer) return;
    if (secret) {
      this.change(this.row(answer.name), { secret });
      await this.sync().catch(() => {});
    }
    this.#showAdd(false);
    focusIn(this.row(answer.name), "value");
  }

  async #rename(row, control) {
    const answer = await this.act({ do: "rename", name: row.dataset.name, to: control.value });
    if (!answer) return void (control.value = control.defaultValue);
    if (this.edits.has(row.dataset.name)) this.edits.set(answer.name, this.edits.get(row.dataset.name));
    if (this.edits.delete(row.dataset.name)) this.syncSoon(0);
    if (document.activeElement === document.body) focusIn(this.row(answer.name), "value");
  }
}
