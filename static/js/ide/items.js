// The project's folders, workflows and tasks, which the tree and the tabs both show.
import { gettext } from "../i18n.js";
import { icon } from "../dom.js";
import { request } from "../request.js";
import { address } from "./context.js";

const LOOKS = {
  ...JSON.parse(document.getElementById("ide-kinds").textContent),
  workflow: { icon: "workflow", colour: "--accent" },
  folder: { icon: "folder", colour: "--muted" },
};
const { compare } = new Intl.Collator(undefined, { numeric: true });
const byName = (one, other) => compare(one.name, other.name);

export const PRODUCTION = {
  same: { words: gettext("In production"), tone: "success", mark: "check" },
  changed: { words: gettext("Unsubmitted changes"), tone: "warning", mark: "circle-dot" },
  new: { words: gettext("Never submitted"), tone: "", mark: "circle-dashed" },
};

export function kindIcon({ kind }) {
  const mark = icon(LOOKS[kind].icon);
  mark.style.color = `var(${LOOKS[kind].colour})`;
  return mark;
}

/** The item and all that holds it, innermost first. */
export const lineOf = (item) => (item ? [item, ...lineOf(item.parent)] : []);

class Items extends EventTarget {
  /** Folders, workflows, then scripts on their own. Each has its `parent`, and the first two `children`. */
  top = [];
  #byKey = new Map();
  #loading = Promise.resolve();
  #isQueued = false;

  /** A key is "task/ID", "workflow/ID" or "folder/ID". A hidden workflow's key leads to its script. */
  get(key) {
    return this.#byKey.get(key);
  }

  set({ folders, workflows }) {
    this.#byKey.clear();
    const byPath = new Map();
    for (const folder of folders) {
      Object.assign(folder, { key: `folder/${folder.id}`, kind: "folder", name: folder.path.split("/").at(-1), children: [] });
      this.#byKey.set(folder.key, folder);
      byPath.set(folder.path, folder);
    }
    for (const folder of folders) folder.parent = byPath.get(folder.path.split("/").slice(0, -1).join("/"));
    const shown = [];
    const scripts = [];
    for (const workflow of workflows) {
      const parent = this.get(`folder/${workflow.folder}`);
      const tasks = workflow.tasks.map(([id, name, kind, production]) => ({ id, name, kind, production, key: `task/${id}`, workflow, parent: workflow }));
      Object.assign(workflow, { key: `workflow/${workflow.id}`, kind: "workflow", parent, tasks, children: tasks.sort(byName) });
      for (const task of tasks) this.#byKey.set(task.key, task);
      const script = workflow.solo && workflow.tasks[0];
      if (script) scripts.push(Object.assign(script, { production: workflow.production, schedule: workflow.schedule, parent }));
      else shown.push(workflow);
      this.#byKey.set(workflow.key, script || workflow);
    }
    this.top = [];
    for (const item of [folders, shown, scripts].flatMap((group) => group.sort(byName))) {
      (item.parent?.children ?? this.top).push(item);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Resolves once a list asked for after this call has arrived, or has failed to. */
  reload() {
    if (this.#isQueued) return this.#loading;
    this.#isQueued = true;
    this.#loading = this.#loading.then(async () => {
      this.#isQueued = false;
      const answer = await request(address("tree/"), { quiet: true }).catch(() => null);
      if (answer) this.set(answer);
    });
    return this.#loading;
  }
}

export const items = new Items();
items.set(JSON.parse(document.getElementById("ide-tree").textContent));
