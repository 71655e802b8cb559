// What the page was told by the server, and what the browser remembers for this user.
import { swap } from "../request.js";

export const root = document.querySelector(".ide");
export const canDevelop = "canDevelop" in root.dataset;
export const storagePrefix = `dateloom.ide.${root.dataset.user}.`;

export const address = (path) => root.dataset.base + path;

export function recall(name, fallback, storage = localStorage) {
  return JSON.parse(storage.getItem(storagePrefix + name)) ?? fallback;
}

/** Returns false if the storage is full. */
export function remember(name, value, storage = localStorage) {
  try {
    storage.setItem(storagePrefix + name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function forget(name, storage = localStorage) {
  storage.removeItem(storagePrefix + name);
}

export function announce(type, detail = {}) {
  root.dispatchEvent(new CustomEvent(type, { bubbles: true, detail }));
}

/** Load a pane's fragment from its data-url, unless it has content already. */
export async function fill(pane) {
  if (!pane.dataset.url || pane.childElementCount || pane.matches(".htmx-request")) return;
  // After a failure, the next visit to the pane tries again.
  await swap("get", pane.dataset.url, { source: pane, target: pane, swap: "innerHTML" });
}

/** Send a request whose answer, if it has a body, is a dialog. */
export function ask(verb, path, values, source = root) {
  return swap(verb, address(path), { source, target: "#modal", swap: "innerHTML", values });
}

/** Show a dialog's markup that was fetched in another way. */
export function showInModal(html) {
  const modal = document.getElementById("modal");
  htmx.swap(modal, html, { swapStyle: "innerHTML" });
  if (!modal.open) modal.showModal();
}
