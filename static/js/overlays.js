// The shared modal, the side panel and popover menus.
import { on } from "./dom.js";
import { swap } from "./request.js";
import { raiseToasts } from "./toast.js";

const modal = document.getElementById("modal");
const EDGE = 8;

/** Load a server-rendered fragment into the shared modal. */
export function openModal(url) {
  return swap("get", url, { target: modal, swap: "innerHTML" });
}

export function closeModal() {
  modal.close();
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== modal) return;
  if (!modal.open) modal.showModal();
  raiseToasts();
  const wanted = ["[aria-invalid=true]", "[autofocus]", ".modal-body :is(input:not([type=hidden]), select, textarea)"];
  wanted.map((selector) => modal.querySelector(selector)).find(Boolean)?.focus();
});
document.addEventListener("close-modal", closeModal);
document.addEventListener("close", raiseToasts, true);
modal.addEventListener("close", () => {
  // The event comes late, when the next fragment may already be showing.
  if (!modal.open) modal.replaceChildren();
});

function closePanel(panel) {
  panel.replaceChildren();
  panel.dispatchEvent(new CustomEvent("panel-closed", { bubbles: true }));
}

on("click", "[data-close]", (button) => {
  const overlay = button.closest("dialog, .side-panel");
  if (overlay instanceof HTMLDialogElement) overlay.close();
  else if (overlay) closePanel(overlay);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented) return;
  if (document.querySelector("dialog:modal, .menu:popover-open")) return;
  document.querySelectorAll(".side-panel:has(*)").forEach(closePanel);
});

/** Open a menu below an element, or at a point such as {x: event.clientX, y: event.clientY}. */
export function openMenu(menu, at) {
  const box = at instanceof Element ? at.getBoundingClientRect() : new DOMRect(at.x, at.y);
  menu.togglePopover(true);
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = box.left + width > innerWidth - EDGE ? box.right - width : box.left;
  const top = box.bottom + height > innerHeight - EDGE ? box.top - height - 4 : box.bottom + 4;
  menu.style.left = `${Math.max(EDGE, left)}px`;
  menu.style.top = `${Math.max(EDGE, top)}px`;
  menuItems(menu)[0]?.focus({ preventScroll: true });
}

function menuItems(menu) {
  return [...menu.querySelectorAll("a[href], button:enabled")].filter((item) => item.offsetParent);
}

on("click", "[popovertarget]", (button, event) => {
  const menu = button.popoverTargetElement;
  if (!menu?.matches(".menu:not(:popover-open)")) return;
  event.preventDefault();
  openMenu(menu, button);
});
on("click", ".menu[popover] :is(a, button)", (item) => item.closest(".menu").togglePopover(false));
on("keydown", ".menu", (menu, event) => {
  const items = menuItems(menu);
  const at = items.indexOf(document.activeElement);
  const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next)?.focus();
});
