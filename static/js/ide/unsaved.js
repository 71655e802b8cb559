// Text that has not reached the server, kept in localStorage.
// Each page writes under a name of its own, so two windows never overwrite each other's.
import { forget, recall, remember, storagePrefix } from "./context.js";

const PAGE = `${Date.now()}-${Math.random().toString(36).slice(2)}`;

function names(start) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix + start));
  return keys.map((key) => key.slice(storagePrefix.length)).sort();
}

export const tasksWithUnsavedText = () => names("unsaved.").map((name) => name.split(".")[1]);
export const keepUnsaved = (taskId, entry) => remember(`unsaved.${taskId}.${PAGE}`, entry);
export const dropUnsaved = (taskId) => forget(`unsaved.${taskId}.${PAGE}`);

/** What pages have left for this task, the newest last. Each is taken by calling it. */
export function leftovers(taskId) {
  return names(`unsaved.${taskId}.`).map((name) => () => {
    const entry = recall(name, null);
    forget(name);
    return entry;
  });
}
