// The project's workflows and tasks, which the tree and the tabs both show.
import { icon } from "../dom.js";
import { request } from "../request.js";
import { address } from "./context.js";

const ICONS = {
  sql: "database",
  python: "file-code",
  shell: "square-terminal",
  subworkflow: "layers",
  noop: "circle-dashed",
  workflow: "workflow",
};
const { compare } = new Intl.Collator(undefined, { numeric: true });
const byName = (one, other) => compare(one.name, other.name);

export const PRODUCTION = {
  same: { words: "In production", tone: "success", mark: "check" },
  changed: { words: "Unsubmitted changes", tone: "warning", mark: "circle-dot" },
  new: { words: "Never submitted", tone: "", mark: "circle-dashed" },
};

export function kindIcon({ kind }) {
  const mark = icon(ICONS[kind]);
  mark.dataset.kind = kind;
  return mark;
}

class Items extends EventTarget {
  /** Workflows, then scripts on their own. */
  top = [];
  #byKey = new Map();
  #loading = Promise.resolve();
  #isQueued = false;

  /** A key is "task/ID" or "workflow/ID". A hidden workflow's key leads to its script. */
  get(key) {
    return this.#byKey.get(key);
  }

  set(workflows) {
    this.#byKey.clear();
    const folders = [];
    const scripts = [];
    for (const workflow of workflows) {
      Object.assign(workflow, { key: `workflow/${workflow.id}`, kind: "workflow" });
      for (const task of workflow.tasks.sort(byName)) {
        this.#byKey.set(`task/${task.id}`, Object.assign(task, { key: `task/${task.id}`, workflow }));
      }
      const script = workflow.solo && workflow.tasks[0];
      if (script) scripts.push(Object.assign(script, { production: workflow.production, schedule: workflow.schedule }));
      else folders.push(workflow);
      this.#byKey.set(workflow.key, script || workflow);
    }
    this.top = [...folders.sort(byName), ...scripts.sort(byName)];
    this.dispatchEvent(new Event("change"));
  }

  /** Resolves once a list asked for after this call has arrived, or has failed to. */
  reload() {
    if (this.#isQueued) return this.#loading;
    this.#isQueued = true;
    this.#loading = this.#loading.then(async () => {
      this.#isQueued = false;
      const answer = await request(address("tree/"), { quiet: true }).catch(() => null);
      if (answer) this.set(answer.workflows);
    });
    return this.#loading;
  }
}

export const items = new Items();
items.set(JSON.parse(document.getElementById("ide-tree").textContent));
