// Refusals, shown at the control that each one names.
import { element } from "../dom.js";

const notesOf = new WeakMap();
let made = 0;

export function clearRefusals(scope) {
  for (const note of notesOf.get(scope) ?? []) note.remove();
  for (const control of scope.querySelectorAll("[aria-errormessage]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-errormessage");
  }
}

/** A name such as "variable#2" means the third control of that name. */
export function showRefusals(scope, errors) {
  notesOf.set(scope, []);
  for (const { name, message } of errors) {
    const [plain, index = 0] = name.split("#");
    const control = [...scope.querySelectorAll("[name]")].filter((each) => each.name === plain)[index];
    const id = `refusal-${++made}`;
    const note = element("p", { id, class: "field-error", role: "alert", "data-refusal": true }, message);
    notesOf.get(scope).push(note);
    // A sentence needs more room than one of a row's fields has.
    const row = control?.closest(".field-row");
    if (row) row.after(note);
    else (control?.closest(".field") ?? scope).append(note);
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-errormessage", id);
    note.closest("details")?.setAttribute("open", "");
  }
}
