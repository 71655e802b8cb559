// The grid's cells are one stop for Tab; the arrow keys move between them.
import { on } from "../dom.js";

const CELL = ".run-grid td > a";
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
let stop;

function setStop(cell) {
  if (stop) stop.tabIndex = -1;
  stop = cell?.isConnected ? cell : document.querySelector(CELL);
  if (stop) stop.tabIndex = 0;
}

on("focusin", CELL, setStop);
on("keydown", CELL, (cell, event) => {
  const step = STEPS[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { rows } = cell.closest("table");
  let [row, column] = [cell.closest("tr").rowIndex, cell.parentElement.cellIndex];
  let place;
  do place = rows[(row += step[0])]?.cells[(column += step[1])];
  while (place?.matches("td:empty"));
  if (place?.matches("td")) place.firstElementChild.focus();
});
document.addEventListener("live-patched", () => setStop(stop));
setStop();
