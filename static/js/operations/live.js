// The part of an operator's page that refreshes itself, and the filters that steer it.
import { on } from "../dom.js";
import { Poller } from "../history/poller.js";
import { morph } from "../morph.js";

const LIVE = "#live.live";
const live = document.querySelector(LIVE);
const every = parseFloat(live?.dataset.every) * 1000;
const poller = new Poller(update);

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
function unchangedRows(fresh) {
  const rows = (root) => [...root.querySelectorAll(".run-grid tbody tr")];
  const coming = rows(fresh);
  return rows(live).filter((row, index) => row.isEqualNode(coming[index] ?? null));
}

async function update(get) {
  const markup = await get(location.pathname + location.search, poller.revision);
  if (markup) patch(markup);
  return every;
}

function refresh(wait = 0) {
  poller.revision = "none";
  poller.start(wait, every);
}

function patch(markup) {
  const fresh = live.cloneNode();
  fresh.innerHTML = markup;
  const unchanged = unchangedRows(fresh);
  for (const row of unchanged) row.toggleAttribute("data-keep", true);
  morph(live, fresh);
  for (const row of unchanged) row.toggleAttribute("data-keep", false);
  for (const box of live.querySelectorAll(".switch:not(.htmx-request)")) box.checked = box.defaultChecked;
  htmx.process(live);
  live.dispatchEvent(new CustomEvent("live-patched", { bubbles: true }));
}

if (live) {
  // Unlike "none", this lets a busy server put the poll off.
  poller.revision = "first";
  poller.start(every);
  document.addEventListener("runs-changed", () => refresh());
  document.addEventListener("visibilitychange", () => document.hidden || poller.start(0, every));
}

on("htmx:afterRequest", `${LIVE} .switch`, (box, { detail }) => {
  if (!detail.successful) box.checked = box.defaultChecked;
});

on("input", "[data-filter][role=search]", (form) => {
  if (!live) return;
  const data = new FormData(form);
  const values = [...form.elements].map(({ name }) => [name, data.get(name)]);
  setQuery({ ...Object.fromEntries(values), page: null });
  refresh(150);
});

on("submit", "[data-filter][role=search]", (form, event) => event.preventDefault());
on("click", `${LIVE} a[href="#earlier"]`, () => (document.getElementById("earlier").open = true));
