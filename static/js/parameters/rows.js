// Redrawing rows without disturbing what somebody is typing in them.
import { morph } from "../morph.js";

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function redraw(row, fresh) {
  const focused = row.contains(document.activeElement) ? document.activeElement : null;
  fresh.hidden = row.hidden;
  fresh.querySelector("details").open = row.querySelector("details").open;
  for (const name of focused?.role === "combobox" ? ["aria-expanded", "aria-controls", "aria-activedescendant"] : []) {
    if (focused.hasAttribute(name)) fresh.querySelector("[role=combobox]")?.setAttribute(name, focused.getAttribute(name));
  }
  morph(row, fresh);
  if (focused && !row.contains(document.activeElement)) focusIn(row, focused.name);
}

export function focusIn(row, name) {
  const control = [name, "value"].map((wanted) => row.elements.namedItem(wanted)).find((found) => found && !found.disabled);
  (control ?? row.querySelector("summary")).focus();
}

/** Show in each control the unsaved change, if there is one, or else what the server drew. */
export function fill(row, changes = {}) {
  for (const control of row.querySelectorAll("[name]")) {
    const changed = changes[control.name];
    if (control.type === "checkbox") {
      control.checked = changed ?? control.defaultChecked;
    } else if (control.localName === "select") {
      const drawn = control.querySelector("[selected]")?.value ?? "";
      control.value = typeof changed === "boolean" ? (changed ? "on" : "") : (changed ?? drawn);
    } else if (control.name === "value" || !control.matches(":focus")) {
      const text = changed === undefined ? control.defaultValue : (changed ?? "");
      if (control.value !== text) control.value = text;
    }
  }
}

/** The change that a control stands for. An emptied field means no value, not an empty string. */
export function changeOf(control) {
  if (control.type === "checkbox") return { [control.name]: control.checked };
  if (control.name === "inherited") return { inherited: Boolean(control.value) };
  if (control.name === "type") return { type: control.value };
  return { value: control.value || null, ...(control.type === "password" && { secret: true }) };
}

/** Put the rows in this order. The one with the focus never moves, as it would lose it. */
export function arrange(list, rows) {
  const wanted = new Set(rows);
  for (const row of [...list.children]) if (!wanted.has(row)) row.remove();
  const focused = rows.find((row) => row.contains(document.activeElement));
  let next = list.firstElementChild;
  for (const row of rows) {
    if (row === next || row === focused) next = row.nextElementSibling;
    else list.insertBefore(row, next);
  }
}
