// Dragging rows about the tree, and dropping script files on the IDE.
import { on } from "../dom.js";
import { gettext } from "../i18n.js";
import { toast } from "../toast.js";
import { canDevelop, root } from "./context.js";
import { lineOf } from "./items.js";
import { create, fieldsFor, move } from "./tree-actions.js";
import { expand, itemAt } from "./tree.js";

const tree = root.querySelector(".ide-tree");
let dragged = null;

/** The innermost thing here that can hold what is dragged. Only tasks and files go in workflows. */
function placeAt(node) {
  return lineOf(itemAt(node)).find(({ path, tasks }) => path || (tasks && !dragged?.children));
}

function mark(node) {
  root.querySelector(".ide-drop")?.classList.remove("ide-drop");
  node?.classList.add("ide-drop");
}

const markPlace = (place) => mark(place ? document.getElementById(`ide-row-${place.key}`) : tree);

tree.addEventListener("dragstart", (event) => {
  dragged = itemAt(event.target);
  event.dataTransfer.setData("application/x-dateloom-item", dragged.key);
});
tree.addEventListener("dragover", (event) => {
  if (!dragged) return;
  const place = placeAt(event.target);
  if (place?.key === dragged.parent?.key || lineOf(place).some(({ key }) => key === dragged.key)) return mark(null);
  event.preventDefault();
  markPlace(place);
});
tree.addEventListener("drop", async (event) => {
  if (!dragged) return;
  event.preventDefault();
  const place = placeAt(event.target);
  await move(dragged, place);
  if (place) expand(place, true);
});
for (const type of ["drop", "dragend"]) {
  document.addEventListener(type, () => {
    dragged = null;
    mark(null);
  });
}
root.addEventListener("dragleave", ({ relatedTarget }) => root.contains(relatedTarget) || mark(null));

/** In the capturing phase, or the editor would paste the file into the open script. */
function onFiles(type, handle) {
  const listen = (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.closest("[data-pane-name=catalog]")) return;
    event.preventDefault();
    event.stopPropagation();
    handle(event);
  };
  root.addEventListener(type, listen, true);
}

onFiles("dragover", ({ target }) => canDevelop && markPlace(placeAt(target)));
onFiles("drop", async ({ target, dataTransfer }) => {
  mark(null);
  if (!canDevelop) return toast(gettext("Adding files needs the developer role."), { kind: "warning" });
  if ([...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    return toast(gettext("A folder cannot be dropped here. Open it and drop its files."), { kind: "warning" });
  }
  // The event's own list is emptied once the event is over.
  const held = new DataTransfer();
  for (const file of dataTransfer.files) held.items.add(file);
  await create(`files/?${new URLSearchParams(fieldsFor(placeAt(target)))}`);
  const input = document.querySelector(".ide-files [type=file]");
  if (!input) return;
  input.files = held.files;
  checkAmount(input);
  input.form.requestSubmit();
});

function checkAmount(input) {
  const { most, megabytes, tooMuch } = input.dataset;
  const bytes = [...input.files].reduce((sum, { size }) => sum + size, 0);
  input.setCustomValidity(input.files.length > most || bytes > megabytes * 2 ** 20 ? tooMuch : "");
}

on("change", ".ide-files [type=file]", checkAmount);
// The shared modal's form has no encoding of its own, and files need this one.
document.addEventListener("htmx:afterSwap", ({ target }) => target.querySelector?.(".ide-files")?.setAttribute("enctype", "multipart/form-data"));
