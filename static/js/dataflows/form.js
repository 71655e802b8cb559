// Controls that edit a plain object. Each is named by a path, such as `keys[0].left`, as problems are.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { expressionBox } from "./expression.js";

const partsOf = (path) => path.match(/\w+/g);

export class Form {
  /** What expressions complete: [name, family] of each column, and the parameters in scope. */
  columns = [];
  names = [];
  #value;
  #build;
  #drawnFor;
  #boxes = new Map();
  #problems = [];

  constructor(root, host, changed) {
    Object.assign(this, { root, host, changed });
    root.addEventListener("submit", (event) => event.preventDefault());
  }

  /** `build` gives the controls. They are made again only if `facts` differ, so typing is not disturbed. */
  show(value, facts, build) {
    [this.#value, this.#build] = [value, build];
    const isNew = this.#drawnFor !== JSON.stringify(facts);
    this.#drawnFor = JSON.stringify(facts);
    if (isNew) this.draw();
  }

  draw(focusOn) {
    const active = this.root.contains(document.activeElement) ? document.activeElement : null;
    const path = active?.closest("[data-field]")?.dataset.field;
    const { selection, doc } = this.#boxes.get(path)?.state ?? {};
    const { scrollTop } = this.root;
    const caret = active?.selectionStart == null ? null : [active.selectionStart, active.selectionEnd];
    this.#destroyBoxes();
    this.root.replaceChildren(element("fieldset", { class: "fields", disabled: !this.host.canEdit }, ...this.#build()));
    this.root.scrollTop = scrollTop;
    this.mark(this.#problems);
    if (focusOn) return void this.reveal(focusOn);
    if (!path || !this.reveal(path)) return;
    const box = this.#boxes.get(path);
    if (doc && box?.state.doc.eq(doc)) box.dispatch({ selection });
    if (caret) document.activeElement.setSelectionRange?.(...caret);
  }

  clear() {
    this.#destroyBoxes();
    this.#drawnFor = undefined;
    this.root.replaceChildren();
  }

  get(path) {
    return partsOf(path).reduce((value, part) => value?.[part], this.#value);
  }

  set(path, value) {
    const parts = partsOf(path);
    const copy = structuredClone(this.#value);
    parts.slice(0, -1).reduce((inner, part) => (inner[part] ??= []), copy)[parts.at(-1)] = value;
    this.changed((this.#value = copy), path);
  }

  /** Each is shown under the field that it names, or else at the top. */
  mark(problems) {
    this.#problems = problems;
    for (const old of this.root.querySelectorAll("[data-problem]")) old.remove();
    for (const old of this.root.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;
    for (const { name, message, warning } of problems) {
      const control = this.#control(name);
      const note = element("p", { class: `field-error${warning ? " text-warning" : ""}`, "data-problem": true }, message);
      if (control?.matches("input, select, .step-expression")) (control.querySelector(".cm-content") ?? control).ariaInvalid = true;
      (control?.closest(".step-line, .field") ?? this.root.querySelector("header") ?? this.root.firstChild)?.append(note);
    }
  }

  reveal(path) {
    const control = this.#control(path);
    (this.#boxes.get(path) ?? control?.querySelector("input, select, button") ?? control)?.focus();
    return Boolean(control);
  }

  row(...fields) {
    return element("div", { class: "field-row" }, ...fields);
  }

  /** The control is given the label as its name. */
  field(label, control, help) {
    const node = control(label);
    const words = element("label", {}, label);
    words.addEventListener("click", () => this.reveal(node.dataset.field));
    return element("div", { class: "field" }, words, node, help ? element("p", { class: "help" }, help) : "");
  }

  /** With `when: "change"`, it waits for Enter or for the focus to leave. */
  text(path, { when = "input", initial = "", ...attributes } = {}) {
    return (label) => {
      const value = this.get(path) ?? initial;
      const input = element("input", { "data-field": path, "aria-label": label, value, maxlength: 200, autocomplete: "off", spellcheck: "false", ...attributes });
      input.addEventListener(when, () => this.set(path, input.value.trim()));
      return input;
    };
  }

  /** `choices` are names, or [value, words]. Without `initial`, nothing is chosen at first. */
  select(path, choices, { initial, blank = gettext("Choose…") } = {}) {
    return (label) => {
      const current = this.get(path) ?? initial ?? "";
      const pairs = [...(initial === undefined ? [["", blank]] : []), ...choices.map((each) => (Array.isArray(each) ? each : [each, each]))];
      if (!pairs.some(([value]) => value === current)) pairs.push([current, current]);
      const options = pairs.map(([value, words]) => element("option", { selected: value === current }, words));
      const select = element("select", { "data-field": path, "aria-label": label }, ...options);
      select.addEventListener("change", () => this.set(path, pairs[select.selectedIndex][0]));
      return select;
    };
  }

  expression(path, example) {
    return (label) => {
      const box = expressionBox(this, { text: this.get(path) ?? "", label, example, changed: (text) => this.set(path, text) });
      this.#boxes.set(path, box);
      return element("div", { class: "step-expression", "data-field": path }, box.dom);
    };
  }

  tick(name, words, checked, changed) {
    const box = element("input", { type: "checkbox", checked, "data-field": name });
    box.addEventListener("change", () => changed(box.checked));
    return element("label", { class: "check" }, box, element("span", { class: "truncate", title: words }, words));
  }

  button(name, words, mark, act, { square = false } = {}) {
    const named = square && { "aria-label": words, title: words };
    const button = element("button", { type: "button", class: `button ghost small${square ? " square" : ""}`, "data-field": name, ...named }, icon(mark), square ? "" : words);
    button.addEventListener("click", act);
    return this.host.canEdit ? button : "";
  }

  group(path, legend, ...content) {
    return element("fieldset", { class: "field", "data-field": path }, element("legend", {}, legend), ...content);
  }

  /** A line of controls for each item. `line` is given the item's path and number. */
  list(path, { legend, add, blank, help }, line) {
    const change = (items, focusOn) => {
      this.set(path, items);
      this.draw(focusOn);
    };
    const lines = (this.get(path) ?? []).map((_item, index) => {
      const remove = () => change(this.get(path).toSpliced(index, 1), `${path}+`);
      const button = this.button(`${path}-${index}`, gettext("Remove line {number}", { number: index + 1 }), "x", remove, { square: true });
      return element("div", { class: "step-line", "data-field": `${path}[${index}]` }, ...line(`${path}[${index}]`, index + 1), button);
    });
    const more = this.button(`${path}+`, add, "plus", () => change([...(this.get(path) ?? []), blank], `${path}[${lines.length}]`));
    return this.group(path, legend, help ? element("p", { class: "help" }, help) : "", ...lines, element("div", {}, more));
  }

  #control(path) {
    return path ? this.root.querySelector(`[data-field="${CSS.escape(path)}"]`) : null;
  }

  #destroyBoxes() {
    for (const box of this.#boxes.values()) box.destroy();
    this.#boxes.clear();
  }
}
