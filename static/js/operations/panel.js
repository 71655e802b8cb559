// An instance opens beside the page, and the address remembers which.
import { on } from "../dom.js";
import { swap } from "../request.js";
import { setQuery } from "./live.js";

const panel = document.querySelector(".side-panel[data-panel-url]");
const current = () => new URLSearchParams(location.search).get("instance")?.match(/^\d+$/)?.[0];
const linkTo = (id) => document.querySelector(`#live a[data-instance="${id}"]`);

function mark() {
  for (const link of document.querySelectorAll("#live a[data-instance][aria-current]")) link.ariaCurrent = null;
  for (const link of document.querySelectorAll(`#live a[data-instance="${current()}"]`)) link.ariaCurrent = "true";
}

function open(id) {
  setQuery({ instance: id });
  mark();
  const url = panel.dataset.panelUrl.replace(/0(?=\D*$)/, id);
  return swap("get", url, { source: panel, target: panel, swap: "innerHTML scroll:top" });
}

if (panel) {
  on("click", "#live a[data-instance]", (link, event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // Opened by keyboard, so its controls should come next.
    open(link.dataset.instance).then(() => event.detail || panel.querySelector("[data-close]")?.focus());
  });
  panel.addEventListener("panel-closed", () => {
    linkTo(current())?.focus({ preventScroll: true });
    setQuery({ instance: null });
    mark();
  });
  document.addEventListener("live-patched", mark);
  if (current()) {
    open(current());
    linkTo(current())?.scrollIntoView({ block: "center" });
  }
}
