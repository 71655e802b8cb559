import { gettext } from "./i18n.js";
import { element, icon } from "./dom.js";

const ICONS = { success: "circle-check", info: "info", warning: "triangle-alert", error: "circle-alert" };
const MOST_TOASTS = 4;
const tray = document.getElementById("toasts");

/** All that is outside an open modal is inert, so the tray moves into it and back. */
export function raiseToasts() {
  const host = [...document.querySelectorAll("dialog:modal")].at(-1) ?? document.body;
  if (tray.parentNode !== host) host.append(tray);
  tray.togglePopover(true);
}

/** `action` is {label, run}. Returns the toast, which `remove()` dismisses. */
export function toast(message, { kind = "success", action, sticky = false } = {}) {
  const note = element(
    "div",
    { class: `toast ${kind}`, role: kind === "error" ? "alert" : null, "data-message": message },
    icon(ICONS[kind]),
    element("span", {}, message),
  );
  const addButton = (attributes, content, run) =>
    note.appendChild(element("button", { type: "button", ...attributes }, content)).addEventListener("click", () => {
      note.remove();
      run?.();
    });
  if (action) addButton({ class: "button small" }, action.label, action.run);
  addButton({ class: "button ghost small square", "aria-label": gettext("Dismiss") }, icon("x"));

  raiseToasts();
  if (!action || sticky) [...tray.children].find((other) => other.dataset.message === message)?.remove();
  if (tray.children.length >= MOST_TOASTS) tray.firstElementChild.remove();
  tray.append(note);

  const expire = () => (note.matches(":hover, :focus-within") ? setTimeout(expire, 1500) : note.remove());
  if (!sticky) setTimeout(expire, action || kind === "error" || kind === "warning" ? 12000 : 4500);
  return note;
}
