// A logical table's editor. Typing changes the model; a change of shape draws the form again.
import { catalogOf, catalogs } from "../catalog/store.js";
import { element } from "../dom.js";
import { gettext } from "../i18n.js";
import { following } from "../ide/following.js";
import { openModal } from "../overlays.js";
import { request } from "../request.js";
import { toast } from "../toast.js";
import { Controls, holder, labelled } from "./controls.js";
import { detailForm, detailOffers } from "./detail.js";
import { Model, nameParts, sameName } from "./model.js";
import { Sample } from "./sample.js";
import { newMetric, summaryForm, summaryOffers } from "./summary.js";

const TYPES = ["bigint", "integer", "decimal(18, 2)", "double precision", "varchar(255)", "text", "boolean", "date", "timestamp"];
const CHECK_PAUSE = 150;

export default class TableEditor {
  model = null;
  surroundings = { tables: [], atomicMetrics: [], businessFilters: [] };
  /** The expressions of fields that were made attached. */
  setAside = new WeakMap();
  #problems = { own: [], source: [] };
  #stored = new WeakSet();
  #asked = 0;
  #lastTypedIn = null;
  #listeners = new AbortController();

  constructor(root, host) {
    Object.assign(this, { root, host, form: root.querySelector(".table-form") });
    this.controls = new Controls(this);
    this.sample = new Sample(root, host);
    this.check = following(`${root.dataset.url}check/`, () => ({}), ({ problems }) => this.#checked(problems), ({ message }) => this.#checked([], message), CHECK_PAUSE);
    for (const button of root.querySelectorAll("[data-start]")) button.addEventListener("click", () => this.#start(button.dataset.start));
    this.form.addEventListener("focusin", ({ target }) => target.matches(".mono:is(input, textarea)") && (this.#lastTypedIn = target.dataset.path));
    const { signal } = this.#listeners;
    catalogs.addEventListener("change", () => this.offer(), { signal });
    catalogs.addEventListener("outdated", () => root.checkVisibility() && host.refresh(), { signal });
    document.addEventListener("shared-saved", ({ detail }) => this.#useNew(detail), { signal });
  }

  show(definition) {
    this.model = definition && new Model(definition);
    this.#stored = new WeakSet(this.model?.table.metrics);
    this.#draw();
  }

  follow({ problems }) {
    if (this.host.source) catalogOf(this.host.source.id).load();
    this.#readSurroundings();
    // Otherwise they are about an older draft, and newer ones will follow.
    if (this.host.draft.isDirty) return;
    this.#problems.own = problems;
    this.sample.follow();
    if (!this.model || !this.host.canEdit || problems.some(({ warning }) => !warning)) return this.#checked([]);
    this.#mark();
    this.check();
  }

  focus() {
    if (this.model) this.root.querySelector(".table-sheet").focus({ preventScroll: true });
    else this.root.querySelector("[data-start]")?.focus();
  }

  close() {
    this.#listeners.abort();
  }

  control(path) {
    return this.root.querySelector(`[data-path="${CSS.escape(path)}"]`);
  }

  reveal(path) {
    const place = this.#holderOf(path);
    const around = place?.closest(".table-row, section") ?? place;
    (this.control(path) ?? around?.querySelector("input, select, button"))?.focus();
    return Boolean(place);
  }

  /** A name from the catalog goes where the cursor last was. */
  insert(text) {
    const control = this.control(this.#lastTypedIn ?? "from");
    if (!control || !this.host.canEdit) return;
    control.setRangeText(text, control.selectionStart, control.selectionEnd, "end");
    control.dispatchEvent(new Event("input"));
    control.focus();
  }

  edited() {
    this.host.change(this.model.definition);
    // An edit that ends where the saved draft is brings no save, and so no new check.
    if (!this.host.draft.isDirty) this.host.refresh();
  }

  /**
   * With `undo`, the message that offers it, `change` returns how to take it back.
   * The focus goes to `fallback` if its control is gone.
   */
  reshape(change, { undo, fallback } = {}) {
    const takeBack = change();
    // Their paths may now be other rows'.
    this.#problems = { own: [], source: [] };
    this.#draw(fallback);
    this.edited();
    if (undo) toast(undo, { kind: "info", action: { label: gettext("Undo"), run: () => this.reshape(takeBack) } });
  }

  isStored(metric) {
    return this.#stored.has(metric);
  }

  editShared(shelf, name) {
    openModal(`${this.root.dataset.shared}${shelf}/edit/${name ? `?${new URLSearchParams({ name })}` : ""}`);
  }

  listId(name) {
    return `table-${this.host.tab.item.id}-${name}`;
  }

  get #listing() {
    return catalogOf(this.host.source?.id).listing;
  }

  /** A dotted name as SQL needs it. */
  spell(...names) {
    return names.map((name) => this.#listing.quote(name)).join(".");
  }

  /** Each as [name, type, comment]. A logical table has its draft's columns, made or not. */
  columnsOf(table) {
    const parts = nameParts(table);
    if (!parts.length) return [];
    const logical = this.surroundings.tables.find(({ name }) => sameName(nameParts(name).join("."), parts.join(".")));
    return logical?.columns ?? this.#listing.find(parts.at(-1), parts.at(-2))?.columns ?? [];
  }

  /** Bring what the form suggests up to date, and leave its controls alone. */
  offer() {
    if (!this.model || !this.host.canEdit) return;
    const offers = this.form.querySelector("[data-offers]");
    const buttons = (this.model.isSummary ? summaryOffers : detailOffers)(this);
    // The same buttons stay, with the focus or a click that is under way.
    const shown = JSON.stringify([this.model.sources, buttons.map(({ textContent }) => textContent)]);
    if (offers.dataset.offers !== shown) offers.replaceChildren(...buttons);
    offers.dataset.offers = shown;
    const listing = this.#listing;
    const physical = listing.tables.map((table) => listing.pathOf(table).map((part) => (part.includes(".") ? `"${part}"` : part)).join("."));
    const times = this.columnsOf(this.model.table.from).filter(([, type]) => /time|date/i.test(type));
    this.#list("types", TYPES);
    this.#list("tables", [...this.surroundings.tables.map(({ name }) => name), ...physical]);
    this.#list("times", times.map(([name]) => name));
  }

  #list(name, values) {
    const lists = this.root.querySelector("[data-lists]");
    const list = lists.children.namedItem(this.listId(name)) ?? lists.appendChild(element("datalist", { id: this.listId(name) }));
    const distinct = [...new Set(values)];
    if (distinct.length === list.childElementCount && distinct.every((value, at) => list.children[at].value === value)) return;
    list.replaceChildren(...distinct.map((value) => new Option("", value)));
  }

  #start(kind) {
    this.reshape(() => (this.model = new Model({ kind, name: this.host.tab.item.name })));
    this.reveal(kind === "summary" ? "metrics" : "from");
  }

  #useNew({ shelf, name, isNew }) {
    if (!isNew || shelf !== "atomic_metrics" || !this.model?.isSummary || !this.root.checkVisibility()) return;
    this.reshape(() => this.model.table.metrics.push(newMetric(this.model, name)));
  }

  async #readSurroundings() {
    const asked = ++this.#asked;
    const answer = await request(`${this.root.dataset.url}surroundings/`, { quiet: true }).catch(() => null);
    if (!answer || asked !== this.#asked) return;
    const old = this.surroundings;
    const library = ({ atomicMetrics, businessFilters }) => JSON.stringify([atomicMetrics, businessFilters]);
    this.surroundings = answer;
    if (answer.standing !== old.standing) this.root.querySelector(".table-standing").innerHTML = answer.standing.trim();
    if (this.model?.isSummary && library(answer) !== library(old)) this.#draw();
    else this.offer();
  }

  #draw(fallback) {
    const { model, root } = this;
    root.querySelector(".table-start").hidden = Boolean(model);
    root.querySelector(".table-sheet").hidden = !model;
    if (!model) return;
    const focused = root.contains(document.activeElement) ? document.activeElement : null;
    root.querySelector("[data-kinds]").replaceChildren(this.#kinds());
    const name = this.controls.text(model.table, "name", { path: "name" });
    const description = this.controls.text(model.table, "description", { path: "description", code: false, long: true });
    const about = holder("table", { class: "table-settings" }, labelled(gettext("Table name"), name), labelled(gettext("Description"), description));
    this.form.replaceChildren(about, ...(model.isSummary ? summaryForm : detailForm)(this));
    this.offer();
    this.#mark();
    if (!focused || focused.isConnected) return;
    const control = this.control(focused.dataset.path ?? "") ?? this.control(fallback ?? "");
    control?.focus({ preventScroll: true });
    if (control && focused.selectionStart != null) control.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }

  #kinds() {
    const { table } = this.model;
    const kinds = { fact: gettext("Fact"), dimension: gettext("Dimension"), summary: gettext("Summary") };
    const buttons = Object.entries(kinds).map(([kind, words]) => {
      const button = element("button", { "data-path": `kind.${kind}`, "aria-pressed": String(kind === table.kind), disabled: !this.host.canEdit }, words);
      button.addEventListener("click", () => kind === table.kind || this.reshape(() => this.model.become(kind), { undo: gettext("The table's kind has changed.") }));
      return button;
    });
    return element("span", { class: "segmented", role: "group", "aria-label": gettext("Kind of table") }, ...buttons);
  }

  #checked(problems, failure = "") {
    const notice = this.root.querySelector("[data-unchecked]");
    notice.hidden = !failure;
    notice.textContent = failure && gettext("The source could not check this table. {cause}", { cause: failure });
    if (this.host.draft.isDirty) return;
    this.#problems.source = problems;
    this.host.report(problems);
    this.#mark();
  }

  #holderOf(path) {
    const find = (name) => this.form.querySelector(`[data-holds="${CSS.escape(name)}"]`);
    return find(path) ?? find(path.split(".")[0]);
  }

  #mark() {
    for (const control of this.form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = control.ariaDescription = null;
    for (const note of this.form.querySelectorAll(".field-error:not([hidden])")) Object.assign(note, { hidden: true, textContent: "" });
    for (const { name, message, warning } of [...this.#problems.own, ...this.#problems.source]) {
      const note = !warning && this.#holderOf(name)?.lastElementChild;
      if (!note) continue;
      note.hidden = false;
      note.append(element("span", {}, message));
      const control = this.control(name);
      if (control) Object.assign(control, { ariaInvalid: true, ariaDescription: message });
    }
  }
}
