// Draws only the rows in view, so that thousands of tables cost no more than thirty.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";

const HEIGHT = 26;
const SPARE = 8;

export class CatalogTree {
  rows = [];
  #key = null;

  /** `actions` has fold(row, isOpen), open(row), and insert(row) for those who may edit. */
  constructor(box, actions) {
    Object.assign(this, { box, actions, sheet: box.firstElementChild });
    box.addEventListener("scroll", () => this.#draw());
    box.addEventListener("keydown", (event) => this.#press(event));
    box.addEventListener("click", (event) => this.#click(event));
    new ResizeObserver(() => this.#draw()).observe(box);
  }

  show(rows) {
    this.rows = rows;
    this.box.hidden = !rows.length;
    this.sheet.style.height = `${rows.length * HEIGHT}px`;
    this.#draw();
  }

  moveTo(row) {
    if (!row) return;
    this.#key = row.key;
    const top = this.rows.indexOf(row) * HEIGHT;
    this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, top + HEIGHT - this.box.clientHeight));
    this.#draw();
  }

  get #cursor() {
    return Math.max(0, this.rows.findIndex(({ key }) => key === this.#key));
  }

  #draw() {
    const { scrollTop, clientHeight } = this.box;
    const first = Math.max(0, Math.floor(scrollTop / HEIGHT) - SPARE);
    const cursor = this.#cursor;
    const drawn = this.rows.slice(first, first + Math.ceil(clientHeight / HEIGHT) + 2 * SPARE);
    this.sheet.replaceChildren(...drawn.map((row, at) => this.#row(row, first + at, first + at === cursor)));
    if (drawn[cursor - first]) this.box.setAttribute("aria-activedescendant", `catalog-row-${cursor}`);
    else this.box.removeAttribute("aria-activedescendant");
  }

  #row({ level, name, detail, comment, isOpen, mark }, at, isCursor) {
    const act = (action, symbol, title) => element("span", { "data-act": action, "aria-hidden": "true", title }, icon(symbol));
    return element(
      "div",
      {
        id: `catalog-row-${at}`,
        role: "treeitem",
        class: isCursor ? "catalog-row cursor" : "catalog-row",
        style: `top: ${at * HEIGHT}px; --depth: ${level - 1}`,
        title: [name, level === 3 && detail, comment].filter(Boolean).join("\n"),
        "data-at": at,
        "aria-level": level,
        "aria-expanded": isOpen === undefined ? null : String(isOpen),
      },
      element("span", { class: "catalog-fold" }, level < 3 ? icon("chevron-right") : ""),
      mark ? icon(mark) : "",
      element("span", { class: "truncate" }, name),
      element("span", { class: "muted small truncate", "aria-hidden": String(level < 3) }, detail),
      level === 2 ? act("open", "info", gettext("Show details (Enter)")) : "",
      level > 1 && this.actions.insert ? act("insert", "corner-down-left", gettext("Insert the name (Shift-Enter)")) : "",
    );
  }

  #click({ target, detail: clicks }) {
    const row = this.rows[target.closest("[data-at]")?.dataset.at];
    if (!row) return;
    const action = target.closest("[data-act]")?.dataset.act ?? (clicks === 2 && row.level === 2 && "open");
    this.moveTo(row);
    if (action) this.actions[action](row);
    else if (row.level < 3) this.actions.fold(row, !row.isOpen);
  }

  #press(event) {
    const at = this.#cursor;
    const row = this.rows[at];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const page = Math.floor(this.box.clientHeight / HEIGHT);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
    const move = (by) => this.moveTo(this.rows[Math.max(0, Math.min(at + by, this.rows.length - 1))]);
    if (step) move(step);
    else if (event.key === "ArrowRight") row.isOpen === false ? this.actions.fold(row, true) : move(1);
    else if (event.key === "ArrowLeft") row.isOpen ? this.actions.fold(row, false) : this.moveTo(row.parent);
    else if (event.key !== "Enter") return;
    else if (event.shiftKey) this.actions.insert?.(row);
    else if (row.table) this.actions.open(row);
    else this.actions.fold(row, !row.isOpen);
    event.preventDefault();
  }
}
