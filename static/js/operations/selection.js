// Ticked runs and instances, kept apart from the markup so that a refresh cannot lose them.
import { ngettext } from "../i18n.js";
import { on } from "../dom.js";
import { swap } from "../request.js";

const bar = document.querySelector(".bulk-bar[data-url]");
const live = document.getElementById("live");
const picked = { run: new Set(), instance: new Set() };
const CELL = ".run-grid a[data-instance]";
const BOX = "[data-pick-run], [data-pick-instance]";

const WORDS = {
  run: (count) => ngettext("{count} run", "{count} runs", count),
  instance: (count) => ngettext("{count} instance", "{count} instances", count),
};

const all = (selector, root = live) => [...root.querySelectorAll(selector)];

function subject({ dataset }) {
  return dataset.pickRun ? [picked.run, dataset.pickRun] : [picked.instance, dataset.pickInstance ?? dataset.instance];
}

function isPicked(node) {
  const [set, id] = subject(node);
  return set.has(id);
}

function pick(nodes, wanted) {
  for (const [set, id] of nodes.map(subject)) wanted ? set.add(id) : set.delete(id);
  paint();
}

function members(box) {
  if (box.matches("[data-pick-row]")) return all(CELL, box.closest("tr"));
  return box.matches("[data-pick-all]") ? all(BOX, box.closest("table")) : [box];
}

function paint() {
  const present = { run: new Set(), instance: new Set() };
  for (const node of all(`${BOX}, ${CELL}`)) {
    present[node.dataset.pickRun ? "run" : "instance"].add(subject(node)[1]);
    if (node.type !== "checkbox") node.toggleAttribute("data-picked", isPicked(node));
  }
  // What has left the page is no longer selected: nobody repairs what they cannot see.
  for (const kind of ["run", "instance"]) {
    for (const id of picked[kind]) if (!present[kind].has(id)) picked[kind].delete(id);
  }
  for (const box of all(`${BOX}, [data-pick-row], [data-pick-all]`)) {
    const nodes = members(box);
    const count = nodes.filter(isPicked).length;
    box.checked = count > 0 && count === nodes.length;
    box.indeterminate = count > 0 && !box.checked;
  }
  const counts = Object.entries(picked).filter(([, { size }]) => size);
  bar.hidden = !counts.length;
  bar.firstElementChild.textContent = counts.map(([kind, { size }]) => WORDS[kind](size)).join(", ");
}

function clear() {
  picked.run.clear();
  picked.instance.clear();
  paint();
}

if (bar) {
  on("change", `${BOX}, [data-pick-row], [data-pick-all]`, (box) => pick(members(box), box.checked));
  on("click", "[data-picking]", (button) => (button.ariaPressed = button.ariaPressed !== "true"));
  // On the live part itself, so that this comes before the panel's listener on the document.
  for (const type of ["click", "keydown"]) {
    live.addEventListener(type, (event) => {
      const cell = event.target.closest(CELL);
      const picking = event.shiftKey || document.querySelector("[data-picking][aria-pressed=true]");
      if (!cell || !(type === "click" ? picking : event.key === " ")) return;
      event.preventDefault();
      pick([cell], !isPicked(cell));
    });
  }
  on("click", ".bulk-bar [data-clear]", clear);
  on("click", ".bulk-bar [data-repair]", (button) => {
    const { repair: action, onlyFailed = "" } = button.dataset;
    const values = { action, only_failed: onlyFailed, run: [...picked.run].join(), instance: [...picked.instance].join() };
    swap("post", bar.dataset.url, { source: button, target: "#modal", swap: "innerHTML", values });
  });
  document.addEventListener("live-patched", () => bar.hidden || paint());
  document.addEventListener("runs-changed", ({ detail }) => detail?.repaired && clear());
  // Back and reload bring ticks back without telling us.
  addEventListener("pageshow", paint);
}
