import { element, icon } from "../dom.js";
import { gettext, ngettext } from "../i18n.js";
import { toast } from "../toast.js";
import { filtered, sorted } from "./arranging.js";
import { copy, copyCells } from "./copying.js";
import { statistics, wholeCell } from "./inspector.js";
import { Selection } from "./selection.js";
import { ROW, Sheet } from "./sheet.js";
import { counted, kindOf } from "./values.js";

const RESIZE_STEP = 24;
// With more rows than this, filtering waits for a pause in the typing.
const QUICKLY_FILTERED = 5000;

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function tool(name, label, act) {
  const button = element("button", { type: "button", class: "button ghost small square", "aria-label": label, title: label }, icon(name));
  button.addEventListener("click", act);
  return button;
}

function placeOf(target) {
  const row = target.closest("[data-row]")?.dataset.row;
  const column = target.closest("[data-column]")?.dataset.column;
  return { row: row && Number(row), column: column && Number(column) };
}

/** Call `show({columns, types, rows})`. It fires `rows-arranged` after a sort or a filter. */
export class ResultGrid extends HTMLElement {
  #selection = new Selection();
  #sheet = new Sheet(this.#selection);
  #all = [];
  #inOrder = [];
  #typing;
  // What the side panel shows: "cell", "column" or null.
  #inspecting = null;
  #inspected;
  #panel = element("section", { class: "grid-panel", tabindex: 0, hidden: true, "aria-label": gettext("Details") });
  #size = element("span", { class: "muted nowrap", role: "status" });
  #filter = element("input", {
    type: "search",
    placeholder: gettext("Filter"),
    "aria-label": gettext("Filter the rows"),
    title: gettext("Any text, or conditions such as: amount > 100 and city is not null"),
  });
  #toggles = {
    cell: tool("braces", gettext("Whole cell (Enter)"), () => this.#toggle("cell")),
    column: tool("sigma", gettext("Column statistics (I)"), () => this.#toggle("column")),
  };
  #main = element("div", { class: "grid-main" }, this.#sheet.box, this.#panel);
  /** Below the rows, unless the page moves it into a bar of its own. */
  tools = element("div", { class: "grid-tools" }, this.#filter, ...Object.values(this.#toggles), this.#size);

  constructor() {
    super();
    const { box } = this.#sheet;
    this.#size.before(tool("copy", gettext("Copy all rows, with column names"), () => this.#copy(this.rows, this.columns, true)));
    box.addEventListener("keydown", (event) => this.#press(event));
    box.addEventListener("pointerdown", (event) => this.#point(event));
    box.addEventListener("dblclick", ({ target }) => target.matches("[role=gridcell]") && this.#inspect("cell"));
    this.#panel.addEventListener("keydown", (event) => event.key === "Escape" && this.#press(event));
    this.#filter.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#arrange(), this.#all.length > QUICKLY_FILTERED ? 200 : 0);
    });
    this.#filter.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      // Inside a form, Enter would submit it.
      event.preventDefault();
      box.focus();
    });
    // The filter is no field of a form that the grid stands in.
    for (const type of ["input", "change"]) this.#filter.addEventListener(type, (event) => event.stopPropagation());
  }

  /** Each has `name`, `type`, `index` and `kind`. */
  get columns() {
    return this.#sheet.columns;
  }

  /** As sorted and filtered. */
  get rows() {
    return this.#sheet.rows;
  }

  show({ columns, types = [], rows }) {
    if (!this.contains(this.#main)) this.append(this.#main, ...(this.tools.parentNode ? [] : [this.tools]));
    this.#all = this.#inOrder = this.#sheet.rows = rows;
    this.#sheet.columns = columns.map((name, index) => {
      const type = types[index] ?? "";
      return { name, type, index, kind: kindOf(type, rows, index) };
    });
    for (const column of this.columns) this.#sheet.fit(column);
    this.#filter.value = "";
    this.#selection.moveTo(0, 0);
    this.#sheet.box.scrollLeft = 0;
    this.#arrange();
  }

  #arrange() {
    const [total, { row, column }] = [this.#all.length, this.#selection];
    this.#sheet.rows = filtered(this.#inOrder, this.columns, this.#filter.value);
    this.#size.textContent =
      this.rows.length === total
        ? ngettext("{count} row", "{count} rows", total)
        : ngettext("{shown} of {count} row", "{shown} of {count} rows", total, { shown: counted(this.rows.length) });
    this.#selection.moveTo(Math.min(row, 0), column);
    this.#sheet.box.scrollTop = 0;
    this.#sheet.redraw();
    this.#inspected = null;
    this.#inspect(this.#inspecting);
    this.dispatchEvent(new CustomEvent("rows-arranged"));
  }

  /** Ascending, then descending, then as the rows came. */
  #sortBy(column) {
    const direction = { 1: -1, "-1": 0 }[column.direction] ?? 1;
    for (const other of this.columns) other.direction = other === column ? direction : 0;
    this.#inOrder = direction ? sorted(this.#all, column, direction) : this.#all;
    this.#arrange();
  }

  #select(row, column, extend) {
    this.#selection.moveTo(clamp(row, -1, this.rows.length - 1), clamp(column, 0, this.columns.length - 1), extend);
    this.#sheet.reveal(this.#selection.row, this.#selection.column);
    this.#inspect(this.#inspecting);
  }

  #selectAll() {
    this.#selection.moveTo(this.rows.length - 1, this.columns.length - 1);
    this.#select(0, 0, true);
  }

  #point(event) {
    const { row, column } = placeOf(event.target);
    if (event.button !== 0 || row === undefined) return;
    const pressed = this.columns[column];
    if (event.target.matches("[data-resize]")) {
      const offset = pressed.width - event.clientX;
      this.#drag(({ clientX }) => this.#sheet.resize(pressed, offset + clientX));
    } else if (row < 0 && !pressed) {
      this.#selectAll();
    } else if (row < 0) {
      this.#selection.moveTo(row, column);
      this.#sortBy(pressed);
    } else {
      if (!pressed && !event.shiftKey) this.#selection.moveTo(row, this.columns.length - 1);
      this.#select(row, column ?? 0, event.shiftKey || !pressed);
      this.#drag(({ target }) => {
        const reached = this.contains(target) && placeOf(target);
        if (reached.row >= 0) this.#select(reached.row, (pressed && reached.column) ?? 0, true);
      });
    }
  }

  #drag(move) {
    const dragging = new AbortController();
    const { signal } = dragging;
    addEventListener("pointermove", move, { signal });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => dragging.abort(), { signal });
  }

  #press(event) {
    const act = this.columns.length && this.#actionOf(event);
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    act();
  }

  #actionOf(event) {
    const { row, top, bottom, first, last } = this.#selection;
    const column = this.columns[this.#selection.column];
    const key = event.key.toLowerCase();
    if (event.altKey) return null;
    const destination = this.#selection.destination(event, Math.max(1, Math.floor(this.#sheet.box.clientHeight / ROW) - 2));
    if (destination) return () => this.#select(...destination, event.shiftKey);
    if (event.ctrlKey || event.metaKey) {
      const copyRange = () => this.#copy(this.rows.slice(Math.max(0, top), bottom + 1), this.columns.slice(first, last + 1), top < 0);
      return { a: () => this.#selectAll(), c: copyRange, f: () => this.#filter.select() }[key];
    }
    const widen = () => this.#sheet.resize(column, column.width + RESIZE_STEP);
    return {
      enter: () => (row < 0 ? this.#sortBy(column) : this.#toggle("cell")),
      escape: this.#inspecting && (() => this.#close()),
      s: () => this.#sortBy(column),
      i: () => this.#toggle("column"),
      "/": () => this.#filter.select(),
      "+": widen,
      "=": widen,
      "-": () => this.#sheet.resize(column, column.width - RESIZE_STEP),
    }[key];
  }

  #copy(rows, columns, withNames) {
    copyCells(rows, columns, withNames);
    toast(ngettext("Copied {count} cell.", "Copied {count} cells.", (rows.length || 1) * columns.length));
  }

  #toggle(what) {
    this.#inspect(this.#inspecting === what ? null : what);
    // The panel may have covered the active cell.
    if (this.columns.length) this.#sheet.reveal(this.#selection.row, this.#selection.column);
  }

  #close() {
    this.#inspect(null);
    this.#sheet.box.focus();
  }

  #inspect(what) {
    const column = this.columns[this.#selection.column];
    const row = this.rows[Math.max(0, this.#selection.row)];
    this.#inspecting = what;
    this.#panel.hidden = !what || !column;
    for (const [name, button] of Object.entries(this.#toggles)) button.ariaPressed = name === what;
    if (this.#panel.hidden || (what === "column" && this.#inspected === column)) return;
    this.#inspected = what === "column" ? column : null;
    const header = element("header", {}, element("b", { class: "truncate" }, column.name), element("span", { class: "muted truncate grow" }, column.type));
    if (what === "column") this.#panel.replaceChildren(header, ...statistics(this.rows, column));
    else this.#panel.replaceChildren(header, row ? wholeCell(row[column.index]) : "");
    const copyExactly = () => {
      copy({ "text/plain": String(row[column.index] ?? "") });
      toast(gettext("Copied."));
    };
    if (what === "cell" && row) header.append(tool("copy", gettext("Copy the value"), copyExactly));
    header.append(tool("x", gettext("Close"), () => this.#close()));
  }
}

customElements.define("result-grid", ResultGrid);
