// The catalog in the explorer. It follows the open task's source until the user picks another.
import { gettext, ngettext } from "../i18n.js";
import { address, ask, canDevelop } from "../ide/context.js";
import { tabs } from "../ide/tabs.js";
import { openModal } from "../overlays.js";
import { request } from "../request.js";
import { toast } from "../toast.js";
import { rowsOf } from "./rows.js";
import "./sample-rows.js";
import { catalogOf, catalogs } from "./store.js";
import { CatalogTree } from "./tree.js";

const asked = new URLSearchParams(location.search);

class CatalogPane extends HTMLElement {
  #sources = [];
  #id = null;
  #folds = new Map();
  // The table to move to once it is listed.
  #sought = null;

  connectedCallback() {
    [this.picker, this.filter, this.note, this.footer] = ["select", "input", ".catalog-note", "footer"].map((part) => this.querySelector(part));
    this.tree = new CatalogTree(this.querySelector(".catalog-tree"), {
      fold: (row, isOpen) => (this.#folds.set(row.key, isOpen), this.#draw()),
      open: ({ table }) => this.#showDetails(table.key),
      insert: canDevelop ? (row) => this.#insert(row) : null,
    });
    this.picker.addEventListener("change", () => this.#browse(Number(this.picker.value)));
    this.filter.addEventListener("input", () => this.#filtered());
    this.filter.addEventListener("keydown", (event) => this.#leaveFilter(event));
    this.querySelector("[data-refresh]").addEventListener("click", () => (this.#id ? catalogOf(this.#id).refresh() : this.#listSources()));
    this.querySelector("[data-upload]")?.addEventListener("click", ({ currentTarget }) => openModal(`${currentTarget.dataset.upload}?source=${this.#id ?? ""}`));
    catalogs.addEventListener("change", () => this.#draw());
    catalogs.addEventListener("outdated", () => this.#load());
    tabs.addEventListener("switch", () => this.#follow());
    document.addEventListener("source-changed", () => this.#follow());
    document.addEventListener("open-table", ({ detail }) => this.#openTable(detail));
    new IntersectionObserver(() => this.checkVisibility() && this.#listSources()).observe(this);
    if (asked.has("table")) this.#openTable(Object.fromEntries(asked));
  }

  async #listSources() {
    const answer = await request(address("catalog/")).catch(() => null);
    if (!answer) return;
    this.#sources = answer.sources;
    this.picker.replaceChildren(...this.#sources.map(({ id, name }) => new Option(name, id)));
    this.#browse((this.#source ?? this.#sources[0])?.id ?? null);
  }

  get #source() {
    return this.#sources.find(({ id }) => id === this.#id);
  }

  #follow() {
    const id = tabs.active?.script?.sql?.source?.id;
    if (id && !this.#sought && !document.querySelector(".catalog-table")) this.#browse(id);
  }

  #browse(id) {
    if (id !== this.#id) this.#folds.clear();
    this.picker.value = this.#id = id;
    this.#load();
    this.#draw();
  }

  #load() {
    if (this.#id && this.checkVisibility()) catalogOf(this.#id).load();
  }

  #openTable({ source, table }) {
    [this.#sought, this.filter.value] = [table, ""];
    this.#browse(Number(source));
    this.#showDetails(table);
  }

  #showDetails(table) {
    ask("get", `catalog/${this.#id}/table/`, { table }, this);
  }

  #insert({ path }) {
    const { listing } = catalogOf(this.#id);
    const script = tabs.active?.script;
    if (script) script.insert(path.map((name) => listing.quote(name)).join("."));
    else toast(gettext("Open a script to insert a name into it."));
  }

  #filtered() {
    this.#folds.clear();
    this.tree.box.scrollTop = 0;
    this.#draw();
  }

  #leaveFilter(event) {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    this.tree.moveTo(this.tree.rows.find(({ table }) => table));
    this.tree.box.focus();
  }

  #draw() {
    if (!this.#id || !this.checkVisibility()) return;
    const { listing, status, failure } = catalogOf(this.#id);
    const sought = listing.tables.find(({ key }) => key === this.#sought);
    if (sought) this.#folds.set(`schema ${sought.schema}`, true).set(`table ${sought.key}`, true);
    this.tree.show(rowsOf(listing, this.filter.value, this.#folds));
    if (sought) this.tree.moveTo(this.tree.rows.find(({ table }) => table === sought));
    if (sought || status === "read" || status === "failed") this.#sought = null;
    this.querySelector("[data-refresh] .icon").classList.toggle("spin", status === "reading");
    this.note.classList.toggle("text-danger", Boolean(failure));
    this.note.textContent = failure || (this.tree.rows.length ? "" : this.#whyEmpty(listing, status));
    const count = listing.tables.length;
    const counted = this.#source?.development
      ? ngettext("{count} table in development", "{count} tables in development", count)
      : ngettext("{count} table", "{count} tables", count);
    this.footer.textContent = count ? counted : "";
  }

  #whyEmpty({ tables }, status) {
    if (tables.length) return gettext("No table, column or comment matches.");
    if (status !== "read") return gettext("Reading…");
    return canDevelop ? gettext("No tables yet. Upload a file, or run a CREATE TABLE.") : gettext("No tables yet.");
  }
}

customElements.define("catalog-pane", CatalogPane);
