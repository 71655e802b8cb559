// Ctrl-K and ?, on every page of a project.
import { IS_MAC, nameModifier, on } from "../dom.js";
import { openModal } from "../overlays.js";
import { Palette } from "./palette.js";

const button = document.querySelector(".palette-button");
let palette = null;

function togglePalette() {
  palette ??= new Palette(button.dataset.find);
  palette.toggle();
}

async function showShortcuts() {
  palette?.close();
  await openModal(button.dataset.shortcuts);
  nameModifier(document.getElementById("modal"));
}

if (button) {
  nameModifier(button);
  button.addEventListener("click", togglePalette);
  on("click", ".palette [data-shortcuts]", showShortcuts);
  document.addEventListener("keydown", (event) => {
    const { key, target, shiftKey, altKey, ctrlKey, metaKey } = event;
    if (event.defaultPrevented || event.isComposing || document.querySelector("dialog:modal:not(.palette)")) return;
    const isTyping = target.isContentEditable || target.matches?.("input, textarea, select");
    if (key?.toLowerCase() === "k" && (IS_MAC ? metaKey : ctrlKey) && !shiftKey && !altKey) togglePalette();
    else if ((key === "?" || key === "？") && !isTyping && !metaKey) showShortcuts();
    else return;
    event.preventDefault();
  });
}
