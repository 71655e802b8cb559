// The tree draws only the rows in sight, so its size costs next to nothing.
import { gettext } from "../i18n.js";
import { element, icon } from "../dom.js";
import { canDevelop, recall, remember, root } from "./context.js";
import { PRODUCTION, items, kindIcon, lineOf } from "./items.js";
import { onContextMenu } from "./menu.js";
import { tabs } from "./tabs.js";
import { askToMove, duplicate, remove, rename, showActions, showNewActions } from "./tree-actions.js";

const ROW = 26;
const SPARE_ROWS = 10;
const FEW_WORKFLOWS = 6;
const SCHEDULES = {
  on: ["clock", gettext("Runs on a schedule")],
  off: ["circle-pause", gettext("Its schedule is switched off")],
  draft: ["clock", gettext("Its schedule starts at Submit")],
};

const tree = root.querySelector(".ide-tree");
const sheet = tree.firstElementChild;
const filter = root.querySelector("[data-pane-name=tasks] input");
const emptyNote = root.querySelector(".ide-tree-empty");
const memory = `expanded.${root.dataset.project}`;
const expanded = new Set(recall(memory, items.top.length <= FEW_WORKFLOWS ? items.top.map(({ key }) => key) : []));
const drawn = new Map();
let rows = [];
let cursor = null;
// The row under a pressed pointer keeps its element even if its look changes.
let pressed = null;

export const itemAt = (node) => items.get(node.closest("[role=treeitem]")?.dataset.key);
const indexOf = (key) => rows.findIndex(({ item }) => item.key === key);

/** Such as "sales/daily/orders.load". */
function searchText(item) {
  const above = item.parent ? searchText(item.parent) + (item.parent.tasks ? "." : "/") : "";
  return (item.searchText ??= above + item.name.toLowerCase());
}

function layOut() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  const isFound = (item) => matches(searchText(item)) || item.children?.some(isFound);
  rows = [];
  const add = (siblings, level) => {
    const found = words.length ? siblings.filter(isFound) : siblings;
    found.forEach((item, place) => {
      const isOpen = Boolean(item.children) && (words.length > 0 || expanded.has(item.key));
      rows.push({ item, level, place, count: found.length, isOpen });
      if (isOpen) add(item.children, level + 1);
    });
  };
  add(items.top, 1);
  sheet.style.height = `${rows.length * ROW}px`;
  emptyNote.hidden = rows.length > 0;
  emptyNote.textContent = words.length ? gettext("Nothing matches.") : gettext("Nothing here yet.");
  draw();
}

function buildRow({ item, level, place, count, isOpen }) {
  const [mark, schedule] = SCHEDULES[item.schedule] ?? [];
  const production = item.production !== "same" && PRODUCTION[item.production]?.words;
  return element(
    "div",
    {
      id: `ide-row-${item.key}`,
      role: "treeitem",
      "data-key": item.key,
      "aria-label": item.name,
      "aria-description": [item.kind, schedule, production].filter(Boolean).join(". "),
      "aria-level": level,
      "aria-posinset": place + 1,
      "aria-setsize": count,
      "aria-expanded": item.children && String(isOpen),
      draggable: canDevelop && "true",
      style: `--depth: ${level - 1}`,
    },
    element("span", { class: "ide-twisty" }, item.children ? icon("chevron-right") : ""),
    kindIcon(item),
    element("span", { class: "truncate grow", title: item.name }, item.name),
    element("span", { class: "ide-more", title: gettext("Actions") }, icon("ellipsis")),
    schedule ? element("span", { "data-schedule": item.schedule, title: schedule }, icon(mark)) : "",
    element("span", { class: "ide-dot", "data-production": item.production, title: production }),
  );
}

/** A row that looks the same keeps its element, so that a click or a drag on it is never cut short. */
function draw() {
  const first = Math.max(0, Math.floor(tree.scrollTop / ROW) - SPARE_ROWS);
  const inSight = rows.slice(first, first + Math.ceil(tree.clientHeight / ROW) + 2 * SPARE_ROWS);
  const nodes = inSight.map((row, offset) => {
    const { key, name, production, schedule } = row.item;
    const wanted = JSON.stringify([key, name, production, schedule, row.level, row.place, row.count, row.isOpen]);
    const look = pressed?.id === `ide-row-${key}` ? pressed.look : wanted;
    if (!drawn.has(look)) drawn.set(look, buildRow(row));
    const node = drawn.get(look);
    node.look = look;
    node.style.top = `${(first + offset) * ROW}px`;
    node.ariaSelected = key === tabs.active?.key;
    node.classList.toggle("cursor", key === cursor);
    return node;
  });
  for (const [look, node] of drawn) {
    if (nodes.includes(node)) continue;
    drawn.delete(look);
    node.remove();
  }
  nodes.forEach((node, at) => sheet.children[at] === node || sheet.insertBefore(node, sheet.children[at] ?? null));
  tree.setAttribute("aria-activedescendant", sheet.querySelector(".cursor")?.id ?? "");
}

