// The part of an operator's page that refreshes itself, and the filters that steer it.
import { on } from "../dom.js";
import { morph } from "../morph.js";

const LIVE = "#live.live";
let shown;
let typing;

/** Set (or with null, remove) parameters of the page's address. */
export function setQuery(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(history.state, "", url);
}

/** Comparing whole rows spares walking the thousands of cells of a large grid. */
function unchangedRows(live, fresh) {
  const rows = (root) => [...root.querySelectorAll(".run-grid tbody tr")];
  const coming = rows(fresh);
  return rows(live).filter((row, index) => row.isEqualNode(coming[index] ?? null));
}

on("htmx:configRequest", LIVE, (live, event) => {
  if (event.target !== live) return;
  if (document.hidden) event.preventDefault();
  event.detail.path = location.pathname + location.search;
});

on("htmx:beforeSwap", LIVE, (live, { target, detail }) => {
  if (target !== live || !detail.shouldSwap) return;
  detail.shouldSwap = false;
  if (detail.serverResponse === shown) return;
  const fresh = live.cloneNode();
  fresh.innerHTML = shown = detail.serverResponse;
  const unchanged = unchangedRows(live, fresh);
  for (const row of unchanged) row.toggleAttribute("data-keep", true);
  morph(live, fresh);
  for (const row of unchanged) row.toggleAttribute("data-keep", false);
  for (const box of live.querySelectorAll(".switch:not(.htmx-request)")) box.checked = box.defaultChecked;
  htmx.process(live);
  live.dispatchEvent(new CustomEvent("live-patched", { bubbles: true }));
});

on("htmx:afterRequest", `${LIVE} .switch`, (box, { detail }) => {
  if (!detail.successful) box.checked = box.defaultChecked;
});

on("input", "[data-filter][role=search]", (form) => {
  const live = document.querySelector(LIVE);
  if (!live) return;
  const data = new FormData(form);
  const values = [...form.elements].map(({ name }) => [name, data.get(name)]);
  setQuery({ ...Object.fromEntries(values), page: null });
  clearTimeout(typing);
  typing = setTimeout(() => htmx.trigger(live, "refresh"), 150);
});

on("submit", "[data-filter][role=search]", (form, event) => event.preventDefault());
on("click", `${LIVE} a[href="#earlier"]`, () => (document.getElementById("earlier").open = true));
