import { element } from "../dom.js";
import { gettext } from "../i18n.js";

// In pixels, as in results.css.
export const ROW = 26;
const HEADING = 38;
const CHARACTER = 7.3;
const PADDING = 26;
const NUMBERING = 60;
const NARROWEST = 44;
// Drawn beyond what is in sight.
const SPARE_ROWS = 8;
const SPARE_WIDTH = 200;
const FITTED_CHARACTERS = 60;
const DRAWN_CHARACTERS = 400;
const MEASURED_CELLS = 5000;

let sheets = 0;

// Characters beyond Latin are mostly twice as wide.
const widthOf = (text) => text.slice(0, FITTED_CHARACTERS).replace(/[\u2e80-\uffff]/g, "xx").length;

/** Draws the rows and columns in sight. Row -1 is the heading. */
export class Sheet {
  box = element("div", { class: "sheet", role: "grid", tabindex: 0, "aria-label": gettext("Rows"), "aria-multiselectable": "true" });
  columns = [];
  rows = [];
  #selection;
  #id = `sheet-${++sheets}`;
  #head = element("div", { class: "sheet-head", role: "row", "aria-rowindex": 1, "data-row": -1 });
  #body = element("div", { class: "sheet-body", role: "rowgroup" });
  #drawnRows = new Map();
  #drawnColumns = [];

  constructor(selection) {
    this.#selection = selection;
    this.box.append(this.#head, this.#body);
    this.box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.box);
  }

  fit(column) {
    const some = Math.ceil(MEASURED_CELLS / 2 / this.columns.length);
    const sample = [...this.rows.slice(0, some), ...this.rows.slice(-some)];
    const texts = [`${column.name} ↓`, column.type.slice(0, 16), ...sample.map((row) => String(row[column.index]))];
    column.width = Math.ceil(Math.min(FITTED_CHARACTERS, Math.max(5, ...texts.map(widthOf))) * CHARACTER + PADDING);
  }

  resize(column, width) {
    column.width = Math.max(NARROWEST, width);
    this.redraw();
  }

  /** Call after any change to the rows or the columns. */
  redraw() {
    let left = NUMBERING;
    for (const column of this.columns) [column.left, left] = [left, left + column.width];
    this.#head.style.width = this.#body.style.width = `${left}px`;
    this.#body.style.height = `${this.rows.length * ROW}px`;
    Object.assign(this.box, { ariaRowCount: this.rows.length + 1, ariaColCount: this.columns.length + 1 });
    this.#drawnColumns = null;
    this.#draw();
  }

  reveal(row, column) {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.box;
    const { left, width } = this.columns[column];
    const top = Math.min(row * ROW, Math.max(scrollTop, (row + 1) * ROW + HEADING - clientHeight));
    this.box.scrollTo(Math.min(left - NUMBERING, Math.max(scrollLeft, left + width - clientWidth)), top);
    this.#draw();
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.box;
    const columns = this.columns.filter(
      ({ left, width }) => left + width > scrollLeft - SPARE_WIDTH && left < scrollLeft + clientWidth + SPARE_WIDTH,
    );
    if (columns[0] !== this.#drawnColumns?.[0] || columns.length !== this.#drawnColumns?.length) {
      this.#drawnColumns = columns;
      this.#drawnRows.clear();
      this.#body.replaceChildren();
      const corner = element("div", { role: "columnheader", class: "numbering", "aria-colindex": 1 }, "#");
      this.#head.replaceChildren(corner, ...columns.map((column) => this.#heading(column)));
    }
    const top = Math.max(0, Math.floor(scrollTop / ROW) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW) + SPARE_ROWS);
    for (const [row, line] of this.#drawnRows) {
      if (row >= top && row < end) continue;
      line.remove();
      this.#drawnRows.delete(row);
    }
    for (let row = end - 1; row >= top; row--) {
      if (this.#drawnRows.has(row)) continue;
      this.#drawnRows.set(row, this.#body.insertBefore(this.#line(row), this.#drawnRows.get(row + 1) ?? null));
    }
    this.#markSelection();
  }

  #markSelection() {
    const { top, bottom, first, last, row: activeRow, column: activeColumn } = this.#selection;
    this.box.removeAttribute("aria-activedescendant");
    this.box.querySelector("[id]")?.removeAttribute("id");
    for (const [row, line] of [[-1, this.#head], ...this.#drawnRows]) {
      this.#drawnColumns.forEach(({ index }, place) => {
        const cell = line.children[place + 1];
        const selected = String(row >= top && row <= bottom && index >= first && index <= last);
        if (row >= 0 && cell.ariaSelected !== selected) cell.ariaSelected = selected;
        if (row !== activeRow || index !== activeColumn) return;
        cell.id = `${this.#id}-${row}-${index}`;
        this.box.setAttribute("aria-activedescendant", cell.id);
      });
    }
  }

  #placed(role, { index, kind, left, width }, ...content) {
    const style = `left:${left}px;width:${width}px`;
    return element("div", { role, class: kind === "number" && kind, style, "aria-colindex": index + 2, "data-column": index }, ...content);
  }

  #heading(column) {
    const { name, type, direction } = column;
    const parts = [element("b", {}, name), element("small", {}, type), element("i", { "data-resize": true })];
    const ariaSort = { 1: "ascending", "-1": "descending" }[direction] ?? null;
    return Object.assign(this.#placed("columnheader", column, ...parts), { title: `${name}\n${type}`, ariaSort });
  }

  #line(row) {
    const cells = this.#drawnColumns.map((column) => {
      const value = this.rows[row][column.index];
      const cell = this.#placed("gridcell", column, String(value ?? "NULL").slice(0, DRAWN_CHARACTERS).replace(/\r?\n/g, "↵"));
      if (value === null) cell.classList.add("null");
      return cell;
    });
    const number = element("div", { role: "rowheader", class: "numbering", "aria-colindex": 1 }, String(row + 1));
    return element("div", { role: "row", style: `top:${row * ROW}px`, "aria-rowindex": row + 2, "data-row": row }, number, ...cells);
  }
}