/** Opening an item opens all that holds it too. */
export function expand(item, isOpen) {
  if (isOpen) lineOf(item).forEach(({ key, children }) => children && expanded.add(key));
  else expanded.delete(item.key);
  remember(memory, [...expanded]);
  layOut();
}

function point(index) {
  const at = Math.max(0, Math.min(index, rows.length - 1));
  cursor = rows[at]?.item.key;
  tree.scrollTop = Math.min(at * ROW, Math.max(tree.scrollTop, (at + 1) * ROW - tree.clientHeight));
  draw();
}

export function reveal(key) {
  const item = items.get(key);
  if (item) expand(item, true);
  if (item && indexOf(item.key) >= 0) point(indexOf(item.key));
  else draw();
}

tree.addEventListener("click", ({ target }) => {
  const item = itemAt(target);
  if (!item) return;
  cursor = item.key;
  if (target.closest(".ide-more")) showActions(item, target.closest(".ide-more"));
  else if (item.path || (item.tasks && (target.closest(".ide-twisty") || item.key === tabs.active?.key))) {
    expand(item, !expanded.has(item.key));
  } else tabs.open(item.key, { focus: false });
  draw();
});

onContextMenu(tree, (target, at) => {
  const item = itemAt(target);
  if (item) showActions(item, at);
  else if (canDevelop) showNewActions(at);
});

tree.addEventListener("keydown", (event) => {
  const at = indexOf(cursor);
  const { item, isOpen } = rows[at] ?? {};
  const page = Math.floor(tree.clientHeight / ROW);
  const showMenu = () => (point(at), showActions(item, sheet.querySelector(".cursor")));
  const open = (options) => (item.path ? expand(item, !isOpen) : tabs.open(item.key, options));
  const keys = {
    ArrowDown: () => point(at + 1),
    ArrowUp: () => (at > 0 ? point(at - 1) : filter.focus()),
    PageDown: () => point(at + page),
    PageUp: () => point(at - page),
    Home: () => point(0),
    End: () => point(rows.length),
    ...(item && {
      ArrowRight: () => item.children && (isOpen ? point(at + 1) : expand(item, true)),
      ArrowLeft: () => (isOpen && expanded.has(item.key) ? expand(item, false) : item.parent && point(indexOf(item.parent.key))),
      Enter: () => open(),
      " ": () => open({ focus: false }),
      ContextMenu: showMenu,
      F10: showMenu,
    }),
    ...(item && canDevelop && {
      F2: () => rename(item),
      Delete: () => remove(item),
      m: () => askToMove(item),
      ...(!item.path && !event.repeat && { d: () => duplicate(item) }),
    }),
  };
  if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});

tree.addEventListener("focus", () => tree.matches(":focus-visible") && point(indexOf(cursor)));

filter.addEventListener("input", () => {
  tree.scrollTop = 0;
  layOut();
});
filter.addEventListener("keydown", (event) => {
  if (event.isComposing || !rows.length || !["ArrowDown", "Enter"].includes(event.key)) return;
  event.preventDefault();
  const text = filter.value.trim().toLowerCase();
  const openable = rows.map(({ item }) => item).filter(({ path }) => !path);
  const first = openable.find(({ name }) => name.toLowerCase().includes(text)) ?? openable.find(({ tasks }) => !tasks) ?? openable[0];
  if (event.key === "Enter" && first) return tabs.open(first.key);
  tree.focus();
  point(0);
});

tree.addEventListener("pointerdown", ({ button, target }) => {
  pressed = button ? null : target.closest("[role=treeitem]");
});
for (const type of ["pointerup", "dragend", "touchcancel"]) {
  document.addEventListener(type, () => {
    if (pressed) setTimeout(draw);
    pressed = null;
  });
}

tree.addEventListener("scroll", draw);
new ResizeObserver(draw).observe(tree);
items.addEventListener("change", layOut);
tabs.addEventListener("switch", () => reveal(tabs.active?.key));
layOut();
