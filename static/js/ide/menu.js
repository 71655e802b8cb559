import { element, icon } from "../dom.js";
import { openMenu } from "../overlays.js";

const menu = document.getElementById("ide-menu");

/** Each entry is [icon, label, run], or null for a rule. */
export function showMenu(entries, at) {
  menu.replaceChildren(
    ...entries.map((entry) => {
      if (!entry) return element("hr");
      const [mark, label, run] = entry;
      const button = element("button", { class: mark === "trash-2" && "danger" }, icon(mark), label);
      button.addEventListener("click", run);
      return button;
    }),
  );
  openMenu(menu, at);
}

/** Where a right click wants its menu, once the button is up: the release would close it. */
export function onContextMenu(node, show) {
  node.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    const open = () => show(event.target, { x: event.clientX, y: event.clientY });
    if (event.buttons) addEventListener("pointerup", () => setTimeout(open), { once: true });
    else open();
  });
}
