// The explorer's two tabs: the tree and the catalog.
import { recall, remember, root } from "./context.js";

const strip = root.querySelector(".ide-explorer > .tabs");
const buttons = [...strip.children];

function show(name) {
  for (const button of buttons) {
    const isChosen = button.dataset.shows === name;
    Object.assign(button, { ariaSelected: isChosen, tabIndex: isChosen ? 0 : -1 });
  }
  for (const pane of root.querySelectorAll(".ide-pane")) pane.hidden = pane.dataset.paneName !== name;
  remember("explorer", name, sessionStorage);
}

for (const button of buttons) button.addEventListener("click", () => show(button.dataset.shows));
strip.addEventListener("keydown", ({ key, target }) => {
  if (key !== "ArrowLeft" && key !== "ArrowRight") return;
  const other = buttons.find((button) => button !== target);
  other.click();
  other.focus();
});
document.addEventListener("open-folder", () => show("tasks"));

show(new URLSearchParams(location.search).has("table") ? "catalog" : recall("explorer", "tasks", sessionStorage));
