import { element } from "../dom.js";

// In pixels, as in history.css.
const ROW = 26;
const CHARACTER = 7.3;
const PADDING = 26;
const NUMBERING = 56;
// Drawn beyond what is in sight, and redrawn in steps of this many.
const SPARE_ROWS = 20;
const SPARE_COLUMNS = 6;
const LONGEST = 60;
const MEASURED_CELLS = 5000;
const NUMERIC = /^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER|\d)?|BIGNUM|FLOAT\d?|DOUBLE|REAL|DECIMAL|NUMERIC)\b(?!.*\[)/i;

// Characters beyond Latin are mostly twice as wide.
const widthOf = (text) => text.slice(0, LONGEST).replace(/[\u2e80-\uffff]/g, "xx").length;
const between = (first, end) => Array.from({ length: end - first }, (_, offset) => first + offset);
const gap = () => element("td", { class: "gap", "aria-hidden": "true" });

/** A table that draws only the rows and columns in sight. */
export class ResultGrid {
  #box;
  #result;
  #columns;
  #drawn;

  constructor(box, showCell) {
    this.#box = box;
    box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(box);
    const open = ({ target: { dataset } }) =>
      showCell(dataset.row ? String(this.#result.rows[dataset.row][dataset.column]) : null);
    box.addEventListener("click", open);
    box.addEventListener("focusin", open);
  }

  show(result) {
    const some = Math.ceil(MEASURED_CELLS / 2 / result.columns.length);
    const sample = [...result.rows.slice(0, some), ...result.rows.slice(-some)];
    let left = 0;
    this.#columns = result.columns.map((name, index) => {
      const type = result.types[index];
      const texts = [name, type.slice(0, 16), ...sample.map((row) => String(row[index]))];
      const room = Math.min(LONGEST, Math.max(5, ...texts.map(widthOf)));
      const width = Math.ceil(room * CHARACTER + PADDING);
      left += width;
      return { name, type, room, width, left: left - width, right: left, css: NUMERIC.test(type) ? "number" : "" };
    });
    [this.#result, this.#drawn] = [result, null];
    this.#box.scrollTo(0, 0);
    this.#draw();
  }

  #window() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.#box;
    const around = (first, last, spare, count) => [
      Math.max(0, (Math.floor(first / spare) - 1) * spare),
      Math.min(count, (Math.ceil(last / spare) + 1) * spare),
    ];
    const columnAt = (x) => this.#columns.findLastIndex((column) => column.left <= x);
    return [
      ...around(scrollTop / ROW, (scrollTop + clientHeight) / ROW, SPARE_ROWS, this.#result.rows.length),
      ...around(columnAt(scrollLeft), columnAt(scrollLeft + clientWidth), SPARE_COLUMNS, this.#columns.length),
    ];
  }

  #draw() {
    if (!this.#result) return;
    const inSight = this.#window();
    if (String(inSight) === this.#drawn) return;
    this.#drawn = String(inSight);
    const [top, bottom, first, end] = inSight;
    const columns = this.#columns.slice(first, end);
    const count = this.#result.rows.length;
    const widths = [NUMBERING, columns[0]?.left ?? 0, ...columns.map((column) => column.width)];
    const headings = columns.map(({ name, type, css }) =>
      element("th", { class: css, scope: "col", title: `${name} (${type})` }, name, element("small", {}, type)),
    );
    const spacer = (rows) => element("tr", { "aria-hidden": "true", style: `height: ${rows * ROW}px` });
    const rows = between(top, bottom).map((row) => {
      const cells = between(first, end).map((column) => this.#cell(row, column));
      const number = element("th", { scope: "row" }, String(row + 1));
      return element("tr", { "aria-rowindex": row + 2 }, number, gap(), ...cells, gap());
    });
    const table = element(
      "table",
      { "aria-rowcount": count + 1, style: `width: max(100%, ${NUMBERING + (this.#columns.at(-1)?.right ?? 0)}px)` },
      element("colgroup", {}, ...widths.map((width) => element("col", { style: `width: ${width}px` }))),
      element("thead", {}, element("tr", {}, element("th", { "aria-label": "Row" }), gap(), ...headings, gap())),
      element("tbody", {}, spacer(top), ...rows, spacer(count - bottom)),
    );
    this.#box.replaceChildren(table);
  }

  #cell(row, column) {
    const value = this.#result.rows[row][column];
    const { css, room } = this.#columns[column];
    if (value === null) return element("td", { class: `null ${css}` }, "NULL");
    const text = String(value);
    const shown = text.slice(0, LONGEST * 2).replace(/\r?\n/g, "↵");
    if (text.length <= LONGEST && widthOf(text) <= room && shown === text) return element("td", { class: css }, text);
    const opens = { "data-row": row, "data-column": column, tabindex: 0, title: "Show the whole cell" };
    return element("td", { class: css, ...opens }, shown);
  }
}
