// The editor's controls. Each is bound to one property, and has the path that problems name it by.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";

// A longer list is filled in only when it is opened: there may be a thousand of them.
const SHORT_LIST = 50;

export class Controls {
  constructor(editor) {
    this.editor = editor;
    this.canEdit = editor.host.canEdit;
  }

  /** `after` gets the old value. */
  text(owner, property, { path, label, hint, list, code = true, long = false, after }) {
    const attributes = { "data-path": path, "aria-label": label, placeholder: this.canEdit && hint, readonly: !this.canEdit, class: code && "mono", autocomplete: "off", spellcheck: "false" };
    const control = long
      ? element("textarea", { ...attributes, rows: 1, maxlength: 20_000 })
      : element("input", { ...attributes, list: this.canEdit && list && this.editor.listId(list), maxlength: property === "description" ? 20_000 : 200 });
    control.value = owner[property] ?? "";
    control.addEventListener("input", () => {
      const old = owner[property];
      owner[property] = control.value;
      after?.(old);
      this.editor.edited();
    });
    return control;
  }

  /** `options` are [value, words]. */
  choice(value, options, choose, { path, label }) {
    const control = element("select", { "data-path": path, "aria-label": label, disabled: !this.canEdit });
    const chosen = options.find(([each]) => each === value) ?? [value, value];
    const fill = (shown) => control.replaceChildren(...shown.map(([each, words]) => new Option(words, each, false, each === value)));
    const fillAll = () => fill(options.includes(chosen) ? options : [chosen, ...options]);
    if (options.length <= SHORT_LIST) fillAll();
    else {
      fill([chosen]);
      control.addEventListener("focus", fillAll, { once: true });
    }
    control.addEventListener("change", () => this.editor.reshape(() => choose(control.value)));
    return control;
  }

  tick(isOn, set, { path, label }) {
    const control = element("input", { type: "checkbox", "data-path": path, "aria-label": label, title: label, checked: Boolean(isOn), disabled: !this.canEdit });
    control.addEventListener("change", () => this.editor.reshape(() => set(control.checked)));
    return control;
  }

  /** A square one shows only its mark, and `words` are its label. */
  button(words, run, { mark, square = false, path, css = square ? "ghost" : "" }) {
    if (!this.canEdit) return element("span");
    const attributes = { type: "button", class: `button small ${css}${square ? " square" : ""}`, "data-path": path, "aria-label": square && words, title: square && words };
    const control = element("button", attributes, mark ? icon(mark) : "", square ? "" : words);
    control.addEventListener("click", run);
    return control;
  }

  /** A button that adds a row, and puts the cursor in it. */
  adder(words, group, make, first = "name") {
    const { editor } = this;
    const add = () => {
      editor.reshape(() => editor.model.table[group].push(make()));
      editor.reveal(`${group}[${editor.model.rows(group).length - 1}].${first}`);
    };
    return this.button(words, add, { mark: "plus", path: `${group}.add` });
  }

  /** One row of a group. Alt with an arrow moves it. */
  row(group, row, index, ...cells) {
    const { editor } = this;
    const path = `${group}[${index}]`;
    const name = row.name || row.table || gettext("this row");
    const remove = () => editor.reshape(() => editor.model.remove(group, row), { undo: gettext("Removed {name}.", { name }), fallback: `${group}.add` });
    const remover = this.button(gettext("Remove {name}", { name }), remove, { mark: "x", square: true, path: `${path}.remove` });
    const node = holder(path, { class: "table-row", role: "group", "aria-label": name, "data-paused": Boolean(row.paused) }, ...cells, remover);
    node.addEventListener("keydown", (event) => {
      const by = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!by || !this.canEdit || event.target.matches("select")) return;
      event.preventDefault();
      const own = event.target.dataset.path.slice(path.length);
      editor.reshape(() => editor.model.move(group, row, by));
      editor.reveal(`${group}[${editor.model.rows(group).indexOf(row)}]${own}`);
    });
    return node;
  }

  /** The cells that every column has. */
  name(row, path, after) {
    return this.text(row, "name", { path: `${path}.name`, label: gettext("Name"), hint: gettext("name"), after });
  }

  typeAndComment(row, path) {
    return [
      this.text(row, "type", { path: `${path}.type`, label: gettext("Type"), hint: row.attached ? "text" : gettext("automatic"), list: "types" }),
      this.text(row, "description", { path: `${path}.description`, label: gettext("Comment"), code: false, long: true }),
    ];
  }

  paused(row, path) {
    return this.tick(row.paused, (isOn) => (row.paused = isOn), { path: `${path}.paused`, label: gettext("Paused") });
  }
}

/** Shows the problems of `path`, and of the paths below it that have no holder of their own. */
export function holder(path, attributes, ...children) {
  return element("div", { ...attributes, "data-holds": path }, ...children, element("p", { class: "field-error", hidden: true }));
}

export function labelled(words, control) {
  const label = element("label", {}, element("span", {}, words), control);
  return holder(control.dataset.path, { class: "table-setting" }, label);
}

export function section(title, help, ...children) {
  const header = element("header", {}, element("h3", {}, title), element("span", { class: "help" }, help));
  return element("section", { "aria-label": title }, header, ...children);
}

/** Rows under their headings. A heading is its words, or [words, explanation]. */
export function grid(group, css, headings, rows) {
  const cells = headings.map((heading) => [heading].flat()).map(([words, title]) => element("span", { title }, words));
  const head = rows.length ? element("div", { class: "table-row table-head", "aria-hidden": "true" }, ...cells) : "";
  return holder(group, { class: `table-grid ${css}` }, head, ...rows);
}

export const actions = (...children) => element("div", { class: "row wrap table-adders" }, ...children);

export const pausedHeading = () => [gettext("Paused"), gettext("Not computed for now. It keeps its values, and is NULL in new rows.")];
