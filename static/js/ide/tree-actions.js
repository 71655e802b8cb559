// What can be done to a row of the tree.
import { gettext } from "../i18n.js";
import { ask, canDevelop } from "./context.js";
import { showMenu } from "./menu.js";
import { tabs } from "./tabs.js";

const explorer = document.querySelector(".ide-explorer");

export const create = (path) => ask("get", path, {}, explorer);
export const askToMove = (item) => create(`${item.key}/move/`);
export const duplicate = (item) => ask("post", `${item.key}/duplicate/`, {}, explorer);

/** A place is a workflow, a folder, or undefined for the top level. */
export const fieldsFor = (place) => (place ? { [place.kind]: place.id } : {});
export const move = (item, place) => ask("post", `${item.key}/move/`, fieldsFor(place), explorer);

export async function rename(item) {
  await create(`${item.key}/rename/`);
  document.querySelector("#modal input[name=name]")?.select();
}

export function remove(item) {
  // A folder's deletion has no Undo, so it asks first unless there is nothing to rearrange.
  if (item.path && item.children.length) return create(`${item.key}/delete/`);
  return tabs.deleting(() => ask("post", `${item.key}/delete/`, {}, explorer));
}

function newEntries(place) {
  const inPlace = (path) => () => create(`${path}?${new URLSearchParams(fieldsFor(place))}`);
  const files = ["file-up", gettext("Add script files…"), inPlace("files/")];
  if (place?.tasks) return [["plus", gettext("New task…"), inPlace("task/new/")], files];
  return [
    ["plus", gettext("New script…"), inPlace("task/new/")],
    ["workflow", gettext("New workflow…"), inPlace("workflow/new/")],
    ["folder-plus", gettext("New folder…"), inPlace("folder/new/")],
    files,
  ];
}

export const showNewActions = (at) => showMenu(newEntries(), at);

export function showActions(item, at) {
  const entries = item.path ? [] : [["arrow-up-right", gettext("Open"), () => tabs.open(item.key)]];
  if (canDevelop) {
    if (item.children) entries.push(...newEntries(item), null);
    if (!item.path) entries.push(["copy-plus", gettext("Duplicate"), () => duplicate(item)]);
    entries.push(
      ["folder-input", gettext("Move…"), () => askToMove(item)],
      ["pencil", gettext("Rename…"), () => rename(item)],
      null,
      ["trash-2", gettext("Delete"), () => remove(item)],
    );
  }
  if (entries.length) showMenu(entries, at);
}
