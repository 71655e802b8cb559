// The one list that offers completions or dates below whichever value field has the focus.
import { gettext } from "../i18n.js";
import { element } from "../dom.js";

const EDGE = 8;
const list = element("div", { id: "value-suggestions", class: "value-suggestions", role: "listbox", popover: "manual", "aria-label": gettext("Suggestions") });
let open = null;

export function isOpen(input) {
  return open?.input === input;
}

/** Each item is {name, help}. With `active` -1, Enter keeps what was typed. */
export function suggest(input, items, choose, active = -1) {
  close();
  if (!items.length) return;
  open = { input, items, choose, active };
  list.replaceChildren(
    ...items.map(({ name, signature, help }, index) =>
      element("div", { role: "option", id: `${list.id}-${index}` }, element("b", {}, signature ?? name), element("span", {}, help)),
    ),
  );
  // All that is outside an open modal is inert.
  (input.closest("dialog") ?? document.body).append(list);
  list.togglePopover(true);
  input.setAttribute("aria-controls", list.id);
  input.ariaExpanded = true;
  place();
  activate(active);
}

export function close() {
  if (!open) return;
  open.input.ariaExpanded = false;
  open.input.removeAttribute("aria-activedescendant");
  open = null;
  list.remove();
}

/** Returns whether the list used the key. */
export function press(key) {
  const { items, active } = open;
  if (key === "ArrowDown") activate((active + 1) % items.length);
  else if (key === "ArrowUp") activate((active < 1 ? items.length : active) - 1);
  else if (key === "Escape") close();
  else if ((key === "Enter" || key === "Tab") && active >= 0) pick(active);
  else return false;
  return true;
}

function place() {
  const box = open.input.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = list;
  const fitsBelow = box.bottom + height < innerHeight - EDGE;
  list.style.left = `${Math.max(EDGE, Math.min(box.left, innerWidth - width - EDGE))}px`;
  list.style.top = `${Math.max(EDGE, fitsBelow ? box.bottom + 4 : box.top - height - 4)}px`;
}

function activate(index) {
  open.active = index;
  [...list.children].forEach((option, at) => (option.ariaSelected = at === index));
  if (index < 0) return;
  open.input.setAttribute("aria-activedescendant", list.children[index].id);
  list.children[index].scrollIntoView({ block: "nearest" });
}

function pick(index) {
  const { items, choose } = open;
  close();
  choose(items[index]);
}

// The field keeps the focus.
list.addEventListener("mousedown", (event) => event.preventDefault());
list.addEventListener("click", ({ target }) => {
  const option = target.closest("[role=option]");
  if (option) pick([...list.children].indexOf(option));
});
document.addEventListener("scroll", () => open && place(), true);
