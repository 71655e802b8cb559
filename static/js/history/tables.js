// The tables of runs and instances: filters, ticks, and the side panel.
import { gettext } from "../i18n.js";
import { on } from "../dom.js";
import { openModal } from "../overlays.js";
import { swap } from "../request.js";

function filter(form) {
  const url = new URL(location.pathname, location);
  for (const [name, value] of new FormData(form)) if (value.trim()) url.searchParams.set(name, value);
  history.replaceState(null, "", url);
  document.querySelector("main > live-part").load(url);
}

on("change", "[data-filters]", filter);
on("input", "[data-filters] [type=search]", (input) => filter(input.form));
on("submit", "[data-filters]", (form, event) => {
  event.preventDefault();
  filter(form);
});

on("click", ".history-table tbody tr", (row, { target }) => {
  if (target.closest("a, input, td:has(input)") || !getSelection().isCollapsed) return;
  row.querySelector("[data-row-link]")?.click();
});
on("click", "a[data-panel]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const panel = document.querySelector("[data-run-panel]");
  htmx.trigger(panel, "htmx:abort");
  const answered = await swap("get", link.dataset.panel, { source: panel, target: panel });
  // Opened by keyboard, so its controls should come next.
  if (answered && event.isTrusted && !event.detail) panel.querySelector("[data-close]")?.focus();
});

const ticked = () => [...document.querySelectorAll("[data-instance-row] [data-select]:checked")];

function showTicked() {
  const bar = document.querySelector("[data-ticked]");
  if (!bar) return;
  bar.hidden = !ticked().length;
  bar.querySelector("output").textContent = gettext("{count} ticked", { count: ticked().length });
}

on("click", "[data-ticked] button", (button) => {
  const query = new URLSearchParams([["action", button.value], ...ticked().map((box) => ["instance", box.value])]);
  openModal(`${button.parentElement.dataset.ticked}?${query}`);
});

function followPanel() {
  const panel = document.querySelector("[data-run-panel]");
  if (!panel) return;
  const shown = panel.querySelector("[data-shows]")?.dataset.shows;
  for (const row of document.querySelectorAll("[data-instance-row]")) {
    row.ariaCurrent = row.dataset.key === shown ? "true" : null;
  }
  const url = new URL(location);
  if (shown) url.searchParams.set("instance", shown);
  else if (!panel.firstChild) url.searchParams.delete("instance");
  if (url.href !== location.href) history.replaceState(null, "", url);
}

on("panel-closed", "[data-run-panel]", () => {
  document.querySelector("[data-instance-row][aria-current] [data-row-link]")?.focus({ preventScroll: true });
  followPanel();
});
on("htmx:afterSwap", "[data-run-panel]", (panel) => {
  panel.scrollTop = 0;
  followPanel();
});
document.addEventListener("rows-selected", showTicked);
document.addEventListener("live-updated", () => {
  showTicked();
  followPanel();
});
