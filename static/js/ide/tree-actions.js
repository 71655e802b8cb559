// What can be done to a row of the tree.
import { ask, canDevelop } from "./context.js";
import { showMenu } from "./menu.js";
import { tabs } from "./tabs.js";

const explorer = document.querySelector(".ide-explorer");

export const create = (path) => ask("get", path, {}, explorer);
export const move = (task, workflow) => ask("post", `${task.key}/move/`, { workflow: workflow?.id ?? "" }, explorer);

export async function rename(item) {
  await ask("get", `${item.key}/rename/`, {}, explorer);
  document.querySelector("#modal input[name=name]")?.select();
}

export const remove = (item) => tabs.deleting(() => ask("post", `${item.key}/delete/`, {}, explorer));

export function showActions(item, at) {
  const entries = [["arrow-up-right", "Open", () => tabs.open(item.key)]];
  if (canDevelop) {
    entries.push(
      item.tasks
        ? ["plus", "New task…", () => create(`task/new/?workflow=${item.id}`)]
        : ["folder-input", "Move…", () => ask("get", `${item.key}/move/`, {}, explorer)],
      ["pencil", "Rename…", () => rename(item)],
      null,
      ["trash-2", "Delete", () => remove(item)],
    );
  }
  showMenu(entries, at);
}
