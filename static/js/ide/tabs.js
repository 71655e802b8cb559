// The strip of open tabs. The browser remembers them, and the address names the active one.
import { gettext } from "../i18n.js";
import { element, icon } from "../dom.js";
import { toast } from "../toast.js";
import { ask, canDevelop, recall, remember, root } from "./context.js";
import { items, kindIcon } from "./items.js";
import { onContextMenu, showMenu } from "./menu.js";
import { Tab } from "./tab.js";
import { tasksWithUnsavedText } from "./unsaved.js";

const strip = root.querySelector(".ide-tabs");
const welcome = root.querySelector(".ide-welcome");
const memory = `tabs.${root.dataset.project}`;
const pageTitle = document.title;

function keyInAddress() {
  const query = new URLSearchParams(location.search);
  const type = ["task", "workflow"].find((name) => query.has(name));
  return type && `${type}/${query.get(type)}`;
}

class Tabs extends EventTarget {
  all = [];
  active = null;
  #isDeleting = false;

  async start() {
    const attempt = new URLSearchParams(location.search).get("from_attempt");
    const wanted = keyInAddress();
    const { keys = [], active } = recall(memory, {});
    const unsaved = canDevelop ? tasksWithUnsavedText().map((id) => `task/${id}`) : [];
    for (const key of [...keys, ...unsaved]) if (items.get(key)) this.#add(items.get(key).key);
    if (wanted && !items.get(wanted)) toast(gettext("That task or workflow is not here. It may have been deleted."), { kind: "warning" });
    const first = items.get(wanted) ?? items.get(active) ?? this.all[0];
    const tab = first && this.#add(first.key);
    const shown = this.#activate(tab, { history: "replaceState" });
    for (const other of this.all) if (unsaved.includes(other.key)) other.load();
    await shown;
    if (attempt && tab?.key === wanted) tab.script?.run(attempt);
  }

  async open(key, options) {
    if (!items.get(key)) await items.reload();
    if (items.get(key)) await this.#activate(this.#add(items.get(key).key), options);
    else toast(gettext("That task or workflow is not in this project, or has been deleted."), { kind: "warning" });
  }

  close(...closing) {
    const at = this.all.indexOf(this.active);
    this.all = this.all.filter((tab) => !closing.includes(tab));
    for (const tab of closing) {
      tab.handle.remove();
      tab.close();
    }
    if (closing.includes(this.active)) this.#activate(this.all[at] ?? this.all.at(-1), { focus: false });
    else this.#remember();
  }

  /** The tabs of what the user deletes here close without a word. */
  async deleting(work) {
    await Promise.all(this.all.map(({ script }) => script?.draft.flush()));
    this.#isDeleting = true;
    await work();
    await items.reload();
    this.#isDeleting = false;
  }

  followItems() {
    const gone = this.all.filter((tab) => items.get(tab.key)?.key !== tab.key);
    if (gone.includes(this.active) && !this.#isDeleting) {
      const { key, item } = this.active;
      const action = canDevelop && { label: gettext("Restore"), run: () => ask("post", `${key}/restore/`) };
      toast(gettext("{name} has been deleted.", { name: item.name }), { kind: "warning", action });
    }
    if (gone.length) this.close(...gone);
    for (const tab of this.all) {
      tab.describe(items.get(tab.key));
      this.#label(tab);
    }
    this.#nameWindow();
  }

  followAddress() {
    const item = items.get(keyInAddress());
    if (item) this.#activate(this.#add(item.key), { history: "replaceState" });
  }

  #add(key) {
    const known = this.all.find((tab) => tab.key === key);
    if (known) return known;
    const tab = new Tab(items.get(key));
    const close = element("span", { class: "ide-close", title: gettext("Close") }, icon("x"));
    tab.handle = element("div", { role: "tab", tabindex: -1 }, kindIcon(tab.item), element("span", { class: "truncate" }), close);
    this.#label(tab);
    strip.append(tab.handle);
    welcome.before(tab.panel);
    this.all.push(tab);
    return tab;
  }

  #label({ handle, item }) {
    handle.children[1].textContent = item.name;
    handle.title = item.workflow && !item.workflow.solo ? `${item.workflow.name} / ${item.name}` : item.name;
  }

  async #activate(tab, { focus = true, history: how = "pushState" } = {}) {
    this.active = tab;
    for (const other of this.all) {
      other.panel.hidden = other !== tab;
      Object.assign(other.handle, { ariaSelected: other === tab, tabIndex: other === tab ? 0 : -1 });
    }
    welcome.hidden = Boolean(tab);
    strip.hidden = !tab;
    tab?.handle.scrollIntoView({ inline: "nearest", block: "nearest" });
    const search = tab ? `?${tab.key.replace("/", "=")}` : "";
    if (search !== location.search) history[how](null, "", location.pathname + search);
    this.#nameWindow();
    this.#remember();
    this.dispatchEvent(new Event("switch"));
    const focused = document.activeElement;
    await tab?.show();
    const hasMovedOn = ![focused, document.body].includes(document.activeElement);
    if (focus && tab === this.active && !hasMovedOn) tab?.focus();
  }

  #nameWindow() {
    document.title = this.active ? `${this.active.item.name} · ${pageTitle}` : pageTitle;
  }

  #remember() {
    remember(memory, { keys: this.all.map(({ key }) => key), active: this.active?.key });
  }
}

export const tabs = new Tabs();
const tabAt = (node) => tabs.all.find(({ handle }) => handle.contains(node));

strip.addEventListener("click", ({ target }) => {
  const tab = tabAt(target);
  if (tab && target.closest(".ide-close")) tabs.close(tab);
  else if (tab) tabs.open(tab.key);
});
strip.addEventListener("auxclick", ({ target, button }) => button === 1 && tabAt(target) && tabs.close(tabAt(target)));
strip.addEventListener("keydown", (event) => {
  const at = tabs.all.indexOf(tabs.active);
  const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.all.length, Home: 0, End: -1 }[event.key];
  if (next !== undefined) tabs.open(tabs.all.at(next).key, { focus: false });
  else if (event.key === "Delete") tabs.close(tabs.active);
  else return;
  event.preventDefault();
  tabs.active?.handle.focus();
});
onContextMenu(strip, (target, at) => {
  const tab = tabAt(target) ?? tabs.active;
  const entries = [
    ["x", gettext("Close"), () => tabs.close(tab)],
    ["x", gettext("Close the others"), () => tabs.close(...tabs.all.filter((other) => other !== tab))],
    ["x", gettext("Close all"), () => tabs.close(...tabs.all)],
  ];
  showMenu(entries, at);
});
items.addEventListener("change", () => tabs.followItems());
addEventListener("popstate", () => tabs.followAddress());
