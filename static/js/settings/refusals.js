// Refusals, shown at the control that each one names.
import { element } from "../dom.js";

let made = 0;

export function clearRefusals(scope) {
  for (const note of scope.querySelectorAll("[data-refusal]")) note.remove();
  for (const control of scope.querySelectorAll("[aria-errormessage]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-errormessage");
  }
}

/** A name such as "variable#2" means the third control of that name. */
export function showRefusals(scope, errors) {
  for (const { name, message } of errors) {
    const [plain, index = 0] = name.split("#");
    const control = [...scope.querySelectorAll("[name]")].filter((each) => each.name === plain)[index];
    const id = `refusal-${++made}`;
    const note = element("p", { id, class: "field-error", role: "alert", "data-refusal": true }, message);
    (control?.closest(".field") ?? scope).append(note);
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-errormessage", id);
    note.closest("details")?.setAttribute("open", "");
  }
}
