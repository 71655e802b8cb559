// A link with `data-beside` opens that address in the side panel.
import { on } from "../dom.js";
import { setQuery } from "../operations/live.js";

export function showInPanel(url, { focus = false } = {}) {
  const panel = document.querySelector(".side-panel");
  setQuery({ instance: null });
  htmx.trigger(panel, "htmx:abort");
  htmx
    .ajax("get", url, { source: panel, target: panel, swap: "innerHTML scroll:top" })
    .then(() => focus && panel.querySelector("[data-close]")?.focus())
    // htmx shows a failure itself.
    .catch(() => {});
}

on("click", "a[data-beside]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  showInPanel(link.dataset.beside, { focus: !event.detail });
});
